"""The test card for focusing and aligning the projector."""

import numpy as np
from pygame import Rect, Surface, draw, font

from stagefx.projector.rendering.surfaces import convert_array_to_surface

_BACKGROUND_COLOR, _GRID_COLOR = "#15171c", "#6b7280"
_BAR_COLORS = ("#bfbfbf", "#bfbf00", "#00bfbf", "#00bf00", "#bf00bf", "#bf0000", "#0000bf")
_CORNER_COLORS = {
    "topleft": "#ff5a4d",
    "topright": "#4dd97a",
    "bottomright": "#4d9dff",
    "bottomleft": "#ffd24d",
}
_GRAY_STEP_COUNT = 11
_STRIPE_WIDTHS_PX = (1, 2, 4, 8)


def draw_test_card(canvas: Surface) -> None:
    """Fill `canvas` with a grid, a circle, colour bars, grey steps, focus stripes and numbered corners."""
    bounds = canvas.get_rect()
    cell_px, line_px = min(bounds.size) / 9, max(1, round(min(bounds.size) / 400))
    canvas.fill(_BACKGROUND_COLOR)
    _draw_grid(canvas, cell_px, line_px)
    _draw_color_bars(canvas, cell_px)
    _draw_focus_stripes(canvas, cell_px)
    for number, (corner, color) in enumerate(_CORNER_COLORS.items(), 1):
        box = Rect(0, 0, cell_px, cell_px).move_to(**{corner: getattr(bounds, corner)})
        canvas.fill(color, box)
        _draw_label(canvas, str(number), box.center, cell_px, "black")
    center_x, center_y = bounds.center
    _draw_label(canvas, "TOP", (center_x, center_y - 3 * cell_px), 0.8 * cell_px, "white")
    _draw_label(
        canvas, f"{bounds.w} x {bounds.h}", (center_x, center_y - 0.5 * cell_px), 0.7 * cell_px, "white"
    )
    draw.rect(canvas, "white", bounds, line_px)


def _draw_grid(canvas: Surface, cell_px: float, line_px: int) -> None:
    bounds = canvas.get_rect()
    cell_count = int(max(bounds.size) / cell_px)
    for index in range(-cell_count, cell_count + 1):
        canvas.fill(_GRID_COLOR, (bounds.centerx + index * cell_px - line_px // 2, 0, line_px, bounds.h))
        canvas.fill(_GRID_COLOR, (0, bounds.centery + index * cell_px - line_px // 2, bounds.w, line_px))
    draw.aacircle(canvas, "white", bounds.center, 4 * cell_px, line_px)


def _draw_color_bars(canvas: Surface, cell_px: float) -> None:
    center_x, center_y = canvas.get_rect().center
    grays = [
        "#" + 3 * f"{round(255 * step / (_GRAY_STEP_COUNT - 1)):02x}" for step in range(_GRAY_STEP_COUNT)
    ]
    for row, colors in ((-2, _BAR_COLORS), (1, grays)):
        bar_width_px = 6 * cell_px / len(colors)
        for index, color in enumerate(colors):
            left = center_x - 3 * cell_px + index * bar_width_px
            canvas.fill(color, (left, center_y + row * cell_px, bar_width_px + 1, cell_px))


def _draw_focus_stripes(canvas: Surface, cell_px: float) -> None:
    center_x, center_y = canvas.get_rect().center
    for index, stripe_width_px in enumerate(_STRIPE_WIDTHS_PX):
        levels = np.arange(round(cell_px)) // stripe_width_px % 2 * 255.0
        patch = convert_array_to_surface(np.tile(levels[:, None], (round(cell_px), 1, 1)))
        canvas.blit(patch, (center_x + (index - 2) * cell_px, center_y + 2 * cell_px))


def _draw_label(
    canvas: Surface, text: str, center: tuple[float, float], height_px: float, color: str
) -> None:
    font.init()
    label = font.Font(None, round(height_px)).render(text, True, color)
    canvas.blit(label, label.get_rect(center=center))
