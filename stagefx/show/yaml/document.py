"""A parsed YAML document, with the line number of each value."""

from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stagefx.show.diagnostics import KeyPath, ShowDiagnostic


@dataclass(frozen=True)
class YamlDocument:
    """The data of the file `path`, and the errors from which the parser recovered."""

    path: Path
    data: dict[str, Any]
    """Nested dictionaries, lists and strings."""
    line_numbers: dict[KeyPath, int]
    diagnostics: tuple[ShowDiagnostic, ...] = ()
    omitted_key_paths: tuple[KeyPath, ...] = ()
    """The keys that are missing from `data` because of `diagnostics`."""

    def create_diagnostic(self, key_path: KeyPath, message: str) -> ShowDiagnostic:
        """Return `message` at the line of `key_path`, or of its closest ancestor that is in the file."""
        while key_path not in self.line_numbers:
            key_path = key_path[:-1]
        return ShowDiagnostic(self.path, self.line_numbers[key_path], message)

    def remove_key_paths(self, key_paths: Set[KeyPath]) -> YamlDocument:
        """Return a copy without the values at `key_paths`. Reindexed list items keep their line numbers."""
        old_paths: dict[KeyPath, KeyPath] = {}
        data = _copy_without_paths(self.data, key_paths, old_paths)
        line_numbers = {
            new_path: self.line_numbers[old_path]
            for new_path, old_path in old_paths.items()
            if old_path in self.line_numbers
        }
        return YamlDocument(self.path, data, line_numbers)


def _copy_without_paths(
    value: Any,
    removed_paths: Set[KeyPath],
    old_paths: dict[KeyPath, KeyPath],
    old_path: KeyPath = (),
    new_path: KeyPath = (),
) -> Any:
    """Return a copy of `value` without `removed_paths`.

    `old_path` and `new_path` are the key paths of `value` before and after the removal. `old_paths` receives
    the former key path for each new one.
    """
    old_paths[new_path] = old_path
    if isinstance(value, dict):
        return {
            key: _copy_without_paths(item, removed_paths, old_paths, (*old_path, key), (*new_path, key))
            for key, item in value.items()
            if (*old_path, key) not in removed_paths
        }
    if isinstance(value, list):
        old_indices = [index for index in range(len(value)) if (*old_path, index) not in removed_paths]
        return [
            _copy_without_paths(
                value[index], removed_paths, old_paths, (*old_path, index), (*new_path, new_index)
            )
            for new_index, index in enumerate(old_indices)
        ]
    return value


def get_nested_value(data: Any, key_path: KeyPath) -> Any:
    """Return the value at `key_path` in `data`, or None if there is none."""
    for key in key_path:
        if isinstance(data, list):
            data = data[key] if isinstance(key, int) and 0 <= key < len(data) else None
        else:
            data = data.get(key) if isinstance(data, dict) else None
    return data
