"""Recommending, inpainting and editing the images of a background set."""
