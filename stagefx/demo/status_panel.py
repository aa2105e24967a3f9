"""The panel below the demo's stage: the choreography position, the cue list and the mock desk."""

from functools import lru_cache

import numpy as np
from pygame import Rect, Surface, draw, font

from stagefx.core.joints import BONES, JOINT_INDEX
from stagefx.demo.shared_state import STAGE_SIZE, DemoStatus
from stagefx.runtime.snapshot import EngineSnapshot

PANEL_HEIGHT = 144
_CARD_COLOR, _TRACK_COLOR = "#191b24", "#2b2e3c"
_MUTED_COLOR, _TEXT_COLOR = "#868ba0", "#eceef5"
_GREEN, _AMBER = "#4ade80", "#fbbf24"
_POSITION_RECT, _CUE_RECT, _DESK_RECT = (
    Rect(12, 10, 350, 124),
    Rect(372, 10, 556, 124),
    Rect(938, 10, 330, 124),
)


@lru_cache(maxsize=256)
def _render_text(text: str, size: int, color: str) -> Surface:
    font.init()
    return font.Font(None, size).render(text, True, color)


def _draw_text(
    card: Surface, text: str, origin: tuple[int, int], size: int = 19, color: str = _MUTED_COLOR
) -> None:
    card.blit(_render_text(text, size, color), origin)


def draw_panel(panel: Surface, status: DemoStatus) -> None:
    """Draw the three cards for `status` on `panel`."""
    panel.fill("#0c0d12")
    for rect in (_POSITION_RECT, _CUE_RECT, _DESK_RECT):
        draw.rect(panel, _CARD_COLOR, rect, border_radius=8)
    _draw_position_card(panel.subsurface(_POSITION_RECT), status.snapshot)
    _draw_cue_card(panel.subsurface(_CUE_RECT), status)
    _draw_desk_card(panel.subsurface(_DESK_RECT), status)


def _draw_position_card(card: Surface, snapshot: EngineSnapshot) -> None:
    _draw_text(card, "WHERE THE DANCE IS", (14, 12))
    if not snapshot.performers:
        _draw_text(card, "nobody" if snapshot.is_ready else "warming up", (14, 46), 40)
        return
    choreography = snapshot.cues.choreography
    position = choreography.position if choreography and choreography.is_confident else None
    _draw_text(card, position or "unsure", (14, 36), 40, _GREEN if position else _MUTED_COLOR)
    if choreography:
        tempo = f"tempo {choreography.tempo:.0%}, " if position else ""
        _draw_text(card, f"{tempo}confidence {choreography.confidence:.0%}", (14, 73), color=_TEXT_COLOR)
    _draw_text(
        card, f"{snapshot.camera.fps:.0f} fps, {snapshot.latency.median_ms:.0f} ms to a decision", (14, 96)
    )
    joints = np.array(snapshot.performers[0].keypoints)[:, :2] * STAGE_SIZE
    hips = joints[[JOINT_INDEX["left_hip"], JOINT_INDEX["right_hip"]]].mean(axis=0)
    points = ((joints - (hips[0], joints[:, 1].max())) * 0.27 + (280, 116)).tolist()
    color = _GREEN if position else _TEXT_COLOR
    for start, end in BONES:
        draw.aaline(card, color, points[start], points[end], 2)
    draw.aacircle(card, color, points[JOINT_INDEX["nose"]], 6, 2)


def _draw_cue_card(card: Surface, status: DemoStatus) -> None:
    cues = status.snapshot.cues
    _draw_text(card, "CUES", (14, 12))
    _draw_text(card, status.snapshot.mode_label.upper(), (62, 12), color=_GREEN if cues.is_armed else _AMBER)
    for index, (number, label, condition_text) in enumerate(status.cues[:6]):
        tile, is_standby = Rect(14 + 89 * index, 34, 83, 52), number == cues.standby
        draw.rect(card, "#1d4030" if number == cues.last_fired else _TRACK_COLOR, tile, border_radius=6)
        if is_standby:
            draw.rect(card, "#7a5c14", (tile.topleft, (tile.w * cues.progress, tile.h)), border_radius=6)
            draw.rect(card, _AMBER, tile, 2, border_radius=6)
        _draw_text(card, f"{number} {label}", (tile.x + 7, tile.y + 10), color=_TEXT_COLOR)
        _draw_text(
            card, condition_text, (tile.x + 7, tile.y + 30), color=_AMBER if is_standby else _MUTED_COLOR
        )
    _draw_text(card, cues.reason, (14, 96))


def _draw_desk_card(card: Surface, status: DemoStatus) -> None:
    _draw_text(card, "THE DESK HEARS", (14, 12))
    _draw_text(card, status.last_message, (14, 52), 26, _TEXT_COLOR)
    _draw_text(card, f"/master {status.master_level:.2f}", (14, 96))
    faders = [
        *((rgb, max(rgb) / 255) for rgb in status.fixture_colors),
        ((236, 238, 245), status.master_level),
    ]
    for index, (color, level) in enumerate(faders):
        x, y = 178 + 25 * index + 6 * (index == len(status.fixture_colors)), round(104 - 86 * level)
        draw.rect(card, _TRACK_COLOR, (x - 3, 16, 6, 94), border_radius=3)
        draw.rect(card, color, (x - 3, y, 6, 110 - y), border_radius=3)
        draw.rect(card, "#aab0c4", (x - 9, y - 4, 18, 9), border_radius=3)
