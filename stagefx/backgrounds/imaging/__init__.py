"""Cropping, palettes, quality metrics and procedural images."""
