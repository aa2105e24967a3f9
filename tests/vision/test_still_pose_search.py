"""Tests of the search for people in single images, on rendered dancers."""

from dataclasses import replace

import numpy as np
import pytest

from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.poses import REST, DanceStep
from stagefx.vision.estimators.detector import SingleShotDetector
from stagefx.vision.still_image_estimator import StillImageEstimator
from stagefx.vision.still_pose_search import StillPoseSearch
from support.pose_errors import MAX_ERROR, measure_error
from support.synthetic_dancers import create_dancer, render_frames

ESTIMATOR = StillImageEstimator()


def render_poses(*poses_and_views):
    """Return an image with a dancer for each pair in `poses_and_views`, and their ground-truth joints."""
    dancers = [
        create_dancer(DanceStep(pose, 0, 9), view=view, costume=costume)
        for (pose, view), costume in zip(poses_and_views, ("crimson", "teal", "saffron"), strict=False)
    ]
    return next(render_frames(dancers, duration_s=1))[1:]


@pytest.mark.parametrize("gap", [0.14, 0.4])
def test_both_dancers_of_a_duet_are_found(gap):
    image, truths = render_poses(
        (REST, DancerView(0.5 - gap / 2, 0.92, 0.55)), ("temple", DancerView(0.5 + gap / 2, 0.9, 0.55))
    )
    performers = sorted(ESTIMATOR.detect_performers(image), key=lambda performer: performer.position)
    assert max(map(measure_error, performers, truths, strict=True)) < MAX_ERROR


def test_distant_spectator_is_omitted():
    image, (truth, _) = render_poses(
        ("star", DancerView(0.55, 0.95, 0.7)), (REST, DancerView(0.2, 0.75, 0.35))
    )
    (performer,) = ESTIMATOR.detect_performers(image)
    assert measure_error(performer, truth) < MAX_ERROR


def test_second_fit_of_one_body_is_removed(monkeypatch):
    search_pyramid = StillPoseSearch._search_pyramid

    def search_with_inverted_fit(self, image):
        (pose,) = search_pyramid(self, image)
        keypoints = pose.keypoints.copy()
        keypoints[:, :2] = 2 * np.array(pose.next_crop[:2]) - keypoints[:, :2] + 30
        return [pose, replace(pose, keypoints=keypoints, presence_score=0.8)]

    monkeypatch.setattr(StillPoseSearch, "_search_pyramid", search_with_inverted_fit)
    image, (truth,) = render_poses(("tree", DancerView()))
    (performer,) = ESTIMATOR.detect_performers(image)
    assert measure_error(performer, truth) < MAX_ERROR


def test_leaping_dancer_is_found_without_a_detection(monkeypatch):
    monkeypatch.setattr(SingleShotDetector, "detect_objects", lambda *_: [])
    image, (truth,) = render_poses(("kite", DancerView(0.7, 0.72, 0.55)))
    (performer,) = ESTIMATOR.detect_performers(image)
    assert measure_error(performer, truth) < MAX_ERROR
