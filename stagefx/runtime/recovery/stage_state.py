"""Pure functions that capture a checkpoint from a running show, and plan a recovery from one."""

from collections.abc import Iterator
from typing import NamedTuple

from stagefx.core.actions import CancelledCueRecord, SendCommand
from stagefx.core.console_commands import FixtureLook, RestoreFixtureLooks, SetDmxBlackout
from stagefx.core.events import RecoveryEvent, StartEvent
from stagefx.core.projector_state import ProjectorState
from stagefx.cues import scheduling
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.reload.cue_identity import (
    StandbyLocation,
    compute_cue_signature,
    locate_standby,
    match_cues,
)
from stagefx.cues.standby import cancel_pending_cues
from stagefx.cues.state import CueState
from stagefx.runtime.recovery.checkpoint import RecoveryCheckpoint
from stagefx.runtime.recovery.dmx_looks import (
    DmxLookTracker,
    DmxOutputLook,
    create_restore_command,
    get_dmx_outputs,
)

_WINDOW_RADIUS = 8
"""The number of cues on each side of standby whose signatures a checkpoint stores."""
_RECOVERY_CAUSE = "recovery"


class RecoveryPlan(NamedTuple):
    """A run's start-up: its first event, the commands that precede it and the operator's warnings."""

    event: RecoveryEvent | StartEvent
    sends: list[SendCommand]
    """The DMX blackout and looks. No desk is sent a cue again."""
    warnings: list[str]


def capture_checkpoint(
    compiled: CompiledShow,
    state: CueState,
    projector_state: ProjectorState,
    dmx_looks: tuple[DmxOutputLook, ...],
) -> RecoveryCheckpoint:
    """Return a checkpoint of the show `compiled` with `state`, `projector_state` and `dmx_looks`.

    It records `state` as a panic would leave it, since a crash cancels the same pending cues.
    """
    cancelled_state, records = cancel_pending_cues(compiled, state)
    cue, start_index = (
        compiled.get_cue(cancelled_state.standby_index),
        max(0, cancelled_state.standby_index - _WINDOW_RADIUS),
    )
    return RecoveryCheckpoint(
        standby=cue.config.number if cue else None,
        is_blackout=state.is_blackout,
        projector_state=projector_state,
        dmx_looks=dmx_looks,
        standby_index=cancelled_state.standby_index,
        window_start_index=start_index,
        cue_window=tuple(
            map(
                compute_cue_signature,
                compiled.show.cues[start_index : cancelled_state.standby_index + _WINDOW_RADIUS],
            )
        ),
        background_name=cancelled_state.background.name if cancelled_state.background else None,
        cancelled_cues=tuple(record for record in records if isinstance(record, CancelledCueRecord)),
        blackout_steps=tuple(
            scheduling.describe_action(action)
            for _, action, run in state.pending_actions
            if run.kind == "blackout"
        ),
        losses=tuple(_describe_losses(compiled, state)),
    )


def _describe_losses(compiled: CompiledShow, state: CueState) -> Iterator[str]:
    for run, actions in scheduling.group_pending_actions(state):
        if run.kind != "blackout" and not scheduling.is_unsent_cue(run, actions):
            yield scheduling.describe_pending_actions(run, actions)
    if state.follow_deadline_s is not None:
        yield f"the follow into cue {compiled.cues[state.standby_index].config.number}"
    if state.music_origin_s is not None:
        yield "the music, if it was still playing"


def plan_recovery(compiled: CompiledShow, checkpoint: RecoveryCheckpoint, now_s: float) -> RecoveryPlan:
    """Return the plan that resumes `checkpoint` at `now_s` in `compiled`, which may have been edited."""
    index, is_certain = _locate_standby(compiled, checkpoint)
    warnings = _describe_standby(compiled, checkpoint, StandbyLocation(index, is_certain))
    losses, background_name = list(checkpoint.losses), checkpoint.background_name
    if checkpoint.dmx_looks is None and (background := compiled.get_background_before(index)):
        background_name = background.name
    schedule = compiled.compile_blackout_schedule(True, compiled.find_background(background_name))
    step_count = len(checkpoint.blackout_steps)
    tail = scheduling.get_schedule_tail(schedule, step_count).actions if step_count else ()
    if tuple(scheduling.describe_action(step.action) for step in tail) != checkpoint.blackout_steps:
        losses.append(f"the remaining steps of the blackout: {', '.join(checkpoint.blackout_steps)}")
        step_count = 0
    sends = _create_dmx_sends(compiled, checkpoint, index, losses)
    warnings += [f"Lost in the crash: {loss}" for loss in losses]
    event = RecoveryEvent(
        now_s, index, checkpoint.is_blackout, background_name, step_count, checkpoint.cancelled_cues
    )
    return RecoveryPlan(event, sends, warnings)


