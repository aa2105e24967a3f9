"""Matching of a desk's feedback to the commands that were sent to it."""

import math
from typing import NamedTuple

from stagefx.consoles.config import FeedbackConfig
from stagefx.core.console_commands import ConsoleCommand, FireCue, FireNextCue
from stagefx.core.echo_filter import EchoEntry, EchoFilter


class _SentCommand(NamedTuple):
    command: ConsoleCommand
    expected_feedback: ConsoleCommand


class AcknowledgementTracker:
    """Distinguishes the echo of a sent command from a cue that the desk's operator fired."""

    def __init__(self, config: FeedbackConfig) -> None:
        self._confirmation_timeout_s = config.confirmation_timeout_s
        self._sent_commands: EchoFilter[_SentCommand] = EchoFilter(config.late_echo_window_s)
        self._received_feedback: EchoFilter[ConsoleCommand] = EchoFilter(config.repeat_window_s)
        self._overdue_before_s = -math.inf

    def record_command(
        self, command: ConsoleCommand, expected_feedback: ConsoleCommand, now_s: float
    ) -> None:
        """Record that `command` was sent at `now_s`, and that `expected_feedback` will confirm it.

        A `FireNextCue` as `expected_feedback` matches any cue of its list until it is overdue.
        """
        self._sent_commands = self._sent_commands.record_key(_SentCommand(command, expected_feedback), now_s)

    def pop_matching_command(self, feedback: ConsoleCommand) -> ConsoleCommand | None:
        """Remove and return the command that `feedback` confirms, preferring one that is not overdue."""
        entries = self._sent_commands.entries
        matches = [entry for entry in entries if entry.key.expected_feedback == feedback]
        if isinstance(feedback, FireCue):
            wildcard = FireNextCue(feedback.cue_list)
            matches += [
                entry
                for entry in entries
                if entry.key.expected_feedback == wildcard and not self._is_overdue(entry)
            ]
        if not matches:
            return None
        best_match = min(matches, key=self._is_overdue)
        self._sent_commands = self._sent_commands.remove_entry(best_match)
        return best_match.key.command

    def detect_duplicate(self, feedback: ConsoleCommand, now_s: float) -> bool:
        """Record `feedback` at `now_s`, and return whether it repeats a recent report.

        Some desks report one cue several times, or once for each of its parts.
        """
        is_duplicate = self._received_feedback.is_echo(feedback, now_s)
        self._received_feedback = self._received_feedback.record_key(feedback, now_s)
        return is_duplicate

    def collect_overdue_commands(self, now_s: float) -> list[ConsoleCommand]:
        """Return the commands that are overdue at `now_s` and were not at the previous call.

        They can still be matched until their `late_echo_window_s` ends.
        """
        pending = [entry for entry in self._sent_commands.entries if not self._is_overdue(entry)]
        self._overdue_before_s = now_s - self._confirmation_timeout_s
        self._sent_commands = self._sent_commands.discard_expired(now_s)
        self._received_feedback = self._received_feedback.discard_expired(now_s)
        return [entry.key.command for entry in pending if self._is_overdue(entry)]

    def _is_overdue(self, entry: EchoEntry[_SentCommand]) -> bool:
        return entry.time_s < self._overdue_before_s
