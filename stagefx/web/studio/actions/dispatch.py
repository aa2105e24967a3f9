"""The table of action names, and the dispatch of a request to its action."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict, validate_call

from stagefx.web.studio.actions import backgrounds, devices, jobs, show_editing, teaching
from stagefx.web.studio.session import StudioSession

_FUNCTIONS_BY_NAME: dict[str, Callable[..., Any]] = {
    "edit": show_editing.set_value,
    "move": show_editing.move_item,
    "write": show_editing.write_text,
    "undo": show_editing.undo_edit,
    "redo": show_editing.redo_edit,
    "discard": show_editing.discard_file,
    "capture": teaching.capture_example,
    "teach": teaching.start_teaching,
    "forget": teaching.remove_examples,
    "build": backgrounds.start_build,
    "more_like": backgrounds.start_similar_image_search,
    "judge": backgrounds.apply_set_edit,
    "reorder": backgrounds.move_image,
    "rename": backgrounds.rename_image,
    "rehearse": jobs.start_rehearsal,
    "pack": jobs.start_packing,
    "cancel": jobs.cancel_jobs,
    "camera": devices.set_camera_enabled,
    "try_desk": devices.probe_console,
    "test_card": devices.set_test_card,
    "start": devices.start_show,
    "stop": devices.stop_show,
}

ACTIONS = {
    name: validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)
    for name, function in _FUNCTIONS_BY_NAME.items()
}
"""The actions by their names in URLs. Each takes the session, and validates its keyword arguments."""


async def dispatch_action(session: StudioSession, name: str, arguments: dict[str, Any]) -> object:
    """Call the action `name` with `session` and `arguments`, and return its result.

    A synchronous action blocks, so it runs on a thread.
    """
    action = ACTIONS[name]
    try:
        if inspect.iscoroutinefunction(action):
            # A page that closes during the request must not leave a show partly started.
            return await asyncio.shield(action(session, **arguments))
        return await asyncio.to_thread(action, session, **arguments)
    finally:
        session.record_change()
