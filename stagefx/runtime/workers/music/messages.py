"""Messages from the engine to the music process. Importing this loads no SDL."""

from typing import NamedTuple

from stagefx.core.actions import FadeMusic, PlayMusic, StopMusic

MUSIC_MODULE = "stagefx.runtime.workers.music.process"

type MusicAction = PlayMusic | FadeMusic | StopMusic


class TimedMusicAction(NamedTuple):
    """A music action, and the time at which the cue logic issued it."""

    action: MusicAction
    issued_s: float
