"""Packing a project into a zip archive, and extracting it."""
