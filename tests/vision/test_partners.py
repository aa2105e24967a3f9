"""Tests of tracking rendered dancers who touch or cover each other."""

from dataclasses import replace

import numpy as np
import pytest

from stagefx.camera.video_reader import VideoReader
from stagefx.core.events import FrameEvent
from stagefx.core.joints import JOINT_INDEX, LIMB_JOINTS
from stagefx.core.observations import VisionRequirements
from stagefx.core.progress import ignore_progress
from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.poses import REST, DanceStep
from stagefx.journal.event_codec import decode_event, encode_event
from stagefx.perception.frame_loop import FrameLoop
from stagefx.show.schema.vision import VisionSettings
from stagefx.vision.still_image_estimator import StillImageEstimator
from stagefx.vision.tracking.association import TrackAssociator
from stagefx.vision.tracking.occlusion import resolve_occlusions
from stagefx.vision.tracking.tracker import PerformerTracker
from stagefx.vision.tracking.video_tracking import VideoTracker
from support.cli_runner import run_cli
from support.json_rows import parse_json_rows
from support.pose_errors import MAX_ERROR, measure_error
from support.synthetic_dancers import create_dancer, render_frames, write_dance_video

LEFT_LEG = [JOINT_INDEX[f"left_{part}"] for part in ("knee", "ankle", "heel", "toe")]
RIGHT_LEG = [JOINT_INDEX[f"right_{part}"] for part in ("knee", "ankle", "heel", "toe")]


def create_duet(gap, front_pose=REST, rear_pose=REST):
    """Return two dancers who approach to `gap` frame widths, and take `front_pose` and `rear_pose`."""
    return [
        create_dancer(
            DanceStep(REST, 0, 0.3), DanceStep(pose, 1, 0.4, travel=travel), view=view, costume=costume
        )
        for pose, travel, view, costume in (
            (front_pose, 0, DancerView(0.4, 0.95, 0.62), "cobalt"),
            (rear_pose, gap - 0.25, DancerView(0.65, 0.92, 0.6), "saffron"),
        )
    ]


def track_duet(dancers):
    """Return the performers, hidden numbers and ground truth of each frame of `dancers`."""
    tracker = PerformerTracker(2)
    return [
        (tracker.track_frame(image, at_s), tracker.hidden_numbers, truths)
        for at_s, image, truths in render_frames(dancers, fps=15)
    ]


@pytest.fixture(scope="module")
def adjacent_poses():
    """An image of two dancers side by side, and their poses from left to right."""
    *_, (_, image, _) = render_frames(create_duet(0.125), fps=2, duration_s=2)
    return image, sorted(StillImageEstimator().estimate_poses(image), key=lambda pose: pose.next_crop.x)


def create_tracks(image, poses):
    """Return an associator with one track for each of `poses` in `image`, and those tracks."""
    associator = TrackAssociator(len(poses))
    associator.assign_poses(image, poses, [None] * len(poses), 0)
    return associator, associator.visible_tracks


def test_track_command_lists_hidden_performer(tmp_path):
    video = write_dance_video(tmp_path / "duet.mp4", create_duet(0.005), fps=10)
    rows = parse_json_rows(run_cli("track", video.path, "--json", "--performers", 2))
    assert (len(rows[3]["people"]), rows[3]["hidden"]) == (2, [])
    assert ([person["id"] for person in rows[-1]["people"]], rows[-1]["hidden"]) == ([1], [2])


def test_hidden_performer_reaches_journal_from_cached_tracking(tmp_path):
    video = VideoReader(write_dance_video(tmp_path / "duet.mp4", create_duet(0.005), fps=10).path)
    settings = VisionSettings(performers=2)
    for _ in ("tracked", "cached"):
        frame_loop = FrameLoop([], settings, VisionRequirements())
        *_, (_, observation) = frame_loop.process_video(VideoTracker(video, settings), ignore_progress, "")
        assert decode_event(encode_event(FrameEvent(0.0, observation))).observation.hidden_numbers == (2,)


def test_touching_dancers_are_both_tracked():
    performers, hidden_numbers, truths = track_duet(create_duet(0.1, "temple", "star"))[-1]
    assert hidden_numbers == []
    assert max(map(measure_error, performers, truths, strict=True)) < MAX_ERROR


def test_covered_dancer_is_reported_hidden_and_gives_no_joint_to_partner():
    frames = track_duet(create_duet(0.005, REST, "star"))
    performers, hidden_numbers, (front_truth, _) = frames[-1]
    assert 2 in hidden_numbers
    assert all(len(performers) + len(hidden_numbers) == 2 for performers, hidden_numbers, _ in frames[4:])
    for performer in performers:
        keypoints = performer.keypoints.pixels[LIMB_JOINTS]
        errors_px = np.linalg.norm(keypoints[:, :2] - front_truth[LIMB_JOINTS], axis=1)
        assert errors_px[keypoints[:, 2] > 0.5].max() < 22


@pytest.mark.parametrize("gains", [(1, 1, 1), (0.5, 0.2, 0.1)], ids=["same light", "blue light"])
def test_only_leg_in_partners_costume_gets_low_confidence(adjacent_poses, gains):
    image, (left_pose, right_pose) = adjacent_poses
    _, tracks = create_tracks(image, [left_pose, right_pose])
    keypoints = left_pose.keypoints.copy()
    keypoints[LEFT_LEG] = right_pose.keypoints[RIGHT_LEG]
    tracks[0].pose = replace(left_pose, keypoints=keypoints, heatmap_scores=np.ones(len(keypoints)))
    confidences = resolve_occlusions((image * gains).astype(np.uint8), tracks, 0)[1].keypoints[:, 2]
    assert confidences[LEFT_LEG[1:]].max() < 0.1
    assert confidences[RIGHT_LEG].min() > 0.5


def test_hidden_performer_counts_as_absent_after_timeout(adjacent_poses):
    image, poses = adjacent_poses
    associator, (left_track, right_track) = create_tracks(image, poses)
    hidden_flags = []
    for at_s in (0.1, 9, 11):
        associator.assign_poses(image, poses[:1], [left_track], at_s)
        resolve_occlusions(image, [left_track, right_track], at_s)
        hidden_flags.append(right_track.is_hidden)
    assert hidden_flags == [True, True, False]


def test_soloist_pose_is_unchanged_however_weak(adjacent_poses):
    image, (pose, _) = adjacent_poses
    _, tracks = create_tracks(image, [replace(pose, heatmap_scores=pose.heatmap_scores / 4)])
    assert np.array_equal(resolve_occlusions(image, tracks, 0)[1].keypoints, pose.keypoints)
