"""The correspondence between the cues, triggers and images of a running show and of its edited version."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.reload.cue_identity import CueMatches
from stagefx.cues.state import LastFiredCue
from stagefx.storage.formats.background_index import BackgroundEntry


@dataclass(frozen=True)
class ShowRevision:
    """Translates references to the `old` show into references to the `new` one."""

    old: CompiledShow
    new: CompiledShow
    cue_matches: CueMatches

    @cached_property
    def trigger_names(self) -> Mapping[str, str]:
        """Each surviving trigger's new name: the same name, or else an added one with the same `when`."""
        old_triggers, new_triggers = self.old.show.triggers, self.new.show.triggers
        old_names = {trigger.name for trigger in old_triggers}
        names = {trigger.name: trigger.name for trigger in new_triggers if trigger.name in old_names}
        added_names = {
            trigger.when: trigger.name for trigger in new_triggers if trigger.name not in old_names
        }
        for trigger in old_triggers:
            if trigger.name not in names and trigger.when in added_names:
                names[trigger.name] = added_names.pop(trigger.when)
        return names

    def find_new_index(self, old_number: str) -> int | None:
        """Return the index in `new` of the cue that had `old_number`, or None if it has no match."""
        old_index = self.old.cue_indices.get(old_number)
        return None if old_index is None else self.cue_matches.get(old_index)

    def migrate_last_fired(self, last_fired: LastFiredCue | None) -> LastFiredCue | None:
        """Return `last_fired` with its number in `new`. A deleted cue keeps its number."""
        if last_fired is None or (index := self.find_new_index(last_fired.number)) is None:
            return last_fired
        return last_fired._replace(number=self.new.cues[index].config.number)

    def migrate_background(self, background: BackgroundEntry | None) -> BackgroundEntry | None:
        """Return the entry of the new set with the name of `background`, or `background` if there is none."""
        return background and (self.new.find_background(background.name) or background)
