"""Runs every pre-show check in order. No check fires a cue."""

import asyncio
import shutil
import tempfile
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path

from stagefx.consoles.endpoint import EndpointHealth
from stagefx.consoles.manager import ConsoleManager
from stagefx.core.diagnostics.log_file import append_to_log, get_log_path
from stagefx.core.errors import StagefxError
from stagefx.core.progress import ignore_progress
from stagefx.cues.vision_requirements import get_max_requirements
from stagefx.inference.model_store import fetch_show_models
from stagefx.ipc.jobs import run_job
from stagefx.journal.writer import get_journal_directory
from stagefx.preflight.checks.media import check_media
from stagefx.preflight.checks.result import CheckResult, create_failure
from stagefx.project.loader import LoadedShow, load_project
from stagefx.runtime.workers.projector.client import requires_projector
from stagefx.runtime.workers.vision.client import resolve_frame_source
from stagefx.show.diagnostics import MAX_REPORTED_ERRORS, ShowValidationError
from stagefx.show.schema.root import Show

MIN_FREE_DISK_BYTES = 500 << 20
_FALLBACK_SHOW_TEXT = "projector: {fade: 1s}"
"""A minimal show that makes the display check run."""
_FALLBACK_SOURCE = "0"


def run_checks(
    show_path: Path | None, source: str | None, is_headless: bool, duration_s: float
) -> Iterator[CheckResult]:
    """Yield each check of the show `show_path`, measuring the camera `source` for `duration_s`.

    If the show is None or invalid, the machine and its first camera are still checked. `is_headless` omits
    the display.
    """
    loaded_show = (yield from _check_show_files(show_path)) if show_path else None
    if loaded_show is None:
        loaded_show, source = load_project(Path("show.yaml"), _FALLBACK_SHOW_TEXT), source or _FALLBACK_SOURCE
    yield _check_disk_space(get_journal_directory(loaded_show.path).parent)
    yield _check_log_file()
    if isinstance(camera_source := resolve_frame_source(loaded_show, source), str):
        yield from _check_vision(loaded_show, camera_source, duration_s)
    yield from asyncio.run(_check_consoles(loaded_show.show))
    yield from _run_media_checks(loaded_show, is_headless)


def _check_show_files(show_path: Path) -> Generator[CheckResult, None, LoadedShow | None]:
    """Yield the validation results of `show_path`, and return the show if it loads."""
    try:
        loaded_show = load_project(show_path)
    except ShowValidationError as error:
        for diagnostic in error.diagnostics[:MAX_REPORTED_ERRORS]:
            yield CheckResult("files", "fail", str(diagnostic), "correct that line")
        return None
    except StagefxError as error:
        yield create_failure("files", error, "give the path of a show file")
        return None
    yield CheckResult("files", "ok", f"{loaded_show.path} and every file that it names are valid")
    for warning in loaded_show.warnings:
        yield CheckResult("files", "warn", str(warning), "look at that line")
    return loaded_show


def _check_disk_space(directory: Path) -> CheckResult:
    remedy = "free some space, or set STAGEFX_STATE to another directory"
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
        free_bytes = shutil.disk_usage(directory).free
    except OSError as error:
        return CheckResult("disk", "fail", f"cannot write a journal in {directory}: {error.strerror}", remedy)
    if free_bytes < MIN_FREE_DISK_BYTES:
        return CheckResult(
            "disk", "warn", f"only {free_bytes >> 20} MB free for the journal in {directory}", remedy
        )
    return CheckResult("disk", "ok", f"{free_bytes / 2**30:.1f} GB free for the journal")


def _check_log_file() -> CheckResult:
    try:
        append_to_log("")
    except OSError as error:
        message = f"cannot write the diagnostic log {get_log_path()}: {error.strerror}"
        return CheckResult(
            "log", "warn", message, "make it writable, or set STAGEFX_STATE to another directory"
        )
    return CheckResult("log", "ok", f"errors and tracebacks are recorded in {get_log_path()}")


def _check_vision(loaded_show: LoadedShow, source: str, duration_s: float) -> Iterator[CheckResult]:
    # Imported lazily, so that a show without a camera does not load OpenCV.
    from stagefx.preflight.checks.camera import check_camera

    try:
        fetch_show_models(ignore_progress, get_max_requirements(loaded_show.compiled))
    except StagefxError as error:
        yield create_failure("models", error, "run `stagefx models` while online")
        return
    yield CheckResult("models", "ok", "all present and intact, so the show needs no internet")
    yield from check_camera(loaded_show, source, duration_s)


async def _check_consoles(show: Show) -> list[CheckResult]:
    results: list[CheckResult] = []
    # Separate managers, so that a remote port that is in use does not prevent checking the outputs.
    for subject, manager in (
        ("outputs", ConsoleManager(show.outputs, None, lambda _: None)),
        ("remote", ConsoleManager({}, show.remote, lambda _: None)),
    ):
        try:
            async with manager:
                await manager.wait_for_status()
                results += map(_check_endpoint, manager.get_health())
        except StagefxError as error:
            results.append(create_failure(subject, error, "correct it, or remove it from the show"))
    return results


def _check_endpoint(health: EndpointHealth) -> CheckResult:
    if health.state == "down":
        remedy = health.remedy or "check that it is on, and its cable, address and port"
        return CheckResult(health.name, "fail", health.cause or health.detail, remedy)
    if health.state == "unknown":
        return CheckResult(
            health.name, "warn", health.detail, "it cannot answer, so fire one cue and watch it"
        )
    return CheckResult(health.name, "ok", health.detail)


def _run_media_checks(loaded_show: LoadedShow, is_headless: bool) -> list[CheckResult]:
    compiled = loaded_show.compiled
    needs_display = requires_projector(loaded_show) and not is_headless
    screen = loaded_show.show.projector.screen if needs_display else None
    if not (screen or compiled.images or compiled.music_files):
        return []
    try:
        return asyncio.run(
            run_job("media", partial(check_media, screen, compiled.images, compiled.music_files))
        )
    except StagefxError as error:
        message = f"the display or sound driver crashed: {error.message}"
        return [CheckResult("display", "fail", message, "update the machine's drivers")]
