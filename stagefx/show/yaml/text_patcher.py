"""Applying the difference between two versions of a document's data to its YAML text."""

import re
from difflib import SequenceMatcher
from typing import Any

from stagefx.show.diagnostics import KeyPath
from stagefx.show.yaml.formatting import format_block_entry, format_flow_value, format_mapping_value
from stagefx.show.yaml.source_spans import SourceSpan, parse_source_spans

_COMMA_PATTERN = re.compile(r"\s*, *")


class YamlTextPatcher:
    """Edits `text`, which has LF line endings and a final newline, by splicing at source offsets.

    Its methods raise `yaml.YAMLError` if an intermediate text is invalid.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._root_span: SourceSpan | None = None

    def get_span(self, key_path: KeyPath) -> SourceSpan:
        """Return the span of `key_path` in the current text."""
        self._root_span = self._root_span or parse_source_spans(self.text)
        return self._root_span.get_descendant(key_path)

    def patch_value(self, key_path: KeyPath, old_value: Any, new_value: Any) -> None:
        """Change `old_value` at `key_path` to `new_value`, rewriting only the children that differ."""
        if old_value == new_value:
            return
        is_patchable = (
            new_value
            and old_value
            and type(old_value) is type(new_value)
            and self.get_span(key_path).children
        )
        if is_patchable and isinstance(new_value, dict):
            self._patch_mapping(key_path, old_value, new_value)
        elif is_patchable and isinstance(new_value, list):
            self._patch_list(key_path, old_value, new_value)
        else:
            self._replace_value(key_path, new_value)

    def move_block_item(self, list_path: KeyPath, source_index: int, target_index: int) -> None:
        """Move the item at `source_index` of the block list at `list_path` to `target_index`."""
        if source_index == target_index:
            return
        items = self.get_span(list_path).children
        start, end = self._get_range_with_comments(items[source_index])
        target_start, target_end = self._get_range_with_comments(items[target_index])
        item_text, is_forward = self.text[start:end], target_index > source_index
        separator_end, _ = self._get_range_with_comments(items[max(source_index, 1)])
        if self.text.endswith("\n\n", 0, separator_end):
            # A blank line separates the items, so one moves with this item.
            start, end = (start - 1, end) if source_index else (start, end + 1)
            item_text = f"\n{item_text}" if is_forward else f"{item_text}\n"
        # The later range changes first, so that the offsets of the earlier one stay valid.
        if is_forward:
            self._splice_text(target_end, target_end, item_text)
            self._splice_text(start, end, "")
        else:
            self._splice_text(start, end, "")
            self._splice_text(target_start, target_start, item_text)

    def _patch_mapping(
        self, key_path: KeyPath, old_entries: dict[str, Any], new_entries: dict[str, Any]
    ) -> None:
        for key, value in new_entries.items():
            if key in self.get_span(key_path).children:
                self.patch_value((*key_path, key), old_entries.get(key), value)
            elif old_entries.get(key) != value:
                self._insert_entry(key_path, key, value)
        for key in old_entries.keys() - new_entries.keys():
            if key in self.get_span(key_path).children:
                self._remove_entry((*key_path, key))

    def _patch_list(self, key_path: KeyPath, old_items: list[Any], new_items: list[Any]) -> None:
        matcher = SequenceMatcher(None, [*map(repr, old_items)], [*map(repr, new_items)], autojunk=False)
        # Old items are removed last, so that the list is never empty in between.
        obsolete_indices: list[int] = []
        for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            paired_count = min(old_end - old_start, new_end - new_start)
            for offset, value in enumerate(new_items[new_start:new_end]):
                index = new_start + len(obsolete_indices) + offset
                if offset < paired_count:
                    self.patch_value((*key_path, index), old_items[old_start + offset], value)
                else:
                    self._insert_entry(key_path, index, value)
            first_index = new_end + len(obsolete_indices)
            obsolete_indices += range(first_index, first_index + old_end - old_start - paired_count)
        for index in reversed(obsolete_indices):
            self._remove_entry((*key_path, index))

    def _replace_value(self, key_path: KeyPath, value: Any) -> None:
        span, parent = self.get_span(key_path), self.get_span(key_path[:-1])
        indent, depth = self._get_column(span.entry_start), len(key_path)
        if not (parent.is_block and key_path):
            self._splice_text(span.start, span.end, " " * (span.start == span.end) + format_flow_value(value))
        elif span.key_end is None:
            self._splice_text(span.entry_start, span.end, format_block_entry(0, value, indent, depth))
        else:
            colon_end = self.text.index(":", span.key_end) + 1
            self._replace_after_colon(span, colon_end, format_mapping_value(value, indent, depth))

    def _replace_after_colon(self, span: SourceSpan, colon_end: int, value_text: str) -> None:
        """Replace the value `span`, which follows the offset `colon_end`, with `value_text`.

        A comment on the line of its key is preserved.
        """
        if span.is_block:
            self._splice_text(self._get_first_child_line_start(span) - 1, self._get_line_end(span.end), "")
        inline_end = colon_end if span.is_block or span.start == span.end else span.end
        if value_text.startswith("\n"):
            line_end = self._get_line_end(inline_end)
            self._splice_text(line_end, line_end, value_text)
            self._splice_text(colon_end, inline_end, "")
        elif inline_end == colon_end:
            self._splice_text(colon_end, colon_end, value_text)
        else:
            self._splice_text(span.start, inline_end, value_text.removeprefix(" "))

    def _insert_entry(self, parent_path: KeyPath, key: str | int, value: Any) -> None:
        """Insert `value` under `key` in the collection at `parent_path`.

        It precedes the list item at the index `key` if there is one, and otherwise follows the last child.
        """
        parent = self.get_span(parent_path)
        next_child, last_child = parent.children.get(key), [*parent.children.values()][-1]
        if parent.is_block:
            indent = self._get_column(last_child.entry_start)
            entry_text = " " * indent + format_block_entry(key, value, indent, len(parent_path) + 1)
            is_multiline_section = not parent_path and "\n" in entry_text
            entry_text = "\n" * is_multiline_section + entry_text + "\n"
            end_offset = self._get_line_end(last_child.end) + 1
            offset = self._get_range_with_comments(next_child)[0] if next_child else end_offset
        else:
            entry_text = (
                format_flow_value(value) if isinstance(key, int) else format_flow_value({key: value})[1:-1]
            )
            entry_text = f"{entry_text}, " if next_child else f", {entry_text}"
            offset = next_child.entry_start if next_child else last_child.end
        self._splice_text(offset, offset, entry_text)

    def _remove_entry(self, key_path: KeyPath) -> None:
        span, parent = self.get_span(key_path), self.get_span(key_path[:-1])
        if parent.is_block:
            start, end = self._get_block_entry_range(span, is_section=len(key_path) == 1)
        else:
            start, end = self._get_flow_entry_range(span, parent)
        self._splice_text(start, end, "")

    def _get_flow_entry_range(self, span: SourceSpan, parent: SourceSpan) -> tuple[int, int]:
        """Return the range that removes `span` from `parent`, with one adjacent comma."""
        if comma := _COMMA_PATTERN.match(self.text, span.end):
            return span.entry_start, comma.end()
        previous_ends = [child.end for child in parent.children.values() if child.end <= span.entry_start]
        if previous_ends and self.text[previous_ends[-1] : span.entry_start].strip() == ",":
            return previous_ends[-1], span.end
        return span.entry_start, span.end

    def _get_block_entry_range(self, span: SourceSpan, is_section: bool) -> tuple[int, int]:
        """Return the offset range that removes `span` from a block mapping or list.

        If `is_section`, a key that has comments is excluded from the range.
        """
        start, end = self._get_line_start(span.entry_start), self._get_line_end(span.end) + 1
        if self.text[start : span.entry_start].strip():
            # The entry shares its line with a dash, so the next key moves up to follow that dash.
            return span.entry_start, len(self.text) - len(self.text[end:].lstrip())
        if is_section and span.is_block and "#" in self.text[span.entry_start : span.start]:
            # An empty section is valid, so its key stays with the comments on it.
            return self._get_first_child_line_start(span), end
        return start, end

    def _get_range_with_comments(self, item: SourceSpan) -> tuple[int, int]:
        """Return the range of the lines of `item`, including the comment lines directly above it."""
        start = self._get_line_start(item.entry_start)
        while start and self.text[self._get_line_start(start - 1) : start].lstrip(" ").startswith("#"):
            start = self._get_line_start(start - 1)
        return start, self._get_line_end(item.end) + 1

    def _get_first_child_line_start(self, span: SourceSpan) -> int:
        return self._get_line_start(min(child.entry_start for child in span.children.values()))

    def _get_column(self, offset: int) -> int:
        return offset - self._get_line_start(offset)

    def _get_line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _get_line_end(self, offset: int) -> int:
        return self.text.index("\n", offset)

    def _splice_text(self, start: int, end: int, replacement: str) -> None:
        self.text, self._root_span = self.text[:start] + replacement + self.text[end:], None
