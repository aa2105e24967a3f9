"""Removing camera credentials and desk passcodes from a show's text, for a journal or an archive."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from stagefx.core.diagnostics.redaction import redact_embedded_urls, redact_url
from stagefx.show.diagnostics import ValidationIssue
from stagefx.show.schema.field_types import QuotedString
from stagefx.show.schema.root import Show
from stagefx.show.yaml.events import (
    BYTE_ORDER_MARK,
    CLOSING_QUOTES,
    NULL_SCALARS,
    OPENING_QUOTES,
    parse_events,
)
from stagefx.show.yaml.formatting import format_flow_value

SECRET_PLACEHOLDER = "WITHHELD"
"""Valid as a passcode, in any part of a URL, and as a plain YAML scalar."""

_COMMENTED_PASSCODE_PATTERN = re.compile(r"""(\bpass(?:code|word)["']?\s*[:=]\s*).+""", re.IGNORECASE)
_COMMENT_PATTERN = re.compile(r"(?<!\S)#[^\r\n]*")


def redact_show_secrets(text: str) -> str:
    """Return the valid show `text` with each secret replaced by `SECRET_PLACEHOLDER`, in comments too.

    The layout is preserved. So is every value that a step sends, so the result compiles to the same actions.
    """
    byte_order_mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
    text = text.removeprefix(byte_order_mark)
    line_offsets = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text))]
    redactor = _ScalarRedactor()
    separators, scalars, offset = [], [], 0
    for key, event in _iterate_scalars(text):
        start, end = (line_offsets[mark.line] + mark.column for mark in (event.start_mark, event.end_mark))
        source_text = text[start:end].rstrip()
        separators.append(text[offset:start])
        scalars.append(redactor.redact_scalar(key, event, source_text))
        offset = start + len(source_text)
    separators.append(text[offset:])
    return byte_order_mark + "".join(
        _COMMENT_PATTERN.sub(lambda match: _redact_comment(match[0], redactor.passcodes), separator) + scalar
        for separator, scalar in zip(separators, [*scalars, ""], strict=True)
    )


def find_redacted_secrets(show: Show) -> Iterator[ValidationIssue]:
    """Yield a warning for each value of `show` that `redact_show_secrets` replaced."""
    remedy = f"was withheld when the show was packed; type it in place of {SECRET_PLACEHOLDER}"
    if "://" in show.camera and SECRET_PLACEHOLDER in show.camera:
        yield ValidationIssue(("camera",), f"the camera's login or stream key {remedy}", is_warning=True)
    for name, output in show.outputs.items():
        if output.type == "qlab" and output.passcode == SECRET_PLACEHOLDER:
            yield ValidationIssue(("outputs", name, "passcode"), f"the passcode {remedy}", is_warning=True)


class _ScalarRedactor:
    """Redacts the scalars and aliases of one document, which it must be given in document order."""

    def __init__(self) -> None:
        self.passcodes: set[str] = set()
        self._values_by_anchor: dict[str, str] = {}
        self._redacted_anchors: set[str] = set()

    def redact_scalar(self, key: str | None, event: Any, source_text: str) -> str:
        """Return the text that replaces `source_text`, the source of `event` under the mapping key `key`."""
        is_alias = isinstance(event, yaml.AliasEvent)
        value = self._values_by_anchor.get(event.anchor, "") if is_alias else event.value
        new_value = value if source_text in NULL_SCALARS else _redact_value(key, value)
        is_secret = new_value != value
        if is_secret and key == "passcode":
            self.passcodes.add(value)
        if is_alias:
            # An alias outside a secret's key keeps the value that its anchor had.
            is_inlined = is_secret or event.anchor in self._redacted_anchors
            return format_flow_value(new_value) if is_inlined else source_text
        anchor_prefix = ""
        if event.anchor:
            anchor_prefix = f"&{event.anchor} "
            self._values_by_anchor[event.anchor] = QuotedString(value) if event.style else value
            (self._redacted_anchors.add if is_secret else self._redacted_anchors.discard)(event.anchor)
        return anchor_prefix + format_flow_value(new_value) if is_secret else source_text


def _iterate_scalars(text: str) -> Iterator[tuple[str | None, Any]]:
    """Yield each scalar or alias event of `text`, with its key if it is the value of a mapping."""
    key = None
    # For each open mapping, the number of keys and values so far; None for a sequence.
    child_counts: list[int | None] = [None]
    for event in parse_events(text):
        if isinstance(event, yaml.CollectionEndEvent):
            child_counts.pop()
        elif isinstance(event, yaml.NodeEvent):
            child_count = child_counts[-1]
            child_counts[-1] = None if child_count is None else child_count + 1
            if isinstance(event, yaml.CollectionStartEvent):
                child_counts.append(0 if isinstance(event, yaml.MappingStartEvent) else None)
            else:
                yield key if child_count and child_count % 2 else None, event
                key = getattr(event, "value", None)


def _redact_value(key: str | None, value: str) -> str:
    if key == "passcode" and value:
        return SECRET_PLACEHOLDER
    if key == "camera" and "://" in value:
        # The parser treats typographic quotes around a value as quotes.
        url = value.strip(OPENING_QUOTES + CLOSING_QUOTES)
        redacted_url = redact_url(url, SECRET_PLACEHOLDER, keep_user_name=False)
        return value if redacted_url == url else redacted_url
    return value


def _redact_comment(comment: str, passcodes: set[str]) -> str:
    comment = _COMMENTED_PASSCODE_PATTERN.sub(rf"\1{SECRET_PLACEHOLDER}", comment)
    for passcode in passcodes:
        comment = "#" + re.sub(rf"(?<!\w){re.escape(passcode)}(?!\w)", SECRET_PLACEHOLDER, comment[1:])
    return redact_embedded_urls(comment, SECRET_PLACEHOLDER, keep_user_name=False)
