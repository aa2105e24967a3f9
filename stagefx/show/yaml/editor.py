"""Changing values in a show's text. Only changed values are rewritten, so comments and layout are kept."""

# ruamel.yaml 0.19 is unsuitable here. It passed none of the 15 minimal-edit cases in the tests, since it
# re-indents untouched lines, and on moving a cue it left the comments behind and produced invalid YAML.

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.show.diagnostics import KeyPath, ShowValidationError
from stagefx.show.yaml.document import get_nested_value
from stagefx.show.yaml.events import BYTE_ORDER_MARK, normalize_text
from stagefx.show.yaml.parser import MAX_NESTING_DEPTH, parse_yaml_document
from stagefx.show.yaml.text_patcher import YamlTextPatcher


def set_yaml_value(text: str, key_path: KeyPath, value: Any) -> str:
    """Return `text` with `value` at `key_path`.

    None removes the value. In a list, the index after the last item appends.
    """
    old_data = _parse_data(text)
    new_data = _copy_with_value(old_data, key_path, _stringify_scalars(value, MAX_NESTING_DEPTH))
    return _apply_edit(text, new_data, lambda patcher: patcher.patch_value((), old_data, new_data))


def move_yaml_item(text: str, key_path: KeyPath, target_index: int) -> str:
    """Return `text` with the list item at `key_path`, and its comments, moved to `target_index`."""
    old_data, list_path, source_index = _parse_data(text), key_path[:-1], key_path[-1]
    old_items = get_nested_value(old_data, list_path)
    item_count = len(old_items) if isinstance(old_items, list) else 0
    if not isinstance(source_index, int) or {source_index, target_index} - {*range(item_count)}:
        raise StagefxError(
            f"cannot move index {source_index!r} to index {target_index} in a list of {item_count} items",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="use indices within the list",
        )
    new_items = list(old_items)
    new_items.insert(target_index, new_items.pop(source_index))
    new_data = _copy_with_value(old_data, list_path, new_items)

    def move_item(patcher: YamlTextPatcher) -> None:
        if patcher.get_span(list_path).is_block:
            patcher.move_block_item(list_path, source_index, target_index)
        else:
            patcher.patch_value((), old_data, new_data)

    return _apply_edit(text, new_data, move_item)


def _apply_edit(text: str, expected_data: Any, edit: Callable[[YamlTextPatcher], None]) -> str:
    """Return `text` as changed by `edit`, with its original byte order mark and line endings.

    The result must parse to `expected_data`, so that an unforeseen layout cannot corrupt the show.
    """
    patcher = YamlTextPatcher(normalize_text(text).removesuffix("\n") + "\n")
    try:
        edit(patcher)
        is_exact = _parse_data(patcher.text) == expected_data
    except yaml.YAMLError, ShowValidationError:
        is_exact = False
    if not is_exact:
        raise StagefxError(
            "that change would alter more than it should, most likely through an anchor (&name) or a `<<`",
            code=ErrorCode.CONFLICT,
            remedy="make it in the text of the show file",
        )
    byte_order_mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
    newline = match[0] if (match := re.search("\r\n?|\n", text)) else "\n"
    return byte_order_mark + patcher.text.replace("\n", newline)


def _parse_data(text: str) -> dict[str, Any]:
    document = parse_yaml_document(text, Path("the show"))
    if document.diagnostics:
        raise ShowValidationError(document.diagnostics)
    return document.data


def _stringify_scalars(value: Any, max_depth: int) -> Any:
    """Return `value` as the parser would return it: with strings for scalars, and without None items.

    Raises `StagefxError` if it is nested deeper than `max_depth`.
    """
    if max_depth < 0:
        raise StagefxError(
            f"values are nested more than {MAX_NESTING_DEPTH} deep",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy="use a flatter value",
        )
    if isinstance(value, dict):
        return {
            str(key): _stringify_scalars(item, max_depth - 1)
            for key, item in value.items()
            if item is not None
        }
    if isinstance(value, list | tuple):
        return [_stringify_scalars(item, max_depth - 1) for item in value if item is not None]
    return value if value is None or isinstance(value, str) else str(value).lower()


def _copy_with_value(data: Any, key_path: KeyPath, value: Any, is_root: bool = True) -> Any:
    """Return a copy of `data` with `value` at `key_path`. If `is_root`, an emptied section is removed."""
    if not key_path:
        return value
    key = key_path[0]
    child = _copy_with_value(get_nested_value(data, (key,)), key_path[1:], value, is_root=False)
    if isinstance(key, int) and isinstance(data, list | None) and 0 <= key <= len(items := data or []):
        return [*items[:key], *([] if child is None else [child]), *items[key + 1 :]]
    if not (isinstance(key, str) and isinstance(data, dict | None)):
        raise StagefxError(
            f"the key or index {key!r} is not valid for the value {data!r:.60}",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="use a key for a mapping, and an index up to the length for a list",
        )
    entries = (data or {}) | {key: child}
    if child is None or (is_root and child in ([], {})):
        del entries[key]
    return entries
