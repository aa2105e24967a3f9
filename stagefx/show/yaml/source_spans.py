"""The character offsets of each value in a YAML text."""

import re
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import yaml

from stagefx.show.diagnostics import KeyPath
from stagefx.show.yaml.events import parse_events


@dataclass
class SourceSpan:
    """The offsets of one YAML node, and the spans of its children by key or index."""

    start: int
    end: int
    is_block: bool = False
    """Whether it is a mapping or list in block style."""
    children: dict[str | int, SourceSpan] = field(default_factory=dict)
    entry_start: int = 0
    """The offset of its key or dash. For an item of a flow list, it equals `start`."""
    key_end: int | None = None

    def get_descendant(self, key_path: KeyPath) -> SourceSpan:
        """Return the span at `key_path` below this one."""
        return self.children[key_path[0]].get_descendant(key_path[1:]) if key_path else self


def parse_source_spans(text: str) -> SourceSpan:
    """Return the root span of `text`, which must be a valid document with LF line endings."""
    line_offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    events = parse_events(text)

    def get_offset(mark: Any) -> int:
        return line_offsets[mark.line] + mark.column

    def parse_node(event: Any) -> SourceSpan:
        span = SourceSpan(get_offset(event.start_mark), get_offset(event.end_mark))
        if not isinstance(event, yaml.CollectionStartEvent):
            span.end = span.start + len(text[span.start : span.end].rstrip())
            return span
        span.is_block, previous_end = not event.flow_style, span.start
        while not isinstance(child_event := next(events), yaml.CollectionEndEvent):
            if isinstance(event, yaml.MappingStartEvent):
                child = span.children[child_event.value] = parse_node(next(events))
                child.entry_start = get_offset(child_event.start_mark)
                child.key_end = get_offset(child_event.end_mark)
            else:
                child = span.children[len(span.children)] = parse_node(child_event)
                child.entry_start = (
                    _find_dash(text, previous_end, child.start) if span.is_block else child.start
                )
            previous_end = child.end
        span.end = previous_end if span.is_block else get_offset(child_event.end_mark)
        return span

    return parse_node(next(event for event in events if isinstance(event, yaml.NodeEvent)))


def _find_dash(text: str, start: int, end: int) -> int:
    """Return the offset of the first dash in `text` from `start` to `end`, outside comments and anchors."""
    matches = re.finditer(r"#.*|&\S+|(-)", text[start:end])
    return start + next(match.start() for match in matches if match[1])
