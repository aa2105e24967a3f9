"""Playback of one music track at a time. FFmpeg decodes it, and SDL only outputs the samples."""

from copy import copy
from typing import NamedTuple

import numpy as np
from pygame import mixer
from pygame._sdl2 import audio, sdl2

from stagefx.audio.track_buffer import TrackBuffer
from stagefx.core.actions import FadeMusic, PlayMusic, StopMusic
from stagefx.core.clock import get_time_s
from stagefx.core.errors import StagefxError
from stagefx.core.interpolation import LinearFade
from stagefx.storage.media.audio import SAMPLE_RATE_HZ

_MAX_UNCOMPENSATED_DELAY_S = 0.1
"""The start delay below which a track is played from its beginning, since the delay is not noticeable."""
_CALLBACK_FRAME_COUNT = 1024
_CHANNEL_COUNT = 2


class _Playback(NamedTuple):
    """A track and its fade, replaced together, so that the audio thread never reads a mismatched pair."""

    track: TrackBuffer
    volume: LinearFade[float]
    stops_after_fade: bool = False


class MusicPlayer:
    """Plays music on the default audio device. Failures are reported in `error_message`, not raised."""

    def __init__(self) -> None:
        self._error_message: str | None = None
        self._playback: _Playback | None = None
        self._device: audio.AudioDevice | None = None
        self._open_device()

    @property
    def error_message(self) -> str | None:
        """The reason why the device cannot be opened, or the latest track cannot be decoded."""
        return self._error_message or (self._playback.track.error_message if self._playback else None)

    def handle_action(self, action: PlayMusic | FadeMusic | StopMusic, issued_s: float, now_s: float) -> None:
        """Apply `action` at `now_s`. Its fade is timed from `issued_s`, when the cue logic issued it."""
        if isinstance(action, PlayMusic):
            self._start_track(action, issued_s, now_s)
            return
        self.release_stopped_track(now_s)
        if playback := self._playback:
            volume = copy(playback.volume)  # The audio thread may be reading the original.
            volume.start_fade(
                action.volume if isinstance(action, FadeMusic) else 0.0, action.fade_s, issued_s
            )
            self._playback = _Playback(playback.track, volume, isinstance(action, StopMusic))

    def release_stopped_track(self, now_s: float) -> None:
        """Close the track if its fade-out has finished at `now_s`."""
        playback = self._playback
        if playback and playback.stops_after_fade and not playback.volume.is_fading(now_s):
            self._replace_playback(None)

    def close(self) -> None:
        """Stop playback, and close the audio device."""
        self._replace_playback(None)
        if self._device:
            # `AudioDevice.close` alone holds the GIL while it joins the audio thread, which can be waiting
            # for the GIL. `mixer.quit` releases it, and stops the whole audio subsystem.
            mixer.quit()
            self._device.close()

    def _start_track(self, action: PlayMusic, issued_s: float, now_s: float) -> None:
        """Start `action`, seeking past the delay from `issued_s` to `now_s`.

        The seek is needed because cues' time windows count from `issued_s`.
        """
        if not self._open_device():
            return
        delay_s = now_s - issued_s
        start_s = action.start_s + (delay_s if delay_s > _MAX_UNCOMPENSATED_DELAY_S else 0.0)
        try:
            track = TrackBuffer(action.file, start_s, action.is_looping)
        except StagefxError as error:
            self._error_message = str(error)
            return
        volume = LinearFade(0.0)
        volume.start_fade(action.volume, action.fade_s, issued_s)
        self._replace_playback(_Playback(track, volume))

    def _replace_playback(self, playback: _Playback | None) -> None:
        previous_playback, self._playback = self._playback, playback
        if previous_playback:
            previous_playback.track.close()

    def _open_device(self) -> bool:
        """Return whether the device is open. Each track retries, since one may have been connected."""
        if self._device is None:
            try:
                sdl2.init_subsystem(sdl2.INIT_AUDIO)
                self._device = audio.AudioDevice(
                    devicename=None,
                    iscapture=False,
                    frequency=SAMPLE_RATE_HZ,
                    audioformat=audio.AUDIO_S16,
                    numchannels=_CHANNEL_COUNT,
                    chunksize=_CALLBACK_FRAME_COUNT,
                    allowed_changes=0,
                    callback=self._fill_output,
                )
            except sdl2.error as error:
                self._error_message = f"there is no sound output ({error})"
                return False
            self._device.pause(0)
        self._error_message = None
        return True

    def _fill_output(self, _: audio.AudioDevice, output: memoryview) -> None:
        """Fill `output` on SDL's audio thread, interpolating the gain per sample so that fades are smooth."""
        if (playback := self._playback) is None:
            output[:] = bytes(len(output))
            return
        track, volume, _stops_after_fade = playback
        samples = np.frombuffer(track.read_samples(len(output)), np.int16).reshape(-1, _CHANNEL_COUNT)
        start_s = get_time_s()
        end_s = start_s + len(samples) / SAMPLE_RATE_HZ
        gains = np.linspace(volume.get_value(start_s), volume.get_value(end_s), len(samples))
        output[:] = (samples * gains[:, None]).astype(np.int16).tobytes().ljust(len(output), b"\0")
