"""Frame rate and memory of the real projector process, with 20 backgrounds, on the display in use.

xvfb-run -s "-screen 0 1920x1080x24" python -m benchmarks.projector

`--cpu-only` stops after the CPU time for each frame, which needs no display.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import psutil
from PIL import Image

from stagefx.core.observations import VisionRequirements
from stagefx.core.performer import Performer
from stagefx.core.projector_state import (
    EFFECT_NAMES,
    BackgroundImage,
    ChangeBackground,
    ChangeEffects,
    ChangeMask,
    ChangeTitle,
    EffectName,
    EffectState,
    ProjectorCommand,
    ScreenConfig,
    ScreenMask,
    Title,
    Transition,
)
from stagefx.demo.synthetic.frames import SyntheticDancer, render_frame, render_studio_backdrop
from stagefx.demo.synthetic.poses import POSES, DanceStep, SyntheticDance
from stagefx.ipc.supervisor import WorkerSupervisor
from stagefx.perception.frame_loop import FrameLoop
from stagefx.projector.compositor import Compositor
from stagefx.projector.flash.limiter import FlashLimiter
from stagefx.projector.messages import ProjectorSetup, ProjectorStatus, StopProjector, UpdatePerformers
from stagefx.projector.rendering.surfaces import convert_image_to_surface, create_surface
from stagefx.runtime.workers.projector.messages import (
    HANDOVER_FILE_NAME,
    PROJECTOR_MODULE,
    ProjectorWorkerConfig,
)
from stagefx.show.schema.vision import VisionSettings
from support.synthetic_dancers import write_video

DURATION_S = 7
KEYSTONE = ScreenConfig(keystone=((0.05, 0.03), (0.97, 0), (1, 0.95), (0, 1)))
TRAIL_EFFECTS: tuple[EffectName, ...] = ("trails", "particles")
FOUR_EFFECTS: tuple[EffectName, ...] = ("spot", "silhouette", *TRAIL_EFFECTS)
CALIBRATED = ScreenConfig(corners_in_camera=((0.12, 0.02), (0.88, 0.04), (0.87, 0.78), (0.13, 0.8)))
TITLE, MASK = Title("Varnam\nA river at dawn", 0.15), ScreenMask("oval")


def write_backgrounds(directory: Path) -> list[Path]:
    """Write 20 images to `directory`, with detail at every scale so that they decode like real ones."""
    random, files = np.random.default_rng(0), []
    for index in range(20):
        layers = (random.normal(0, 60 / cells**0.3, (cells, 2 * cells, 3)) for cells in (3, 12, 60, 400))
        image_path = 120 + sum(cv2.resize(layer.astype(np.float32), (1920, 1080)) for layer in layers)
        files.append(directory / f"{index}.jpg")
        files[-1].write_bytes(cv2.imencode(".jpg", image_path.clip(0, 255).astype(np.uint8))[1].tobytes())
    return files


def write_panning_video(path: Path, image_path: Path) -> Path:
    """Write a video that pans across `image_path` to `path`."""
    image = cv2.imdecode(np.fromfile(image_path, np.uint8), cv2.IMREAD_COLOR)
    return write_video(path, (np.roll(image, 4 * index, 1) for index in range(45)), preset="veryfast")


def track_dancer() -> list[tuple[Performer, ...]]:
    """Return the real tracker's performers for each frame of a dancer in continuous motion, at 30 fps."""
    requirements, backdrop = VisionRequirements(silhouette=True), render_studio_backdrop()
    frame_loop = FrameLoop([], VisionSettings(), requirements, with_pixels=True)
    dancer = SyntheticDancer(SyntheticDance([DanceStep(name, DURATION_S / len(POSES), 0) for name in POSES]))
    return [
        frame_loop.process_image(render_frame(backdrop, [dancer], index / 30)[0], index / 30).performers
        for index in range(30 * DURATION_S)
    ]


def create_effects_command(names: tuple[EffectName, ...], fill_image: BackgroundImage) -> ChangeEffects:
    """Return the command that turns on the effects `names`, with `fill_image` for `fill`."""
    return ChangeEffects(
        tuple(EffectState(name, 1, image=fill_image if name == "fill" else None) for name in names)
    )


