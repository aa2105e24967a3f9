"""Writes a copy of a rehearsal video with skeletons, the standby cue and each fired cue drawn on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import cv2
import numpy as np

from stagefx.camera.video_reader import TimestampedFrame
from stagefx.core.arrays import ImageArray
from stagefx.core.joints import BONES
from stagefx.core.normalized_rect import FULL_FRAME, NormalizedRect
from stagefx.core.observations import ACCEPTANCE_THRESHOLD, MatchSubject
from stagefx.core.performer import Performer
from stagefx.cues.continuous.signals import MIN_JOINT_CONFIDENCE
from stagefx.cues.status import get_cue_status
from stagefx.rehearsal.runner import FrameCallback
from stagefx.rehearsal.simulation import ShowSimulation
from stagefx.storage.output_files import OutputFileType, open_output

if TYPE_CHECKING:
    from av.video.stream import VideoStream

type _Bgr = tuple[int, int, int]

_LONG_SIDE_PX = 960
_FIRE_LABEL_DURATION_S = 1.5
_MAX_FIRE_LABELS = 4
_STATUS_BAR_HEIGHT_PX = 64
_PROGRESS_BAR_HEIGHT_PX = 6
_TIME_BASE = Fraction(1, 90_000)
_WHITE: _Bgr = (255, 255, 255)
_GRAY: _Bgr = (190, 185, 185)
_GREEN: _Bgr = (120, 220, 70)
_AMBER: _Bgr = (40, 180, 255)
_BACKGROUND_COLOR: _Bgr = (46, 27, 30)
_FONT = cv2.FONT_HERSHEY_SIMPLEX

_COMMENT_TAG = "Annotated by stagefx rehearse"
"""Stored in the container, to distinguish an annotated video from a recording."""


def _is_annotated_video(file: BinaryIO) -> bool:
    import av

    try:
        with av.open(file, "r", format="mp4") as container:
            return container.metadata.get("comment") == _COMMENT_TAG
    except av.FFmpegError:
        return False


ANNOTATED_VIDEO_FILE = OutputFileType(
    "an annotated video from `stagefx rehearse`", _is_annotated_video, (".mp4",)
)


@contextmanager
def open_annotated_video(path: Path) -> Iterator[FrameCallback]:
    """Yield a callback that annotates each frame and writes it to `path` with its original timestamp.

    The codec is H.264, which browsers and phones can play.
    """
    import av

    with open_output(path, ANNOTATED_VIDEO_FILE) as file, av.open(file, "w", format="mp4") as container:
        container.metadata["comment"] = _COMMENT_TAG
        stream: VideoStream = container.add_stream("libx264", rate=30, options={"preset": "veryfast"})
        stream.cctx.time_base = _TIME_BASE

        def write_frame(
            frame: TimestampedFrame, subjects: tuple[MatchSubject, ...], simulation: ShowSimulation
        ) -> None:
            image = annotate_frame(frame, subjects, simulation)
            if frame.index == 0:
                stream.cctx.height, stream.cctx.width = image.shape[:2]
            video_frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            video_frame.pts, video_frame.time_base = round(frame.at_s * _TIME_BASE.denominator), _TIME_BASE
            container.mux(stream.encode(video_frame))

        yield write_frame
        container.mux(stream.encode())


def annotate_frame(
    frame: TimestampedFrame, subjects: tuple[MatchSubject, ...], simulation: ShowSimulation
) -> ImageArray:
    """Return a resized copy of `frame` with `subjects`, and the areas and cue status of `simulation`."""
    height, width = frame.image.shape[:2]
    # H.264 requires even dimensions.
    size = [2 * max(1, round(side * _LONG_SIDE_PX / max(height, width) / 2)) for side in (width, height)]
    image = np.asarray(cv2.resize(frame.image, size), np.uint8)
    show = simulation.compiled_show.show
    excluded_areas = [("excluded", area) for area in show.vision.exclude]
    for name, area in [*show.zones.items(), *excluded_areas, ("stage", show.vision.stage)]:
        if area != FULL_FRAME:
            _draw_area(image, name, area)
    for subject in subjects:
        _draw_subject(image, subject)
    _draw_recent_fires(image, frame.at_s, simulation)
    return np.vstack([image, _render_status_bar(size[0], frame.at_s, simulation)])


def _draw_recent_fires(image: ImageArray, at_s: float, simulation: ShowSimulation) -> None:
    newest_first = reversed(simulation.fires[-_MAX_FIRE_LABELS:])
    for row, fire in enumerate(fire for fire in newest_first if at_s - fire.at_s < _FIRE_LABEL_DURATION_S):
        outcome, color = ("stepped past", _GRAY) if fire.source == "go" else ("GO", _GREEN)
        _draw_label(image, f"{fire.kind} {fire.name}: {outcome}", (14, 38 + 42 * row), color, font_scale=0.9)


def _render_status_bar(width_px: int, at_s: float, simulation: ShowSimulation) -> ImageArray:
    status = get_cue_status(simulation.compiled_show, simulation.state, at_s)
    bar = np.full((_STATUS_BAR_HEIGHT_PX, width_px, 3), _BACKGROUND_COLOR, np.uint8)
    bar[:_PROGRESS_BAR_HEIGHT_PX, : round(width_px * status.progress)] = _AMBER
    standby_text = f"Standby {status.standby} {status.label}" if status.standby else ""
    _draw_label(bar, f"{at_s:.2f} s   {standby_text}", (12, 30), _WHITE, font_scale=0.6)
    _draw_label(bar, status.reason, (12, 54), _GRAY, font_scale=0.5)
    return bar


def _draw_area(image: ImageArray, name: str, area: NormalizedRect) -> None:
    left, top, right, bottom = (round(edge) for edge in np.multiply(area, 2 * image.shape[1::-1]))
    cv2.rectangle(image, (left, top), (right - 1, bottom - 1), _GRAY)
    _draw_label(image, name, (left + 6, bottom - 8), _GRAY, font_scale=0.45)


def _draw_subject(image: ImageArray, subject: MatchSubject) -> None:
    """Draw the pose matches of `subject` on `image`, and its skeleton if it has keypoints."""
    color = _GREEN if any(match.score >= ACCEPTANCE_THRESHOLD for match in subject.matches) else _WHITE
    label_x, label_y = image.shape[1] // 2, 30
    if isinstance(subject, Performer) and subject.keypoints:
        keypoints = subject.keypoints.fractions
        points = np.nan_to_num(keypoints[:, :2] * image.shape[1::-1]).round().astype(int).tolist()
        for start, end in BONES:
            if min(keypoints[start, 2], keypoints[end, 2]) >= MIN_JOINT_CONFIDENCE:
                cv2.line(image, points[start], points[end], color, 2, cv2.LINE_AA)
        label_x, label_y = points[0][0] - 50, min(y for _, y in points) - 30
    matches_text = ", ".join(f"{match.name} {match.score:.2f}" for match in subject.matches)
    text = f"{subject.number}: {matches_text}" if subject.number else matches_text
    _draw_label(image, text, (max(4, label_x), max(20, label_y)), color, font_scale=0.55)


def _draw_label(
    image: ImageArray, text: str, origin: tuple[int, int], color: _Bgr, font_scale: float
) -> None:
    (width, height), baseline = cv2.getTextSize(text, _FONT, font_scale, 1)
    x, y = origin
    cv2.rectangle(
        image, (x - 4, y - height - 4), (x + width + 4, y + baseline), _BACKGROUND_COLOR, cv2.FILLED
    )
    cv2.putText(image, text, origin, _FONT, font_scale, color, 1, cv2.LINE_AA)
