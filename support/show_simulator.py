"""Runs the cue logic on a virtual clock, with frames and operator commands that a test scripts."""

from pathlib import Path

from stagefx.core.actions import FiredRecord, OperatorNotice, SendCommand, UpdateProjector
from stagefx.core.choreography import PositionEstimate
from stagefx.core.events import DeskCueEvent, FrameEvent, OperatorCommandEvent, StartEvent, TimerEvent
from stagefx.core.observations import FrameObservation
from stagefx.core.performer import NormalizedKeypoints, Performer, PoseMatch
from stagefx.cues.compilation.compiler import compile_show
from stagefx.cues.reload.state_migration import match_show_cues, migrate_state
from stagefx.cues.state import CueState
from stagefx.cues.state_machine import find_next_deadline, process_event
from stagefx.cues.status import get_cue_status
from stagefx.show.loader import parse_show
from stagefx.storage.formats.background_index import BackgroundEntry, BackgroundIndex
from stagefx.storage.formats.background_set import BackgroundSet

POSE_KINDS = {
    **dict.fromkeys(("warrior", "tree", "star", "lean_left", "lean_right"), "body"),
    **dict.fromkeys(("pataka", "mushti"), "hand"),
    "turn": "movement",
    "tableau": "picture",
    **dict.fromkeys(("varnam", "tillana"), "choreography"),
}
BACKGROUND_SET = BackgroundSet(
    Path("set"),
    BackgroundIndex(
        pictures=tuple(
            BackgroundEntry(name=name, file=f"{name}.jpg", palette=palette)
            for name, palette in (
                ("dawn", ("#804000",)),
                ("sea", ("#000080", "#00ff00")),
                ("dusk", ("#ff00ff",)),
            )
        )
    ),
)
OUTPUTS_YAML = """
outputs:
  desk: {type: eos, host: 127.0.0.1}
  sound: {type: osc, port: 9000}
  rig: {type: artnet, host: 127.0.0.1, fixtures: {wash: {address: 1, channels: rgb}, lamp: {address: 4}}}
"""
CHOREOGRAPHY_DURATION_S = 100


def compile_test_show(text):
    """Compile the YAML `text` with this module's outputs, poses and background set."""
    return compile_show(parse_show(OUTPUTS_YAML + text), POSE_KINDS, BACKGROUND_SET)


def create_performer(*poses, number=1, track_id=None, x=0.5, keypoints=None):
    """Return performer `number` with `track_id` and `keypoints`, at the horizontal position `x`.

    Each of `poses` is a PoseMatch, or a name that scores 0.9.
    """
    matches = tuple(PoseMatch(pose, 0.9) if isinstance(pose, str) else pose for pose in poses)
    normalized_keypoints = None if keypoints is None else NormalizedKeypoints(keypoints)
    return Performer(number, track_id or number, (x, 0.9), normalized_keypoints, matches)


def create_observation(captured_s, content, **fields):
    """Return an observation at `captured_s`, with further `fields`.

    `content` is a list of subjects, or describes one performer: a pose name, a PoseMatch or None.
    """
    if not isinstance(content, list):
        content = [create_performer() if content is None else create_performer(content)]
    performers = tuple(subject for subject in content if isinstance(subject, Performer))
    classification = next((subject for subject in content if not isinstance(subject, Performer)), None)
    return FrameObservation(captured_s, performers, classification, **fields)


