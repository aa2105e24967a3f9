"""The camera checks: frame rate, exposure, performer size, latency and orientation."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from statistics import median

from stagefx.camera.monitored_camera import MonitoredCamera
from stagefx.camera.reader import CameraReader, open_source
from stagefx.camera.rotation import infer_rotation_deg
from stagefx.core.arrays import ImageArray
from stagefx.core.errors import StagefxError
from stagefx.cues.vision_requirements import get_max_requirements
from stagefx.inference.sessions import SessionConfig
from stagefx.perception.frame_loop import FrameLoop
from stagefx.preflight.camera_errors import CAMERA_REMEDY
from stagefx.preflight.checks.camera_measurements import CameraMeasurements, measure_camera
from stagefx.preflight.checks.result import CheckResult, create_failure
from stagefx.project.loader import LoadedShow
from stagefx.runtime.latency_budget import LatencyHistogram
from stagefx.show.schema.root import Show
from stagefx.show.schema.vision import VisionSettings
from stagefx.vision.projected_people.content import ProjectedContent, collect_projected_content
from stagefx.vision.projected_people.person_filter import ProjectedPersonFilter
from stagefx.vision.still_image_estimator import StillImageEstimator


@dataclass(frozen=True, slots=True)
class CameraCheckThresholds:
    """The limits of the camera checks. A size is the longer side of a performer's bounding box."""

    min_highlight_level: float = 45
    """The minimum highlight level, from 0 to 255."""
    max_clipped_fraction: float = 0.5
    min_size_px: int = 120
    """A smaller performer fails the check."""
    recommended_size_px: int = 200
    recommended_size_with_hands_px: int = 500
    min_detection_rate: float = 0.7
    """The fraction of frames in which a performer must be tracked."""


_THRESHOLDS = CameraCheckThresholds()


def check_camera(loaded_show: LoadedShow, source: str, duration_s: float) -> Iterator[CheckResult]:
    """Run the frame loop of `loaded_show` on the camera `source` for `duration_s`, and yield the checks."""
    show, requirements = loaded_show.show, get_max_requirements(loaded_show.compiled)
    content = collect_projected_content(show, loaded_show.compiled.images, source)
    person_filter = ProjectedPersonFilter(content, show.vision.stage)
    # Completing the scan keeps it out of the latency measurement, and caches it for the show.
    person_filter.wait_for_scan()
    try:
        frame_loop = FrameLoop(show.poses, show.vision, requirements, person_filter)
        provider = frame_loop.load_tracking_models()
    except StagefxError as error:
        yield create_failure("provider", error, "set `provider: auto` under `vision`")
        return
    yield CheckResult("provider", "ok", f"the networks run on {provider}")
    if person_filter.has_people:
        yield _check_projected_people(content)
    try:
        with closing(CameraReader(open_source(source), show.vision.rotate)) as reader:
            measurements = measure_camera(
                MonitoredCamera(reader, show.vision.performers), frame_loop, duration_s
            )
    except StagefxError as error:
        yield create_failure("camera", error, CAMERA_REMEDY)
        return
    yield from _check_measurements(measurements, show, requirements.hands)
    yield from _check_orientation(measurements.sample_images, show.vision)


def _check_projected_people(content: ProjectedContent) -> CheckResult:
    message = "the backgrounds show people, who are ignored by their appearance"
    if content.screen_corners is None:
        return CheckResult(
            "screen", "warn", f"{message} alone", "run `stagefx calibrate` to add their position"
        )
    return CheckResult("screen", "ok", f"{message} and position")


def _check_measurements(
    measurements: CameraMeasurements, show: Show, needs_hands: bool
) -> Iterator[CheckResult]:
    health = measurements.health
    if health.state in ("lost", "frozen"):
        yield CheckResult("camera", "fail", health.detail, "plug it in again, without a hub, or restart it")
        return
    yield CheckResult("camera", "ok", "{} by {} pixels".format(*health.size))
    if health.state == "slow":
        remedy = "add light, turn off the camera's low-light mode, or give it a USB 3 port of its own"
        yield CheckResult("frame rate", "warn", health.detail, remedy)
    else:
        yield CheckResult("frame rate", "ok", f"{health.fps:.0f} frames a second")
    if health.state == "too dark":
        yield CheckResult("light", "fail", health.detail, "bring up the lights, and take off the lens cap")
        return
    if not measurements.highlight_levels:
        yield CheckResult("camera", "fail", "every frame was damaged or repeated", CAMERA_REMEDY)
        return
    yield _check_exposure(measurements)
    yield _check_performer_size(measurements, needs_hands)
    yield _check_latency(measurements.latencies, show)
    yield from _check_poses(measurements)


