"""Tests of finding and opening attached cameras, with a fake driver."""

import cv2
import pytest

from stagefx.camera.reader import open_source
from stagefx.core.errors import StagefxError


class FakeCameraDriver:
    """Replaces device enumeration and `cv2.VideoCapture`, and accepts every property."""

    def __init__(self):
        self.cameras, self.opened_indexes, self.properties = {}, [], {}

    def open_camera(self, index, backend):
        self.opened_indexes.append(index)
        return self

    def isOpened(self):
        return True

    def set(self, property_id, value):
        self.properties[property_id] = value


@pytest.fixture
def driver(monkeypatch):
    driver = FakeCameraDriver()
    monkeypatch.setattr("stagefx.camera.sources.device.list_attached_cameras", lambda: driver.cameras)
    monkeypatch.setattr(cv2, "VideoCapture", driver.open_camera)
    return driver


def test_device_requests_mjpeg_at_nominal_frame_rate(driver):
    driver.cameras, source = {0: "Stage"}, open_source("0")
    source.read_frames()
    assert driver.properties[cv2.CAP_PROP_FOURCC] == cv2.VideoWriter.fourcc(*"MJPG")
    assert driver.properties[cv2.CAP_PROP_FPS] == source.nominal_fps == 30


def test_reconnected_camera_is_resolved_by_identity_not_index(driver):
    driver.cameras, source = {0: "Stage", 1: "Laptop"}, open_source("0")
    source.read_frames()
    driver.cameras = {0: "Laptop"}
    with pytest.raises(StagefxError, match="Stage is unplugged"):
        source.read_frames()
    driver.cameras = {0: "Laptop", 1: "Stage"}
    source.read_frames()
    open_source("0", source.identity).read_frames()
    assert driver.opened_indexes == [0, 1, 1]


def test_camera_with_same_identity_is_not_substituted(driver):
    driver.cameras, source = {0: "Webcam", 2: "Webcam"}, open_source("0")
    source.read_frames()
    driver.cameras = {2: "Webcam"}
    with pytest.raises(StagefxError, match="unplugged"):
        source.read_frames()


def test_missing_camera_error_lists_attached_cameras(driver):
    driver.cameras = {0: "Laptop"}
    with pytest.raises(StagefxError, match=r"no camera 3 \(0 is Laptop\)"):
        open_source("3").read_frames()


def test_camera_is_opened_by_name_unless_name_is_ambiguous(driver):
    driver.cameras = {0: "Laptop", 2: "Logitech BRIO (046d:085e)", 4: "Logitech C920"}
    open_source("logitech brio").read_frames()
    assert driver.opened_indexes == [2]
    with pytest.raises(StagefxError, match="matches 2 cameras"):
        open_source("Logitech").read_frames()
