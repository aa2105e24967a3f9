"""Measures the load time of each page in Chromium, for a small and a large show.

python -m benchmarks.page_loads
"""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.harness.table import print_table
from stagefx.web.studio.routes import serve_studio_page
from support.web_server import enter_on_background_loop, run_show_with_operator_page

CUE_COUNTS = (10, 1000)
STEPS = ("backgrounds", "stage", "desks", "rehearse", "run", "file", "cues")
_SHOW_HEADER = "outputs: {desk: {type: osc, host: 127.0.0.1, port: 9}}\ncues:\n"
_CUE_TEMPLATE = "  - {{number: {0}, label: Look {0}, do: {{to: desk, osc: /{0}}}}}\n"


def measure_paint_ms(page: Page, action: Callable[[], object], condition: str) -> int:
    """Return the time from calling `action` until `page` has painted with the JavaScript `condition` true."""
    start_s = time.perf_counter()
    action()
    page.wait_for_function(f"() => {condition}")
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    return round(1000 * (time.perf_counter() - start_s))


def measure_pages(page: Page, directory: Path, cue_count: int) -> Iterator[tuple[str, int]]:
    """Yield the label and time of each action in `page`, for a show of `cue_count` cues in `directory`."""
    measure_action = partial(measure_paint_ms, page)
    with run_show_with_operator_page(
        directory, _SHOW_HEADER + "".join(map(_CUE_TEMPLATE.format, range(1, cue_count + 1)))
    ) as address:
        yield (
            "operator's page",
            measure_action(partial(page.goto, address), "document.body.textContent.includes('Look 1')"),
        )
        standby = "document.querySelector('#number').textContent == 2"
        yield "GO to the next standby", measure_action(partial(page.keyboard.press, "Space"), standby)
    with enter_on_background_loop(
        serve_studio_page(directory / "show.yaml", "127.0.0.1", 0, None)
    ) as address:
        yield (
            "studio",
            measure_action(partial(page.goto, address), "document.querySelector('main').firstChild"),
        )
        for step in STEPS:
            opened = f"document.querySelector('nav [aria-current=page]').hash == '#{step}'"
            yield (
                f"studio, {step}",
                measure_action(partial(page.evaluate, f"location.hash = '{step}'"), opened),
            )
        page.get_by_label("Edit cue 1", exact=True).click()
        page.locator("dialog").get_by_label("Label", exact=True).fill("Renamed")
        saved = "document.querySelector('main').textContent.includes('Renamed')"
        yield "studio, saving a cue", measure_action(partial(page.keyboard.press, "Enter"), saved)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory, sync_playwright() as playwright:
        os.environ["STAGEFX_STATE"] = str(Path(temporary_directory, "state"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        small, large = (
            dict(measure_pages(page, Path(temporary_directory), cue_count)) for cue_count in CUE_COUNTS
        )
    print_table(
        ("ms", *(f"{cue_count} cues" for cue_count in CUE_COUNTS)),
        [(name, small[name], large[name]) for name in small],
    )


if __name__ == "__main__":
    main()
