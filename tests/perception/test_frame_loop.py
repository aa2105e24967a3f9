"""Tests of the frame loop, on a scripted camera and on a video file."""

from dataclasses import replace

import numpy as np
import pytest

from stagefx.camera.health_monitor import FrameVerdict
from stagefx.camera.monitored_camera import MonitoredCamera
from stagefx.camera.sources.base import CapturedFrame
from stagefx.camera.video_reader import VideoReader
from stagefx.core.observations import ACCEPTANCE_THRESHOLD, VisionRequirements
from stagefx.core.performer import HAND_EMBEDDING_SIZE, HAND_KEYPOINT_COUNT, HandKeypoints
from stagefx.core.progress import ignore_progress
from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.poses import DanceStep
from stagefx.perception.frame_loop import FrameLoop
from stagefx.show.schema.vision import VisionSettings
from stagefx.vision.tracking.hand_tracker import HandTracker
from stagefx.vision.tracking.tracker import PerformerTracker
from stagefx.vision.tracking.video_tracking import VideoTracker
from support.fake_cameras import ScriptedCameraReader, encode_jpeg
from support.synthetic_dancers import create_dancer, render_frames

FRAME_SIZE = (1280, 720)


@pytest.fixture(scope="module")
def star_image():
    dancer = create_dancer(DanceStep("star", 0, 9), view=DancerView(0.5, 0.95, 0.75))
    return next(render_frames([dancer], FRAME_SIZE, duration_s=1))[1]


@pytest.fixture
def frame_loop(poses_file):
    return FrameLoop([poses_file], VisionSettings(), VisionRequirements())


def create_captures(contents):
    return [CapturedFrame(index / 30, content) for index, content in enumerate(contents)]


def encode_distinct_jpegs(image, frame_count):
    return [encode_jpeg(np.roll(image, index % 2, axis=1)) for index in range(frame_count)]


def process_captures(frame_loop, captures, **camera_options):
    camera = MonitoredCamera(ScriptedCameraReader(captures), 1, **camera_options)
    return list(frame_loop.process_camera(camera, 0)), camera


def list_accepted_names(observation):
    matches = [match for performer in observation.performers for match in performer.matches]
    return [match.name for match in matches if match.score >= ACCEPTANCE_THRESHOLD]


def test_dark_frame_is_observed_as_empty_stage(frame_loop, star_image):
    (lit, dark), _ = process_captures(frame_loop, create_captures([star_image, np.zeros_like(star_image)]))
    assert list_accepted_names(lit.observation) == ["star"]
    assert (dark.verdict, dark.observation.performers, dark.observation.is_frozen) == (
        FrameVerdict.DARK,
        (),
        False,
    )


def test_identical_frames_are_skipped_and_then_reported_as_frozen(frame_loop, star_image):
    (first, *copies), _ = process_captures(frame_loop, create_captures([star_image] * 7))
    assert not first.observation.is_frozen
    assert copies[:4] == [None] * 4
    assert [(frame.verdict, frame.observation.is_frozen) for frame in copies[4:]] == [
        (FrameVerdict.REPEATED, True)
    ] * 2
    assert copies[-1].observation.captured_s == 6 / 30


def test_damaged_frame_is_not_evidence(frame_loop, star_image):
    captures = [CapturedFrame(0, star_image, is_damaged=True), CapturedFrame(0.1, star_image[:, ::-1].copy())]
    (damaged, intact), _ = process_captures(frame_loop, captures)
    assert damaged.observation.is_frozen and not damaged.observation.performers
    assert not intact.observation.is_frozen and intact.observation.performers


def test_large_performer_is_decoded_at_half_size_with_same_track_and_match(frame_loop, star_image):
    frames, camera = process_captures(frame_loop, create_captures(encode_distinct_jpegs(star_image, 20)))
    assert [frame.image.shape[1] for frame in frames] == [1280] * 15 + [640] * 5
    assert {frame.observation.performers[0].track_id for frame in frames} == {1}
    assert list_accepted_names(frames[-1].observation) == ["star"]
    assert camera.get_health().size == FRAME_SIZE


def test_half_size_decoding_can_be_disabled(frame_loop, star_image):
    captures = create_captures(encode_distinct_jpegs(star_image, 20))
    frames, _ = process_captures(frame_loop, captures, allow_half_size=False)
    assert {frame.image.shape[1] for frame in frames} == {1280}


def test_paused_loop_yields_images_without_tracking(frame_loop, star_image):
    frame_loop.is_paused = True
    (frame,), _ = process_captures(frame_loop, create_captures([star_image]))
    assert frame.image is star_image
    assert frame.observation.is_frozen and not frame.observation.performers


def observe_video(poses_file, video):
    frame_loop = FrameLoop([poses_file], VisionSettings(), VisionRequirements())
    results = frame_loop.process_video(VideoTracker(video, VisionSettings()), ignore_progress, "")
    return [observation.drop_keypoints() for _, observation in results]


def list_scores(observations):
    return [observation.performers[0].matches[0].score for observation in observations]


def test_video_gives_same_scores_as_camera(frame_loop, poses_file, warrior_video):
    video = VideoReader(warrior_video.path)
    reader = ScriptedCameraReader([CapturedFrame(frame.at_s, frame.image) for frame in video], is_live=False)
    live = [frame.observation for frame in frame_loop.process_camera(MonitoredCamera(reader, 1), 0)]
    assert list_scores(observe_video(poses_file, video)) == pytest.approx(list_scores(live), abs=1e-4)


def test_cached_tracking_keeps_damage_verdicts_and_runs_no_model(
    poses_file, warrior_video, monkeypatch, tmp_path
):
    monkeypatch.setenv("STAGEFX_TRACKING_CACHE", str(tmp_path))
    video = VideoReader(warrior_video.path)
    frames = [replace(frame, is_damaged=frame.index >= 3) for frame in video][:5]
    monkeypatch.setattr(video, "read_frames", lambda: iter(frames))
    observations = observe_video(poses_file, video)
    assert [observation.is_frozen for observation in observations] == [False] * 3 + [True] * 2

    monkeypatch.delattr(PerformerTracker, "track_frame")
    assert observe_video(poses_file, video) == observations


def test_cached_tracking_keeps_hand_embeddings(warrior_video, monkeypatch, tmp_path):
    monkeypatch.setenv("STAGEFX_TRACKING_CACHE", str(tmp_path))
    video = VideoReader(warrior_video.path)
    frames = list(video)[:3]
    monkeypatch.setattr(video, "read_frames", lambda: iter(frames))
    embedding = np.arange(HAND_EMBEDDING_SIZE).astype(np.uint8)
    hands = {"right": HandKeypoints(np.ones((HAND_KEYPOINT_COUNT, 3)), 0.9, 0.5, embedding)}
    monkeypatch.setattr(HandTracker, "track_hands", lambda _self, _image, poses: dict.fromkeys(poses, hands))
    for _ in ("tracked", "cached"):
        *_, frame = VideoTracker(video, VisionSettings(), with_hands=True).iterate_frames(ignore_progress, "")
        assert np.array_equal(frame.performers[0].keypoints.hands["right"].embedding, embedding)
