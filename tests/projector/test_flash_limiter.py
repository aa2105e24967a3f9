"""The flash limiter's output, verified with the reference checker in `support.wcag_reference`."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import get_args

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from stagefx.core.projector_state import (
    EFFECT_NAMES,
    BackgroundImage,
    ChangeBackground,
    ChangeBackgroundLevel,
    ChangeEffects,
    ChangeMask,
    ChangeTitle,
    EffectState,
    ScreenConfig,
    ScreenMask,
    SetProjectorBlackout,
    Title,
    Transition,
)
from stagefx.projector.flash.limiter import FlashLimiter
from stagefx.projector.rendering.surfaces import create_surface, get_pixel_view
from support.projector_surfaces import (
    HEIGHT,
    WIDTH,
    VirtualClockCompositor,
    create_performer,
    is_close_to_color,
    write_color_video,
)
from support.synthetic_dancers import write_video
from support.wcag_reference import FPS, measure_flashing_area

FRAME_COUNT = 80
MAX_REPEATED_FRAMES = 63
BLACK, WHITE, RED, BLUE = 0x000000, 0xFFFFFF, 0xFF0000, 0x0000FF


@dataclass(frozen=True)
class Strobe:
    """Alternates between two `colors` inside `region`, which is left, top, width and height in fractions."""

    colors: tuple[int, int] = (BLACK, WHITE)
    frequency_hz: float = 15
    pattern: str = "uniform"
    cell_px: int = 2
    offset_px: int = 0
    waveform: str = "square"
    region: tuple[float, float, float, float] = (0, 0, 1, 1)
    size: tuple[int, int] = (480, 270)

    def render_frames(self):
        width, height = self.size
        y, x = np.indices((height, width))
        row, column = (y + self.offset_px) // self.cell_px, (x + self.offset_px) // self.cell_px
        phase_indices = {
            "uniform": 0 * x,
            "checkerboard": (row + column) % 2 * 4,
            "rows": row % 2 * 4,
            "columns": column % 2 * 4,
            "scrolling": column % 8,
            "blocks": np.random.default_rng(1).integers(0, 8, (row.max() + 1, column.max() + 1))[row, column],
        }[self.pattern]
        left, top, region_width, region_height = np.multiply(self.region, self.size * 2)
        is_inside = (x >= left) & (x < left + region_width) & (y >= top) & (y < top + region_height)
        palette_indices = np.where(is_inside, phase_indices, 8)
        first, second = (np.array(list(color.to_bytes(3))) for color in self.colors)
        frames = []
        for index in range(FRAME_COUNT):
            phases = (index * self.frequency_hz / FPS + np.arange(8) / 8) % 1
            weights = {"square": phases >= 0.5, "triangle": abs(2 * phases - 1), "sawtooth": phases}
            palette = np.rint(first + np.outer(weights[self.waveform], second - first)) @ (65536, 256, 1)
            frames.append(np.append(palette, BLACK).astype(np.uint32)[palette_indices])
        return frames


def limit_frames(frames):
    """Return the frames that are displayed for the input `frames`."""
    size = frames[0].shape[::-1]
    limiter, canvas, displayed, output = FlashLimiter(size), create_surface(size), create_surface(size), []
    for index, frame in enumerate(frames):
        get_pixel_view(canvas)[:] = frame
        if limiter.limit_frame(canvas, displayed, index / FPS, 1 / FPS, is_blackout=False):
            canvas, displayed = displayed, canvas
        output.append(get_pixel_view(displayed) & WHITE)
    return output


def count_max_repeated_frames(frames):
    """Return the length of the longest run of repeated `frames`."""
    is_repeated = (np.array_equal(*pair) for pair in pairwise(frames))
    return max((len(list(run)) for repeated, run in groupby(is_repeated) if repeated), default=0)


def record_output(compositor, commands=(), frames_per_command=1):
    """Return the frames of `compositor` while it cycles through `commands`, one per `frames_per_command`."""
    frames = []
    for index in range(FRAME_COUNT):
        is_due = commands and index % frames_per_command == 0
        compositor.apply_commands(
            *([commands[index // frames_per_command % len(commands)]] if is_due else [])
        )
        frames.append(get_pixel_view(compositor.surface) & WHITE)
    return frames


UNSAFE_STROBES = {
    # At this size, 2 px covers the same angle as 8 px at 1080p.
    "fine checkerboard": Strobe(pattern="checkerboard"),
    "low-contrast stripes": Strobe((0x808080, 0x9B9B9B), pattern="columns", cell_px=5, offset_px=1),
    "scrolling bars": Strobe(frequency_hz=4, pattern="scrolling"),
    "dark red and blue": Strobe((0x3C0000, BLUE)),
    "dark red and black": Strobe((0x200000, BLACK), frequency_hz=30),
    "two levels of red": Strobe((RED, 0xE60000), frequency_hz=4),
    "ramp in small steps": Strobe((0x808080, 0xA0A0A0), frequency_hz=4, waveform="triangle"),
    "patch just over the area limit": Strobe(region=(0.41, 0.37, 0.17, 0.17)),
    "narrow vertical bar": Strobe(region=(0.5, 0, 0.072, 1)),
    "portrait screen": Strobe(pattern="checkerboard", size=(270, 480)),
}


@pytest.mark.parametrize("strobe", UNSAFE_STROBES.values(), ids=UNSAFE_STROBES)
def test_wcag_violation_is_removed(strobe):
    frames = strobe.render_frames()
    assert measure_flashing_area(frames) > 1
    assert measure_flashing_area(limit_frames(frames)) <= 1


colors = st.sampled_from([BLACK, WHITE, RED, BLUE, 0x3C0000, 0x7F7F7F]) | st.integers(BLACK, WHITE)
strobes = st.builds(
    Strobe,
    colors=st.tuples(colors, colors).filter(lambda pair: pair[0] != pair[1]),
    frequency_hz=st.floats(4, 30),
    pattern=st.sampled_from(["checkerboard", "rows", "columns", "scrolling", "blocks", "uniform"]),
    cell_px=st.integers(1, 40),
    offset_px=st.integers(0, 40),
    waveform=st.sampled_from(["square", "triangle", "sawtooth"]),
    region=st.just((0, 0, 1, 1)) | st.tuples(*[st.floats(0, 0.7)] * 2, *[st.floats(0.1, 0.6)] * 2),
)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(strobes)
@example(Strobe(frequency_hz=30, pattern="rows", cell_px=1))
def test_output_of_any_strobe_meets_wcag_and_is_not_frozen(strobe):
    frames = strobe.render_frames()
    output = limit_frames(frames)
    assert measure_flashing_area(output) <= 1
    assert count_max_repeated_frames(output) <= max(MAX_REPEATED_FRAMES, count_max_repeated_frames(frames))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(colors, st.integers(1, 12)), min_size=2, max_size=10))
@example([(0x650A4C, 1), (0x810640, 1), (0xAF0A64, 1)])  # The peak of R - G - B is unsaturated.
@example([(0x611E2E, 3), *[(0x0C0201, 3), (0xD31204, 3)] * 3, (0xA3A855, 60)])  # The first change is a fall.
def test_output_of_any_color_sequence_meets_wcag(steps):
    cycle = [color for color, frame_count in steps for _ in range(frame_count)]
    frames = [np.full((9, 192), cycle[index % len(cycle)], np.uint32) for index in range(FRAME_COUNT)]
    assert measure_flashing_area(limit_frames(frames)) <= 1


SAFE_STROBES = {
    "two flashes a second": Strobe(frequency_hz=2, pattern="checkerboard"),
    "slow ramp": Strobe((BLACK, RED), frequency_hz=1, waveform="sawtooth"),
    "small patch": Strobe(region=(0.4, 0.4, 0.14, 0.14)),
    "low contrast": Strobe((0x808080, 0x909090)),
    "both states bright": Strobe((0xEBEBEB, WHITE)),
    "unsaturated hues": Strobe((0x006000, BLUE)),
}


@pytest.mark.parametrize("strobe", SAFE_STROBES.values(), ids=SAFE_STROBES)
def test_flashing_below_the_thresholds_is_unchanged(strobe):
    frames = strobe.render_frames()
    assert measure_flashing_area(frames) <= 1
    assert all(map(np.array_equal, limit_frames(frames), frames, strict=True))


def test_fast_pan_over_high_contrast_detail_keeps_moving():
    texture = np.random.default_rng(0).integers(60, 200, (18, 100), np.uint8)
    image = np.asarray(Image.fromarray(texture).resize((600, 108), Image.BICUBIC), np.uint32) * 0x010101
    frames = [image[:, 2 * index :][:, :192] for index in range(3 * FPS)]
    output = limit_frames(frames)
    assert not np.array_equal(output[-1], frames[-1])
    assert count_max_repeated_frames(output[2 * FPS :]) <= 6


@pytest.mark.parametrize("frames_per_command", [1, 8])
@pytest.mark.parametrize("color_names", [("white", "black"), ("red", "#7f7f7f")])
def test_rapid_cues_are_limited(create_solid_background, color_names, frames_per_command):
    commands = [ChangeBackground(create_solid_background(name)) for name in color_names]
    with VirtualClockCompositor() as compositor:
        assert measure_flashing_area(record_output(compositor, commands, frames_per_command)) <= 1
        assert compositor.is_limiting_flashes


@pytest.mark.parametrize(
    "screen", [ScreenConfig(), ScreenConfig(keystone=((0.1, 0), (1, 0.1), (1, 1), (0, 0.9)))]
)
def test_strobing_video_is_limited(tmp_path, screen):
    video = write_color_video(tmp_path / "strobe.mp4", ["white", "black"] * 5)
    with VirtualClockCompositor(screen) as compositor:
        compositor.apply_commands(ChangeBackground(BackgroundImage(video)))
        assert measure_flashing_area(record_output(compositor)) <= 1
        assert compositor.is_limiting_flashes


@pytest.mark.parametrize("name", ["silhouette", "live", "fill"])
def test_flickering_effect_is_limited(create_solid_background, name):
    image = create_solid_background("white") if name == "fill" else None
    commands = [ChangeEffects((EffectState(name, level, image=image),)) for level in (1, 0)]
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeBackground(create_solid_background("gray")))
        frames = []
        for index in range(FRAME_COUNT):
            compositor.apply_command(commands[index // 6 % 2], compositor.now_s)
            compositor.render_frames(1 / FPS, create_performer(0.5))
            frames.append(get_pixel_view(compositor.surface) & WHITE)
        assert measure_flashing_area(frames) <= 1
        assert compositor.is_limiting_flashes


@pytest.mark.parametrize(
    ("background_color", "commands"),
    [
        ((0, 0, 0), [ChangeBackground(None, color=color) for color in ((255, 0, 0), (0, 0, 255))]),
        ((255, 255, 255), [ChangeBackgroundLevel(level) for level in (0.2, 1)]),
        ((255, 255, 255), [ChangeMask(ScreenMask("oval", is_inverted=True)), ChangeMask(None)]),
        ((0, 0, 0), [ChangeTitle(Title("WWW", size=1)), ChangeTitle(None)]),
    ],
    ids=["color", "level", "mask", "title"],
)
def test_rapid_color_level_mask_and_title_cues_are_limited(background_color, commands):
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeBackground(None, color=background_color))
        assert measure_flashing_area(record_output(compositor, commands, 4)) <= 1
        assert compositor.is_limiting_flashes


@pytest.mark.parametrize(("name", "rgb"), [("white", 255), ("#3c0000", (60, 0, 0))])
def test_blackout_is_immediate_and_the_last_cue_is_displayed(create_solid_background, name, rgb):
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeBackground(create_solid_background(name)))
        for _ in range(20):
            assert not compositor.apply_commands(SetProjectorBlackout(True)).any()
            compositor.apply_commands(SetProjectorBlackout(False))
        assert compositor.is_limiting_flashes
        assert is_close_to_color(compositor.render_frames(1.1), rgb, tolerance=0)
        assert not compositor.is_limiting_flashes


def test_transitions_between_drifting_images_are_not_limited(backgrounds_directory):
    images = sorted(backgrounds_directory.glob("*.jpg"))
    with VirtualClockCompositor() as compositor:
        for image, transition in zip(images, get_args(Transition), strict=True):
            compositor.apply_commands(ChangeBackground(BackgroundImage(image, motion="drift"), 1, transition))
            for _ in range(FPS):
                compositor.render_frames(1 / FPS)
                assert not compositor.is_limiting_flashes, transition


def test_panning_video_with_grain_is_not_limited(backgrounds_directory, tmp_path):
    image = np.asarray(Image.open(backgrounds_directory / "night.jpg").resize((2 * WIDTH, HEIGHT)))[..., ::-1]
    grain = np.random.default_rng(0).normal(0, 4, (45, HEIGHT, WIDTH, 1))
    frames = ((image[:, 2 * index :][:, :WIDTH] + grain[index]).clip(0, 255) for index in range(45))
    video = write_video(tmp_path / "pan.mp4", (frame.astype(np.uint8) for frame in frames))
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeBackground(BackgroundImage(video)))
        for _ in range(FRAME_COUNT):
            compositor.render_frames(1 / FPS)
            assert not compositor.is_limiting_flashes


def test_moving_performer_with_every_effect_is_not_limited(create_solid_background):
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(
            ChangeBackground(create_solid_background("silver")),
            ChangeEffects(tuple(EffectState(n, 1) for n in EFFECT_NAMES)),
        )
        for index in range(180):
            compositor.render_frames(1 / FPS, create_performer(0.5 + 0.3 * np.sin(index / 40)))
            assert not compositor.is_limiting_flashes
