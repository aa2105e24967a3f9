"""Parsing YAML with line numbers. Every scalar stays a string, so 1.10, 010, `no` and 1:30 are preserved."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import yaml

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.file_errors import create_read_error
from stagefx.show.diagnostics import KeyPath, ShowDiagnostic, ShowValidationError
from stagefx.show.schema.field_types import QuotedString
from stagefx.show.yaml.document import YamlDocument
from stagefx.show.yaml.events import (
    CLOSING_QUOTES,
    NULL_SCALARS,
    OPENING_QUOTES,
    normalize_text,
    parse_events,
)
from stagefx.show.yaml.syntax_errors import describe_syntax_error

MAX_SHOW_BYTES = 2 * 2**20
MAX_NESTING_DEPTH = 16
MAX_VALUE_COUNT = 200_000
"""An alias counts as all the values that it expands to."""

_CHARACTERS_PER_VALUE = 100
"""A long string counts as several values, or its aliases would multiply the work without a limit."""
_MAX_QUOTED_COMMENT_LENGTH = 80
_CONTROL_CHARACTER_PATTERN = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]"
)
_UNICODE_SPACE_PATTERN = re.compile("^[ -]*(?:[\\w]+:)?[\u00a0\u2002-\u200b\u202f\u3000]", re.MULTILINE)


def read_show_text(path: Path) -> str:
    """Return the text of `path`, which may be UTF-8, UTF-16 or UTF-32 and at most `MAX_SHOW_BYTES` long."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SHOW_BYTES + 1)
    except OSError as error:
        raise create_read_error(path, error) from error
    if len(content) > MAX_SHOW_BYTES:
        raise StagefxError(
            f"{path} is larger than {MAX_SHOW_BYTES >> 20} MB, the limit for a show file",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy="check the path, or split the show",
        )
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line_number = content.count(b"\n", 0, error.start) + 1
        message = "this is not UTF-8 text; save the file as UTF-8"
        raise ShowValidationError([ShowDiagnostic(path, line_number, message)]) from None


def parse_yaml_document(text: str, path: Path) -> YamlDocument:
    """Parse `text`, the content of `path`.

    Raises `ShowValidationError` only if parsing cannot continue. Other errors are in the result.
    """
    return _DocumentParser(normalize_text(text), path).parse_document()


class _AnchoredValue(NamedTuple):
    """A value with a YAML anchor, and the size that each of its aliases adds to the document."""

    value: Any
    value_count: int
    depth: int


