"""Recognition of a desk's report as the echo of something recorded within a time window."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True, slots=True)
class EchoEntry[KeyT]:
    """One recorded key and the time at which it was recorded."""

    key: KeyT
    time_s: float


@dataclass(frozen=True, slots=True)
class EchoFilter[KeyT]:
    """An immutable record of recent keys. Keys are compared by equality, and the caller supplies the time."""

    window_s: float
    """How long after it is recorded a key counts as an echo. The end of the window is exclusive."""
    entries: tuple[EchoEntry[KeyT], ...] = ()
    """Oldest first."""

    def record_key(self, key: KeyT, now_s: float) -> Self:
        """Return a filter that also holds `key`, recorded at `now_s`."""
        return replace(self, entries=(*self.entries, EchoEntry(key, now_s)))

    def is_echo(self, key: KeyT, now_s: float) -> bool:
        """Return whether `key` was recorded less than `window_s` before `now_s`."""
        return any(entry.key == key and now_s - entry.time_s < self.window_s for entry in self.entries)

    def remove_entry(self, entry: EchoEntry[KeyT]) -> Self:
        """Return a filter without the first entry equal to `entry`. Raises ValueError if there is none."""
        index = self.entries.index(entry)
        return replace(self, entries=self.entries[:index] + self.entries[index + 1 :])

    def discard_expired(self, now_s: float) -> Self:
        """Return a filter without the entries whose window has ended at `now_s`."""
        entries = tuple(entry for entry in self.entries if now_s - entry.time_s < self.window_s)
        return self if len(entries) == len(self.entries) else replace(self, entries=entries)
