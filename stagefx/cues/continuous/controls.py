"""Continuous controls: levels that follow a signal, with smoothing and limits on slew and message rate."""

from collections.abc import Iterator
from math import exp

from stagefx.core.actions import Action, SendCommand, UpdateProjector
from stagefx.core.projector_state import SetProjectorParameter
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.config import CONTINUOUS_CONTROLS
from stagefx.cues.continuous.signals import measure_signal
from stagefx.cues.state import ControlState, CueState
from stagefx.cues.transition import Transition
from stagefx.show.schema.controls import ContinuousControl, ProjectorTarget


def update_control_targets(compiled: CompiledShow, state: CueState) -> Transition:
    """Set the target of each control of `compiled` from the newest frame of `state`.

    A control that has been active is measured while inactive too. Otherwise its signal would time out during
    a hold, and it would move towards its safe value on resuming.
    """
    control_states, now_s = dict(state.continuous.controls), state.now_s
    for control, active_range in compiled.controls:
        previous = control_states.get(control.name)
        if previous is None and not (state.is_listening and state.standby_index in active_range):
            continue
        if (signal := measure_signal(control, state)) is not None:
            value, last_sent_s = (
                (previous.value, previous.last_sent_s) if previous else (_get_safe_value(control), None)
            )
            control_states[control.name] = ControlState(
                value, _scale_signal(control, signal), now_s, last_sent_s=last_sent_s
            )
        elif previous and control.follow == "progress":
            # A hint has discarded the last confident position. The target stays until there is another.
            control_states[control.name] = previous._replace(last_measured_s=now_s, is_signal_lost=False)
    return Transition(state._replace(continuous=state.continuous._replace(controls=control_states)))


def advance_controls(compiled: CompiledShow, state: CueState) -> Transition:
    """Move each control of `compiled` that is active in `state` towards its target, and send due values."""
    changed_states, actions, now_s = {}, [], state.now_s
    for control in list_active_controls(compiled, state):
        if (control_state := state.continuous.controls.get(control.name)) is None:
            continue
        if (deadline_s := _get_signal_deadline_s(control, control_state)) is not None and deadline_s <= now_s:
            control_state = control_state._replace(target=_get_safe_value(control), is_signal_lost=True)
            changed_states[control.name] = control_state
        if (
            deadline_s := _get_send_deadline_s(control, control_state, now_s)
        ) is not None and deadline_s <= now_s:
            value = _compute_next_value(control, control_state, now_s)
            changed_states[control.name] = control_state._replace(value=value, last_sent_s=now_s)
            actions.append(_create_action(control, value))
    if not changed_states:
        return Transition(state)
    continuous = state.continuous._replace(controls={**state.continuous.controls, **changed_states})
    return Transition(state._replace(continuous=continuous), tuple(actions))


def iterate_control_deadlines(compiled: CompiledShow, state: CueState) -> Iterator[float | None]:
    """Yield the next send time and signal timeout, or None, of each `compiled` control active in `state`."""
    for control in list_active_controls(compiled, state):
        if control_state := state.continuous.controls.get(control.name):
            yield _get_send_deadline_s(control, control_state, state.now_s)
            yield _get_signal_deadline_s(control, control_state)


def list_active_controls(compiled: CompiledShow, state: CueState) -> list[ContinuousControl]:
    """Return the controls of `compiled` that send in `state`. The others keep their last output."""
    if not state.is_listening:
        return []
    cue_index = state.standby.cue_index
    return [control for control, active_range in compiled.controls if cue_index in active_range]


def has_signal_timeout(control: ContinuousControl) -> bool:
    """Return whether `control` reverts to its safe value when its signal is lost.

    By default `progress` does not, or a few dark or dropped frames would rewind what it drives.
    """
    return control.follow != "progress" or control.safe is not None


def _get_safe_value(control: ContinuousControl) -> float:
    return control.range[0] if control.safe is None else control.safe


def _get_range_span(control: ContinuousControl) -> float:
    return abs(control.range[1] - control.range[0])


def _scale_signal(control: ContinuousControl, signal: float) -> float:
    """Map `signal` from the `input` of `control` to its `range`, clamping at both ends."""
    (input_start, input_end), (output_start, output_end) = control.input, control.range
    fraction = min(1.0, max(0.0, (signal - input_start) / (input_end - input_start)))
    return output_start + (output_end - output_start) * fraction


def _get_signal_deadline_s(control: ContinuousControl, state: ControlState) -> float | None:
    """Return when `control` in `state` reverts to its safe value without a measurement, or None if never."""
    if state.is_signal_lost or not has_signal_timeout(control):
        return None
    return state.last_measured_s + CONTINUOUS_CONTROLS.signal_timeout_s


def _get_send_deadline_s(control: ContinuousControl, state: ControlState, now_s: float) -> float | None:
    """Return when `control` in `state` next sends, as of `now_s`, or None if it is at its target.

    A safe value is reached exactly.
    """
    tolerance = 0 if state.is_signal_lost else CONTINUOUS_CONTROLS.resolution * _get_range_span(control)
    if abs(state.target - state.value) <= tolerance:
        return None
    return now_s if state.last_sent_s is None else state.last_sent_s + 1 / control.rate


def _compute_next_value(control: ContinuousControl, state: ControlState, now_s: float) -> float:
    """Return the value that follows `state` at `now_s`, after the `smoothing` and `sweep` of `control`.

    The smoothing is exponential, and `sweep` limits the slew rate.
    """
    elapsed_s = max(CONTINUOUS_CONTROLS.max_step_s, 1 / control.rate)
    if state.last_sent_s is not None:
        elapsed_s = min(elapsed_s, now_s - state.last_sent_s)
    span, error = _get_range_span(control), state.target - state.value
    change = error * (1 - exp(-elapsed_s / control.smoothing)) if control.smoothing else error
    if control.sweep:
        max_change = span * elapsed_s / control.sweep
        change = min(max_change, max(-max_change, change))
    return (
        state.target if abs(error - change) <= CONTINUOUS_CONTROLS.resolution * span else state.value + change
    )


def _create_action(control: ContinuousControl, value: float) -> Action:
    if isinstance(drive := control.drive, ProjectorTarget):
        return UpdateProjector(SetProjectorParameter(drive.projector, value))
    return SendCommand(drive.to, drive.build_command(value))