def measure_frame_cost(
    images: list[BackgroundImage],
    performers_by_frame: list[tuple[Performer, ...]],
    commands: list[ProjectorCommand],
    screen: ScreenConfig,
) -> str:
    """Return the render thread's CPU time for a 1080p frame on `screen`, on a virtual clock.

    `images` crossfade continuously after `commands`, and `performers_by_frame` drives the effects.
    """
    durations_ms = []
    with Compositor((1920, 1080), screen) as compositor:
        for command in commands:
            compositor.apply_command(command, 0)
        for index in range(2 * len(performers_by_frame)):
            if index % 90 == 0:
                compositor.apply_command(ChangeBackground(images[index // 90], 1.55), index / 60)
            compositor.wait_for_background()
            start_s = time.thread_time()
            if index % 2 == 0:
                compositor.update_performers(performers_by_frame[index // 2], index / 60)
            compositor.render_frame(index / 60)
            durations_ms.append(1000 * (time.thread_time() - start_s))
    return f"{statistics.mean(durations_ms):8.1f}{np.percentile(durations_ms, 95):8.1f}"


def print_frame_costs(
    images: list[BackgroundImage], performers_by_frame: list[tuple[Performer, ...]]
) -> None:
    """Print the cost of each layer over a crossfade of `images`, with effects on `performers_by_frame`."""
    print(f"{'CPU ms a frame, with a crossfade':42}{'mean':>8}{'p95':>8}")
    for name, (commands, screen) in {
        "alone": ([], ScreenConfig()),
        **{name: ([create_effects_command((name,), images[-1])], ScreenConfig()) for name in EFFECT_NAMES},
        "live, calibrated": ([create_effects_command(("live",), images[-1])], CALIBRATED),
        "title and mask": ([ChangeTitle(TITLE), ChangeMask(MASK)], ScreenConfig()),
        "spot, silhouette, trails and particles": (
            [create_effects_command(FOUR_EFFECTS, images[-1])],
            ScreenConfig(),
        ),
    }.items():
        print(f"{name:42}{measure_frame_cost(images, performers_by_frame, commands, screen)}", flush=True)


def measure_flash_limiter_ms(files: list[Path]) -> float:
    """Return the limiter's median CPU time for a frame, while the input cycles through `files` at 60 fps."""
    images = [convert_image_to_surface(Image.open(file)) for file in files]
    size, durations_s = images[0].size, []
    limiter, canvas, displayed = FlashLimiter(size), create_surface(size), create_surface(size)
    for index in range(300):
        canvas.blit(images[index % len(images)])
        start_s = time.thread_time()
        if limiter.limit_frame(canvas, displayed, index / 60, 1 / 60, is_blackout=False):
            canvas, displayed = displayed, canvas
        durations_s.append(time.thread_time() - start_s)
    return 1000 * statistics.median(durations_s)


async def measure_scenario(
    images: list[BackgroundImage],
    performers_by_frame: list[tuple[Performer, ...]],
    effects: tuple[EffectName, ...] = (),
    transition: Transition = "crossfade",
    screen: ScreenConfig = ScreenConfig(),  # noqa: B008
    is_fallback: bool = False,
    has_overlays: bool = False,
) -> str:
    """Return a row of results for repeated `transition` between `images`, with `effects` on `screen`.

    `performers_by_frame` drives the effects. `is_fallback` is passed to `ProjectorSetup`.
    `has_overlays` adds a mask, and a title that fades in and out.
    """
    statuses: list[ProjectorStatus] = []
    worker_config = ProjectorWorkerConfig(
        ProjectorSetup(
            screen, tuple(images), is_fallback=is_fallback, overlays=(TITLE, MASK) if has_overlays else ()
        ),
        images[0].file.with_name(HANDOVER_FILE_NAME),
    )
    worker = WorkerSupervisor("projector", lambda: worker_config, statuses.append, print, PROJECTOR_MODULE)
    while not statuses or statuses[-1].pending_preload_count:
        if worker.error:
            raise SystemExit(worker.error)
        await asyncio.sleep(0.1)
    process, loop, image_indices, megabytes = (
        psutil.Process(worker.pid),
        asyncio.get_running_loop(),
        count(),
        0.0,
    )
    worker.send(create_effects_command(effects, images[-1]))
    worker.send(ChangeMask(MASK if has_overlays else None))
    start_s, start_cpu_s, first_index = loop.time(), sum(process.cpu_times()[:2]), len(statuses) + 10
    for index, performers in enumerate(performers_by_frame):
        if index % 45 == 0:
            worker.send(ChangeBackground(images[next(image_indices) % len(images)], 1.55, transition))
            worker.send(ChangeTitle(TITLE if has_overlays and index % 90 == 0 else None, 1.55))
        if index % 45 == 20:
            megabytes = max(megabytes, process.memory_full_info().pss / 1e6)
        if effects:
            worker.send(UpdatePerformers(performers))
        await asyncio.sleep(start_s + (index + 1) / 30 - loop.time())
    load = (sum(process.cpu_times()[:2]) - start_cpu_s) / DURATION_S
    await worker.close(StopProjector())
    rates = [status.fps for status in statuses[first_index:] if status.fps] or [0]
    size = "{}x{}".format(*statuses[-1].size)
    return f"{size:>10}{statistics.median(rates):8.1f}{min(rates):14.1f}{load:9.0%}{megabytes:9.0f}"


async def main(directory: Path) -> None:
    files, performers_by_frame = write_backgrounds(directory), track_dancer()
    stills, drifting = (
        [BackgroundImage(file, motion=motion) for file in files] for motion in ("still", "drift")
    )
    video = [BackgroundImage(write_panning_video(directory / "clip.mp4", files[0])), stills[1]]
    idle_ms, limiting_ms = measure_flash_limiter_ms(files[:1]), measure_flash_limiter_ms(files[:2])
    print(f"flash limiter: {idle_ms:.2f} ms a frame, and {limiting_ms:.2f} ms while limiting")
    print_frame_costs(stills, performers_by_frame)
    if "--cpu-only" in sys.argv:
        return
    print(f"{'':42}{'size':>10}{'fps':>8}{'worst second':>14}{'one core':>9}{'PSS MB':>9}")
    for name, scenario in {
        "crossfade": measure_scenario(stills, performers_by_frame),
        "crossfade, trails and particles": measure_scenario(stills, performers_by_frame, TRAIL_EFFECTS),
        "crossfade, four effects": measure_scenario(stills, performers_by_frame, FOUR_EFFECTS),
        "crossfade, live image with echoes": measure_scenario(stills, performers_by_frame, ("live",)),
        "crossfade, live image, calibrated": measure_scenario(
            stills, performers_by_frame, ("live",), screen=CALIBRATED
        ),
        "crossfade, fill and trails": measure_scenario(stills, performers_by_frame, ("fill", "trails")),
        "crossfade, fading title, mask and trails": measure_scenario(
            stills, performers_by_frame, ("trails",), has_overlays=True
        ),
        "dissolve, four effects": measure_scenario(stills, performers_by_frame, FOUR_EFFECTS, "dissolve"),
        "drifting photos, trails and particles": measure_scenario(
            drifting, performers_by_frame, TRAIL_EFFECTS
        ),
        "video and photo, trails and particles": measure_scenario(video, performers_by_frame, TRAIL_EFFECTS),
        "keystone, trails and particles": measure_scenario(
            stills, performers_by_frame, TRAIL_EFFECTS, screen=KEYSTONE
        ),
        "keystone, drifting, four effects": measure_scenario(
            drifting, performers_by_frame, FOUR_EFFECTS, screen=KEYSTONE
        ),
        "the fallback window, which only cuts": measure_scenario(
            stills, performers_by_frame, is_fallback=True
        ),
    }.items():
        print(f"{name:42}{await scenario}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        asyncio.run(main(Path(temporary_directory)))
