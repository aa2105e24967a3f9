"""Process-wide settings that commands apply: threads, garbage collection and signal handlers."""

import gc
import os
import signal
import sys
from collections.abc import Callable

_TERMINATION_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_THREAD_SWITCH_INTERVAL_S = 0.0003
"""The longest time for which a status or reload thread can hold the GIL while a cue waits for it."""


def limit_blas_threads() -> None:
    """Default OpenBLAS to one thread. This has no effect once NumPy has been imported.

    With small matrices, idle BLAS threads would only spin on the cores that inference needs.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def shorten_thread_switch_interval() -> None:
    """Make background threads release the GIL soon enough that they do not delay a cue."""
    sys.setswitchinterval(_THREAD_SWITCH_INTERVAL_S)


def freeze_existing_objects() -> None:
    """Exclude existing objects from garbage collection, since scanning them all would delay a cue."""
    gc.freeze()


def skip_final_collection() -> None:
    """Skip the collection at exit, unless torch is loaded: nanobind reports uncollected objects as leaks."""
    if "torch" not in sys.modules:
        gc.freeze()


def set_termination_handler(handler: Callable[[], object]) -> None:
    """Call `handler` on the main thread when SIGINT or SIGTERM arrives."""
    for signal_number in _TERMINATION_SIGNALS:
        signal.signal(signal_number, lambda *_: handler())


def register_termination_callback(callback: Callable[[], object]) -> None:
    """Schedule `callback` on the running event loop when SIGINT or SIGTERM arrives, unless it has closed."""
    import asyncio

    loop = asyncio.get_running_loop()
    set_termination_handler(lambda: loop.is_closed() or loop.call_soon_threadsafe(callback))
