"""Inpainting of a synthetic texture."""

import numpy as np

from stagefx.backgrounds.inpainting.poisson_fill import inpaint_image


def test_inpainting_continues_surrounding_texture_and_preserves_unmasked_pixels():
    columns, rows = np.meshgrid(np.arange(320), np.arange(200))
    expected = np.dstack([120 + 60 * np.sin(columns / 4) + rows / 8] * 3).astype(np.uint8)
    mask = (abs(columns - 160) < 30) & (abs(rows - 110) < 60)
    inpainted = inpaint_image(expected * ~mask[..., None], mask).image
    assert np.abs(inpainted.astype(int) - expected)[mask].mean() < 12
    assert np.array_equal(inpainted[:, :100], expected[:, :100])
