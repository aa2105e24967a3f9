"""Generated scenery: stills, colours and loops."""

import itertools

import av
import cv2
import numpy as np
import pygame
import pytest

from stagefx.backgrounds.scenery.catalog import SCENERY_FAMILIES
from stagefx.backgrounds.scenery.color_scheme import Mood, parse_colors
from stagefx.backgrounds.scenery.drawing.oklab import convert_to_oklab, convert_to_srgb
from stagefx.backgrounds.scenery.loop_writer import LoopConfig, write_loop
from stagefx.backgrounds.scenery.renderer import SceneryRenderer, SceneryRequest, render_still
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.projector_state import BackgroundImage
from stagefx.projector.flash.meter import FlashMeter, FlashMeterConfig
from stagefx.projector.media.video_source import VideoBackgroundSource
from stagefx.projector.rendering.surfaces import create_surface

SIZE = (160, 90)
PALETTE = ("#c2185b", "#f5c542")
for_each_family = pytest.mark.parametrize("family", SCENERY_FAMILIES)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def measure_difference(first, second):
    return np.abs(first.astype(float) - second).mean()


def compute_layout(image):
    """Return the coarse luminance of `image`, normalised so that its colours do not matter."""
    gray = cv2.resize(image, (32, 18), interpolation=cv2.INTER_AREA).mean(axis=2)
    return (gray - gray.mean()) / gray.std()


def test_oklab_matches_reference_value_and_round_trips():
    assert convert_to_oklab([1, 0, 0]) == pytest.approx([0.628, 0.2249, 0.1258], abs=1e-3)
    colors = np.random.default_rng(0).random((50, 3))
    assert convert_to_srgb(convert_to_oklab(colors)) == pytest.approx(colors)


@for_each_family
def test_layout_depends_on_seed_but_not_on_resolution(family):
    preview, larger, other_seed = (
        compute_layout(render_still(SceneryRequest(family, seed, PALETTE, Mood.DUSK), size))
        for seed, size in ((1, (256, 144)), (1, (480, 270)), (2, (256, 144)))
    )
    assert measure_difference(preview, larger) < 0.12
    assert measure_difference(preview, other_seed) > 0.2


@for_each_family
def test_any_aspect_ratio_and_palette_gives_an_image_with_contrast(family):
    for size, palette, mood in (((45, 161), (), Mood.DAY), ((201, 50), ("#808080", "#00ff00"), Mood.NIGHT)):
        image = render_still(SceneryRequest(family, 3, palette, mood), size)
        assert (image.shape, image.dtype) == ((size[1], size[0], 3), np.uint8)
        assert image.mean(axis=2).std() > 8


@for_each_family
def test_loop_moves_without_a_seam_or_flashes(family):
    renderer = SceneryRenderer(SceneryRequest(family, 0, PALETTE), SIZE)
    frame_count = round(LoopConfig.duration_s * LoopConfig.frame_rate)
    # The 1.5 s around the seam.
    frames = [renderer.render_frame(index % frame_count / frame_count) for index in range(-22, 23)]
    steps = [measure_difference(*pair) for pair in itertools.pairwise(frames)]
    assert np.array_equal(frames[22], renderer.still)
    assert steps[21] <= 1.5 * max(steps[:21] + steps[22:])
    assert np.abs(renderer.render_frame(0.25).astype(int) - renderer.still).max() > 4
    meter, surface = FlashMeter(SIZE, FlashMeterConfig()), create_surface(SIZE)
    for index, frame in enumerate(frames):
        pygame.surfarray.blit_array(surface, frame.swapaxes(0, 1))
        assert meter.check_frame(surface, index / LoopConfig.frame_rate)


def test_same_request_gives_same_image():
    request = SceneryRequest("river", 7, PALETTE)
    assert np.array_equal(render_still(request, SIZE), render_still(request, SIZE))


def test_night_is_darker_than_day():
    night, day = (render_still(SceneryRequest("sea", mood=mood), SIZE) for mood in (Mood.NIGHT, Mood.DAY))
    assert night.mean() < 0.7 * day.mean()


@pytest.mark.parametrize("costume", ["#a02818", "#1c3f90", "#0f5560", "#101010", "#f4f0e6", "#707070"])
def test_costume_stands_out_against_dancer_zone(costume):
    for family, mood in itertools.product(("sea", "textile"), Mood):
        zone = render_still(SceneryRequest(family, 5, (costume,), mood), SIZE)[48:82, 56:104]
        distances = np.linalg.norm(convert_to_oklab(zone / 255) - parse_colors([costume]), axis=2)
        assert distances.mean() > 0.13, (family, mood)


def test_border_of_textile_takes_palette_hue():
    red, green = (
        convert_to_oklab(render_still(SceneryRequest("textile", 2, (color,)), SIZE)[:12] / 255)
        for color in ("#d01030", "#00a060")
    )
    assert red[..., 1].mean() > green[..., 1].mean() + 0.03


def test_dark_gradient_has_no_bands():
    sky = render_still(SceneryRequest("ink", mood=Mood.NIGHT), (640, 360))[-20:, 220:420]
    assert (np.diff(sky, axis=1) != 0).mean() > 0.3


def test_written_loop_plays_in_projector_with_colours_of_still(tmp_path):
    request, path, completed_counts = SceneryRequest("sea", 2, PALETTE), tmp_path / "sea.mp4", []
    config = LoopConfig(duration_s=12, frame_rate=2)
    write_loop(request, (161, 91), path, config, lambda _, count, total: completed_counts.append(count))
    with av.open(path) as container:
        assert container.duration == 12 * av.time_base
        assert len(list(container.decode(video=0))) == len(completed_counts) == 24
    source = VideoBackgroundSource(BackgroundImage(path), SIZE)
    projected = pygame.surfarray.array3d(source.surface).swapaxes(0, 1)
    source.close()
    expected_means = render_still(request, SIZE).mean(axis=(0, 1))
    assert projected.mean(axis=(0, 1)) == pytest.approx(expected_means, abs=2)


def test_interrupted_loop_leaves_no_file(tmp_path):
    def interrupt_rendering(task_name, completed_count, total_count):
        if completed_count == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_loop(SceneryRequest("sea"), SIZE, tmp_path / "sea.mp4", progress=interrupt_rendering)
    assert list(tmp_path.iterdir()) == []


def test_loop_short_enough_to_flicker_is_rejected(tmp_path):
    with pytest.raises(StagefxError, match="duration_s 1 is out of range"):
        write_loop(SceneryRequest("embers"), SIZE, tmp_path / "embers.mp4", LoopConfig(duration_s=1))


@pytest.mark.parametrize(
    ("scenery_request", "size", "code", "message"),
    [
        (SceneryRequest("swamp"), SIZE, ErrorCode.UNKNOWN_NAME, "'swamp'; expected one of mountains"),
        (SceneryRequest("sea", palette=("red",)), SIZE, ErrorCode.INVALID_ARGUMENT, "'red'"),
        (SceneryRequest("sea", seed=-1), SIZE, ErrorCode.INVALID_ARGUMENT, "seed -1"),
        (SceneryRequest("sea"), (0, 90), ErrorCode.LIMIT_EXCEEDED, "0x90"),
        (SceneryRequest("sea"), (20_000, 20_000), ErrorCode.LIMIT_EXCEEDED, "20000x20000"),
    ],
)
def test_invalid_request_is_rejected_with_its_cause(scenery_request, size, code, message):
    with pytest.raises(StagefxError, match=message) as error:
        render_still(scenery_request, size)
    assert error.value.code is code
