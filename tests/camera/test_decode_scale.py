"""Tests of the choice between full-size and half-size JPEG decoding."""

import numpy as np

from stagefx.camera.decode_scale import DecodeScaleSelector
from stagefx.core.observations import VisionRequirements
from stagefx.core.performer import NormalizedKeypoints, Performer

FRAME_SIZE = (1280, 720)


def record_frames(selector, heights_px, frame_count):
    """Update `selector` with `frame_count` frames of performers of `heights_px`.

    Return whether half size is then sufficient.
    """
    performers = [
        Performer(
            number, number, (0.5, 1), NormalizedKeypoints(np.array([(0.5, 0, 1), (0.5, height_px / 720, 1)]))
        )
        for number, height_px in enumerate(heights_px, 1)
    ]
    for _ in range(frame_count):
        selector.update(performers, FRAME_SIZE)
    return selector.is_half_size_sufficient(VisionRequirements())


def test_half_size_starts_after_15_frames_of_large_performer():
    selector = DecodeScaleSelector(1)
    assert not record_frames(selector, [500], 14)
    assert record_frames(selector, [500], 1)


def test_size_threshold_has_hysteresis():
    selector = DecodeScaleSelector(1)
    assert not record_frames(selector, [430], 30)
    assert record_frames(selector, [500], 15)
    assert record_frames(selector, [430], 30)
    assert not record_frames(selector, [400], 1)


def test_one_missing_or_small_performer_restores_full_size():
    selector = DecodeScaleSelector(2)
    for heights_px in ([500], [500, 200]):
        assert record_frames(selector, [500, 500], 15)
        assert not record_frames(selector, heights_px, 1)


def test_hand_tracking_requires_full_size():
    selector = DecodeScaleSelector(1)
    assert record_frames(selector, [500], 15)
    assert not selector.is_half_size_sufficient(VisionRequirements(hands=True))
