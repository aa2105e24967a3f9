"""The default degree of parallelism."""

import os

MAX_DEFAULT_THREADS = 4


def count_usable_cores() -> int:
    """Return the number of CPU cores available to this process, from 1 to `MAX_DEFAULT_THREADS`."""
    return min(MAX_DEFAULT_THREADS, os.process_cpu_count() or 1)
