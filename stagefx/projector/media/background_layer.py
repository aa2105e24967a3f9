"""The background layer: the current source, the one that is fading out, and the one that is loading."""

from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import NamedTuple

from pygame import Surface

from stagefx.core.interpolation import LinearFade
from stagefx.core.projector_state import ChangeBackground
from stagefx.projector.media.cache import BackgroundCache
from stagefx.projector.media.image_source import BackgroundSource
from stagefx.projector.rendering.surfaces import create_surface, scale_brightness
from stagefx.projector.rendering.transitions import draw_transition

_CUT_TO_BLACK = ChangeBackground(None)


@dataclass(frozen=True, slots=True)
class _ActiveBackground:
    source: BackgroundSource
    start_s: float = 0.0
    command: ChangeBackground = _CUT_TO_BLACK
    level: LinearFade[float] = field(default_factory=lambda: LinearFade(1.0))
    """Each background has its own, so that a dimmed one does not brighten while it fades out."""


class _PendingBackground(NamedTuple):
    command: ChangeBackground
    future: Future[BackgroundSource | None]
    level: LinearFade[float]


class BackgroundLayer:
    """Keeps each background until the next has loaded, so a slow or unreadable file never causes a gap."""

    def __init__(self, cache: BackgroundCache, scratch: Surface) -> None:
        self._cache = cache
        self._scratch = scratch
        self._current = _ActiveBackground(BackgroundSource(create_surface(scratch.size)))
        self._outgoing: _ActiveBackground | None = None
        self._pending: _PendingBackground | None = None
        self._transition_progress = 1.0
        self._levels: tuple[float, ...] = (1.0,)
        """The level of each visible background, as of the latest `advance_time`."""
        self._dimming_buffers: dict[int, Surface] = {}

    @property
    def is_loading(self) -> bool:
        return self._pending is not None

    @property
    def error_messages(self) -> tuple[str, ...]:
        return (message,) if (message := self._current.source.error_message) else ()

    def request_change(self, command: ChangeBackground, now_s: float) -> None:
        """Start loading the content of `command`. If it is already displayed, fade its level from `now_s`."""
        self._cancel_pending()
        content, current = command.image or command.color, self._current.command
        if content != (current.image or current.color) or self.error_messages:
            future = self._cache.open_background(content)
            self._pending = _PendingBackground(command, future, LinearFade(command.level))
        else:
            self.fade_level(command.level, command.fade_s, now_s)

    def fade_level(self, level: float, fade_s: float, now_s: float) -> None:
        """Fade the latest background to `level` over `fade_s` from `now_s`."""
        (self._pending or self._current).level.start_fade(level, fade_s, now_s)

    def wait_for_sources(self) -> None:
        """Block until the pending background has loaded, and each video has decoded its next frame."""
        if self._pending:
            wait([self._pending.future])
        for background in self._get_visible_backgrounds():
            background.source.wait_for_frame()

    def advance_time(self, now_s: float, can_change: bool = True) -> bool:
        """Advance the sources and the transition to `now_s`, and return whether the layer has changed.

        A background that has loaded is displayed only if `can_change`.
        """
        if can_change and self._pending and self._pending.future.done():
            (command, future, level), self._pending = self._pending, None
            if source := future.result():
                self._start_transition(_ActiveBackground(source, now_s, command, level))
        changed_flags = [
            background.source.advance_time(now_s - background.start_s)
            for background in self._get_visible_backgrounds()
        ]
        previous_levels = self._levels
        self._levels = tuple(
            background.level.get_value(now_s) for background in self._get_visible_backgrounds()
        )
        if self._outgoing is None:
            return any(changed_flags) or self._levels != previous_levels
        elapsed_s, fade_s = now_s - self._current.start_s, self._current.command.fade_s
        self._transition_progress = elapsed_s / fade_s if elapsed_s < fade_s else 1.0
        if self._transition_progress == 1:
            self._outgoing.source.close()
            self._outgoing = None
        return True

    def draw_background(self, canvas: Surface) -> None:
        """Fill `canvas` with the current background, or with the transition to it."""
        if self._outgoing is None:
            self._dimming_buffers.clear()
            canvas.blit(self._current.source.surface)
            scale_brightness(canvas, self._levels[0])
        else:
            incoming, outgoing = self._apply_level(0), self._apply_level(1)
            transition = self._current.command.transition
            draw_transition(canvas, self._scratch, outgoing, incoming, transition, self._transition_progress)

    def close(self) -> None:
        """Cancel the pending background, and close the visible ones."""
        self._cancel_pending()
        for background in self._get_visible_backgrounds():
            background.source.close()

    def _get_visible_backgrounds(self) -> tuple[_ActiveBackground, ...]:
        return (self._current, self._outgoing) if self._outgoing else (self._current,)

    def _apply_level(self, index: int) -> Surface:
        """Return the surface of the visible background at `index`, or a copy of it at its level."""
        surface = self._get_visible_backgrounds()[index].source.surface
        if self._levels[index] == 1:
            return surface
        if index not in self._dimming_buffers:
            self._dimming_buffers[index] = create_surface(surface.size)
        buffer = self._dimming_buffers[index]
        buffer.blit(surface)
        scale_brightness(buffer, self._levels[index])
        return buffer

    def _start_transition(self, incoming: _ActiveBackground) -> None:
        if self._outgoing:
            # An interrupted transition continues from a snapshot of its last frame.
            snapshot = create_surface(self._scratch.size)
            self.draw_background(snapshot)
            self.close()
            self._current = _ActiveBackground(BackgroundSource(snapshot))
        self._outgoing, self._current = self._current, incoming

    def _cancel_pending(self) -> None:
        if self._pending and not self._pending.future.cancel():
            self._pending.future.add_done_callback(_close_unused_source)
        self._pending = None


def _close_unused_source(future: Future[BackgroundSource | None]) -> None:
    if source := future.result():
        source.close()
