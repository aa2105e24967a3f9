"""The schema of each journal row.

The first row is the header. Every other row has `at_s` and one of `event`, `delivery`, `log`, `problem`,
`cleared`, `reloaded` or `ended`, except a `gap` row, which stands for rows that were lost.
Version 2 adds the `Recovered` event, the `Cancelled` action, a notice's `code` and a reload's `actions`.
"""

from functools import cache
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import AwareDatetime, Discriminator, Field, Tag, TypeAdapter

from stagefx.core.actions import FiredKind, FireSource, MissedPolicy
from stagefx.core.console_commands import DeliveryState
from stagefx.core.events import OperatorCommand
from stagefx.core.joints import JOINT_INDEX
from stagefx.core.observations import PoseKind

JOURNAL_VERSION = 2

JournalRow = dict[str, Any]
"""One line of a journal, or an object nested in one, with its stored keys."""

_Timestamp = Annotated[float, Field(gt=-1e10, lt=1e10)]
_Count = Annotated[int, Field(ge=0)]
_Hand = Literal["left", "right"] | None
_Match = tuple[str, float, _Hand, bool, bool] | tuple[str, float, _Hand, bool]
"""Name, score, hand, is_mirror_only and is_transient. The earliest journals lack the last item."""
_Joints = Annotated[
    list[tuple[float, float, float]], Field(min_length=len(JOINT_INDEX), max_length=len(JOINT_INDEX))
]
_Subject = tuple[int, int, tuple[float, float], list[_Match], _Joints | None]
"""Performer number, track ID, floor position, matches and keypoints."""
_Position = tuple[tuple[str, int | None], float, float, float, float, int]
"""Follower key, position, tempo, confidence, progress and hint serial."""

_Send = TypedDict("_Send", {"is": str, "to": str, "command": JournalRow, "cause": str | None})
_Fired = TypedDict(
    "_Fired",
    {
        "is": str,
        "kind": FiredKind,
        "name": str,
        "source": FireSource,
        "score": float | None,
        "performer": int | None,
        "delay_s": float | None,
    },
)
_Missed = TypedDict("_Missed", {"is": str, "cue": str, "outcome": MissedPolicy})
_Cancelled = TypedDict("_Cancelled", {"is": str, "cue": str, "fired_s": _Timestamp})
_Notice = TypedDict("_Notice", {"is": str, "code": NotRequired[str], "text": str, "warning": bool})


def _get_action_tag(action: Any) -> str | None:
    """Return the union tag of `action`. Projector and music actions are only compared, not validated."""
    tag = str(action.get("is")) if isinstance(action, dict) else None
    return "opaque" if tag in ("Project", "PlayMusic", "FadeMusic", "StopMusic") else tag


_Action = Annotated[
    Annotated[_Send, Tag("Send")]
    | Annotated[_Fired, Tag("Fired")]
    | Annotated[_Missed, Tag("Missed")]
    | Annotated[_Cancelled, Tag("Cancelled")]
    | Annotated[_Notice, Tag("Notice")]
    | Annotated[JournalRow, Tag("opaque")],
    Discriminator(
        _get_action_tag, custom_error_type="action_tag", custom_error_message="unknown action tag in `is`"
    ),
]
_Show = TypedDict("_Show", {"file": str, "text": str, "poses": dict[str, PoseKind], "set": JournalRow | None})  # noqa: UP013
_Delivery = TypedDict("_Delivery", {"to": str, "command": JournalRow, "state": DeliveryState, "reason": str})  # noqa: UP013

_ACTIONS = {"actions": NotRequired[list[_Action]]}
_HEADER_KEYS = {
    "stagefx_journal": int,
    "started": AwareDatetime,
    "show": _Show,
    "continues": NotRequired[str],
}
_ROW_KEYS: dict[str, dict[str, Any]] = {
    "delivery": {"delivery": _Delivery},
    "log": {"log": str, "warning": bool},
    "problem": {"problem": str, "text": str},
    "cleared": {"cleared": str},
    "reloaded": {"reloaded": _Show, **_ACTIONS},
    "ended": {"ended": str},
}
_EVENT_KEYS: dict[str, dict[str, Any]] = {
    "Started": {"armed": bool, "standby": str | None, "finished": bool, "blackout": bool},
    "Recovered": {
        "standby_index": _Count,
        "blackout": bool,
        "background": str | None,
        "blackout_step_count": _Count,
        "cancelled_cues": list[tuple[str, _Timestamp]],
    },
    "Saw": {
        "captured_s": _Timestamp,
        "sightings": list[_Subject],
        "frozen": bool,
        "aspect": float,
        "positions": NotRequired[list[_Position]],
        "hidden": NotRequired[list[_Count]],
    },
    "Tick": {},
    "Pressed": {"button": OperatorCommand, "cue": str | None, "origin": str},
    "DeskFired": {"output": str, "cue": str, "cue_list": str | None},
}
_SCHEMAS: dict[str, dict[str, Any]] = {
    "header": _HEADER_KEYS,
    **_ROW_KEYS,
    **{tag: {"event": str, **keys, **_ACTIONS} for tag, keys in _EVENT_KEYS.items()},
}


@cache
def _build_validator(schema_name: str) -> TypeAdapter[JournalRow]:
    create_typed_dict: Any = TypedDict  # mypy accepts only a literal as its second argument.
    return TypeAdapter(create_typed_dict(schema_name, {"at_s": _Timestamp, **_SCHEMAS[schema_name]}))


def validate_header(row: JournalRow) -> JournalRow:
    """Return `row` with `started` as a datetime, or raise pydantic's ValidationError."""
    return _build_validator("header").validate_python(row)


def validate_row(row: JournalRow) -> JournalRow | None:
    """Return `row` validated, or None if its type is unknown. Raises pydantic's ValidationError."""
    if "gap" in row:
        return {"gap": True}
    if "event" in row:
        schema_name = tag if (tag := str(row["event"])) in _EVENT_KEYS else None
    else:
        schema_name = next((key for key in _ROW_KEYS if key in row), None)
    return _build_validator(schema_name).validate_python(row) if schema_name else None
