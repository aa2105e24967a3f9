"""Waiting for a condition that another thread, task or process makes true."""

import asyncio
import time

DEFAULT_TIMEOUT_S = 60
_POLL_INTERVAL_S = 0.005


def wait_until(condition, timeout_s=DEFAULT_TIMEOUT_S):
    """Return the first truthy result of `condition()`. Raises TimeoutError after `timeout_s`."""
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"the condition was still {result!r} after timeout_s={timeout_s}")
        time.sleep(_POLL_INTERVAL_S)
    return result


async def wait_until_async(condition, timeout_s=DEFAULT_TIMEOUT_S):
    """Return the first truthy result of `condition()`, yielding to the event loop for up to `timeout_s`."""
    async with asyncio.timeout(timeout_s):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_INTERVAL_S)
    return result
