"""The error for a camera that delivers no frame to a check or to calibration."""

from stagefx.camera.reader import CameraReader
from stagefx.core.errors import ErrorCode, StagefxError

CAMERA_REMEDY = "check its cable or address, or name another with --source"


def create_camera_error(camera: CameraReader, timeout_s: float) -> StagefxError:
    """Return the error of `camera` or, if it has none, one that states that `timeout_s` passed."""
    return camera.error or StagefxError(
        f"the camera delivered no frame within {timeout_s:g} s",
        code=ErrorCode.DEVICE_UNAVAILABLE,
        remedy=CAMERA_REMEDY,
    )
