"""The checks of the display, backgrounds and audio. They load SDL, so they run in a subprocess."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from stagefx.core.errors import StagefxError
from stagefx.core.projector_state import BackgroundImage, ScreenConfig
from stagefx.preflight.checks.result import CheckResult, create_failure

_TEST_RENDER_SIZE = (160, 90)
_FILE_REMEDY = "replace the file"


def check_media(
    screen: ScreenConfig | None, backgrounds: tuple[BackgroundImage, ...], music_files: tuple[Path, ...]
) -> list[CheckResult]:
    """Check the display for `screen` unless it is None, and that `backgrounds` and `music_files` open."""
    os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
    display_results = _check_display(screen) if screen else ()
    return [*display_results, *_check_backgrounds(backgrounds), *_check_audio(music_files)]


def _check_display(screen: ScreenConfig) -> Iterator[CheckResult]:
    from stagefx.projector.displays import query_displays, select_display_index

    try:
        displays = query_displays()
        index = select_display_index(screen, len(displays.sizes))
    except StagefxError as error:
        yield create_failure("display", error, "connect the projector")
        return
    width, height = displays.sizes[index]
    message = f"display {index + 1} of {len(displays.sizes)}, {width} by {height} pixels"
    if len(displays.sizes) == 1 and not screen.window_size:
        remedy = "extend the desktop to the projector, or work the show from the operator page on a phone"
        yield CheckResult("display", "warn", f"{message}: the picture will cover the controls", remedy)
    else:
        yield CheckResult("display", "ok", message)
    if not displays.can_inhibit_blanking:
        message = f"under {displays.driver}, the screen may blank during the show"
        yield CheckResult(
            "display", "warn", message, "turn off screen blanking and sleep in the system's settings"
        )


def _check_backgrounds(backgrounds: tuple[BackgroundImage, ...]) -> Iterator[CheckResult]:
    from stagefx.projector.media.cache import BackgroundCache

    files = dict.fromkeys(background.file for background in backgrounds)
    with closing(BackgroundCache(_TEST_RENDER_SIZE, is_static=False)) as cache:
        for file in files:
            if source := cache.open_background(BackgroundImage(file)).result():
                source.close()
    yield from (create_failure("pictures", error, _FILE_REMEDY) for error in cache.errors)
    if files and not cache.errors:
        yield CheckResult("pictures", "ok", f"{len(files)} of {len(files)} open")


def _check_audio(music_files: tuple[Path, ...]) -> Iterator[CheckResult]:
    if not music_files:
        return
    from stagefx.audio.player import MusicPlayer
    from stagefx.storage.media.audio import probe_audio

    with closing(MusicPlayer()) as player:
        output_error = player.error_message
    if output_error:
        yield CheckResult(
            "sound", "fail", output_error, "connect a sound output, and make it the system's default"
        )
        return
    failures = []
    for path in music_files:
        try:
            probe_audio(path)
        except StagefxError as error:
            failures.append(create_failure("sound", error, _FILE_REMEDY))
    yield from failures or [
        CheckResult("sound", "ok", f"{len(music_files)} of {len(music_files)} tracks play")
    ]
