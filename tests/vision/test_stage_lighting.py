"""Tests of illumination normalisation, and of tracking rendered dancers under stage lighting."""

import cv2
import numpy as np
import pytest

from stagefx.core.joints import JOINT_INDEX
from stagefx.core.observations import VisionRequirements
from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.poses import CROUCH, REST, DanceStep
from stagefx.vision.preprocessing.illumination import (
    normalize_hand_illumination,
    normalize_illumination,
)
from stagefx.vision.tracking.tracker import PerformerTracker
from support.pose_errors import MAX_ERROR, measure_error
from support.stage_lighting import (
    AMBER_SPOTLIGHT,
    BLUE_WASH,
    BRIGHT_SCREEN,
    RED_WASH,
    SIDE_LIGHT,
    WHITE_SPOTLIGHT,
    render_lit_frame,
)
from support.synthetic_dancers import create_dancer

LIGHTINGS = {
    "white spotlight": WHITE_SPOTLIGHT,
    "amber spotlight": AMBER_SPOTLIGHT,
    "side light": SIDE_LIGHT,
    "bright screen": BRIGHT_SCREEN,
}
NORMALIZERS = [normalize_illumination, normalize_hand_illumination]
SKIN_BGR = (70, 120, 190)
WITH_HANDS = VisionRequirements(hands=True)
FPS = 15


def track_lit_dancer(dancer, lightings, size=(640, 360), requirements=VisionRequirements()):  # noqa: B008
    """Return the performers and ground truth of `dancer` in a frame of `size` for each of `lightings`.

    `requirements` selects the optional tracking.
    """
    tracker, results = PerformerTracker(max_requirements=requirements), []
    for index, lighting in enumerate(lightings):
        image, truth = render_lit_frame(dancer, lighting, index / FPS, size)
        results.append((tracker.track_frame(image, index / FPS, requirements), truth))
    return results


def create_patch(subject_color, backdrop_color=(8, 8, 8)):
    """Return a BGR patch with a disc of `subject_color` over `backdrop_color`."""
    return cv2.circle(np.full((224, 224, 3), backdrop_color, np.uint8), (112, 112), 50, subject_color, -1)


@pytest.mark.parametrize("lighting", LIGHTINGS.values(), ids=LIGHTINGS)
def test_dancer_keeps_one_track_through_a_crouch(lighting):
    dancer = create_dancer(DanceStep(REST, 0, 0.2), DanceStep(CROUCH, 0.4, 0.2), DanceStep("star", 0.4, 0.2))
    results = track_lit_dancer(dancer, [lighting] * round(FPS * dancer.dance.duration_s))
    assert {performer.track_id for (performer,), _ in results} == {1}
    assert np.mean([measure_error(performer, truth) for (performer,), truth in results]) < MAX_ERROR


def test_held_pose_keeps_its_track_and_keypoints_through_color_changes():
    lightings = [AMBER_SPOTLIGHT, BLUE_WASH, RED_WASH, SIDE_LIGHT, WHITE_SPOTLIGHT]
    dancer = create_dancer(DanceStep("warrior", 0, 9))
    results = track_lit_dancer(dancer, [lighting for lighting in lightings for _ in range(3)])
    assert {performer.track_id for (performer,), _ in results} == {1}
    assert max(measure_error(performer, truth) for (performer,), truth in results) < MAX_ERROR


@pytest.mark.parametrize("name", LIGHTINGS)
def test_both_hands_are_found_at_their_wrists(name):
    dancer = create_dancer(DanceStep("star", 0, 9), view=DancerView(0.5, 0.95, 0.68))
    results = track_lit_dancer(dancer, [LIGHTINGS[name]] * 8, (960, 540), WITH_HANDS)
    offsets_px = [
        np.linalg.norm(hand.points[0, :2] - truth[JOINT_INDEX[f"{side}_wrist"]])
        for (performer,), truth in results
        for side, hand in performer.keypoints.hands.items()
    ]
    assert len(offsets_px) >= 1.5 * len(results)
    assert max(offsets_px) < 20


def test_spotlit_hand_is_unchanged():
    patch = create_patch(SKIN_BGR)
    assert np.array_equal(normalize_hand_illumination(patch), patch)


def test_backlit_gray_hand_is_tinted_but_not_its_backdrop_or_a_dark_sleeve():
    backdrop_color = (250, 245, 215)
    patch = normalize_hand_illumination(create_patch((135, 135, 130), backdrop_color))
    blue, green, red = patch[112, 112].tolist()
    assert blue < green < red - 15
    assert np.abs(patch[0, 0] - np.array(backdrop_color)).max() <= 1
    assert normalize_hand_illumination(create_patch((30, 30, 30), backdrop_color))[112, 112].max() == 30


def test_underexposed_hand_is_brightened_with_its_chromaticity_kept():
    assert normalize_hand_illumination(create_patch((28, 48, 75)))[112, 112].tolist() == [56, 96, 150]


@pytest.mark.parametrize("normalize_patch", NORMALIZERS)
@pytest.mark.parametrize("color", [(9, 14, 23), (60, 12, 9), (7, 9, 100)], ids=["dim", "blue", "red"])
def test_dim_or_saturated_light_is_white_balanced(normalize_patch, color):
    assert normalize_patch(create_patch(color, (1, 1, 1)))[112, 112].min() > 180
