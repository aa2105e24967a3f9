"""Fixtures for the projector's tests."""

import pytest
from PIL import Image

from stagefx.core.projector_state import BackgroundImage


@pytest.fixture
def create_solid_background(tmp_path):
    """Return a function that writes an image of `color` and `size`, and returns its `BackgroundImage`."""

    def write_background(color, size=(64, 36), **options):
        path = tmp_path / f"{color}-{size[0]}.png"
        Image.new("RGB", size, color).save(path)
        return BackgroundImage(path, **options)

    return write_background
