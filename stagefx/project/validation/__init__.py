"""Validating the references from a show to its files and between its sections."""
