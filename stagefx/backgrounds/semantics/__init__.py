"""Comparing images with text: what an image shows, and what suits a dancer."""
