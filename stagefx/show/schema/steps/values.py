"""The value types that occur only in steps for desks and fixtures."""

import re
from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    PlainValidator,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)

from stagefx.core.console_commands import OscArgument
from stagefx.core.projector_state import Rgb
from stagefx.show.schema.field_types import CueNumber, QuotedString, RgbColor

MAX_OSC_STRING_BYTES = 900
_MAX_FLOAT32 = 3.4e38
_NUMBER_PATTERN = r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?"


def _parse_unquoted_argument(text: str) -> OscArgument:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"[-+]?[0-9]{1,99}", text):
        return int(text)
    if re.fullmatch(_NUMBER_PATTERN, text):
        return float(text)
    if re.fullmatch(rf"{_NUMBER_PATTERN}(, *{_NUMBER_PATTERN})+", text):
        raise ValueError(
            f'"{text}" has a decimal comma, or is a list without brackets; write a number like 0.5,'
            " a list like [0, 5], or text in quotes"
        )
    return text


def _parse_osc_argument(value: object) -> OscArgument:
    if isinstance(value, str) and not isinstance(value, QuotedString):
        value = _parse_unquoted_argument(value)
    if isinstance(value, str):
        if "\0" in value or len(value.encode()) > MAX_OSC_STRING_BYTES:
            raise ValueError(
                f"an OSC text holds at most {MAX_OSC_STRING_BYTES} bytes, and no NUL; change {value!r:.40}"
            )
        return str(value)
    if not isinstance(value, int | float):
        raise ValueError(
            f"an OSC argument is a whole number, a decimal number, true, false or text, not {value!r:.40}"
        )
    if not (-(2**31) <= value < 2**31 if isinstance(value, int) else abs(value) <= _MAX_FLOAT32):
        raise ValueError(f"{value} does not fit in OSC's 32 bits; put it in quotes to send it as text")
    return value


def _parse_fixture_color(value: object, parse_color: ValidatorFunctionWrapHandler) -> Rgb | int:
    """Return `value` as an index from 0 into the background's palette, or else as parsed by `parse_color`."""
    if match := re.fullmatch(r"background(?: ?([1-9]))?", str(value).strip().lower()):
        return int(match[1] or 1) - 1
    return parse_color(value)


def _normalize_cue_list_selector(value: object) -> object:
    word = str(value).lower()
    if word in ("false", "no", "off"):
        raise ValueError(
            f'write `true` or the number of a cue list, not "{value}"; to do nothing, remove the step'
        )
    return "true" if word in ("true", "yes", "on") else value


_SCALAR_SCHEMA = WithJsonSchema({"type": ["string", "number", "boolean"]})

OscArgumentValue = Annotated[OscArgument, PlainValidator(_parse_osc_argument), _SCALAR_SCHEMA]
FixtureColor = Annotated[
    Rgb | int,
    GetPydanticSchema(lambda _, handler: handler(RgbColor)),
    WrapValidator(_parse_fixture_color),
    PlainSerializer(lambda color: color),
]
"""An RGB triple, or an index into the palette of the current background."""
CueListSelector = Annotated[CueNumber, BeforeValidator(_normalize_cue_list_selector), _SCALAR_SCHEMA]
"""The number of a cue list, or "true" for the output's default list."""
MidiValue = Annotated[int, Field(ge=0, le=127)]