def _describe_standby(
    compiled: CompiledShow, checkpoint: RecoveryCheckpoint, location: StandbyLocation
) -> list[str]:
    """Return messages that name `location` in `compiled`, and warn if it differs from `checkpoint`."""
    index, is_certain = location
    cue = compiled.get_cue(index)
    position = f"standing by on cue {cue.config.number}" if cue else "at the end of the cue list"
    position = position if compiled.cues else "with the same picture"
    messages = [f"Back after a crash: disarmed, {position}. --fresh starts from the top"]
    if not is_certain or (cue.config.number if cue else None) != checkpoint.standby:
        old_position = f"on cue {checkpoint.standby}" if checkpoint.standby else "at the end of the cue list"
        messages.append(f"The cue list has been edited since standby was {old_position}; check it before GO")
    return messages


def _locate_standby(compiled: CompiledShow, checkpoint: RecoveryCheckpoint) -> StandbyLocation:
    """Return the index in `compiled` of the standby cue of `checkpoint`, matching cues by signature."""
    window, start_index = checkpoint.cue_window, checkpoint.window_start_index
    if not window:
        index = compiled.cue_indices.get(checkpoint.standby, 0) if checkpoint.standby else len(compiled.cues)
        return StandbyLocation(index if checkpoint.standby or checkpoint.dmx_looks is None else 0, True)
    window_index = min(max(0, checkpoint.standby_index - start_index), len(window))
    if (
        tuple(map(compute_cue_signature, compiled.show.cues[start_index : start_index + len(window)]))
        == window
    ):
        return StandbyLocation(start_index + window_index, True)
    matches = match_cues(window, compiled.cue_signatures)
    if window_index not in matches and not any(index < window_index for index in matches):
        # Nothing marks the start of the window, and the cues before it must not be repeated.
        next_index = min(matches.values(), default=len(compiled.cues))
        return StandbyLocation(min(checkpoint.standby_index, next_index), False)
    index, is_certain = locate_standby(matches, window_index, len(window), len(compiled.cues))
    is_unchanged = window[window_index : window_index + 1] == compiled.cue_signatures[index : index + 1]
    return StandbyLocation(index, is_certain and is_unchanged)


def _create_dmx_sends(
    compiled: CompiledShow, checkpoint: RecoveryCheckpoint, standby_index: int, losses: list[str]
) -> list[SendCommand]:
    """Return the commands that restore the DMX looks of `checkpoint` on the outputs of `compiled`.

    A version 1 checkpoint has no looks, so they are derived from the cues before `standby_index`. A look that
    has no output is described in `losses`.
    """
    outputs, output_looks = get_dmx_outputs(compiled.show.outputs), checkpoint.dmx_looks
    if output_looks is None:
        output_looks = _derive_dmx_looks(compiled, standby_index)
    sends = [
        SendCommand(name, SetDmxBlackout(True), _RECOVERY_CAUSE) for name in outputs if checkpoint.is_blackout
    ]
    added_names = outputs.keys() - {output_look.output_name for output_look in output_looks}
    for output_look in output_looks:
        names = [name for name in added_names if outputs[name].universe == output_look.universe]
        if output_look.output_name in outputs:
            names = [output_look.output_name]
        if len(names) == 1:
            looks = create_restore_command(output_look, outputs[names[0]]).looks
            looks += _create_cue_light_reset(compiled, names[0])
            sends.append(SendCommand(names[0], RestoreFixtureLooks(looks), _RECOVERY_CAUSE))
        else:
            losses.append(f"the look of {output_look.output_name}, which is no longer a DMX output")
    return sends


def _create_cue_light_reset(compiled: CompiledShow, output_name: str) -> tuple[FixtureLook, ...]:
    """Return the look that turns off the cue light of `compiled`, if it is on `output_name`.

    A recovered show is disarmed.
    """
    cue_light = compiled.show.cue_light
    if cue_light is None or cue_light.to != output_name:
        return ()
    command = cue_light.build_command(0.0)
    return (command,) if isinstance(command, FixtureLook) else ()


def _derive_dmx_looks(compiled: CompiledShow, standby_index: int) -> tuple[DmxOutputLook, ...]:
    """Derive DMX looks from the cues of `compiled` before `standby_index`, for a version 1 checkpoint."""
    dmx_looks = DmxLookTracker(compiled.show.outputs)
    for action in compiled.iterate_actions_before(standby_index):
        if isinstance(action, SendCommand):
            dmx_looks.record_send(action)
    return dmx_looks.get_output_looks()
