"""The demo's window: the real projector's output, on the screen of a rendered theatre."""

from collections import deque
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import override

import numpy as np
import pygame
from pygame import BLEND_PREMULTIPLIED, BLEND_RGB_ADD, BLEND_RGB_MULT, Rect, Surface, draw, transform

from stagefx.core.projector_state import Rgb, ScreenConfig
from stagefx.demo.shared_state import FEET_Y, SCREEN_RECT, STAGE_SIZE, DemoStatus, SharedSpriteBuffer
from stagefx.demo.status_panel import PANEL_HEIGHT, draw_panel
from stagefx.ipc.channel import IpcChannel
from stagefx.projector.messages import ProjectorMessage, ProjectorStatus
from stagefx.projector.render_loop import run_render_loop
from stagefx.projector.rendering.surfaces import apply_smoothstep, convert_array_to_surface, create_surface
from stagefx.projector.window import ProjectorWindow
from stagefx.runtime.workers.projector.messages import ProjectorWorkerConfig

_SCREEN = Rect(SCREEN_RECT)
_FLOOR = Rect(_SCREEN.left, _SCREEN.bottom, _SCREEN.w, STAGE_SIZE[1] - _SCREEN.bottom)
_FIXTURE_Y = 26
_BEAM_ENDPOINTS_X = ((190, 470), (410, 540), (640, 640), (870, 740), (1090, 810))
"""The x of each fixture, and of its beam on the floor."""
_BEAM_DOWNSCALE = 4


