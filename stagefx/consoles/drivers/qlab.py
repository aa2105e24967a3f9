"""The driver for Figure 53 QLab 5, over TCP."""

import json
import math
import re
from collections.abc import Callable
from enum import Enum, auto
from typing import override

from stagefx.consoles.drivers.base import (
    CommandRejection,
    DeskFeedback,
    OscDeskDriver,
)
from stagefx.consoles.transport.framing import SlipFramer, StreamFramer
from stagefx.core.console_commands import (
    ConsoleCommand,
    FireCue,
    FireNextCue,
    OscCommand,
    SetFaderLevel,
    StopCueList,
)
from stagefx.core.diagnostics.redaction import register_secret
from stagefx.core.errors import Diagnostic
from stagefx.show.schema.output_types.desks import QLabSettings

_MIN_LEVEL_DB = -60.0
_ACCESS_SETTINGS_PATH = "Workspace Settings > Network > OSC Access"


class _AccessState(Enum):
    UNKNOWN = auto()
    GRANTED = auto()
    BAD_PASSCODE = auto()
    CONTROL_DENIED = auto()


_ACCESS_FAULTS = {
    _AccessState.BAD_PASSCODE: Diagnostic(
        "bad_passcode", "QLab refused the passcode", f"copy it from {_ACCESS_SETTINGS_PATH} into `passcode`"
    ),
    _AccessState.CONTROL_DENIED: Diagnostic(
        "control_denied",
        "QLab does not allow control",
        f"open the workspace, and grant view and control in {_ACCESS_SETTINGS_PATH}",
    ),
}


