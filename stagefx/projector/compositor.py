"""Renders the projector's frames to a surface, independently of any window or clock."""

from typing import Self

from stagefx.core.interpolation import LinearFade
from stagefx.core.performer import Performer
from stagefx.core.projector_state import (
    BackgroundImage,
    ChangeBackground,
    ChangeBackgroundLevel,
    ChangeEffects,
    ChangeMask,
    ChangeTitle,
    Corners,
    Overlay,
    ProjectorCommand,
    ProjectorState,
    RestoreProjectorState,
    ScreenConfig,
    SetProjectorBlackout,
    SetProjectorParameter,
)
from stagefx.projector.effects.performer_smoothing import PerformerSmoother
from stagefx.projector.effects.stack import EFFECT_RENDERERS, EffectLayer
from stagefx.projector.flash.limiter import FlashLimiter
from stagefx.projector.media.background_layer import BackgroundLayer
from stagefx.projector.media.cache import BackgroundCache
from stagefx.projector.overlays.cache import OverlayCache
from stagefx.projector.overlays.layers import MaskLayer, TitleLayer
from stagefx.projector.rendering.geometry import Size
from stagefx.projector.rendering.keystone import KeystoneWarp
from stagefx.projector.rendering.surfaces import create_alpha_surface, create_surface, scale_brightness
from stagefx.projector.rendering.test_card import draw_test_card

_CONTROL_SMOOTHING_S = 0.06
"""Continuous controls update at the camera's frame rate, which would be visible as steps."""
_MAX_TIME_STEP_S = 0.1
_ANTIALIAS_DELAY_S = 0.3
"""A keystoned frame that has been static for this long is rendered again with antialiasing."""


