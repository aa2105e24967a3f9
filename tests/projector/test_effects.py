"""The position, colour and lifetime of the effects."""

from dataclasses import replace

import numpy as np
import pytest

from stagefx.core.performer import NormalizedKeypoints
from stagefx.core.projector_state import (
    EFFECT_NAMES,
    BackgroundImage,
    ChangeBackground,
    ChangeEffects,
    EffectState,
    ScreenConfig,
    SetProjectorParameter,
)
from support.projector_surfaces import (
    COSTUME_COLOR,
    HEIGHT,
    WIDTH,
    VirtualClockCompositor,
    create_performer,
    is_close_to_color,
    write_color_video,
)

parametrize_effects = pytest.mark.parametrize("name", EFFECT_NAMES)
ENABLE_ALL_EFFECTS = ChangeEffects(tuple(EffectState(name, 1) for name in EFFECT_NAMES))


def render_effect(effect, *performers, screen=None):
    with VirtualClockCompositor(screen) as compositor:
        compositor.apply_commands(ChangeEffects((effect,)))
        return compositor.render_frames(1.1, *performers)


def compute_centroid_x(frame):
    return np.average(np.arange(WIDTH), weights=frame.sum(axis=(0, 2))) / WIDTH


@parametrize_effects
def test_effect_is_centered_on_performer(name):
    frame = render_effect(EffectState(name, 1), create_performer(0.3))
    assert compute_centroid_x(frame) == pytest.approx(0.3, abs=0.04)


@parametrize_effects
def test_effect_position_is_mapped_by_calibration(name):
    mirrored = ScreenConfig(corners_in_camera=((0.8, 0), (0, 0), (0, 1), (0.8, 1)))
    frame = render_effect(EffectState(name, 1), create_performer(0.3), screen=mirrored)
    assert compute_centroid_x(frame) == pytest.approx(0.625, abs=0.04)


@parametrize_effects
def test_effect_follows_only_selected_performer(name):
    frame = render_effect(
        EffectState(name, 1, performer=2), create_performer(0.25), create_performer(0.75, 2, 2)
    )
    assert compute_centroid_x(frame) == pytest.approx(0.75, abs=0.04)


@parametrize_effects
def test_effect_uses_configured_color_and_level(name):
    full_frame, dim_frame = (
        render_effect(EffectState(name, level, color=(0, 255, 0)), create_performer(0.5))
        for level in (1, 0.3)
    )
    red, green, _ = full_frame.sum(axis=(0, 1))
    assert green > 2 * red
    assert 0 < dim_frame.sum() < 0.6 * full_frame.sum()


def test_effects_fade_out_and_rendering_stops_after_performer_is_lost():
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ENABLE_ALL_EFFECTS, ChangeEffects((EffectState("spot"),)))
        assert compositor.render_frames(0.5, create_performer(0.5)).any()
        assert not compositor.render_frames(3.2).any()
        assert not compositor.has_changed


def test_parameter_command_changes_effect_size():
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(SetProjectorParameter("spot", 1), SetProjectorParameter("spot_size", 0))
        narrow_frame = compositor.render_frames(0.6, create_performer(0.5))
        compositor.apply_commands(SetProjectorParameter("spot_size", 1))
        assert compositor.render_frames(0.2, create_performer(0.5)).sum() > 4 * narrow_frame.sum() > 0


def test_trail_does_not_connect_different_tracks():
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeEffects((EffectState("trails", 1),)))
        compositor.render_frames(0.5, create_performer(0.15))
        assert not compositor.render_frames(0.2, create_performer(0.85, track_id=2))[:, 140:180].any()


@pytest.mark.parametrize("value", [np.nan, np.inf, 0, -0.4, 1.4, 1e9])
def test_effects_recover_from_invalid_keypoints(value):
    valid = create_performer(0.5)
    partly_invalid = np.where(np.arange(33)[:, None] % 5, valid.keypoints.fractions, value)
    invalid_silhouette = replace(valid.silhouette, mask_to_frame=np.full((2, 3), float(value)))
    invalid_performers = [
        replace(valid, keypoints=NormalizedKeypoints(np.full((33, 3), float(value)))),
        replace(valid, keypoints=NormalizedKeypoints(partly_invalid), silhouette=invalid_silhouette),
        replace(valid, keypoints=None),
    ]
    with VirtualClockCompositor() as compositor, np.errstate(invalid="ignore"):
        compositor.apply_commands(ENABLE_ALL_EFFECTS)
        for invalid in invalid_performers:
            compositor.render_frames(0.1, valid)
            compositor.render_frames(0.1, invalid)
        assert compute_centroid_x(compositor.render_frames(1.5, valid)) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("color", [(0, 0, 0), (40, 90, 200), (255, 255, 255)])
