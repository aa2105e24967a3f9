"""Writing a scene as a video that repeats without a seam."""

from dataclasses import dataclass
from pathlib import Path

import av
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc
from av.video.stream import VideoStream

from stagefx.backgrounds.scenery.renderer import SceneryRenderer, SceneryRequest
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.storage.atomic_write import open_atomic_writer

_DURATION_RANGE_S = (10, 120)
"""All motion scales with the duration, so a shorter loop could flicker."""
_FRAME_RATE_RANGE = (1, 60)


@dataclass(frozen=True)
class LoopConfig:
    """The timing and encoding of a loop."""

    duration_s: float = 12
    frame_rate: int = 30
    rate_factor: int = 11
    """x264's `crf`. A higher one removes the dither, and the sky shows bands."""
    max_bit_rate: int = 20_000_000
    """In bits per second. It bounds the time that the projector spends on decoding, mainly for rain."""
    preset: str = "veryfast"


_DEFAULT_CONFIG = LoopConfig()


def write_loop(
    request: SceneryRequest,
    size: tuple[int, int],
    path: Path,
    config: LoopConfig = _DEFAULT_CONFIG,
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Atomically write one loop of `request` to `path`, as H.264 in MP4, timed by `config`.

    `size` is width and height in pixels; an odd side is rounded down, as H.264 requires. Each frame is
    reported to `progress`.
    """
    for name, value, (low, high) in (
        ("duration_s", config.duration_s, _DURATION_RANGE_S),
        ("frame_rate", config.frame_rate, _FRAME_RATE_RANGE),
    ):
        if not low <= value <= high:
            raise StagefxError(
                f"loop {name} {value} is out of range",
                code=ErrorCode.INVALID_ARGUMENT,
                remedy=f"use a value from {low} to {high}",
            )
    width, height = (side - side % 2 for side in size)
    renderer = SceneryRenderer(request, (width, height))
    frame_count = round(config.duration_s * config.frame_rate)
    options = {
        "preset": config.preset,
        "tune": "fastdecode",
        "crf": str(config.rate_factor),
        "maxrate": str(config.max_bit_rate),
        "bufsize": str(2 * config.max_bit_rate),
        # Each further keyframe would visibly renew the compression noise.
        "x264-params": "keyint=infinite:scenecut=0",
    }
    with open_atomic_writer(path) as file, av.open(file, "w", format="mp4") as container:
        stream: VideoStream = container.add_stream("libx264", rate=config.frame_rate, options=options)
        codec = stream.cctx
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        for index in range(frame_count):
            progress(f"Rendering the {request.family} loop", index, frame_count)
            frame = av.VideoFrame.from_ndarray(renderer.render_frame(index / frame_count), format="rgb24")
            frame = frame.reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
