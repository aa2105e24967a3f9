"""A frame source for the vision worker whose frames are already stale when they arrive."""

import itertools
import time
from typing import override

from stagefx.camera.sources.base import CapturedFrame, FrameSource
from stagefx.core.clock import get_time_s
from support.cli_runner import render_jpeg_frames

_FRAME_INTERVAL_S = 1 / 30


class DelayedFrameSource(FrameSource):
    """Yields frames of the warrior pose, each with a capture time `age_s` in the past."""

    def __init__(self, age_s):
        self._age_s, self._jpeg_frames = age_s, render_jpeg_frames("warrior")

    @override
    def read_frames(self):
        for jpeg in itertools.cycle(self._jpeg_frames):
            time.sleep(_FRAME_INTERVAL_S)
            yield CapturedFrame(get_time_s() - self._age_s, jpeg)