def test_spot_never_darkens_any_pixel(color):
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(
            ChangeBackground(None, color=color), ChangeEffects((EffectState("spot", 1),))
        )
        assert is_close_to_color(compositor.render_frames(0.2), color, tolerance=0)
        assert (compositor.render_frames(0.6, create_performer(0.3)) >= color).all()
        assert (compositor.render_frames(2) >= color).all()


def test_spot_holds_position_while_performer_is_lost_and_glides_to_new_track():
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeEffects((EffectState("spot", 1, size=0.2),)))
        tracked_frame = compositor.render_frames(1, create_performer(0.25))
        assert np.array_equal(compositor.render_frames(6), tracked_frame)
        assert not compositor.has_changed
        returned = create_performer(0.75, track_id=2)
        assert 0.3 < compute_centroid_x(compositor.render_frames(0.15, returned)) < 0.6
        assert compute_centroid_x(compositor.render_frames(1.2, returned)) == pytest.approx(0.75, abs=0.02)


def test_spot_of_departed_performer_fades_while_another_is_lit():
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeEffects((EffectState("spot", 1, size=0),)))
        compositor.render_frames(0.5, create_performer(0.25), create_performer(0.75, 2, 2))
        assert compositor.render_frames(2, create_performer(0.25))[:, WIDTH // 2 :].any()
        assert not compositor.render_frames(2, create_performer(0.25))[:, WIDTH // 2 :].any()


def test_silhouette_is_never_whiter_than_its_color_where_mask_is_uncertain():
    performer, color = create_performer(0.5), (190, 130, 255)
    uncertain = replace(performer.silhouette, mask=performer.silhouette.mask // 2)
    frame = render_effect(EffectState("silhouette", 1, color=color), replace(performer, silhouette=uncertain))
    assert frame.any()
    assert (frame <= color).all()


def test_uncalibrated_figure_keeps_its_proportions_in_a_narrow_frame():
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeEffects((EffectState("live", 1, size=0),)))
        compositor.render_frames(0.3, create_performer(0.25))
        compositor.update_performers((create_performer(0.25),), compositor.now_s, aspect_ratio=8 / 9)
        frame = compositor.render_frames(1 / 60)
    assert frame.any(axis=(0, 2)).sum() == pytest.approx(0.3 * 24 / 64 * HEIGHT * 8 / 9, abs=2)
    assert compute_centroid_x(frame) == pytest.approx(0.25, abs=0.02)


def test_moving_hand_draws_broad_ribbon_that_fades_once_it_rests():
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeEffects((EffectState("trails", 1),)))
        for x in np.linspace(0.2, 0.8, 50):
            moving_frame = compositor.render_frames(1 / 60, create_performer(x))
        resting_frame = compositor.render_frames(2, create_performer(0.8))
    upper_path = np.s_[: HEIGHT // 2 + 20, 130:190, 2]
    assert (moving_frame[upper_path] > 120).sum(axis=0).max() >= 6
    assert not resting_frame[upper_path].any()


def test_live_image_shows_performer_pixels_and_delayed_echoes():
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeEffects((EffectState("live", 1, size=0.5, color=(255, 0, 0)),)))
        compositor.render_frames(1, create_performer(0.25))
        frame = compositor.render_frames(0.1, create_performer(0.75))
        assert is_close_to_color(frame[108, 240], COSTUME_COLOR)
        assert frame[:, : WIDTH // 2, 0].max() > 60
        assert not frame[:, : WIDTH // 2, 1:].any()
        assert not compositor.render_frames(0.7, create_performer(0.75))[:, : WIDTH // 3].any()


def test_fill_plays_video_inside_body_only_and_keeps_it_while_fading_out(tmp_path):
    video = write_color_video(tmp_path / "fire.mp4", ["red"] * 6 + ["blue"] * 20)
    performer = create_performer(0.5)
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeEffects((EffectState("fill", 1, image=BackgroundImage(video)),)))
        assert is_close_to_color(compositor.render_frames(0.4, performer)[108, 160], (255, 0, 0), 12)
        frame = compositor.render_frames(0.5, performer)
        assert is_close_to_color(frame[108, 160], (0, 0, 255), 12)
        assert not frame[:, :120].any()
        compositor.apply_commands(ChangeEffects((EffectState("fill"),), 1))
        assert is_close_to_color(compositor.render_frames(0.5, performer)[108, 160], (0, 0, 128), 12)
