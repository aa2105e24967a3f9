"""Removing people from an image."""
