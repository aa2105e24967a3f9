"""Cropping, tiling and illumination correction of model inputs."""