def _check_exposure(measurements: CameraMeasurements) -> CheckResult:
    level = median(measurements.highlight_levels)
    message = f"the highlights reach {level:.0f} of 255"
    if level < _THRESHOLDS.min_highlight_level:
        return CheckResult(
            "light", "warn", f"dim: {message}", "add front or side light, or raise the camera's exposure"
        )
    if median(measurements.clipped_fractions) > _THRESHOLDS.max_clipped_fraction:
        return CheckResult(
            "light", "warn", "most of the picture is overexposed", "lower the camera's exposure"
        )
    return CheckResult("light", "ok", message)


def _check_performer_size(measurements: CameraMeasurements, needs_hands: bool) -> CheckResult:
    zoom_remedy = "move the camera closer, or zoom in"
    if not (sizes_px := measurements.performer_sizes_px):
        message = "nobody was found: the stage is empty, or the performer is too small"
        remedy = f"run this with the dancer at the back of the stage; {zoom_remedy}"
        return CheckResult("performer", "warn", message, remedy)
    size_px, detection_rate = median(sizes_px), len(sizes_px) / len(measurements.highlight_levels)
    message = f"{measurements.max_performer_count} in view, the smallest {size_px:.0f} pixels tall"
    if size_px < _THRESHOLDS.min_size_px:
        return CheckResult("performer", "fail", f"{message}, which is too small", zoom_remedy)
    recommended_px = (
        _THRESHOLDS.recommended_size_with_hands_px if needs_hands else _THRESHOLDS.recommended_size_px
    )
    if size_px < recommended_px:
        reason = "mudras need" if needs_hands else "poses are more reliable from"
        return CheckResult("performer", "warn", f"{message}; {reason} {recommended_px}", zoom_remedy)
    if detection_rate < _THRESHOLDS.min_detection_rate:
        remedy = "keep the whole body in view, against a background of another colour"
        return CheckResult(
            "performer", "warn", f"{message}, but found in only {detection_rate:.0%} of frames", remedy
        )
    return CheckResult("performer", "ok", message)


def _check_latency(latencies: LatencyHistogram, show: Show) -> CheckResult:
    median_ms, p95_ms = latencies.get_percentile_ms(0.5), latencies.get_percentile_ms(0.95)
    budget_ms = 1000 * show.latency_budget
    message = f"median {median_ms:.1f} ms, 95% within {p95_ms:.1f} ms, of a {budget_ms:g} ms budget"
    remedy = "close other programs, use mains power, follow fewer performers, or use a GPU"
    if p95_ms > 1000 * show.stale_after:
        return CheckResult("latency", "fail", f"{message}; some results are too old to fire a cue", remedy)
    if median_ms > budget_ms:
        return CheckResult("latency", "warn", message, remedy)
    return CheckResult("latency", "ok", message)


def _check_poses(measurements: CameraMeasurements) -> Iterator[CheckResult]:
    if measurements.mirror_only_poses:
        message = f"{', '.join(sorted(measurements.mirror_only_poses))} matches only in a mirror"
        yield CheckResult("poses", "warn", message, "teach it from the show's camera, or without --sided")
    elif measurements.pose_counts:
        names = ", ".join(name for name, _ in measurements.pose_counts.most_common())
        yield CheckResult("poses", "ok", f"saw {names}")


def _check_orientation(images: Sequence[ImageArray], settings: VisionSettings) -> Iterator[CheckResult]:
    """Yield a warning if all people in `images` are sideways or upside down in the same direction.

    Its remedy is the `vision.rotate` value that corrects `settings.rotate`.
    """
    estimator = StillImageEstimator(session_config=SessionConfig(settings.provider, settings.threads))
    corrections_deg = {
        infer_rotation_deg(body.keypoints) for image in images for body in estimator.estimate_poses(image)
    }
    if len(corrections_deg) == 1 and (correction_deg := corrections_deg.pop()):
        orientation = "upside down" if correction_deg == 180 else "on its side"
        remedy = f"write `vision: {{rotate: {(settings.rotate + correction_deg) % 360}}}` in the show"
        yield CheckResult("orientation", "warn", f"the camera appears to be {orientation}", remedy)