class ShowSimulator:
    """Records the events and timestamped actions of one show. Each input method returns `self`."""

    def __init__(self, text, is_armed=True, frame_ms=20, **start_fields):
        self.compiled_show, self.frame_ms = compile_test_show(text), frame_ms
        self.state, self.now_ms, self.events, self.actions = CueState(), 0, [], []
        self._process_event(StartEvent(0.0, is_armed, **start_fields))

    @property
    def now_s(self):
        return self.now_ms / 1000

    def play_frames(self, content, duration_ms, latency_ms=0, **fields):
        """Play frames of `content` for `duration_ms`, each arriving `latency_ms` after its capture.

        `fields` are further fields of each observation.
        """
        for _ in range(round(duration_ms / self.frame_ms)):
            self._play_frame(content, latency_ms, **fields)
        return self

    def play_choreography(
        self,
        start_s,
        end_s,
        tempo=1.0,
        confidence=0.99,
        content=None,
        duration_ms=None,
        name="varnam",
        latency_ms=0,
        hint_serial=None,
    ):
        """Play frames of `content` whose estimates move from `start_s` to `end_s` of the choreography `name`.

        They last `duration_ms`, by default derived from `tempo`, and arrive `latency_ms` after capture. The
        estimates have `confidence`, or 0 for other choreographies. `hint_serial` defaults to the current one.
        """
        if duration_ms is None:
            duration_ms = 1000 * (end_s - start_s) / tempo
        frame_count = round(duration_ms / self.frame_ms)
        for index in range(frame_count):
            position_s = round(start_s + (end_s - start_s) * index / frame_count, 3)
            progress = position_s / CHOREOGRAPHY_DURATION_S
            current_serial = self.state.hint.serial if self.state.hint else 0
            serial = current_serial if hint_serial is None else hint_serial
            estimates = tuple(
                PositionEstimate(
                    key, position_s, tempo, confidence * (key.choreography == name), progress, serial
                )
                for key in self.compiled_show.follower_keys
            )
            self._play_frame(content, latency_ms, positions=estimates)
        return self

    def advance_clock(self, duration_ms):
        """Advance by `duration_ms`, with a timer event for each deadline before the new time."""
        self.now_ms += duration_ms
        while True:
            deadline_s = find_next_deadline(self.compiled_show, self.state)
            if deadline_s is None or deadline_s >= self.now_s:
                return self
            self._process_event(TimerEvent(max(deadline_s, self.state.now_s)))

    def send_command(self, command, cue=None, origin="page"):
        """Send the operator `command` from `origin`, with the cue number `cue`."""
        return self._process_event(OperatorCommandEvent(self.now_s, command, cue, origin))

    def report_desk_cue(self, cue, cue_list="1"):
        """Report that the output "desk" has fired `cue` of its `cue_list`."""
        return self._process_event(DeskCueEvent(self.now_s, "desk", cue, cue_list))

    def apply_edit(self, text):
        """Replace the show with the YAML `text`, as a live edit does."""
        old, new = self.compiled_show, compile_test_show(text)
        state = self.state._replace(now_s=self.now_s)
        self.compiled_show = new
        self.state, records = migrate_state(old, new, match_show_cues(old, new), state)
        self.actions += [(self.now_ms, record) for record in records]
        return self

    def list_actions(self, action_type):
        """Return the time in milliseconds and the action, for each instance of `action_type`."""
        return [(at_ms, action) for at_ms, action in self.actions if isinstance(action, action_type)]

    @property
    def fires(self):
        """The time in milliseconds and the name of each cue or trigger that fired."""
        return [(at_ms, record.name) for at_ms, record in self.list_actions(FiredRecord)]

    @property
    def fired_names(self):
        return [name for _, name in self.fires]

    @property
    def sent_commands(self):
        """The time in milliseconds and the command of each send to an output."""
        return [(at_ms, action.command) for at_ms, action in self.list_actions(SendCommand)]

    @property
    def projector_commands(self):
        return [action.command for _, action in self.list_actions(UpdateProjector)]

    @property
    def log_text(self):
        return "\n".join(notice.text for _, notice in self.list_actions(OperatorNotice))

    @property
    def status(self):
        return get_cue_status(self.compiled_show, self.state, self.now_s)

    def _play_frame(self, content, latency_ms, **fields):
        observation = create_observation((self.now_ms - latency_ms) / 1000, content, **fields)
        self._process_event(FrameEvent(self.now_s, observation))
        self.advance_clock(self.frame_ms)

    def _process_event(self, event):
        self.events.append(event)
        self.state, actions = process_event(self.compiled_show, self.state, event)
        self.actions += [(round(event.at_s * 1000), action) for action in actions]
        return self
