"""The compositor's backgrounds, transitions and geometry, on a virtual clock."""

from itertools import pairwise
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from stagefx.core.projector_state import (
    UNIT_SQUARE,
    BackgroundImage,
    ChangeBackground,
    ImageMotion,
    ProjectorState,
    RestoreProjectorState,
    ScreenConfig,
    SetProjectorBlackout,
    SetProjectorParameter,
    Transition,
)
from stagefx.projector.media import cache
from stagefx.projector.rendering.keystone import KeystoneWarp
from stagefx.projector.rendering.surfaces import create_surface
from support.media_files import create_rgb_frame, create_yuv_frame, encode_video, zero_bytes
from support.polling import wait_until
from support.projector_surfaces import (
    HEIGHT,
    WIDTH,
    VirtualClockCompositor,
    is_close_to_color,
    write_color_video,
)

RED, GREEN, BLUE, BLACK = (255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0)


@pytest.fixture
def compositor():
    with VirtualClockCompositor() as compositor:
        yield compositor


@pytest.fixture
def split_background(tmp_path):
    """A background that is red on the left and blue on the right, with a non-ASCII file name."""
    image = Image.new("RGB", (WIDTH, HEIGHT), RED)
    image.paste(BLUE, (WIDTH // 2, 0, WIDTH, HEIGHT))
    image.save(tmp_path / "नृत्य é.png")
    return BackgroundImage(tmp_path / "नृत्य é.png")


def wait_for_preload(compositor):
    wait_until(lambda: compositor.pending_preload_count == 0)


def test_crossfade_blends_equally_at_half_duration(compositor, create_solid_background):
    compositor.apply_commands(ChangeBackground(create_solid_background("red")))
    compositor.apply_commands(ChangeBackground(create_solid_background("blue"), 1))
    assert is_close_to_color(compositor.render_frames(0.5), (128, 0, 128))


@pytest.mark.parametrize("transition", get_args(Transition))
def test_transition_is_continuous_between_backgrounds(compositor, create_solid_background, transition):
    frames = [
        compositor.apply_commands(ChangeBackground(create_solid_background("red"))),
        compositor.apply_commands(ChangeBackground(create_solid_background("blue"), 1, transition)),
    ]
    frames += [compositor.render_frames(1 / 60) for _ in range(61)]
    assert is_close_to_color(frames[1], RED)
    assert is_close_to_color(frames[-1], BLUE, 0)
    assert max(np.abs(current - previous).mean() for previous, current in pairwise(frames)) < 8


@pytest.mark.parametrize(
    ("transition", "revealed_pixel", "covered_pixel"),
    [("wipe", (90, 20), (90, 300)), ("iris", (90, 160), (2, 2)), ("push", (90, 300), (90, 20))],
)
def test_masked_transition_reveals_its_start_region_first(
    compositor, create_solid_background, transition, revealed_pixel, covered_pixel
):
    compositor.apply_commands(ChangeBackground(create_solid_background("red")))
    compositor.apply_commands(ChangeBackground(create_solid_background("blue"), 1, transition))
    frame = compositor.render_frames(0.5)
    assert is_close_to_color(frame[revealed_pixel], BLUE)
    assert is_close_to_color(frame[covered_pixel], RED)


def test_interrupted_fade_continues_from_current_frame(compositor, create_solid_background):
    compositor.apply_commands(ChangeBackground(create_solid_background("red")))
    compositor.apply_commands(ChangeBackground(create_solid_background("blue"), 1))
    blended_frame = compositor.render_frames(0.5)
    assert is_close_to_color(
        compositor.apply_commands(ChangeBackground(create_solid_background("lime"), 1)), blended_frame
    )
    assert is_close_to_color(compositor.render_frames(1.1), GREEN)


def test_static_frame_is_not_rendered_again(compositor, create_solid_background):
    compositor.apply_commands(ChangeBackground(create_solid_background("red")))
    compositor.render_frames(0.1)
    assert not compositor.has_changed


def test_background_changes_apply_during_blackout(compositor, create_solid_background):
    compositor.apply_commands(ChangeBackground(create_solid_background("red")))
    assert is_close_to_color(compositor.apply_commands(SetProjectorBlackout(True)), BLACK, 0)
    assert is_close_to_color(
        compositor.apply_commands(ChangeBackground(create_solid_background("blue"))), BLACK, 0
    )
    assert is_close_to_color(compositor.apply_commands(SetProjectorBlackout(False)), BLUE)


def test_restore_command_replaces_entire_state(compositor, create_solid_background):
    compositor.apply_commands(
        ChangeBackground(create_solid_background("red")),
        SetProjectorBlackout(True),
        SetProjectorParameter("spot", 1),
    )
    assert is_close_to_color(
        compositor.apply_commands(
            RestoreProjectorState(ProjectorState(create_solid_background("blue"), brightness=0.5))
        ),
        (0, 0, 128),
    )


@pytest.mark.parametrize(
    ("fit", "expected_edge_color"), [("fill", RED), ("stretch", RED), ("contain", BLACK)]
)
def test_portrait_image_is_scaled_by_fit_mode(compositor, create_solid_background, fit, expected_edge_color):
    frame = compositor.apply_commands(ChangeBackground(create_solid_background("red", (90, 160), fit=fit)))
    assert is_close_to_color(frame[:, WIDTH // 2], RED)
    assert is_close_to_color(frame[:, 0], expected_edge_color)


@pytest.mark.parametrize("size", [(1, 1), (1200, 6), (4, 900)])
@pytest.mark.parametrize("fit", ["fill", "contain"])
def test_image_with_extreme_aspect_ratio_is_displayed(compositor, create_solid_background, size, fit):
    assert (
        compositor.apply_commands(ChangeBackground(create_solid_background("red", size, fit=fit)))[
            ..., 0
        ].max()
        > 200
    )


@pytest.mark.parametrize("motion", sorted(set(get_args(ImageMotion)) - {"still"}))
def test_pan_and_zoom_change_gradually(compositor, tmp_path, motion):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (9, 16, 3), np.uint8)).save(tmp_path / "a.png")
    compositor.apply_commands(ChangeBackground(BackgroundImage(tmp_path / "a.png", motion=motion)))
    compositor.now_s = 15
    frames = [compositor.render_frames(0.1) for _ in range(30)]
    assert np.abs(frames[-1] - frames[0]).mean() > 1.5
    assert max(np.abs(current - previous).mean() for previous, current in pairwise(frames)) < 2


@pytest.mark.parametrize("name", ["broken.jpg", "broken.mp4", "missing.jpg", "missing.mp4"])
def test_unreadable_file_keeps_previous_background_and_reports_error(
    compositor, create_solid_background, tmp_path, name
):
    if "broken" in name:
        (tmp_path / name).write_bytes(b"not an image")
    compositor.apply_commands(ChangeBackground(create_solid_background("red")))
    assert is_close_to_color(
        compositor.apply_commands(ChangeBackground(BackgroundImage(tmp_path / name))), RED
    )
    (error_message,) = compositor.error_messages
    assert name in error_message


@pytest.mark.parametrize("memory_bytes", [1, 2**20])
def test_preloaded_image_is_displayed_after_file_is_deleted(
    create_solid_background, monkeypatch, memory_bytes
):
    monkeypatch.setattr(cache, "MAX_MEMORY_BYTES", memory_bytes)
    backgrounds = (create_solid_background("red", (3000, 2000)), create_solid_background("blue"))
    with VirtualClockCompositor(backgrounds=backgrounds) as compositor:
        wait_for_preload(compositor)
        for background, color in zip(backgrounds, (RED, BLUE), strict=True):
            background.file.unlink()
            assert is_close_to_color(compositor.apply_commands(ChangeBackground(background)), color)


def test_unreadable_file_is_reported_during_preload(tmp_path):
    (tmp_path / "empty.jpg").touch()
    with VirtualClockCompositor(backgrounds=(BackgroundImage(tmp_path / "empty.jpg"),)) as compositor:
        wait_for_preload(compositor)
        assert "empty.jpg" in compositor.error_messages[0]


def test_video_plays_at_native_frame_rate_and_loops(compositor, tmp_path):
    video_path = write_color_video(tmp_path / "a.mp4", [RED] * 5 + [BLUE] * 5)
    compositor.apply_commands(ChangeBackground(BackgroundImage(video_path)))
    compositor.render_frames(0.25)
    for color in (BLUE, RED, BLUE, RED):
        assert is_close_to_color(compositor.render_frames(0.5), color)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.apng", "a.webp", "a.avif"])
def test_animated_image_plays_with_its_frame_durations_and_loops(compositor, tmp_path, name):
    first_image, *other_images = (Image.new("RGB", (64, 36), color) for color in (RED, BLUE, GREEN))
    first_image.save(
        tmp_path / name, append_images=other_images, duration=[200, 200, 600], loop=1, lossless=True
    )
    compositor.apply_commands(ChangeBackground(BackgroundImage(tmp_path / name)))
    for duration_s, color in ((0.1, RED), (0.2, BLUE), (0.2, GREEN), (0.4, GREEN), (0.2, RED), (0.2, BLUE)):
        assert is_close_to_color(compositor.render_frames(duration_s), color)


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"),
    [
        ("a.webm", "libvpx-vp9", "yuva420p"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.apng", "apng", "rgba"),
        ("a.webp", "libwebp_anim", "bgra"),
    ],
)
def test_transparent_video_is_composited_over_black(compositor, tmp_path, name, codec, pixel_format):
    images = np.full((2, 36, 64, 4), 255)
    images[:, :, :24, 3], images[:, :, 24:48, 3], images[1, :, 48:, 0] = 0, 128, 0
    path = encode_video(tmp_path / name, [*map(create_rgb_frame, images)], codec, pix_fmt=pixel_format)
    frame = compositor.apply_commands(ChangeBackground(BackgroundImage(path)))
    assert is_close_to_color(frame[90, [40, 180, 300]], [[0] * 3, [128] * 3, [255] * 3])


def test_hlg_reference_white_is_projected_as_white(compositor, tmp_path):
    frame = create_yuv_frame((0.75,) * 3, (0.2627, 0.678, 0.0593), bit_depth=10)
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": 18}
    path = encode_video(tmp_path / "a.mov", [frame], pix_fmt="yuv420p10le", **tags)
    assert is_close_to_color(
        compositor.apply_commands(ChangeBackground(BackgroundImage(path))), (255, 255, 255), 8
    )


def test_damaged_video_continues_playing(compositor, tmp_path):
    images = np.random.default_rng(0).integers(0, 255, (25, 36, 64, 3))
    images[:12, :18], images[12:, :18] = RED, BLUE
    path = encode_video(tmp_path / "a.mp4", [*map(create_rgb_frame, images)], gop_size=5)
    compositor.apply_commands(ChangeBackground(BackgroundImage(zero_bytes(path, 0.3, 0.1))))
    assert is_close_to_color(compositor.render_frames(0.9)[:40], BLUE, 30)
    assert compositor.error_messages == ()


def test_static_compositor_displays_first_video_frame(tmp_path):
    with VirtualClockCompositor(is_static=True) as compositor:
        compositor.apply_commands(
            ChangeBackground(BackgroundImage(write_color_video(tmp_path / "a.mp4", [RED] + [BLUE] * 9)))
        )
        assert is_close_to_color(compositor.render_frames(0.5), RED)


def test_video_supports_crossfade_and_fit_mode(compositor, create_solid_background, tmp_path):
    compositor.apply_commands(ChangeBackground(create_solid_background("red")))
    compositor.apply_commands(
        ChangeBackground(
            BackgroundImage(write_color_video(tmp_path / "a.mp4", [BLUE] * 3, (36, 64)), "contain"), 1
        )
    )
    frame = compositor.render_frames(0.5)
    assert is_close_to_color(frame[:, WIDTH // 2], (128, 0, 128))
    assert is_close_to_color(frame[:, 0], (128, 0, 0))


def test_rear_projection_mirrors_output(split_background):
    with VirtualClockCompositor(ScreenConfig(is_rear_projection=True)) as compositor:
        assert is_close_to_color(compositor.apply_commands(ChangeBackground(split_background))[:, 5], BLUE)


@pytest.mark.parametrize("is_rear", [False, True])
@pytest.mark.parametrize("duration_s", [0, 1], ids=["moving", "static"])
def test_keystone_maps_image_to_corners(split_background, is_rear, duration_s):
    with VirtualClockCompositor(
        ScreenConfig(keystone=((0.25, 0.2), (1, 0), (1, 1), (0.25, 0.8)), is_rear_projection=is_rear)
    ) as compositor:
        compositor.apply_commands(ChangeBackground(split_background))
        frame = compositor.render_frames(duration_s)[:, :: -1 if is_rear else 1]
    assert is_close_to_color(frame[:, :78], BLACK, 0)
    assert is_close_to_color(frame[:32, 83], BLACK, 0)
    assert is_close_to_color(frame[38:142, 83], RED)
    assert is_close_to_color(frame[3:-3, -3], BLUE)


def test_keystone_preview_toggles_test_card(compositor, create_solid_background):
    compositor.apply_commands(ChangeBackground(create_solid_background("blue")))
    compositor.preview_keystone(UNIT_SQUARE)
    assert len(np.unique(compositor.render_frames(0.1).reshape(-1, 3), axis=0)) > 20
    compositor.preview_keystone(None)
    assert is_close_to_color(compositor.render_frames(0.1), BLUE)


@pytest.mark.parametrize("antialias", [False, True])
def test_keystone_output_matches_frame_size_that_is_not_a_tile_multiple(antialias):
    frame = create_surface((101, 67))
    frame.fill(RED)
    warp = KeystoneWarp(frame.size, ((0.5, 0), (1, 0), (1, 1), (0.5, 1)), is_rear=False)
    output = warp.transform_frame(frame, antialias=antialias)
    assert output.size == frame.size
    assert output.get_at((100, 66))[:3] == RED
    assert output.get_at((49, 66))[:3] == BLACK