class QLabDriver(OscDeskDriver[QLabSettings]):
    """Logs in on each connection, and ensures that a command reaches only one workspace."""

    confirmed_command_types = (FireCue, FireNextCue)
    ping_interval_s = 0.5
    no_reply_remedy = "check that the port is the workspace's OSC listening port"

    def __init__(self, settings: QLabSettings) -> None:
        super().__init__(settings)
        self._access_state = _AccessState.UNKNOWN
        self._has_logged_in = False
        """Whether any login has succeeded, even if access was later denied."""
        self._open_workspaces: dict[str, str] = {}
        """The name of each workspace on the port, by unique ID. Only tracked if `workspace` is not set."""
        self._sole_workspace_id: str | None = None
        """The workspace that was most recently the only one open."""

    @property
    @override
    def fault(self) -> Diagnostic | None:
        return self._get_workspace_fault() or _ACCESS_FAULTS.get(self._access_state)

    @property
    @override
    def framer_factory(self) -> Callable[[], StreamFramer]:
        return SlipFramer

    @override
    def build_messages(self, command: ConsoleCommand) -> list[OscCommand]:
        if fault := self._get_workspace_fault():
            raise ValueError(str(fault))
        match command:
            case FireCue(cue):
                return [self._build_workspace_message(f"/cue/{cue}/start")]
            case FireNextCue(cue_list):
                return [self._build_workspace_message(f"/cue/{cue_list}/go" if cue_list else "/go")]
            case StopCueList(cue):
                return [self._build_workspace_message(f"/cue/{cue}/stop" if cue else "/stop")]
            case SetFaderLevel(cue, value):
                level_db = max(20 * math.log10(value), _MIN_LEVEL_DB) if value else _MIN_LEVEL_DB
                return [self._build_workspace_message(f"/cue/{cue}/sliderLevel/0", level_db)]
        return super().build_messages(command)

    @override
    def get_expected_feedback(self, command: ConsoleCommand) -> ConsoleCommand | None:
        # QLab's events do not identify the list that contains a cue.
        return FireNextCue() if isinstance(command, FireNextCue) else super().get_expected_feedback(command)

    @override
    def start_session(self) -> list[OscCommand]:
        if self._access_state is _AccessState.BAD_PASSCODE:
            return []  # QLab blocks a client that repeats a wrong passcode.
        register_secret(self.settings.passcode or "")
        arguments = [self.settings.passcode] if self.settings.passcode else []
        login = self._build_workspace_message("/connect", *arguments)
        return [login, OscCommand("/alwaysReply", (1,)), OscCommand("/listen")]

    @override
    def build_ping(self) -> list[OscCommand]:
        messages = self.start_session() if self._access_state is _AccessState.CONTROL_DENIED else []
        messages.append(self._build_workspace_message("/thump"))
        if self._has_logged_in and not self.settings.workspace:
            messages.append(OscCommand("/workspaces"))
        return messages

    @override
    def parse_message(self, message: OscCommand) -> DeskFeedback | None:
        text = message.args[0] if message.args else None
        if message.address == "/qlab/event/workspace/cue/start":
            # A cue without a number cannot be followed, but it confirms a GO.
            return FireCue(text) if isinstance(text, str) and text else FireNextCue()
        if message.address.startswith("/reply/") and isinstance(text, str) and text:
            return self._parse_reply(message.address, text)
        return None

    def _parse_reply(self, address: str, reply_json: str) -> CommandRejection | None:
        try:
            reply = json.loads(reply_json)
            status, data = reply["status"], reply.get("data")
        except (KeyError, TypeError, RecursionError) as error:
            raise ValueError(f"the reply to {address!r:.60} is not a JSON object with a status") from error
        if address == "/reply/workspaces":
            self._update_workspaces(data)
        else:
            self._update_access_state(address, status, str(data))
        if status == "ok":
            return None
        if match := re.search(r"/cue/(?P<cue>[^/]+)/start\Z", address):
            reason = str(self.fault or f"QLab could not start cue {match['cue']}")
            return CommandRejection(FireCue(match["cue"]), reason)
        if address.endswith("/go"):
            return CommandRejection(FireNextCue(), str(self.fault or "QLab could not GO"))
        return None

    def _update_access_state(self, address: str, status: object, data: str) -> None:
        if address.endswith("/connect"):
            # QLab 4 replies with "ok" alone; QLab 5 appends the granted permissions.
            if status == "ok" and (data == "ok" or "control" in data):
                self._access_state, self._has_logged_in = _AccessState.GRANTED, True
            elif "badpass" in (status, data):
                self._access_state = _AccessState.BAD_PASSCODE
            else:
                self._access_state = _AccessState.CONTROL_DENIED
            return
        is_denied = status == "denied" or (status == "error" and address.endswith("/thump"))
        if is_denied and self._access_state is not _AccessState.BAD_PASSCODE:
            self._access_state = _AccessState.CONTROL_DENIED

    def _update_workspaces(self, workspaces: object) -> None:
        if not isinstance(workspaces, list):
            return
        port = self.settings.port
        self._open_workspaces = {
            str(workspace.get("uniqueID")): str(workspace.get("displayName"))
            for workspace in workspaces
            if isinstance(workspace, dict) and workspace.get("port", port) == port
        }
        if len(self._open_workspaces) == 1:
            [self._sole_workspace_id] = self._open_workspaces

    def _get_workspace_id(self) -> str | None:
        """Return the workspace to address. QLab passes a message without one to every open workspace."""
        if len(self._open_workspaces) > 1 and self._sole_workspace_id in self._open_workspaces:
            return self._sole_workspace_id
        return self.settings.workspace

    def _get_workspace_fault(self) -> Diagnostic | None:
        if len(self._open_workspaces) < 2 or self._get_workspace_id():
            return None
        choices = " or ".join(f"{unique_id} ({name})" for unique_id, name in self._open_workspaces.items())
        return Diagnostic(
            "ambiguous_workspace",
            f"QLab has several workspaces open on port {self.settings.port}",
            f"close the others, or set `workspace` to {choices}",
        )

    def _build_workspace_message(self, address: str, *arguments: float | str) -> OscCommand:
        workspace_id = self._get_workspace_id()
        return OscCommand(f"/workspace/{workspace_id}{address}" if workspace_id else address, arguments)
