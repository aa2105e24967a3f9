"""Formatting strings, lists and dictionaries as YAML in the style of a show file."""

import json
import re
from typing import Any

from stagefx.show.schema.field_types import QuotedString

_MAX_FLOW_MAPPING_LENGTH = 90
_INDENT_WIDTH = 2
_PLAIN_SCALAR_PATTERN = re.compile(r"(?:[\w/.]|-[\w.])(?:[^\0-\x1f,\[\]{}#:?\"'\\]|:(?=\w))*(?<! )")
_YAML_KEYWORDS = {"null", "yes", "no", "on", "off"}


def format_flow_value(value: Any) -> str:
    """Return `value` in flow style on one line, quoting a string only where it is needed or was quoted."""
    if isinstance(value, dict):
        entries = (f"{format_flow_value(key)}: {format_flow_value(item)}" for key, item in value.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(format_flow_value, value)) + "]"
    is_plain = (
        _PLAIN_SCALAR_PATTERN.fullmatch(value) and value.isprintable() and value.lower() not in _YAML_KEYWORDS
    )
    if is_plain and not isinstance(value, QuotedString):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)


def format_mapping_value(value: Any, indent: int, depth: int) -> str:
    """Return the text after a key's colon for `value`. `indent` is the key's, and `depth` the value's."""
    if not _uses_block_style(value, depth):
        return f" {format_flow_value(value)}"
    keys = value if isinstance(value, dict) else range(len(value))
    indent += _INDENT_WIDTH
    return "".join(
        f"\n{' ' * indent}{format_block_entry(key, value[key], indent, depth + 1)}" for key in keys
    )


def format_block_entry(key: str | int, value: Any, indent: int, depth: int) -> str:
    """Return the block entry for `value` at `indent` and `depth`: a list item if `key` is an index."""
    if isinstance(key, str):
        return f"{format_flow_value(key)}:{format_mapping_value(value, indent, depth)}"
    # A cue, trigger or control always uses block style, like a top-level section.
    is_section_item = depth == 2 and isinstance(value, dict)
    return f"- {format_mapping_value(value, indent, 1 if is_section_item else depth).lstrip()}"


def _uses_block_style(value: Any, depth: int) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value)
    if not (isinstance(value, dict) and value):
        return False
    is_nested = any(isinstance(item, dict) for item in value.values())
    return depth == 1 or is_nested or len(format_flow_value(value)) > _MAX_FLOW_MAPPING_LENGTH
