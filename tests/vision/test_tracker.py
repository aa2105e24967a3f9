"""Tests of performer tracking and still-image estimation, on rendered dancers."""

import time

import cv2
import numpy as np
import pytest

from stagefx.core.normalized_rect import NormalizedRect
from stagefx.core.observations import VisionRequirements
from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.poses import REST, DanceStep
from stagefx.inference.sessions import ModelSession
from stagefx.vision.still_image_estimator import StillImageEstimator
from stagefx.vision.tracking.tracker import PerformerTracker
from support.pose_errors import MAX_ERROR, measure_error
from support.synthetic_dancers import create_crossing_dancers, create_dancer, create_ensemble, render_frames

BGR_GAINS_BY_LIGHTING = {"dim": (0.12, 0.12, 0.12), "blue": (0.5, 0.08, 0.04), "red": (0.04, 0.06, 0.5)}
STAR_STEP = DanceStep("star", 0, 9)
ALL_REQUIREMENTS = VisionRequirements(hands=True, silhouette=True)


def render_image(dancers, size=(640, 360)):
    """Return the first frame of `dancers` at `size`, and each dancer's ground-truth keypoints."""
    return next(render_frames(dancers, size, duration_s=1))[1:]


def track_static_image(tracker, image, frame_count=30):
    """Return the performers after `tracker` has processed `image` for `frame_count` frames."""
    return [tracker.track_frame(image, index / 30) for index in range(frame_count)][-1]


@pytest.fixture
def batch_shapes(monkeypatch):
    """The input shape of each inference of any model."""
    shapes, run_inference = [], ModelSession.__call__
    monkeypatch.setattr(
        ModelSession, "__call__", lambda self, batch: shapes.append(batch.shape) or run_inference(self, batch)
    )
    return shapes


def test_moving_dancer_is_tracked_accurately_with_one_track_id():
    tracker = PerformerTracker()
    dancer = create_dancer(
        DanceStep(REST, 0, 0.2), DanceStep("star", 0.4, 0.2), DanceStep("warrior", 0.4, 0.2)
    )
    results = [(tracker.track_frame(image, at_s), truth) for at_s, image, (truth,) in render_frames([dancer])]
    assert max(measure_error(performer, truth) for (performer,), truth in results) < MAX_ERROR
    assert {performer.track_id for (performer,), _ in results} == {1}


def test_static_pose_runs_inference_only_when_keyframe_expires(batch_shapes):
    tracker, (image, _) = PerformerTracker(), render_image([create_dancer(STAR_STEP)])
    tracker.track_frame(image, -1)
    batch_shapes.clear()
    track_static_image(tracker, image, 30)
    assert 7 <= len(batch_shapes) <= 10


def test_sudden_change_is_reported_in_its_first_frame():
    tracker, (star_image, _) = PerformerTracker(), render_image([create_dancer(STAR_STEP)])
    warrior_image, (truth,) = render_image([create_dancer(DanceStep("warrior", 0, 9))])
    tracker.track_frame(star_image, 0)
    assert measure_error(tracker.track_frame(warrior_image, 1 / 30)[0], truth) < 0.04
    assert tracker.track_frame(np.zeros_like(warrior_image), 2 / 30) == []


@pytest.mark.parametrize("gains", BGR_GAINS_BY_LIGHTING.values(), ids=BGR_GAINS_BY_LIGHTING)
def test_dancer_is_tracked_in_dim_or_colored_light(gains):
    image, (truth,) = render_image([create_dancer(STAR_STEP)])
    noise = np.random.default_rng(0).normal(0, 2.5, image.shape)
    lit_image = (image * gains + noise).clip(0, 255).astype(np.uint8)
    assert measure_error(track_static_image(PerformerTracker(), lit_image, 5)[0], truth) < MAX_ERROR


def test_small_dancer_in_1080p_frame_is_detected_within_one_second():
    image, (truth,) = render_image(
        [create_dancer(STAR_STEP, view=DancerView(0.78, 0.85, 0.19))], (1920, 1080)
    )
    assert measure_error(track_static_image(PerformerTracker(), image)[0], truth) < MAX_ERROR
    assert measure_error(StillImageEstimator().detect_performers(image)[0], truth) < MAX_ERROR


@pytest.mark.parametrize("quarter_turn_count", [1, 2])
def test_horizontal_and_inverted_poses_are_detected(quarter_turn_count):
    image, (truth,) = render_image([create_dancer(STAR_STEP)], (400, 400))
    rotated_image = np.ascontiguousarray(np.rot90(image, quarter_turn_count))
    for _ in range(quarter_turn_count):
        truth = np.column_stack([truth[:, 1], 399 - truth[:, 0]])
    assert measure_error(track_static_image(PerformerTracker(), rotated_image)[0], truth) < MAX_ERROR
    assert measure_error(StillImageEstimator().detect_performers(rotated_image)[0], truth) < MAX_ERROR


