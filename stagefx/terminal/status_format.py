"""Formatting of an engine snapshot as a status panel or a single status line."""

from typing import NamedTuple

from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.cues.choreography.status import ChoreographyStatus
from stagefx.cues.state import ShowMode
from stagefx.cues.status import CueStatus
from stagefx.runtime.snapshot import EngineSnapshot
from stagefx.terminal.key_bindings import KEY_HELP

_PROGRESS_BAR_WIDTH = 20
_MAX_FAULT_ROWS = 4
_MODE_STYLES = {
    ShowMode.DISARMED: "bold white on red",
    ShowMode.ARMING: "bold black on yellow",
    ShowMode.ARMED: "bold black on green",
    ShowMode.HELD: "bold black on yellow",
}
_OUTPUT_STYLES = {"up": "green", "down": "red", "unknown": "dim"}


class StyledText(NamedTuple):
    """A run of text with a Rich style."""

    text: str
    style: str = ""


type PanelRow = list[StyledText]


def format_status_line(snapshot: EngineSnapshot) -> str:
    """Return `snapshot` as one plain line, for output that is not a terminal."""
    status = snapshot.cues
    recognition = _format_choreography(status.choreography) if status.choreography else _format_pose(status)
    return " · ".join(
        (snapshot.mode_label.upper(), _format_standby(status), recognition, _format_camera(snapshot))
    )


def build_status_panel(snapshot: EngineSnapshot, prompt: str) -> list[PanelRow]:
    """Return the rows that show `snapshot`. The last is `prompt`, or the key help if that is empty."""
    return [
        [],
        _build_mode_row(snapshot),
        _build_progress_row(snapshot.cues),
        *_build_recognition_rows(snapshot),
        _build_output_row(snapshot),
        *([StyledText(message, "yellow")] for message in snapshot.faults[:_MAX_FAULT_ROWS]),
        [StyledText(prompt, "bold reverse") if prompt else StyledText(KEY_HELP, "dim")],
    ]


def _build_mode_row(snapshot: EngineSnapshot) -> PanelRow:
    status = snapshot.cues
    return [
        StyledText(f" {snapshot.mode_label.upper()} ", _MODE_STYLES[status.mode]),
        *([StyledText(" BLACKOUT ", "bold reverse")] if status.is_blackout else []),
        StyledText(f"  {_format_standby(status)}", "bold"),
        StyledText(f"   {snapshot.show_name}", "dim"),
    ]


def _build_progress_row(status: CueStatus) -> PanelRow:
    filled_width = round(_PROGRESS_BAR_WIDTH * status.progress)
    return [
        StyledText("━" * filled_width, "green"),
        StyledText("─" * (_PROGRESS_BAR_WIDTH - filled_width), "dim"),
        StyledText(f" {status.reason}"),
    ]


def _build_recognition_rows(snapshot: EngineSnapshot) -> list[PanelRow]:
    status, camera_text = snapshot.cues, _format_camera(snapshot)
    if status.pose or not status.choreography:
        camera_text = f"{_format_pose(status)} · {camera_text}"
    rows = [[StyledText(camera_text)]]
    if choreography := status.choreography:
        style = "green" if choreography.is_confident else "yellow"
        rows.insert(0, [StyledText(_format_choreography(choreography), style)])
    return rows


def _build_output_row(snapshot: EngineSnapshot) -> PanelRow:
    row = [StyledText(f"projector {snapshot.projector.state}")]
    for output in snapshot.outputs:
        label = "sending" if output.state == "unknown" else output.state
        row.append(StyledText(f" · {output.name} {label}", _OUTPUT_STYLES[output.state]))
    return row


def _format_standby(status: CueStatus) -> str:
    return f"standby {status.standby} {status.label}".rstrip() if status.standby else "no cue on standby"


def _format_pose(status: CueStatus) -> str:
    if status.pose is None:
        return "pose: none"
    is_accepted = status.score >= ACCEPTANCE_THRESHOLD
    return f"pose: {status.pose} {status.score:.2f}" if is_accepted else "pose: unknown"


def _format_choreography(choreography: ChoreographyStatus) -> str:
    confidence = f"confidence {choreography.confidence:.0%}"
    if not choreography.is_confident:
        last_position = f" since {choreography.position}" if choreography.position else ""
        return f"{choreography.name}: unsure{last_position}, {confidence}"
    countdown = "" if choreography.countdown_s is None else f", cue in {choreography.countdown_s:.1f} s"
    tempo = f"tempo {choreography.tempo:.0%}"
    return f"{choreography.name} {choreography.position}, {tempo}, {confidence}{countdown}"


def _format_camera(snapshot: EngineSnapshot) -> str:
    camera, latency = snapshot.camera, snapshot.latency
    if camera.state in ("off", "starting"):
        return f"camera {camera.state}"
    return (
        f"camera {camera.state}, {camera.fps:.0f} fps · latency {latency.median_ms:.1f} ms of "
        f"{latency.budget_ms:g} on {snapshot.provider}, {latency.overrun_count} overruns"
    )
