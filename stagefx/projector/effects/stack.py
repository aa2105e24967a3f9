"""The order of the effects, and the fading of their parameters between cues."""

import numpy as np
from pygame import Surface

from stagefx.core.interpolation import LinearFade
from stagefx.core.projector_state import ChangeBackground, EffectName, EffectState
from stagefx.projector.effects.base import EffectContext, EffectRenderer
from stagefx.projector.effects.follow_spot import SpotRenderer
from stagefx.projector.effects.live_image import LiveImageRenderer
from stagefx.projector.effects.particles import ParticleRenderer
from stagefx.projector.effects.performer_smoothing import PerformerSmoother
from stagefx.projector.effects.silhouette import FillRenderer, SilhouetteRenderer
from stagefx.projector.effects.trails import TrailRenderer
from stagefx.projector.media.background_layer import BackgroundLayer
from stagefx.projector.media.cache import BackgroundCache
from stagefx.projector.rendering.surfaces import create_surface

EFFECT_RENDERERS: dict[EffectName, type[EffectRenderer]] = {
    "spot": SpotRenderer,
    "silhouette": SilhouetteRenderer,
    "fill": FillRenderer,
    "live": LiveImageRenderer,
    "trails": TrailRenderer,
    "particles": ParticleRenderer,
}
"""The renderer of each effect in drawing order, from back to front."""


class EffectLayer:
    """Fades the level, size and colour of one effect, and draws it with a `renderer_type`.

    The effect's image comes from `cache`. `scratch` is a buffer of the screen's size.
    """

    def __init__(self, renderer_type: type[EffectRenderer], cache: BackgroundCache, scratch: Surface) -> None:
        self._renderer_type, self._cache, self._scratch = renderer_type, cache, scratch
        self._image_layer: BackgroundLayer | None = None
        self._image: Surface | None = None
        self._renderer: EffectRenderer | None = None
        self._level = LinearFade(0.0)
        self._size_and_color = LinearFade(np.zeros(4))
        self._performer_number: int | None = None
        self._was_animating = False

    @property
    def error_messages(self) -> tuple[str, ...]:
        return self._image_layer.error_messages if self._image_layer else ()

    def wait_for_sources(self) -> None:
        """Block until the effect's image has its next frame."""
        if self._image_layer:
            self._image_layer.wait_for_sources()

    def close(self) -> None:
        """Release the renderer's state and the effect's image."""
        if self._image_layer:
            self._image_layer.close()
        self._renderer = self._image_layer = self._image = None

    def start_fade(self, effect: EffectState, fade_s: float, now_s: float) -> None:
        """Fade to `effect` over `fade_s` from `now_s`. A fade in or out changes only the level."""
        if effect.level > 0:
            size_and_color = np.array((effect.size, *(effect.color or self._renderer_type.default_color)))
            is_visible = self._level.get_value(now_s) > 0
            self._size_and_color.start_fade(size_and_color, fade_s if is_visible else 0, now_s)
            self._performer_number = effect.performer
            if effect.image:
                self._image_layer = self._image_layer or BackgroundLayer(self._cache, self._scratch)
                self._image_layer.request_change(
                    ChangeBackground(effect.image, fade_s if is_visible else 0), now_s
                )
        self._level.start_fade(effect.level, fade_s, now_s)

    def poll_redraw(self, smoother: PerformerSmoother, now_s: float) -> bool:
        """Return whether the effect changes at `now_s` for the performers in `smoother`. Call once a frame.

        The result is also True for the first frame after an animation, which erases it.
        """
        if self._level.target == self._level.get_value(now_s) == 0:
            self.close()
        if self._image_layer and self._image_layer.advance_time(now_s):
            self._image = self._image or create_surface(self._scratch.size)
            self._image_layer.draw_background(self._image)
        is_fading = self._level.is_fading(now_s) or self._size_and_color.is_fading(now_s)
        has_motion = self._renderer is not None and (
            self._renderer.has_residual_motion or bool(smoother.get_performers(self._performer_number))
        )
        was_animating, self._was_animating = self._was_animating, is_fading or has_motion
        return was_animating or self._was_animating

    def draw_effect(self, canvas: Surface, smoother: PerformerSmoother, now_s: float, step_s: float) -> None:
        """Draw the performers in `smoother` on `canvas`, for the `step_s` that ends at `now_s`."""
        level = self._level.get_value(now_s)
        if level == 0:
            return
        self._renderer = self._renderer or self._renderer_type()
        size, red, green, blue = self._size_and_color.get_value(now_s).tolist()
        context = EffectContext(
            now_s=now_s,
            step_s=step_s,
            level=level,
            size=size,
            color=(round(red), round(green), round(blue)),
            performers=smoother.get_performers(self._performer_number),
            performer_number=self._performer_number,
            image=self._image,
        )
        self._renderer.draw_effect(canvas, self._scratch, context)
