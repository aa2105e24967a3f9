"""Sampling the frames of an example video at a regular interval."""

from collections.abc import Iterator

from stagefx.camera.video_reader import TimestampedFrame, VideoReader

SAMPLE_INTERVAL_S = 0.2
"""Frames that are closer together are nearly identical, and add nothing to a training set."""


def sample_video_frames(video: VideoReader, target_count: int | None = None) -> Iterator[TimestampedFrame]:
    """Yield one frame of `video` every `SAMPLE_INTERVAL_S`, rounded to a whole number of frames.

    With `target_count`, a long video is sampled more sparsely, so that it gives about that many frames.
    """
    min_stride = video.frame_count // target_count if target_count else 0
    stride = max(1, round(SAMPLE_INTERVAL_S * video.fps), min_stride)
    return (frame for frame in video if frame.index % stride == 0)
