"""The operator page's WebSocket protocol: it sends engine snapshots and receives operator commands."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, get_args

from stagefx.core.clock import get_time_s
from stagefx.core.events import OperatorCommand
from stagefx.core.projector_state import Rgb
from stagefx.runtime.snapshot import EngineSnapshot
from stagefx.web.access_control import AccessRole
from stagefx.web.json_encoding import JsonObject, serialize_json
from stagefx.web.operator.cue_sheet import CueSheet, build_cue_sheet, index_image_sources
from stagefx.web.operator.messages import OperatorStateMessage, encode_log_line, encode_snapshot

if TYPE_CHECKING:
    from stagefx.runtime.engine import Engine

MAX_COMMAND_AGE_S = 1.0
"""The maximum age of the snapshot whose timestamp a command contains. An older command is rejected."""
VIEW_ONLY_MESSAGE = "This link is for watching only."


@dataclass
class OperatorSession:
    """The role of one connected page, and what it has received."""

    role: AccessRole
    snapshot_number: int = -1
    show_revision: int = -1
    log_line_number: int = 0
    rejection_reason: str | None = None
    """Why the page's latest command was rejected, until the next message reports it."""


class OperatorFeed:
    """Shares one engine's snapshots between pages.

    It runs on the engine's event loop, so it encodes each snapshot and each cue sheet once, on demand.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._snapshot = engine.get_snapshot()
        self._snapshot_time_s = get_time_s()
        self._snapshot_number = 0
        self._snapshot_arrived = asyncio.Event()
        self._encoded_snapshot: JsonObject | None = None
        self._cue_sheet: CueSheet | None = None
        self._image_sources_by_key: dict[str, Path | Rgb] = {}

    async def relay_snapshots(self) -> None:
        """Publish each of the engine's snapshots to the waiting pages, until cancelled."""
        async for snapshot in self._engine.stream_snapshots():
            self._publish_snapshot(snapshot)

    async def wait_for_state(self, session: OperatorSession) -> str:
        """Return the JSON message for the latest snapshot, waiting if `session` has received it already."""
        if session.snapshot_number == self._snapshot_number:
            await self._snapshot_arrived.wait()
        snapshot = self._snapshot
        self._encoded_snapshot = self._encoded_snapshot or encode_snapshot(snapshot)
        new_lines = [line for line in snapshot.log_lines if line.number > session.log_line_number]
        message = OperatorStateMessage(
            at=self._snapshot_time_s,
            role=session.role,
            lines=[encode_log_line(line) for line in new_lines],
            refused=session.rejection_reason,
            sheet=self._get_cue_sheet() if session.show_revision != snapshot.revision else None,
            state=self._encoded_snapshot,
        )
        session.snapshot_number = self._snapshot_number
        session.show_revision = snapshot.revision
        session.rejection_reason = None
        if new_lines:
            session.log_line_number = new_lines[-1].number
        return serialize_json(message)

    async def wait_for_frame(self) -> bytes:
        """Return the next camera preview as a JPEG."""
        async with self._engine.preview.open_subscription():
            return await self._engine.preview.wait_for_jpeg()

    def handle_command(self, session: OperatorSession, message: dict[str, Any]) -> None:
        """Submit the command in `message` to the engine, or record in `session` why it is rejected."""
        command, cue_number, snapshot_time_s = message.get("press"), message.get("cue"), message.get("seen")
        if session.role != "operator":
            session.rejection_reason = VIEW_ONLY_MESSAGE
        elif command not in get_args(OperatorCommand) or not isinstance(cue_number, str | None):
            session.rejection_reason = f"Unknown button {command!r} for cue {cue_number!r}."
        elif not _is_recent(snapshot_time_s):
            session.rejection_reason = (
                "That press arrived too late, and did nothing. Press again if you still want it."
            )
        else:
            self._engine.submit_command(cast(OperatorCommand, command), cue_number, "page")

    def get_image_source(self, key: str) -> Path | Rgb | None:
        """Return the file or plain colour that any cue sheet sent so far has under `key`, or None."""
        return self._image_sources_by_key.get(key)

    def _publish_snapshot(self, snapshot: EngineSnapshot) -> None:
        if snapshot.revision != self._snapshot.revision:
            self._cue_sheet = None
        self._snapshot = snapshot
        self._snapshot_time_s = get_time_s()
        self._snapshot_number += 1
        self._encoded_snapshot = None
        self._snapshot_arrived.set()
        self._snapshot_arrived.clear()

    def _get_cue_sheet(self) -> CueSheet:
        if self._cue_sheet is None:
            loaded_show = self._engine.loaded_show
            self._cue_sheet = build_cue_sheet(loaded_show)
            self._image_sources_by_key |= index_image_sources(loaded_show.compiled)
        return self._cue_sheet


def _is_recent(time_s: object) -> bool:
    now_s = get_time_s()
    return isinstance(time_s, float | int) and now_s - MAX_COMMAND_AGE_S <= time_s <= now_s
