"""The callback through which long jobs report their progress to a terminal or a page."""

from collections.abc import Callable

ProgressCallback = Callable[[str, int, int], None]
"""Takes the task's name, the number of steps completed and the total number of steps."""


def ignore_progress(task_name: str, completed_count: int, total_count: int) -> None:
    """Discard `task_name`, `completed_count` and `total_count`. This is the default `ProgressCallback`."""
