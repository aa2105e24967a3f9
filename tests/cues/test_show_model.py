"""Commands, poses, pre-waits, live edits and crashes in any order, compared with a reference model."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from stagefx.consoles.dmx.universe_state import DmxUniverseState
from stagefx.core.actions import SendCommand, UpdateProjector
from stagefx.core.console_commands import FixtureLook, OscCommand, RestoreFixtureLooks, SetDmxBlackout
from stagefx.core.projector_state import ProjectorState
from stagefx.cues.state import CueState
from stagefx.cues.state_machine import process_event
from stagefx.runtime.recovery.checkpoint import decode_checkpoint, encode_checkpoint
from stagefx.runtime.recovery.dmx_looks import DmxLookTracker
from stagefx.runtime.recovery.stage_state import capture_checkpoint, plan_recovery
from support.show_simulator import ShowSimulator

# The model's clock advances in multiples of 100 ms, so these deadlines never coincide with a command.
PRE_WAIT_MS, SHUTTER_DELAY_MS = 1050, 1550
INDICES = st.integers(0, 50)


@dataclass(frozen=True)
class ModelCue:
    """A cue of the reference model. `identity` survives renumbering, and sets its OSC address and level."""

    identity: int
    has_pre_wait: bool


def build_show_text(cues, first_number):
    lines = [
        "go_guard: 0s",
        "blackout:",
        f"  start: [{{wait: {SHUTTER_DELAY_MS}ms}}, {{to: sound, osc: /close}}]",
        "  end: {to: sound, osc: /open}",
        "cues:",
    ]
    for number, cue in enumerate(cues, first_number):
        lines.append(
            f"  - {{number: {number}, when: {{pose: tree, hold: 0ms}},"
            f" pre_wait: {PRE_WAIT_MS * cue.has_pre_wait}ms,"
            f" do: [{{to: sound, osc: /{cue.identity}}},"
            f" {{to: rig, fixture: lamp, level: {cue.identity}%}}]}}"
        )
    return "\n".join(lines)


class ShowModel(RuleBasedStateMachine):
    """Applies each rule to the cue logic and to a reference model, and compares their outputs."""

    def __init__(self):
        super().__init__()
        self.identities = count(1)
        self.cues = [ModelCue(next(self.identities), index % 2 == 1) for index in range(5)]
        self.first_number = 1
        self.standby_index, self.is_armed, self.is_blackout = 0, False, False
        self.deadlines_ms = {}
        """For each cue in its pre-wait, and for "close", when it is due."""
        self.expected_addresses, self.lamp_percent = [], 0

        self.show = ShowSimulator(build_show_text(self.cues, self.first_number), is_armed=False, frame_ms=100)
        self.addresses, self.projector_state = [], ProjectorState()
        self.reset_outputs()

    def reset_outputs(self):
        outputs = self.show.compiled_show.show.outputs
        self.universe, self.dmx_looks = DmxUniverseState(outputs["rig"].fixtures), DmxLookTracker(outputs)

    def deliver_actions(self):
        for _, action in self.show.actions:
            match action:
                case UpdateProjector(command):
                    self.projector_state = self.projector_state.apply_command(command)
                case SendCommand(_, OscCommand(address)):
                    self.addresses.append(address)
                case SendCommand(_, SetDmxBlackout(is_active)):
                    self.universe.is_blackout = is_active
                case SendCommand(_, RestoreFixtureLooks(looks)):
                    self.universe.restore_looks(looks, 0)
                case SendCommand(_, FixtureLook() as look):
                    self.universe.apply_look(look, 0, 0)
            if isinstance(action, SendCommand):
                self.dmx_looks.record_send(action)
        self.show.actions.clear()

    def expect_send(self, item):
        self.expected_addresses.append("/close" if item == "close" else f"/{item.identity}")
        self.lamp_percent = self.lamp_percent if item == "close" else item.identity

    def expect_standby_cue(self):
        if self.standby_index < len(self.cues):
            cue = self.cues[self.standby_index]
            self.standby_index += 1
            self.deadlines_ms.pop(cue, None)
            if cue.has_pre_wait:
                self.deadlines_ms[cue] = self.show.now_ms + PRE_WAIT_MS
            else:
                self.expect_send(cue)

    def expect_due_sends(self):
        for item, deadline_ms in sorted(self.deadlines_ms.items(), key=lambda entry: entry[1]):
            if deadline_ms < self.show.now_ms:
                del self.deadlines_ms[item]
                self.expect_send(item)

    def expect_stop(self):
        self.is_armed = False
        while self.standby_index and self.cues[self.standby_index - 1] in self.deadlines_ms:
            self.standby_index -= 1
        self.deadlines_ms = {item: at_ms for item, at_ms in self.deadlines_ms.items() if item == "close"}

    @rule(go_count=st.integers(1, 2))
    def send_go(self, go_count):
        for _ in range(go_count):
            self.expect_standby_cue()
            self.show.send_command("go")
            self.advance_time(1)

    @rule()
    def send_back(self):
        self.standby_index = max(0, self.standby_index - 1)
        self.show.send_command("back")

    @rule(index=INDICES)
    def send_jump(self, index):
        self.standby_index = index % len(self.cues)
        self.show.send_command("jump", str(self.first_number + self.standby_index))

    @rule(command=st.sampled_from(["arm", "arm", "disarm"]))
    def set_armed(self, command):
        self.is_armed = command == "arm"
        self.show.send_command(command)

    @rule()
    def send_panic(self):
        self.expect_stop()
        self.show.send_command("panic")

    @rule()
    def toggle_blackout(self):
        self.is_blackout = not self.is_blackout
        self.deadlines_ms.pop("close", None)
        if self.is_blackout:
            self.deadlines_ms["close"] = self.show.now_ms + SHUTTER_DELAY_MS
        else:
            self.expected_addresses.append("/open")
        self.show.send_command("blackout" if self.is_blackout else "end_blackout")

    @rule(tick_count=st.sampled_from([3, 10, 20]))
    def advance_time(self, tick_count):
        self.show.advance_clock(100 * tick_count)
        self.expect_due_sends()

    @rule()
    def enter_pose(self):
        self.show.play_frames(None, 600)
        self.expect_due_sends()
        if self.is_armed:
            self.expect_standby_cue()
        self.show.play_frames("tree", 100)
        self.expect_due_sends()

    @rule(index=INDICES, has_pre_wait=st.booleans(), first_number=st.integers(1, 3))
    def insert_cue(self, index, has_pre_wait, first_number):
        index %= len(self.cues) + 1
        is_extension = index == self.standby_index == len(self.cues)
        self.standby_index += index <= self.standby_index and not is_extension
        self.cues.insert(index, ModelCue(next(self.identities), has_pre_wait))
        self.renumber_cues(first_number)

    @precondition(lambda self: len(self.cues) > 2)
    @rule(index=INDICES, first_number=st.integers(1, 3))
    def delete_cue(self, index, first_number):
        index %= len(self.cues)
        self.standby_index -= index < self.standby_index
        self.deadlines_ms.pop(self.cues.pop(index), None)
        self.renumber_cues(first_number)

    def renumber_cues(self, first_number):
        self.first_number = first_number
        self.show.apply_edit(build_show_text(self.cues, first_number))

    @rule(first_number=st.integers(1, 3))
    def crash_and_recover(self, first_number):
        show = self.show
        checkpoint = capture_checkpoint(
            show.compiled_show, show.state, self.projector_state, self.dmx_looks.get_output_looks()
        )
        checkpoint = decode_checkpoint(encode_checkpoint(checkpoint), Path())
        self.renumber_cues(first_number)
        self.reset_outputs()
        recovery = plan_recovery(show.compiled_show, checkpoint, show.now_ms / 1000)
        show.state, actions = process_event(show.compiled_show, CueState(), recovery.event)
        show.actions = [(show.now_ms, action) for action in (*recovery.sends, *actions)]
        self.projector_state = checkpoint.projector_state

        self.expect_stop()
        if "close" in self.deadlines_ms:
            self.deadlines_ms["close"] = show.now_ms + SHUTTER_DELAY_MS

    @invariant()
    def check_show_matches_model(self):
        self.deliver_actions()
        assert self.addresses == self.expected_addresses
        assert (self.show.state.standby_index, self.show.status.is_armed) == (
            self.standby_index,
            self.is_armed,
        )
        assert self.show.status.is_blackout == self.projector_state.is_blackout == self.is_blackout
        expected_level = 0 if self.is_blackout else round(255 * (self.lamp_percent / 100))
        assert self.universe.render_levels(0)[:4] == bytes([0, 0, 0, expected_level])


TestShowModel = ShowModel.TestCase
TestShowModel.settings = settings(
    max_examples=40, stateful_step_count=40, derandomize=True, deadline=None, database=None
)
