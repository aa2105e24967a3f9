"""The scalar types of a show file. Their validators receive each YAML scalar as the string that was typed."""

import math
import re
import unicodedata
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, WithJsonSchema

from stagefx.core.limits import MAX_NAME_LENGTH
from stagefx.core.unicode_paths import resolve_unicode_path
from stagefx.show.suggestions import format_suggestion

SHOW_DIRECTORY_CONTEXT_KEY = "show_directory"
"""The key, in pydantic's validation context, of the directory against which a `ShowPath` is resolved."""
CUE_NUMBER_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,31}"
NAMED_COLORS = {
    "black": (0, 0, 0),
    "white": (255, 255, 255),
    "warm_white": (255, 214, 170),
    "red": (255, 0, 0),
    "orange": (255, 110, 0),
    "amber": (255, 170, 0),
    "gold": (255, 200, 60),
    "yellow": (255, 255, 0),
    "green": (0, 255, 0),
    "teal": (0, 170, 160),
    "cyan": (0, 255, 255),
    "blue": (0, 0, 255),
    "lavender": (180, 150, 255),
    "purple": (140, 0, 255),
    "magenta": (255, 0, 255),
    "pink": (255, 110, 170),
}

_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1.0, "min": 60.0}
_DECIMAL_PATTERN = r"\d{1,9}(?:\.\d*)?|\.\d+"


class QuotedString(str):
    """A YAML scalar that was quoted, and so is a string even if it looks like a number or a boolean."""


def resolve_show_path(show_directory: Path, path_text: str) -> Path:
    """Return `path_text` resolved against `show_directory`. It may have been written on Windows or macOS."""
    return resolve_unicode_path(show_directory, path_text.replace("\\", "/"))


def parse_duration_s(value: object) -> float:
    """Return the seconds in `value`, such as 400ms, 2s or 1:30. Raises ValueError if it is no time."""
    if isinstance(value, int | float) and math.isfinite(value) and value >= 0:
        return float(value)
    text = str(value).strip().lower()
    if match := re.fullmatch(rf"({_DECIMAL_PATTERN})\s*(?:(ms)|(s)(?:ec(?:ond)?s?)?|(min)(?:ute)?s?)", text):
        return float(match[1]) * _SECONDS_PER_UNIT[match[2] or match[3] or match[4]]
    if match := re.fullmatch(r"(\d{1,6}):([0-5]\d(?:\.\d+)?)", text):
        return 60 * int(match[1]) + float(match[2])
    if match := re.fullmatch(r"(\d{1,3}):([0-5]\d):([0-5]\d(?:\.\d+)?)", text):
        return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3])
    if re.fullmatch(_DECIMAL_PATTERN, text):
        if float(text) == 0:
            return 0.0
        raise ValueError(f"{text} needs a unit: write {text}s or {text}ms")
    raise ValueError(f'"{value}" is not a time; write it like 400ms, 2s or 1:30')


def _parse_cue_number(value: object) -> str:
    text = str(value).strip()
    if not isinstance(value, str | int) or not re.fullmatch(CUE_NUMBER_PATTERN, text):
        raise ValueError(f'"{value}" is not a cue number; use letters, digits and dots, like 5, 1.10 or A2')
    return text


def _parse_show_path(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip() or "\0" in str(value):
        raise ValueError(f'expected the path of a file or directory, not "{value}"')
    return resolve_show_path((info.context or {}).get(SHOW_DIRECTORY_CONTEXT_KEY, Path()), str(value))


def _parse_color(value: object) -> object:
    """Return the RGB triple for a name or hex string. Any other `value` is left to the tuple's validator."""
    if not isinstance(value, str):
        return value
    text = value.strip().lower().replace(" ", "_")
    if match := re.fullmatch(r"#([0-9a-f]{3})|#?([0-9a-f]{6})", text):
        return tuple(bytes.fromhex(match[2] or "".join(2 * digit for digit in match[1])))
    if text not in NAMED_COLORS:
        suggestion = format_suggestion(text, NAMED_COLORS)
        raise ValueError(f'"{value}" is not a colour like "#ff8800" or amber{suggestion}')
    return NAMED_COLORS[text]


def _parse_level(value: object) -> float:
    match = re.fullmatch(rf"({_DECIMAL_PATTERN})\s*(%?)", str(value).strip())
    if not match or (level := float(match[1]) / (100 if match[2] else 1)) > 1:
        raise ValueError(f'"{value}" is not a level; write it from 0 to 1, or like 50%')
    return level


def _normalize_name(name: str) -> str:
    """Return `name` in NFC. Poses are named after directories, whose names macOS stores in NFD."""
    return unicodedata.normalize("NFC", name.strip())


def _wrap_in_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


_Item = TypeVar("_Item")
_Byte = Annotated[int, Field(ge=0, le=255)]
_STRING_OR_NUMBER_SCHEMA = WithJsonSchema({"type": ["string", "number"]})

Seconds = Annotated[float, BeforeValidator(parse_duration_s), _STRING_OR_NUMBER_SCHEMA]
CueNumber = Annotated[str, BeforeValidator(_parse_cue_number), _STRING_OR_NUMBER_SCHEMA]
ShowPath = Annotated[Path, BeforeValidator(_parse_show_path)]
RgbColor = Annotated[
    tuple[_Byte, _Byte, _Byte],
    BeforeValidator(_parse_color, json_schema_input_type=str | tuple[int, int, int]),
]
NormalizedLevel = Annotated[float, BeforeValidator(_parse_level), _STRING_OR_NUMBER_SCHEMA]
NormalizedName = Annotated[
    str, Field(min_length=1, max_length=MAX_NAME_LENGTH), AfterValidator(_normalize_name)
]
OneOrMany = Annotated[tuple[_Item, ...], BeforeValidator(_wrap_in_list)]
"""A list whose brackets may be omitted around a single item."""
