"""The staleness and rate checks that every remote press must pass, and warnings about refusals."""

from collections import deque
from collections.abc import Callable

from stagefx.consoles.config import RemoteInputConfig
from stagefx.consoles.endpoint import ConsoleEventCallback
from stagefx.consoles.remote.stall_detection import DELAY_TOLERANT_ACTIONS, MAX_INPUT_DELAY_S
from stagefx.core.console_commands import REMOTE_BUTTON_COMMANDS, RemoteCommand

_BUTTON_NAMES = {action: name for name, action in REMOTE_BUTTON_COMMANDS.items()}


class PressFilter:
    """Passes presses to `emit_event`, except those that are stale or exceed `max_presses_per_second`."""

    def __init__(
        self,
        emit_event: ConsoleEventCallback,
        emit_warning: Callable[[str], object],
        config: RemoteInputConfig,
    ) -> None:
        self.refused_count = 0
        self._emit_event = emit_event
        self._emit_warning = emit_warning
        self._config = config
        self._press_times_s: dict[tuple[str, str], deque[float]] = {}
        self._warning_times_s: dict[str, float] = {}

    def submit_press(self, command: RemoteCommand, sender_name: str, time_s: float, delay_s: float) -> None:
        """Emit or reject `command`, read from `sender_name` at `time_s` after waiting up to `delay_s`."""
        max_count = self._config.max_presses_per_second
        press_times_s = self._press_times_s.setdefault(
            (sender_name, command.action), deque(maxlen=max_count + 1)
        )
        # Refused presses count too. Otherwise a flood would pass in bursts, and each burst would fire a cue.
        press_times_s.append(time_s)
        if delay_s > MAX_INPUT_DELAY_S and command.action not in DELAY_TOLERANT_ACTIONS:
            category, reason = "stale", f"it is stale, since stagefx was stalled for {delay_s:.1f} s"
        elif len(press_times_s) > max_count and time_s - press_times_s[0] < 1:
            category, reason = "rate", f"more than {max_count} presses a second"
        else:
            self._emit_event(command)
            return
        self.refused_count += 1
        button_name = _BUTTON_NAMES.get(command.action, command.action)
        message = f"Refused `{button_name}` from {sender_name}: {reason}"
        self.report_warning(f"{category} {button_name}", message, time_s)

    def report_warning(self, category: str, message: str, time_s: float) -> None:
        """Emit `message`, unless the last warning in `category` was within `warning_reset_s` of `time_s`."""
        previous_time_s = self._warning_times_s.get(category)
        if previous_time_s is None or time_s - previous_time_s > self._config.warning_reset_s:
            self._emit_warning(message)
        self._warning_times_s[category] = time_s
