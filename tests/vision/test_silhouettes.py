"""Refining a performer's mask, and rejecting its projected copy."""

import cv2
import numpy as np
import pytest

from stagefx.core.joints import JOINT_INDEX
from stagefx.core.projector_state import EffectState
from stagefx.core.silhouette import Silhouette
from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.frames import render_frame
from stagefx.demo.synthetic.poses import DanceStep
from stagefx.vision.silhouette_refinement import refine_silhouette
from support.projection_feedback import FRAME_SIZE, StageLayer, run_feedback_loop
from support.synthetic_dancers import create_dancer

FPS = 8
MASK_TO_FRAME = np.array([[1 / 256, 0, 0], [0, 1 / 256, 0]])


def create_layer(*dancers):
    """Return the `dancers` in their held poses, without a backdrop."""
    on_black, on_white = (
        render_frame(np.full((*FRAME_SIZE[::-1], 3), level, np.uint8), dancers, 1.0)[0] for level in (0, 255)
    )
    return StageLayer(on_black, (cv2.absdiff(on_white, on_black).mean(axis=2) < 60).astype(np.float32))


def create_posed_dancer(pose, x, costume="crimson"):
    return create_dancer(DanceStep(pose, 0.1, 5), view=DancerView(x, 0.95, 0.65), costume=costume)


def count_performers(layers, max_performers, is_calibrated, has_filter=True):
    loop = run_feedback_loop(layers, FPS, EffectState("live", 1), max_performers, is_calibrated, has_filter)
    return [len(performers) for _, performers in loop]


def test_refinement_restores_hand_and_hem_and_drops_fragment():
    image, mask = np.full((256, 256, 3), 30, np.uint8), np.zeros((256, 256), np.uint8)
    for region in (np.s_[40:210, 100:150], np.s_[70:80, 150:215]):
        image[region] = (40, 60, 200)
    mask[40:205, 100:150] = mask[70:80, 150:200] = 255
    mask[150:160, 60:70] = 140
    joints = np.zeros((len(JOINT_INDEX), 3))
    joints[JOINT_INDEX["left_index"]] = (208 / 256, 75 / 256, 1)
    refined = refine_silhouette(image, Silhouette(mask, MASK_TO_FRAME), joints, with_pixels=True)
    pixels = cv2.warpAffine(refined.pixels, refined.mask_to_frame * 256, (256, 256))
    assert tuple(pixels[75, 212]) == tuple(pixels[207, 125]) == (40, 60, 200, 255)
    assert not pixels[:, :95].any()
    assert not pixels[85:, 155:].any()


@pytest.mark.parametrize(("level", "offset"), [(0, 0), (255, 3)])
def test_empty_or_out_of_frame_mask_gives_no_silhouette(level, offset):
    silhouette = Silhouette(np.full((256, 256), level, np.uint8), MASK_TO_FRAME + np.array((0, 0, offset)))
    assert refine_silhouette(np.zeros((90, 160, 3), np.uint8), silhouette, np.zeros((33, 3)), False) is None


@pytest.mark.parametrize("is_calibrated", [False, True])
def test_projected_copy_is_not_tracked_after_performer_vanishes(is_calibrated):
    layers = [create_layer(create_posed_dancer("star", 0.4))] * 6 + [create_layer()] * 3
    assert sum(count_performers(layers, 1, is_calibrated, has_filter=False)[6:]) > 0
    assert count_performers(layers, 1, is_calibrated) == [1] * 6 + [0] * 3


@pytest.mark.parametrize("is_calibrated", [False, True])
def test_second_performer_in_same_pose_is_tracked_beside_projected_copies(is_calibrated):
    dancers = create_posed_dancer("star", 0.28), create_posed_dancer("star", 0.72)
    counts = count_performers([create_layer(dancers[0])] * 6 + [create_layer(*dancers)] * 6, 3, is_calibrated)
    assert counts[:6] == [1] * 6
    assert counts[-1] == max(counts) == 2
