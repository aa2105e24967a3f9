"""The recovery policy of a run: whether it resumes from a checkpoint, and whether it leaves one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.events import StartEvent
from stagefx.core.projector_state import ProjectorState
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.journal.writer import get_journal_directory
from stagefx.runtime.operator_log import ActiveFaults
from stagefx.runtime.recovery.checkpoint import RecoveryCheckpoint
from stagefx.runtime.recovery.checkpoint_file import CheckpointFile
from stagefx.runtime.recovery.stage_state import RecoveryPlan, plan_recovery

MAX_CHECKPOINT_AGE_S = 3600.0
"""An older checkpoint is from another performance, so it is reported but not resumed."""


class RecoveryManager:
    """Decides how a run starts from what `checkpoint_file` holds, and saves the run's checkpoints to it.

    Without `is_enabled`, the last run is ignored. With `has_start_cue`, a crash is detected but not resumed.
    """

    def __init__(self, checkpoint_file: CheckpointFile, is_enabled: bool, has_start_cue: bool) -> None:
        self.has_crashed = False
        """The last run crashed recently, so this one must not arm itself."""
        self._checkpoint_file = checkpoint_file
        self._resumed_checkpoint: RecoveryCheckpoint | None = None
        self._warnings: list[str] = []
        if is_enabled:
            self._inspect_last_run(has_start_cue)
        self._unreported_losses = self._resumed_checkpoint.losses if self._resumed_checkpoint else ()
        """The losses of the last crash. They stay in the checkpoint until a restart has succeeded."""

    @property
    def is_recovering(self) -> bool:
        return self._resumed_checkpoint is not None

    def get_initial_projector_state(self, compiled: CompiledShow) -> ProjectorState:
        """Return the checkpoint's projector state, or the state before the first cue of `compiled`."""
        checkpoint = self._resumed_checkpoint
        return checkpoint.projector_state if checkpoint else compiled.compute_projector_state_before(0)

    def plan_startup(self, compiled: CompiledShow, now_s: float) -> RecoveryPlan:
        """Return the event, commands and warnings with which `compiled` starts or resumes at `now_s`."""
        if self._resumed_checkpoint:
            return plan_recovery(compiled, self._resumed_checkpoint, now_s)
        return RecoveryPlan(StartEvent(now_s), [], self._warnings)

    def clear_reported_losses(self) -> None:
        """Omit the state that the last crash lost from later checkpoints. Call after a successful restart."""
        self._unreported_losses = ()

    def save_checkpoint(self, checkpoint: RecoveryCheckpoint) -> None:
        """Save `checkpoint` without blocking, together with any losses that are still unreported."""
        self._checkpoint_file.save(replace(checkpoint, losses=self._unreported_losses + checkpoint.losses))

    def get_faults(self) -> ActiveFaults:
        """Return a fault while the checkpoint cannot be written."""
        if not (reason := self._checkpoint_file.write_error):
            return {}
        return {"checkpoint not written": f"The show could not resume after a crash: {reason}"}

    def _inspect_last_run(self, has_start_cue: bool) -> None:
        try:
            stored = self._checkpoint_file.read()
        except StagefxError as error:
            self.has_crashed = True
            self._warnings.append(f"Cannot recover from the last run: {error}")
            return
        if stored is None:
            return
        self.has_crashed = stored.age_s < MAX_CHECKPOINT_AGE_S
        if has_start_cue:
            return
        if self.has_crashed:
            self._resumed_checkpoint = stored.checkpoint
        elif stored.checkpoint.standby and stored.checkpoint.standby_index:
            cue = stored.checkpoint.standby
            self._warnings.append(
                f"The last run crashed over an hour ago, standing by on cue {cue}. This one starts from the"
                f" top; start from cue {cue} to continue it"
            )


@contextmanager
def open_recovery_manager(
    show_path: Path, is_enabled: bool, has_start_cue: bool
) -> Iterator[RecoveryManager]:
    """Lock `show_path` against a second run, and yield its `RecoveryManager`.

    The checkpoint is deleted on exit, except after an unexpected exception or a failed recovery. `is_enabled`
    and `has_start_cue` are as for `RecoveryManager`.
    """
    checkpoint_file = CheckpointFile(get_journal_directory(show_path))
    if not checkpoint_file.open():
        raise StagefxError(
            f"{show_path} is already running, and a second run would double its cues",
            code=ErrorCode.CONFLICT,
            remedy="stop the other run first",
        )
    should_delete = False
    try:
        manager = RecoveryManager(checkpoint_file, is_enabled, has_start_cue)
        try:
            yield manager
        except StagefxError:
            should_delete = not manager.is_recovering
            raise
        should_delete = True
    finally:
        checkpoint_file.close(should_delete)