class Compositor:
    """Applies background, effects, title, mask, brightness, flash limiting and keystone, in that order.

    With `is_static`, backgrounds neither pan nor play. Times are seconds on any monotonic clock.
    """

    def __init__(
        self,
        size: Size,
        screen: ScreenConfig | None = None,
        backgrounds: tuple[BackgroundImage, ...] = (),
        is_static: bool = False,
    ) -> None:
        self.surface = create_surface(size)
        self.state = ProjectorState()
        self._canvas, self._previous_canvas = create_surface(size), create_surface(size)
        self._scratch = create_alpha_surface(size)
        self._cache = BackgroundCache(size, is_static)
        self._background = BackgroundLayer(self._cache, self._scratch)
        self._effects = {
            name: EffectLayer(renderer_type, self._cache, self._scratch)
            for name, renderer_type in EFFECT_RENDERERS.items()
        }
        self._overlay_cache = OverlayCache(size)
        self._title = TitleLayer(self._overlay_cache, self._scratch)
        self._mask = MaskLayer(self._overlay_cache, self._scratch)
        self._brightness, self._blackout_gain = LinearFade(1.0), LinearFade(1.0)
        self._flash_limiter = FlashLimiter(size)
        self._preview_corners: Corners | None = None
        self._last_frame_s: float | None = None
        self._last_change_s = 0.0
        self._rendered_gain = 1.0
        self._is_dirty, self._needs_antialiasing = True, False
        self.configure_screen(screen or ScreenConfig(), backgrounds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the layers' files and threads."""
        self._background.close()
        for effect in self._effects.values():
            effect.close()
        self._overlay_cache.close()
        self._cache.close()

    @property
    def is_loading(self) -> bool:
        """Whether the most recently requested background, title or mask is still being opened."""
        return self._background.is_loading or self._title.is_loading or self._mask.is_loading

    @property
    def is_limiting_flashes(self) -> bool:
        return self._flash_limiter.is_limiting

    @property
    def pending_preload_count(self) -> int:
        return self._cache.pending_preload_count + self._overlay_cache.pending_preload_count

    @property
    def error_messages(self) -> tuple[str, ...]:
        errors = (*self._cache.errors, *self._overlay_cache.errors)
        effect_messages = (message for effect in self._effects.values() for message in effect.error_messages)
        return (*map(str, errors), *self._background.error_messages, *effect_messages)

    def configure_screen(self, screen: ScreenConfig, backgrounds: tuple[BackgroundImage, ...]) -> None:
        """Apply the geometry of `screen`, and start preloading `backgrounds`."""
        self._screen = screen
        self._smoother = PerformerSmoother(self.surface.size, screen.corners_in_camera)
        self._cache.preload_backgrounds(backgrounds)
        self.preview_keystone(self._preview_corners)

    def preload_overlays(self, overlays: tuple[Overlay, ...]) -> None:
        """Start rendering `overlays`, so that their cues do not wait."""
        self._overlay_cache.preload_overlays(overlays)

    def preview_keystone(self, corners: Corners | None) -> None:
        """Display the test card warped to `corners`. None restores the show's output and keystone."""
        self._preview_corners = corners
        self._keystone = KeystoneWarp(
            self.surface.size, corners or self._screen.keystone, self._screen.is_rear_projection
        )
        self._is_dirty = True

    def apply_command(self, command: ProjectorCommand, now_s: float) -> None:
        """Start the fades of `command` at `now_s`. Fades that it neither names nor alters continue."""
        previous_state, self.state = self.state, self.state.apply_command(command)
        fade_s = _CONTROL_SMOOTHING_S if isinstance(command, SetProjectorParameter) else command.fade_s
        is_restore = isinstance(command, RestoreProjectorState)
        if isinstance(command, ChangeBackground):
            self._background.request_change(command, now_s)
        elif isinstance(command, ChangeBackgroundLevel):
            self._background.fade_level(command.level, fade_s, now_s)
        elif is_restore:
            color, level = self.state.background_color, self.state.background_level
            self._background.request_change(
                ChangeBackground(self.state.image, fade_s, color=color, level=level), now_s
            )
        if is_restore or isinstance(command, ChangeTitle):
            self._title.request_change(self.state.title, fade_s)
        if is_restore or isinstance(command, ChangeMask):
            self._mask.request_change(self.state.mask, fade_s)
        named_effects = command.effects if isinstance(command, ChangeEffects) else ()
        for effect in self.state.effects:
            if is_restore or effect in named_effects or effect != previous_state.get_effect(effect.name):
                self._effects[effect.name].start_fade(effect, fade_s, now_s)
        if is_restore or self.state.brightness != previous_state.brightness:
            self._brightness.start_fade(self.state.brightness, fade_s, now_s)
        if is_restore or isinstance(command, SetProjectorBlackout):
            self._blackout_gain.start_fade(0.0 if self.state.is_blackout else 1.0, fade_s, now_s)
        self._is_dirty = True

    def update_performers(
        self, performers: tuple[Performer, ...], now_s: float, aspect_ratio: float = 16 / 9
    ) -> None:
        """Pass the `performers` of a camera frame of `aspect_ratio`, received at `now_s`, to the effects."""
        self._smoother.update_performers(performers, now_s, aspect_ratio)

    def wait_for_background(self) -> None:
        """Block until the next `render_frame` has every layer's content, as a virtual clock requires."""
        for effect in self._effects.values():
            effect.wait_for_sources()
        for layer in (self._background, self._title, self._mask):
            layer.wait_for_sources()

    def render_frame(self, now_s: float) -> bool:
        """Update `surface` for `now_s`, and return whether it changed. A static frame is not redrawn."""
        step_s = 0.0 if self._last_frame_s is None else min(now_s - self._last_frame_s, _MAX_TIME_STEP_S)
        self._last_frame_s = now_s
        gain = self._brightness.get_value(now_s) * self._blackout_gain.get_value(now_s)
        is_animated = self._advance_layers(now_s, step_s)
        if self._is_dirty or gain != self._rendered_gain or (gain > 0 and is_animated):
            self._last_change_s = now_s
        elif not self._needs_antialiasing or now_s - self._last_change_s < _ANTIALIAS_DELAY_S:
            return False

        self._draw_layers(now_s, step_s)
        output_gain = self._blackout_gain.get_value(now_s) if self._preview_corners else gain
        scale_brightness(self._canvas, output_gain)
        is_allowed = self._flash_limiter.limit_frame(
            self._canvas, self._previous_canvas, now_s, step_s, is_blackout=output_gain == 0
        )
        self._is_dirty = self.is_limiting_flashes
        if not is_allowed:
            return False

        is_static = now_s > self._last_change_s
        self.surface = self._keystone.transform_frame(self._canvas, antialias=is_static)
        self._canvas, self._previous_canvas = self._previous_canvas, self._canvas
        self._needs_antialiasing = self._keystone.has_perspective and not is_static
        self._rendered_gain = gain
        return True

    def _advance_layers(self, now_s: float, step_s: float) -> bool:
        """Advance every layer by the `step_s` that ends at `now_s`, and return whether any needs a redraw."""
        self._smoother.advance_time(now_s, step_s)
        redraw_flags = [effect.poll_redraw(self._smoother, now_s) for effect in self._effects.values()]
        redraw_flags.append(self._mask.advance_time(now_s))
        # A background or title must not appear before the mask that the same cue sets.
        can_change = not self._mask.is_loading
        redraw_flags += (layer.advance_time(now_s, can_change) for layer in (self._background, self._title))
        return any(redraw_flags)

    def _draw_layers(self, now_s: float, step_s: float) -> None:
        if self._preview_corners:
            draw_test_card(self._canvas)
            return
        self._background.draw_background(self._canvas)
        for effect in self._effects.values():
            effect.draw_effect(self._canvas, self._smoother, now_s, step_s)
        self._title.draw_overlays(self._canvas)
        self._mask.draw_overlays(self._canvas)