@cache
def _compute_beam_masks() -> np.ndarray:
    """Return each fixture's intensity map: a cone through haze and an ellipse on the floor."""
    y, x = (
        np.indices((STAGE_SIZE[1] // _BEAM_DOWNSCALE, STAGE_SIZE[0] // _BEAM_DOWNSCALE), np.float32)
        * _BEAM_DOWNSCALE
    )
    depth = ((y - _FIXTURE_Y) / (FEET_Y - _FIXTURE_Y)).clip(0)
    beams = []
    for source_x, target_x in _BEAM_ENDPOINTS_X:
        axis_distance = np.abs(x - source_x - (target_x - source_x) * depth) / (13 + 135 * depth)
        cone = (
            apply_smoothstep(2 * (1 - axis_distance))
            * (y > _FIXTURE_Y)
            * apply_smoothstep(9 * (1.06 - depth))
        )
        pool = apply_smoothstep(2 * (1 - np.hypot((x - target_x) / 175, (y - FEET_Y - 4) / 30)))
        beams.append(cone * (0.06 + 0.62 * np.exp(-4.2 * depth)) + 0.2 * pool)
    return np.stack(beams, axis=-1)


@lru_cache(maxsize=1)
def _render_beams(colors: tuple[Rgb, ...]) -> Surface:
    return transform.smoothscale(
        convert_array_to_surface(_compute_beam_masks() @ np.array(colors, np.float32)), STAGE_SIZE
    )


@cache
def _render_empty_stage() -> Surface:
    y, x = np.indices(STAGE_SIZE[::-1], np.float32)
    edge_distance = np.minimum(x, STAGE_SIZE[0] - 1 - x)
    folds = 0.55 + 0.45 * np.sin(edge_distance / 4.6 + 1.4 * np.sin(edge_distance / 17) + y / 260)
    shading = (
        (0.25 + 0.75 * folds)
        * (0.25 + 0.75 * edge_distance / _SCREEN.left)
        * (0.45 + 0.55 * y / STAGE_SIZE[1])
    )
    curtain = (edge_distance < _SCREEN.left) & (y < _SCREEN.bottom + 34 - edge_distance / 4 + 3 * folds)
    stage = convert_array_to_surface(
        np.where(curtain[..., None], shading[..., None] * (128, 16, 34), (11, 10, 15))
    )
    draw.line(stage, (52, 52, 62), (0, 9), (STAGE_SIZE[0], 9), 4)
    return stage


@cache
def _render_floor_reflectance() -> Surface:
    """Return the fraction of the screen's light that each pixel of the floor reflects."""
    y, x = np.indices(_FLOOR.size[::-1], np.float32)
    edges = apply_smoothstep(np.minimum(x, _FLOOR.w - x) / 60)
    return convert_array_to_surface((110 * np.exp(-y / 34) * edges)[..., None])


def draw_stage(stage: Surface, image: Surface, status: DemoStatus, sprite_buffer: SharedSpriteBuffer) -> None:
    """Draw the projector's `image`, the beams of `status` and the dancer of `sprite_buffer` on `stage`."""
    stage.blit(_render_empty_stage())
    stage.blit(image, _SCREEN)
    reflection = transform.flip(image.subsurface(0, image.height - _FLOOR.h, *_FLOOR.size), False, True)
    reflection.blit(_render_floor_reflectance(), special_flags=BLEND_RGB_MULT)
    stage.blit(reflection, _FLOOR, special_flags=BLEND_RGB_ADD)
    colors = (np.array(status.fixture_colors) * round(status.master_level, 2)).astype(int)
    stage.blit(_render_beams(tuple(map(tuple, colors.tolist()))), special_flags=BLEND_RGB_ADD)
    for (source_x, _), color in zip(_BEAM_ENDPOINTS_X, colors, strict=True):
        draw.rect(stage, (34, 34, 42), (source_x - 15, 4, 30, _FIXTURE_Y - 2), border_radius=7)
        draw.ellipse(stage, (40 + 1.3 * color).clip(0, 255).tolist(), (source_x - 12, _FIXTURE_Y - 6, 24, 11))

    pixels, left, top = sprite_buffer.read_latest_sprite()
    if pixels.size:
        dancer = pygame.image.frombuffer(pixels.data, pixels.shape[1::-1], "BGRA")
        dancer.fill((185 + 0.4 * colors.mean(axis=0)).clip(0, 255).tolist(), special_flags=BLEND_RGB_MULT)
        mirrored = transform.flip(dancer, False, True)
        mirrored.fill((50, 50, 50, 110), special_flags=pygame.BLEND_RGBA_MULT)
        stage.blit(mirrored, (left, 2 * FEET_Y + 6 - top - dancer.height), special_flags=BLEND_PREMULTIPLIED)
        stage.blit(dancer, (left, top), special_flags=BLEND_PREMULTIPLIED)


class DemoWindow(ProjectorWindow):
    """A projector window that draws a theatre and the status panel around each frame."""

    title = "stagefx demo"

    def __init__(self, screen: ScreenConfig, statuses: deque[DemoStatus]) -> None:
        super().__init__(screen, is_fallback=False)
        self.render_size = _SCREEN.size
        self._statuses = statuses
        self._drawn_status: DemoStatus | None = None
        self._view = create_surface((STAGE_SIZE[0], STAGE_SIZE[1] + PANEL_HEIGHT))
        self._open_sprite_buffer = cache(SharedSpriteBuffer)
        # Fill the caches now, since the watchdog would treat a pause in the render loop as a hang.
        _compute_beam_masks(), _render_empty_stage(), _render_floor_reflectance()

    @override
    def is_stop_event(self, event: pygame.Event) -> bool:
        is_exit_key = event.type == pygame.KEYDOWN and event.key in (pygame.K_ESCAPE, pygame.K_q)
        return is_exit_key or event.type == pygame.WINDOWCLOSE

    @override
    def present_frame(self, image: Surface, changed: bool) -> None:
        if self._statuses:
            status = self._statuses[-1]
            draw_stage(
                self._view.subsurface((0, 0), STAGE_SIZE),
                image,
                status,
                self._open_sprite_buffer(status.sprite_path),
            )
            if status is not self._drawn_status:
                draw_panel(self._view.subsurface(0, STAGE_SIZE[1], STAGE_SIZE[0], PANEL_HEIGHT), status)
                self._drawn_status = status
        super().present_frame(self._view, True)


def run_worker(worker_config: ProjectorWorkerConfig, channel: IpcChannel) -> None:
    """Run the projector's render loop for `worker_config` in a `DemoWindow`, with messages from `channel`."""
    inbox: deque[ProjectorMessage] = deque()
    statuses: deque[DemoStatus] = deque(maxlen=1)

    def handle_message(message: ProjectorMessage | DemoStatus) -> None:
        if isinstance(message, DemoStatus):
            statuses.append(message)
        else:
            inbox.append(message)

    def drain_messages() -> Iterator[ProjectorMessage]:
        while inbox:
            yield inbox.popleft()

    def send_status(status: ProjectorStatus) -> None:
        if status.is_ready:
            channel.send(status)

    channel.start_reader(handle_message)
    run_render_loop(
        worker_config.setup, drain_messages, send_status, lambda screen, _: DemoWindow(screen, statuses)
    )
