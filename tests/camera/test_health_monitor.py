"""Tests of frame verdicts and camera health, on a virtual clock."""

import numpy as np
import pytest

from stagefx.camera.health_monitor import CameraHealthMonitor, FrameVerdict
from stagefx.camera.monitored_camera import MonitoredCamera
from stagefx.camera.sources.base import CapturedFrame
from stagefx.core.observations import VisionRequirements
from support.fake_cameras import ScriptedCameraReader, create_noisy_image


@pytest.fixture
def monitor():
    return CameraHealthMonitor(0)


def create_distinct_images(image_count, level=120):
    return [create_noisy_image(level, seed) for seed in range(image_count)]


def classify_frames(monitor, images, fps=30, start_s=0.0):
    return [
        monitor.classify_frame(image, start_s + index / fps, round(start_s * fps) + index)
        for index, image in enumerate(images)
    ]


def test_camera_without_frames_is_lost_within_one_second(monitor):
    classify_frames(monitor, [create_noisy_image()])
    assert monitor.get_health(0.3).state == "ok"
    assert monitor.get_health(0.9).state == "lost"


def test_identical_frames_are_frozen_within_one_second(monitor):
    assert classify_frames(monitor, [create_noisy_image()] * 25).count(FrameVerdict.FRESH) == 1
    assert monitor.get_health(0.8).state == "frozen"


def test_static_scene_with_sensor_noise_is_not_frozen(monitor):
    assert set(classify_frames(monitor, create_distinct_images(90))) == {FrameVerdict.FRESH}
    assert monitor.get_health(3).state == "ok"


def test_identical_frames_of_video_file_are_fresh():
    verdicts = classify_frames(CameraHealthMonitor(0, is_live=False), [create_noisy_image()] * 30)
    assert set(verdicts) == {FrameVerdict.FRESH}


@pytest.mark.parametrize(("fps", "expected_state"), [(30, "ok"), (15, "ok"), (8, "slow")])
def test_frame_rate_is_measured(monitor, fps, expected_state):
    classify_frames(monitor, create_distinct_images(3 * fps), fps)
    health = monitor.get_health(3)
    assert (round(health.fps), health.state) == (fps, expected_state)


def test_slow_camera_reports_measured_and_nominal_rates():
    monitor = CameraHealthMonitor(0, nominal_fps=30)
    classify_frames(monitor, create_distinct_images(21), fps=10)
    assert monitor.get_health(2).detail == "The camera gives 10 frames a second, not 30"


def test_camera_that_duplicates_frames_is_slow_not_frozen(monitor):
    verdicts = classify_frames(monitor, [create_noisy_image(seed=index // 3) for index in range(90)])
    assert set(verdicts) == {FrameVerdict.FRESH, FrameVerdict.DUPLICATED}
    health = monitor.get_health(3)
    assert (round(health.fps), health.state) == (10, "slow")


@pytest.mark.parametrize("has_noise", [False, True])
def test_blackout_is_too_dark_until_next_lit_frame(monitor, has_noise):
    images = create_distinct_images(300, level=4) if has_noise else [np.zeros((48, 64, 3), np.uint8)] * 300
    assert set(classify_frames(monitor, images)) == {FrameVerdict.DARK}
    assert monitor.get_health(10).state == "too dark"
    assert classify_frames(monitor, [create_noisy_image()], start_s=10) == [FrameVerdict.FRESH]
    assert monitor.get_health(10).state == "ok"


def test_small_dimly_lit_region_is_not_dark(monitor):
    image = np.zeros((720, 1280, 3), np.uint8)
    image[400:600, 600:660] = (30, 0, 0)
    assert classify_frames(monitor, [image]) == [FrameVerdict.FRESH]


@pytest.mark.parametrize(("is_device", "expected_reopen_count"), [(True, 1), (False, 0)])
def test_frozen_source_is_reopened_only_if_it_is_device(monkeypatch, is_device, expected_reopen_count):
    monkeypatch.setattr("stagefx.camera.monitored_camera.get_time_s", lambda: 10.0)
    captures = [CapturedFrame(10 + index / 30, create_noisy_image()) for index in range(25)]
    camera = MonitoredCamera(ScriptedCameraReader(captures, should_reopen_when_frozen=is_device), 1)
    while not camera.reader.has_ended:
        camera.read_frame(0, VisionRequirements())
    assert camera.reader.reopen_count == expected_reopen_count
