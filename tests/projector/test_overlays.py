"""Plain colours, background levels, titles and masks."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from stagefx.core.errors import StagefxError
from stagefx.core.projector_state import (
    ChangeBackground,
    ChangeBackgroundLevel,
    ChangeMask,
    ChangeTitle,
    ProjectorState,
    RestoreProjectorState,
    ScreenMask,
    Title,
)
from stagefx.projector.overlays.typesetting import open_typesetter
from support.projector_surfaces import HEIGHT, WIDTH, VirtualClockCompositor, is_close_to_color

SHOW_WHITE = ChangeBackground(None, color=(255, 255, 255))
BOLD_FONT_PATH = Path("/usr/share/fonts/truetype/dejavu/DejaVuSerif-Bold.ttf")
CENTER = HEIGHT // 2, WIDTH // 2


@pytest.fixture(scope="module")
def typesetter():
    with open_typesetter(None) as default_typesetter:
        yield default_typesetter


def render_text(typesetter, text, size=0.2):
    """Return the coverage of `text` from `typesetter` at `size`, cropped to its content."""
    coverage = typesetter.render_title(Title(text, size), (960, 540))
    return np.asarray(coverage.crop(coverage.getbbox())) > 127


def measure_column_error(first, second):
    """Return the mean difference between the column sums of the masks `first` and `second`, in pixels."""
    return np.abs(first.sum(axis=0) - second.sum(axis=0)).mean()


def test_plain_color_crossfades_and_level_fades_in_position():
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeBackground(None, 1, color=(200, 100, 0)))
        assert is_close_to_color(compositor.render_frames(0.5), (100, 50, 0))
        compositor.render_frames(0.6)
        compositor.apply_commands(ChangeBackgroundLevel(0.5, 1))
        assert is_close_to_color(compositor.render_frames(0.5), (150, 75, 0))
        assert is_close_to_color(compositor.render_frames(0.6), (100, 50, 0), tolerance=1)
        assert not compositor.has_changed


def test_dimmed_background_does_not_brighten_during_crossfade(create_solid_background):
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(ChangeBackground(create_solid_background("red"), level=0))
        compositor.apply_commands(ChangeBackground(create_solid_background("blue"), 1))
        assert is_close_to_color(compositor.render_frames(0.5), (0, 0, 128))


def test_title_fades_keeps_its_level_and_is_removed_by_restore():
    with VirtualClockCompositor() as compositor:
        title = Title("HHH", 0.3, (0, 255, 0), "bottom")
        compositor.apply_commands(ChangeBackgroundLevel(0), ChangeTitle(title, 1))
        assert compositor.render_frames(0.5).max() == pytest.approx(128, abs=8)
        frame = compositor.render_frames(0.6)
        assert tuple(frame.max(axis=(0, 1))) == (0, 255, 0)
        assert not frame[: HEIGHT // 2].any()
        assert not compositor.has_changed
        assert not compositor.apply_commands(RestoreProjectorState(ProjectorState())).any()
        assert np.array_equal(
            compositor.apply_commands(RestoreProjectorState(ProjectorState(title=title))), frame
        )


def test_title_without_glyphs_is_reported_and_not_displayed():
    with VirtualClockCompositor() as compositor:
        assert not compositor.apply_commands(ChangeTitle(Title("A\U000e0fff\u0378"))).any()
        assert "U+0378" in compositor.error_messages[0]


@pytest.mark.parametrize(("consonant", "vowel_sign"), [("क", "ि"), ("க", "ெ")])
def test_vowel_sign_is_reordered_before_its_consonant(typesetter, consonant, vowel_sign):
    alone, syllable = render_text(typesetter, consonant), render_text(typesetter, consonant + vowel_sign)
    width = alone.shape[1]
    assert (
        measure_column_error(syllable[:, -width:], alone)
        < measure_column_error(syllable[:, :width], alone) / 2
    )


def test_devanagari_conjunct_is_one_glyph(typesetter):
    assert render_text(typesetter, "क्ष").shape[1] < 0.7 * render_text(typesetter, "कष").shape[1]


def test_line_that_starts_in_hebrew_ends_on_the_left(typesetter):
    latin, mixed = render_text(typesetter, "WM"), render_text(typesetter, "שלום WM")
    assert measure_column_error(mixed[:, : latin.shape[1]], latin) < 4


def test_markup_is_displayed_as_text(typesetter):
    assert render_text(typesetter, '#h(1pt) /* "x" */', 0.1).shape[1] > 300


@pytest.mark.parametrize("text", ["Bharatanatyam" * 3, "the river at dawn " * 30])
def test_long_title_is_reduced_to_fit(typesetter, text):
    left, top, right, bottom = typesetter.render_title(Title(text, 0.5), (960, 540)).getbbox()
    assert 20 < left < right < 940 and 20 < top < bottom < 520
    assert right - left > 700


def test_font_file_is_used_with_its_own_weight(tmp_path):
    with (
        open_typesetter(Path(shutil.copy(BOLD_FONT_PATH, tmp_path))) as bold,
        open_typesetter("dejavu serif") as regular,
    ):
        assert render_text(bold, "Varnam").sum() > 1.4 * render_text(regular, "Varnam").sum()


def test_missing_glyph_is_named(typesetter):
    typesetter.require_glyphs("कृष्ण கௌரி رقص\u200c\tRāga\n\nx")
    with pytest.raises(StagefxError, match=r"no font has U\+0378 for"):
        typesetter.require_glyphs("कृष्ण \u0378")


def test_mask_has_soft_edge_inside_its_area_and_fades():
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(SHOW_WHITE, ChangeMask(ScreenMask("oval", (0.25, 0, 0.75, 1), 0.5), 1))
        assert is_close_to_color(compositor.render_frames(0.5)[:, :80], 128)
        row = compositor.render_frames(0.6)[HEIGHT // 2, : WIDTH // 2, 0]
    assert not row[:80].any()
    assert (row[121:] == 255).all()
    assert 0 <= np.diff(row).min() <= np.diff(row).max() < 12


def test_area_that_both_masks_cover_stays_black_during_crossfade():
    left, right = (ScreenMask("rectangle", area, 0) for area in ((0, 0, 0.4, 1), (0.6, 0, 1, 1)))
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(SHOW_WHITE, ChangeMask(left))
        compositor.apply_commands(ChangeMask(right, 0.5))
        assert not any(compositor.render_frames(1 / 60)[CENTER].any() for _ in range(14))
        assert is_close_to_color(compositor.render_frames(1 / 60)[:, [0, -1]], 128, tolerance=12)


def test_inverted_image_mask_stays_if_the_next_mask_is_unreadable(tmp_path):
    image = Image.new("L", (16, 9))
    image.paste(255, (0, 0, 8, 9))
    image.save(tmp_path / "arch.png")
    with VirtualClockCompositor() as compositor:
        compositor.apply_commands(
            SHOW_WHITE, ChangeMask(ScreenMask(tmp_path / "arch.png", softness=0, is_inverted=True))
        )
        frame = compositor.apply_commands(ChangeMask(ScreenMask(tmp_path / "missing.png")))
        assert "missing.png" in compositor.error_messages[0]
    assert not frame[:, :140].any()
    assert is_close_to_color(frame[:, 180:], 255, tolerance=0)
