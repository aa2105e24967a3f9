"""The `particles` effect: particles emitted by hands and feet, at a rate that rises with their speed."""

from dataclasses import dataclass
from typing import override

import numpy as np
from numpy.typing import NDArray
from pygame import BLEND_RGB_ADD, Surface

from stagefx.projector.effects.base import EffectContext, EffectRenderer
from stagefx.projector.effects.glow_sprites import draw_glow_sprites
from stagefx.projector.effects.performer_smoothing import SmoothedPerformer

_PARTICLE_DTYPE = np.dtype(
    [
        ("position", float, 2),
        ("velocity", float, 2),
        ("torso_px", float),
        ("radius_px", float),
        ("age_fraction", float),
        ("lifetime_s", float),
    ]
)
_MIN_TIME_STEP_S = 1e-3


@dataclass(frozen=True, slots=True)
class ParticleConfig:
    """Tuning values for the particle system. Lengths are in torsos of the emitting performer."""

    # Emission, for each limb.
    max_particle_count: int = 1600
    """The rate falls linearly to 0 at this count, which avoids bursts at the limit."""
    idle_rate_hz: float = 22
    count_per_torso_moved: float = 42
    min_rate_gain: float = 0.1
    rate_gain_per_size: float = 1.8
    max_count_per_frame: float = 25
    lifetime_range_s: tuple[float, float] = (0.7, 2.2)

    # Motion.
    max_inherited_velocity_ratio: float = 0.4
    velocity_deviation: float = 0.42
    drag_per_s: float = 2.2
    gravity: float = 1.1
    """The acceleration per second squared. It is far below real gravity, so that particles float."""
    turbulence_acceleration: float = 1.1
    turbulence_rad_per_torso: float = 2.2
    turbulence_rad_per_s: float = 0.9

    # Appearance.
    min_radius: float = 0.045
    radius_spread: float = 0.13
    radius_skew_exponent: int = 4
    """The exponent that skews the radius distribution, so that large particles are rare."""
    shrink_fraction: float = 0.45
    """The fraction of its radius that a particle loses over its lifetime."""
    fade_exponent: float = 1.6
    level_exponent: float = 1.4
    flicker_amplitude: float = 0.15
    flicker_rad_per_lifetime: float = 22
    flicker_phase_scale: float = 90
    """Derives a pseudo-random phase from the lifetime."""


class ParticleRenderer(EffectRenderer):
    """Simulates and renders the particles."""

    default_color = (255, 190, 70)

    def __init__(self, config: ParticleConfig | None = None) -> None:
        self._config = config or ParticleConfig()
        self._rng = np.random.default_rng(0)
        self._particles = np.zeros(0, _PARTICLE_DTYPE)

    @property
    @override
    def has_residual_motion(self) -> bool:
        return len(self._particles) > 0

    @override
    def draw_effect(self, canvas: Surface, scratch: Surface, context: EffectContext) -> None:
        emitted = [self._emit_particles(performer, context) for performer in context.performers]
        self._particles = self._simulate_step(np.concatenate([self._particles, *emitted]), context)
        config, particles = self._config, self._particles
        ages = particles["age_fraction"]
        phases = ages * config.flicker_rad_per_lifetime + particles["lifetime_s"] * config.flicker_phase_scale
        flicker = 1 - config.flicker_amplitude + config.flicker_amplitude * np.sin(phases)
        intensities = (1 - ages**config.fade_exponent) * flicker * context.level**config.level_exponent
        radii_px = particles["radius_px"] * (1 - config.shrink_fraction * ages)
        draw_glow_sprites(canvas, particles["position"], radii_px, intensities, context.color, BLEND_RGB_ADD)

    def _simulate_step(self, particles: NDArray[np.void], context: EffectContext) -> NDArray[np.void]:
        """Return the `particles` that outlive the time step of `context`, with updated motion."""
        config, step_s = self._config, context.step_s
        particles["age_fraction"] += step_s / particles["lifetime_s"]
        particles = particles[particles["age_fraction"] < 1]
        torsos_px = particles["torso_px"][:, None]
        # Each axis is accelerated by a sine of the other, which forms vortices.
        turbulence = np.sin(
            particles["position"][:, ::-1] * config.turbulence_rad_per_torso / torsos_px
            + context.now_s * config.turbulence_rad_per_s
        )
        acceleration = config.turbulence_acceleration * turbulence + (0, config.gravity)
        particles["velocity"] += acceleration * torsos_px * step_s
        particles["velocity"] *= np.exp(-config.drag_per_s * step_s)
        particles["position"] += particles["velocity"] * step_s
        return particles

    def _emit_particles(self, performer: SmoothedPerformer, context: EffectContext) -> NDArray[np.void]:
        """Return the particles emitted along the limb paths of `performer` in the time step of `context`."""
        config, rng, torso_px = self._config, self._rng, performer.torso_px
        displacements = performer.limb_positions - performer.previous_limb_positions
        mean_counts = (
            config.idle_rate_hz * context.step_s
            + config.count_per_torso_moved * np.hypot(*displacements.T) / torso_px
        )
        free_fraction = max(0, 1 - len(self._particles) / config.max_particle_count)
        rate_gain = config.min_rate_gain + config.rate_gain_per_size * context.size
        mean_counts *= rate_gain * performer.opacity * free_fraction
        counts = rng.poisson(np.nan_to_num(mean_counts).clip(0, config.max_count_per_frame))
        limb_indices = np.repeat(np.arange(len(displacements)), counts)
        count, displacements = len(limb_indices), displacements[limb_indices]

        particles = np.zeros(count, _PARTICLE_DTYPE)
        particles["position"] = performer.limb_positions[limb_indices] - displacements * rng.random(
            (count, 1)
        )
        limb_velocities = displacements / max(context.step_s, _MIN_TIME_STEP_S)
        inherited = limb_velocities * rng.uniform(0, config.max_inherited_velocity_ratio, (count, 1))
        particles["velocity"] = inherited + rng.normal(0, config.velocity_deviation * torso_px, (count, 2))
        particles["torso_px"] = torso_px
        radii = config.min_radius + config.radius_spread * rng.random(count) ** config.radius_skew_exponent
        particles["radius_px"] = torso_px * radii
        particles["lifetime_s"] = rng.uniform(*config.lifetime_range_s, count)
        return particles