class _DocumentParser:
    """Builds values from parse events, so that size limits apply before memory is allocated."""

    def __init__(self, text: str, path: Path) -> None:
        self._text, self._path = text, path
        self._lines = text.split("\n")
        self._events = parse_events(text)
        self._line_numbers: dict[KeyPath, int] = {(): 1}
        self._anchors: dict[str, _AnchoredValue] = {}
        self._diagnostics: list[ShowDiagnostic] = []
        self._omitted_key_paths: list[KeyPath] = []
        self._value_count = 0
        self._max_depth = 0
        """The greatest depth reached inside the value that is being parsed."""

    def parse_document(self) -> YamlDocument:
        """Consume every event, and return the document."""
        self._validate_characters()
        data = None
        try:
            for event in self._events:
                if not isinstance(event, yaml.NodeEvent) or _is_empty_scalar(event):
                    continue
                if data is not None:
                    message = "a second document starts here; remove the `---` above it"
                    self._raise_error(_get_line_number(event), message)
                data = self._parse_value(event, ())
        except yaml.MarkedYAMLError as error:
            self._raise_error(*describe_syntax_error(error, self._lines))
        if not isinstance(data, dict):
            message = "a show file holds keys like `name:`, `poses:` and `cues:`, and this one has none"
            self._raise_error(1, message)
        return YamlDocument(
            self._path, data, self._line_numbers, tuple(self._diagnostics), tuple(self._omitted_key_paths)
        )

    def _validate_characters(self) -> None:
        if len(self._text) > MAX_SHOW_BYTES:
            self._raise_error(1, f"the show is larger than {MAX_SHOW_BYTES >> 20} MB")
        for pattern, description in (
            (_CONTROL_CHARACTER_PATTERN, "a control character"),
            (_UNICODE_SPACE_PATTERN, "a special space, as from a web page"),
        ):
            if match := pattern.search(self._text):
                message = f"this line holds {description} (U+{ord(match[0][-1]):04X}); type the line again"
                self._raise_error(self._text.count("\n", 0, match.start()) + 1, message)

    def _raise_error(self, line_number: int, message: str) -> NoReturn:
        diagnostic = ShowDiagnostic(self._path, line_number, message)
        raise ShowValidationError([*self._diagnostics, diagnostic]) from None

    def _record_error(self, event: Any, message: str) -> None:
        self._diagnostics.append(ShowDiagnostic(self._path, _get_line_number(event), message))

    def _enforce_limits(self, event: Any, value_count: int, depth: int) -> None:
        """Count `value_count` more values at `depth`, and raise at `event` if that exceeds a limit."""
        self._value_count += value_count
        self._max_depth = max(self._max_depth, depth)
        if depth > MAX_NESTING_DEPTH:
            self._raise_error(
                _get_line_number(event), f"values are nested more than {MAX_NESTING_DEPTH} deep"
            )
        if self._value_count > MAX_VALUE_COUNT:
            message = f"the show holds more than {MAX_VALUE_COUNT:,} values, counting its aliases"
            self._raise_error(_get_line_number(event), message)

    def _parse_value(self, event: Any, key_path: KeyPath) -> Any:
        """Consume the node at `key_path` that starts with `event`, and return its value."""
        depth = len(key_path)
        if isinstance(event, yaml.AliasEvent):
            if (anchored := self._anchors.get(str(event.anchor))) is None:
                message = f"there is no finished `&{event.anchor}` above this `*{event.anchor}`"
                self._raise_error(_get_line_number(event), message)
            self._enforce_limits(event, anchored.value_count, depth + anchored.depth)
            return anchored.value
        outer_value_count, outer_max_depth, self._max_depth = self._value_count, self._max_depth, 0
        self._enforce_limits(event, 1 + len(getattr(event, "value", "")) // _CHARACTERS_PER_VALUE, depth)
        if event.tag and not event.tag.endswith(":str"):
            self._record_error(
                event, f"`{event.tag}` is a YAML tag, which shows do not use; text needs quotes"
            )
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = self._parse_scalar(event)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._parse_mapping(key_path)
        else:
            value = self._parse_sequence(key_path)
        if event.anchor:
            value_count = self._value_count - outer_value_count
            self._anchors[event.anchor] = _AnchoredValue(value, value_count, self._max_depth - depth)
        self._max_depth = max(self._max_depth, outer_max_depth)
        return value

    def _parse_scalar(self, event: yaml.ScalarEvent) -> str:
        text = event.value
        if event.style or event.tag:
            return QuotedString(text)
        if text and text[0] in OPENING_QUOTES:
            if len(text) > 1 and text[-1] in CLOSING_QUOTES:
                return QuotedString(text[1:-1])
            if not any(quote in text[1:] for quote in CLOSING_QUOTES):
                message = f'{text} opens a curly quote, which YAML does not know; use straight ones: "'
                self._record_error(event, message)
        return text

    def _parse_sequence(self, key_path: KeyPath) -> list[Any]:
        items: list[Any] = []
        argument_events: list[yaml.ScalarEvent] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            if _is_empty_scalar(event):
                self._record_error(event, "this list item is empty; fill it in or remove the dash")
                continue
            item_path = (*key_path, len(items))
            self._line_numbers[item_path] = _get_line_number(event)
            items.append(self._parse_value(event, item_path))
            if key_path[-1:] == ("args",) and isinstance(event, yaml.ScalarEvent) and not event.style:
                argument_events.append(event)
        self._check_decimal_commas(argument_events)
        return items

    def _check_decimal_commas(self, events: list[Any]) -> None:
        """Report two integers in `events` joined by only a comma, like 0,5. A longer run is a list."""
        runs: list[list[Any]] = []
        for event in events:
            if runs and event.start_mark.index == runs[-1][-1].end_mark.index + 1:
                runs[-1].append(event)
            else:
                runs.append([event])
        for run in runs:
            if re.fullmatch(r"[-+]?[0-9]+,[0-9]+", text := ",".join(event.value for event in run)):
                number, pair = text.replace(",", "."), text.replace(",", ", ")
                message = f"{text} has a decimal comma; write {number}, or {pair} for two arguments"
                self._record_error(run[0], message)

    def _parse_mapping(self, key_path: KeyPath) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        merged_entries: dict[str, Any] = {}
        while not isinstance(key_event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key_event, yaml.ScalarEvent):
                self._raise_error(_get_line_number(key_event), "a key must be plain text; check the brackets")
            key, event = str(self._parse_scalar(key_event)), next(self._events)
            entry_path = (*key_path, key)
            self._enforce_limits(key_event, len(key) // _CHARACTERS_PER_VALUE, len(entry_path))
            if entry_path in self._line_numbers:
                self._skip_duplicate_entry(key_event, event, entry_path)
                continue
            self._line_numbers[entry_path] = _get_line_number(key_event)
            if _is_null_scalar(event):
                continue  # A program that generates YAML writes null for an omitted setting.
            if _is_empty_scalar(event):
                self._report_missing_value(key_event, entry_path)
            elif key == "<<":
                merged_entries = self._merge_mappings(key_event, self._parse_value(event, entry_path))
            else:
                entries[key] = self._parse_value(event, entry_path)
        return merged_entries | entries if merged_entries else entries

    def _skip_duplicate_entry(self, key_event: Any, value_event: Any, key_path: KeyPath) -> None:
        """Report at `key_event` that `key_path` is a duplicate, and consume the node at `value_event`."""
        key, first_line_number = key_path[-1], self._line_numbers[key_path]
        self._record_error(key_event, f'"{key}" is here and on line {first_line_number}; make them one')
        self._omitted_key_paths.append(key_path)
        self._parse_value(value_event, (*key_path[:-1], f"{key} at {key_event.start_mark.index}"))

    def _merge_mappings(self, key_event: Any, value: Any) -> dict[str, Any]:
        """Return the merged entries of `value`, the operand of the merge key `key_event`.

        The first mapping takes precedence.
        """
        mappings = value if isinstance(value, list) else [value]
        if not all(isinstance(mapping, dict) for mapping in mappings):
            message = "`<<` takes the alias of a mapping, like `<<: *slow`"
            self._raise_error(_get_line_number(key_event), message)
        return {key: item for mapping in reversed(mappings) for key, item in mapping.items()}

    def _report_missing_value(self, key_event: Any, key_path: KeyPath) -> None:
        """Record at `key_event` the likely reason why `key_path` has no value, except for empty sections."""
        key, end_mark = key_event.value, key_event.end_mark
        line = self._lines[end_mark.line]
        text_before = line[max(0, key_event.start_mark.column - 2) : key_event.start_mark.column]
        text_after = line[end_mark.column : end_mark.column + _MAX_QUOTED_COMMENT_LENGTH]
        if comment := re.match(r"\s*:\s*(#\w+)", text_after):
            message = f'# starts a comment, so "{key}" is empty; add quotes: "{comment[1]}"'
        elif ":" in key:
            message = f'"{key}" needs a space after its colon'
        elif re.fullmatch(r"[0-9]+[a-z%]*", key) and re.search(r"[0-9],\Z", text_before):
            message = f'the number before "{key}" has a decimal comma; write a point, like 0.5'
        elif len(key_path) > 1:
            message = f'"{key}" has no value; give it one, or remove it. Text with a comma may need quotes'
        else:
            return  # A section whose items are all commented out.
        self._record_error(key_event, message)
        self._omitted_key_paths.append((*key_path[:-1], key.partition(":")[0]))


def _get_line_number(event: Any) -> int:
    return event.start_mark.line + 1


def _is_empty_scalar(event: Any) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not event.value and not event.style and not event.tag


def _is_null_scalar(event: Any) -> bool:
    return isinstance(event, yaml.ScalarEvent) and event.value in NULL_SCALARS and not event.style
