"""Terminal output. Results go to standard output; progress and messages go to standard error."""

import json
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from stagefx.core.progress import ProgressCallback


def print_json_row(row: object) -> None:
    """Write `row` to standard output as one line of JSON, and flush it."""
    sys.stdout.write(json.dumps(row) + "\n")
    sys.stdout.flush()


def print_message(message: object) -> None:
    """Write `message` and a newline to standard error in one call, so that no thread can split the line."""
    print(f"{message}\n", end="", file=sys.stderr, flush=True)


def print_message_in_background(message: str) -> None:
    """Print `message` from a new thread, so that a stalled terminal or pipe cannot block the caller."""
    threading.Thread(target=print_message, args=(message,), daemon=True).start()


def print_warnings(warnings: Iterable[object]) -> None:
    """Write each of `warnings` to standard error, with the prefix "warning:"."""
    for warning in warnings:
        print_message(f"warning: {warning}")


@contextmanager
def report_backups(*output_paths: Path | None) -> Iterator[None]:
    """After the block, print the location of each backup that it made of one of `output_paths`."""
    from stagefx.storage.backups import list_backups

    old_backups = {path: list_backups(path) for path in output_paths if path}
    yield
    for path, old_numbers in old_backups.items():
        for number, backup_path in list_backups(path).items():
            if number not in old_numbers:
                print_message(f"To restore the previous {path}, copy {backup_path} over it")


@contextmanager
def display_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that draws a transient bar for each task, or names it if stderr is no terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    task_ids: dict[str, TaskID] = {}

    def report_progress(task_name: str, completed_count: int, total_count: int) -> None:
        if task_name not in task_ids:
            task_ids[task_name] = display.add_task(task_name)
            if display.disable:
                print_message(f"{task_name}...")
        display.update(task_ids[task_name], completed=completed_count, total=total_count)

    with display:
        yield report_progress
