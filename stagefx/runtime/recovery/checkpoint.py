"""The recovery checkpoint and its JSON format, whose keys are independent of Python names."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field, TypeAdapter, ValidationError

from stagefx.core.actions import CancelledCueRecord
from stagefx.core.console_commands import FixtureLook
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.format_version import check_format_version
from stagefx.core.projector_state import (
    ProjectorState,
)
from stagefx.cues.reload.cue_identity import CueSignature
from stagefx.runtime.recovery.dmx_looks import DmxOutputLook
from stagefx.runtime.recovery.projector_codec import (
    StoredLevel,
    StoredProjectorState,
    StoredRgb,
    decode_projector_state,
    encode_projector_state,
)

CHECKPOINT_VERSION = 2


@dataclass(frozen=True, slots=True)
class RecoveryCheckpoint:
    """The state of the stage and the cue list that a run needs to resume after a crash."""

    standby: str | None
    """The number of the cue to stand by on, or None after the last cue."""
    is_blackout: bool
    projector_state: ProjectorState
    dmx_looks: tuple[DmxOutputLook, ...] | None = None
    """None in version 1, which has only the fields above."""
    standby_index: int = 0
    window_start_index: int = 0
    cue_window: tuple[CueSignature, ...] = ()
    """The cues around standby, from `window_start_index`. They locate it if the show is edited meanwhile."""
    background_name: str | None = None
    cancelled_cues: tuple[CancelledCueRecord, ...] = ()
    blackout_steps: tuple[str, ...] = ()
    """A description of each step of `blackout.start` that has yet to run."""
    losses: tuple[str, ...] = ()
    """A description of everything else that is in progress, and that a recovery does not resume."""


_Index = Annotated[int, Field(ge=0)]


class _StoredDmxLook(TypedDict):
    output: str
    universe: int
    writes: list[tuple[str, int, StoredLevel | None, StoredRgb | None, list[tuple[str, StoredLevel]]]]
    """The fixture's name and address, then the level, colour and channels."""


class _CheckpointDocument(TypedDict):
    standby: str | None
    blackout: bool
    look: StoredProjectorState
    dmx: NotRequired[list[_StoredDmxLook]]
    standby_index: NotRequired[_Index]
    window_start_index: NotRequired[_Index]
    cue_window: NotRequired[list[tuple[str, str, str, str, str]]]
    background: NotRequired[str | None]
    cancelled_cues: NotRequired[list[tuple[str, float]]]
    blackout_steps: NotRequired[list[str]]
    losses: NotRequired[list[str]]


def encode_checkpoint(checkpoint: RecoveryCheckpoint) -> bytes:
    """Return `checkpoint` as JSON in the current version of the format."""
    document = {
        "version": CHECKPOINT_VERSION,
        "standby": checkpoint.standby,
        "blackout": checkpoint.is_blackout,
        "look": encode_projector_state(checkpoint.projector_state),
        "dmx": [_encode_dmx_look(output_look) for output_look in checkpoint.dmx_looks or ()],
        "standby_index": checkpoint.standby_index,
        "window_start_index": checkpoint.window_start_index,
        "cue_window": [
            [cue.number, cue.content, cue.label, cue.steps, cue.condition] for cue in checkpoint.cue_window
        ],
        "background": checkpoint.background_name,
        "cancelled_cues": [[record.cue, record.fired_s] for record in checkpoint.cancelled_cues],
        "blackout_steps": checkpoint.blackout_steps,
        "losses": checkpoint.losses,
    }
    return json.dumps(document, separators=(",", ":")).encode()


def decode_checkpoint(content: bytes, path: Path) -> RecoveryCheckpoint:
    """Return the checkpoint of any version in `content`, or raise StagefxError naming `path`."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise _create_damage_error(f"{path} is not valid JSON: {error}") from error
    check_format_version(
        document.get("version") if isinstance(document, dict) else None, CHECKPOINT_VERSION, path
    )
    try:
        stored = _build_validator().validate_python(document)
    except ValidationError as error:
        details = error.errors()[0]
        key_path = ".".join(map(str, details["loc"]))
        raise _create_damage_error(f"{path} is damaged: {key_path}: {details['msg']}") from error
    return RecoveryCheckpoint(
        standby=stored["standby"],
        is_blackout=stored["blackout"],
        projector_state=decode_projector_state(stored["look"]),
        dmx_looks=tuple(map(_decode_dmx_look, stored["dmx"])) if "dmx" in stored else None,
        standby_index=stored.get("standby_index", 0),
        window_start_index=stored.get("window_start_index", 0),
        cue_window=tuple(CueSignature(*values) for values in stored.get("cue_window", ())),
        background_name=stored.get("background"),
        cancelled_cues=tuple(CancelledCueRecord(*values) for values in stored.get("cancelled_cues", ())),
        blackout_steps=tuple(stored.get("blackout_steps", ())),
        losses=tuple(stored.get("losses", ())),
    )


def _create_damage_error(message: str) -> StagefxError:
    return StagefxError(message, code=ErrorCode.FILE_DAMAGED, remedy="check standby before GO")


@cache
def _build_validator() -> TypeAdapter[_CheckpointDocument]:
    return TypeAdapter(_CheckpointDocument)


def _encode_dmx_look(output_look: DmxOutputLook) -> dict[str, Any]:
    writes = [
        [look.fixtures[0], output_look.addresses[look.fixtures[0]], look.level, look.color, look.channels]
        for look in output_look.looks
    ]
    return {"output": output_look.output_name, "universe": output_look.universe, "writes": writes}


def _decode_dmx_look(stored: _StoredDmxLook) -> DmxOutputLook:
    addresses = {name: address for name, address, *_ in stored["writes"]}
    looks = tuple(
        FixtureLook((name,), level, color, tuple(channels))
        for name, _, level, color, channels in stored["writes"]
    )
    return DmxOutputLook(stored["output"], stored["universe"], addresses, looks)
