"""Application of edits to the show's files while it runs."""

import asyncio

from stagefx.consoles.manager import ConsoleManager
from stagefx.core.clock import get_time_s
from stagefx.cues.reload.state_migration import migrate_state
from stagefx.journal.embedded_show import encode_show
from stagefx.journal.writer import JournalWriter
from stagefx.project.reload.edit_validation import validate_edit
from stagefx.project.reload.file_watcher import ShowEdit, watch_edits
from stagefx.runtime.action_dispatcher import ActionDispatcher
from stagefx.runtime.event_processor import EventProcessor
from stagefx.runtime.operator_log import ActiveFaults, OperatorLog
from stagefx.runtime.workers.group import WorkerGroup


class ShowReloader:
    """Watches the show's files, and switches every component to each edit that is safe to load."""

    def __init__(
        self,
        processor: EventProcessor,
        dispatcher: ActionDispatcher,
        consoles: ConsoleManager,
        workers: WorkerGroup,
        journal: JournalWriter,
        operator_log: OperatorLog,
    ) -> None:
        self._processor, self._dispatcher, self._consoles = processor, dispatcher, consoles
        self._workers, self._journal, self._operator_log = workers, journal, operator_log
        self._rejection_reason: str | None = None

    async def watch_files(self) -> None:
        """Load each edit, until cancelled."""
        await watch_edits(self._processor.loaded_show, self._apply_edit, self._set_rejection_reason)

    def get_faults(self) -> ActiveFaults:
        """Return a fault while the latest edit is rejected."""
        if not (reason := self._rejection_reason):
            return {}
        return {f"edit refused: {reason}": f"The edit was not loaded, and the show goes on: {reason}"}

    def _set_rejection_reason(self, reason: str | None) -> None:
        self._rejection_reason = reason

    async def _apply_edit(self, edit: ShowEdit) -> None:
        """Replace the running show with `edit`, or raise `StagefxError` and leave it unchanged."""
        processor, old_show, new_show = self._processor, self._processor.loaded_show, edit.loaded_show
        encoded_show = await asyncio.to_thread(encode_show, new_show)
        validate_edit(old_show, edit, processor.cue_state.standby_index)
        await self._consoles.apply_config(new_show.show.outputs, new_show.show.remote)

        # There is no await until `replace_show`, so no event can see a partly applied edit.
        now_s = get_time_s()
        cue_state, actions = migrate_state(
            old_show.compiled, new_show.compiled, edit.cue_matches, processor.cue_state._replace(now_s=now_s)
        )
        self._dispatcher.update_outputs(new_show.show.outputs, cue_state.is_blackout)
        self._journal.write({"at_s": now_s, "reloaded": encoded_show, "actions": actions}, is_urgent=True)
        self._operator_log.log_message(f"Loaded the edit to {new_show.path.name}")
        self._dispatcher.dispatch_actions(actions)
        for warning in new_show.warnings:
            if warning not in old_show.warnings:
                self._operator_log.log_warning(str(warning))
        processor.replace_show(new_show, cue_state)

        await self._workers.apply_show(new_show, edit.has_changed_poses)
        processor.send_vision_requirements()
