"""The one monotonic clock. The linter bans every other in the product."""

import time

get_time_s = time.perf_counter  # noqa: TID251
"""Return the time in seconds. All processes of a machine share it, and it is fine-grained on Windows too."""
