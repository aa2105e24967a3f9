"""Background asyncio tasks whose failure is always logged."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

logger = logging.getLogger(__name__)

_running_tasks: set[asyncio.Task[Any]] = set()
"""The event loop holds only weak references to its tasks."""


def start_monitored_task[ResultT](
    coroutine: Coroutine[Any, Any, ResultT], name: str
) -> asyncio.Task[ResultT]:
    """Schedule `coroutine`, and log an error with `name` and the traceback as soon as it raises.

    `monitor_errors` relays that error to the user. Cancellation is not an error.
    """
    task = asyncio.create_task(coroutine, name=name)
    _running_tasks.add(task)
    task.add_done_callback(_finish_task)
    return task


def _finish_task(task: asyncio.Task[Any]) -> None:
    _running_tasks.discard(task)
    if not task.cancelled() and (error := task.exception()):
        logger.error("Background task %r failed", task.get_name(), exc_info=error)