def test_empty_stage_and_noise_give_no_performers():
    empty_image, _ = render_image([])
    noise_image = np.random.default_rng(0).integers(0, 14, empty_image.shape, np.uint8)
    tracker, images = PerformerTracker(), [empty_image] * 8 + [noise_image] * 8
    assert not any(tracker.track_frame(image, index / 30) for index, image in enumerate(images))
    assert StillImageEstimator().detect_performers(empty_image) == []


def test_central_dancer_is_selected_over_larger_bystander_at_edge():
    dancer = create_dancer(STAR_STEP, view=DancerView(0.5, 0.9, 0.55))
    bystander = create_dancer(STAR_STEP, view=DancerView(0.13, 0.98, 0.75), costume="teal")
    image, (truth, _) = render_image([dancer, bystander])
    assert measure_error(track_static_image(PerformerTracker(), image)[0], truth) < MAX_ERROR


@pytest.mark.parametrize(
    "options",
    [
        {"excluded_areas": [NormalizedRect(0.3, 0, 0.7, 0.62)]},
        {"stage": NormalizedRect(0, 0.62, 1, 1)},
        {"is_projected": lambda *_: True},
    ],
    ids=["excluded area", "above the stage", "projected"],
)
def test_person_on_projection_screen_is_ignored(options):
    image, _ = render_image([create_dancer(STAR_STEP, view=DancerView(0.5, 0.58, 0.45))])
    assert track_static_image(PerformerTracker(), image, 10)
    assert track_static_image(PerformerTracker(**options), image, 10) == []


def test_dancer_with_only_feet_in_stage_area_is_tracked():
    image, _ = render_image([create_dancer(STAR_STEP, view=DancerView(0.5, 0.9, 0.6))])
    assert track_static_image(PerformerTracker(stage=NormalizedRect(0.1, 0.7, 0.9, 1)), image, 10)


def test_ensemble_is_numbered_from_left_to_right():
    image, truths = render_image(create_ensemble(*[[DanceStep("tree", 0, 9)]] * 4, height=0.5), (960, 540))
    performers = track_static_image(PerformerTracker(4), image)
    assert [performer.number for performer in performers] == [1, 2, 3, 4]
    assert max(map(measure_error, performers, truths, strict=True)) < MAX_ERROR


def test_crossing_dancers_keep_their_numbers_and_never_swap_track_ids():
    tracker, dancer_indexes_by_track = PerformerTracker(2), {}
    for at_s, image, truths in render_frames(create_crossing_dancers(2.0), fps=20):
        performers = tracker.track_frame(image, at_s)
        if abs(truths[0][0, 0] - truths[1][0, 0]) > 60:
            for performer in performers:
                dancer_index = int(measure_error(performer, truths[1]) < measure_error(performer, truths[0]))
                assert dancer_indexes_by_track.setdefault(performer.track_id, dancer_index) == dancer_index
                assert performer.number == dancer_index + 1
    assert len(performers) == 2


def test_track_id_is_kept_when_frame_size_changes():
    tracker, (image, (truth,)) = PerformerTracker(), render_image([create_dancer(STAR_STEP)], (1280, 720))
    (full_size_performer,) = tracker.track_frame(image, 0)
    (half_size_performer,) = tracker.track_frame(cv2.resize(image, None, fx=0.5, fy=0.5), 1 / 30)
    assert half_size_performer.track_id == full_size_performer.track_id
    assert measure_error(half_size_performer, truth / 2) < MAX_ERROR


def test_constructor_warms_up_every_batch_shape(batch_shapes):
    tracker = PerformerTracker(2, max_requirements=ALL_REQUIREMENTS)
    warmed_shapes = set(batch_shapes)
    duet = create_ensemble([STAR_STEP], [STAR_STEP], height=0.6)
    for index, dancers in enumerate([[]] * 2 + [[create_dancer(STAR_STEP)]] * 3 + [duet] * 12):
        performers = tracker.track_frame(render_image(dancers, (1280, 720))[0], index / 30, ALL_REQUIREMENTS)
    assert len(performers) == 2
    assert set(batch_shapes) == warmed_shapes


def test_hands_and_silhouette_are_computed_only_when_required(batch_shapes):
    tracker = PerformerTracker(max_requirements=ALL_REQUIREMENTS)
    image, _ = render_image([create_dancer(STAR_STEP)], (1280, 720))
    tracker.track_frame(image, 0)
    batch_shapes.clear()
    assert tracker.track_frame(image, 1)[0].silhouette is None
    assert batch_shapes == [(1, 3, 256, 256)]
    assert 0.03 < tracker.track_frame(image, 2, ALL_REQUIREMENTS)[0].silhouette.mask.mean() / 255 < 0.3
    assert (2, 3, 224, 224) in batch_shapes


def test_idle_sessions_use_no_cpu_time():
    PerformerTracker().track_frame(render_image([create_dancer(STAR_STEP)])[0], 0)
    start_cpu_s = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - start_cpu_s < 0.1
