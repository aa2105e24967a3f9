"""Outputs that change on every frame."""
