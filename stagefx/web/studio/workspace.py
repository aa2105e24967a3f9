"""The show that the studio edits. Nothing is cached, because any other program may change the file."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.observations import PoseKind
from stagefx.project.loader import LoadedShow, load_parsed_show, load_project, load_show_sections
from stagefx.project.taught_names import read_taught_names
from stagefx.project.validation.summary import list_warnings
from stagefx.show.diagnostics import ShowDiagnostic, ShowValidationError
from stagefx.show.loader import parse_partial_show, validate_document
from stagefx.show.schema.root import Show
from stagefx.show.yaml.editor import set_yaml_value
from stagefx.show.yaml.parser import parse_yaml_document
from stagefx.web.studio.show_file import VersionedShowFile, compute_version

_PROJECTOR_IMAGE_KEYS = ("preshow", "closing")


@dataclass
class ShowInspection:
    """The results of parsing and validating a show file, up to the first stage that fails."""

    text: str
    data: dict[str, Any] | None = None
    """The YAML as written, or None after a syntax error."""
    show: Show = field(default_factory=Show)
    """The valid part of `data`."""
    kinds_by_pose_name: Mapping[str, PoseKind] = field(default_factory=dict)
    errors: Sequence[ShowDiagnostic] = ()
    warnings: list[str] = field(default_factory=list)


class ShowWorkspace:
    """Reads and edits the show file at `path`. Any thread may call its methods."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.directory = path.parent
        self._file = VersionedShowFile(path)
        self._write_lock = threading.Lock()

    def read_show(self) -> Show:
        """Return the valid part of the show, which is empty if the file cannot be parsed."""
        with suppress(StagefxError):
            return parse_partial_show(self._file.read_text(), self.path).show
        return Show()

    def inspect_show(self) -> ShowInspection:
        """Parse the show once, and validate it as `stagefx check` does. Errors are returned, not raised."""
        inspection = ShowInspection(self._file.read_text())
        try:
            document = parse_yaml_document(inspection.text, self.path)
            inspection.data = document.data
            parse_result = validate_document(document)
            inspection.show = parse_result.show
            loaded_show = load_parsed_show(parse_result, inspection.text, decode_media=True)
        except ShowValidationError as error:
            inspection.errors = error.diagnostics
            inspection.kinds_by_pose_name = read_taught_names(inspection.show.poses).parts_by_name
        else:
            inspection.kinds_by_pose_name = loaded_show.parts_by_name
            inspection.warnings = [
                warning.replace(str(self.path), self.path.name) for warning in list_warnings(loaded_show)
            ]
        return inspection

    def load_projector_only_show(self) -> LoadedShow:
        """Return a show with only the screen's settings, so that errors elsewhere do not prevent its use."""
        settings = parse_yaml_document(self._file.read_text(), self.path).data.get("projector") or {}
        if isinstance(settings, dict):
            settings = {key: value for key, value in settings.items() if key not in _PROJECTOR_IMAGE_KEYS}
        return load_show_sections(self.path, {"projector": settings})

    def apply_edit(self, edit_text: Callable[[str], str], expected_version: str) -> None:
        """Save the result of `edit_text` if the file has `expected_version`.

        Raises `StagefxError` if the edit adds a validation error. Errors that existed before are allowed.
        """
        with self._write_lock:
            old_text = self._file.read_version(expected_version)
            new_text = edit_text(old_text)
            new_errors = self._count_errors(new_text)
            if new_errors and (added_errors := new_errors - self._count_errors(old_text)):
                raise StagefxError("\n".join(added_errors), code=ErrorCode.INVALID_SHOW)
            self._file.save_text(new_text, expected_version)

    def update_section(self, key: str, update_value: Callable[[Any], Any]) -> None:
        """Replace the value of the top-level `key` by `update_value(value)`, whatever the file's version."""
        with self._write_lock:
            text = self._file.read_text()
            value = update_value(parse_yaml_document(text, self.path).data.get(key))
            self._file.save_text(set_yaml_value(text, (key,), value), compute_version(text))

    def write_text(self, text: str, expected_version: str) -> None:
        """Save `text` without validation, if the file has `expected_version`.

        A browser sends only line feeds, so they are converted if the file has CRLF line endings.
        """
        with self._write_lock:
            uses_crlf = "\r\n" in self._file.read_text()
            self._file.save_text(text.replace("\n", "\r\n") if uses_crlf else text, expected_version)

    def undo_edit(self) -> None:
        """Revert the latest edit."""
        with self._write_lock:
            self._file.undo_edit()

    def redo_edit(self) -> None:
        """Apply the latest reverted edit again."""
        with self._write_lock:
            self._file.redo_edit()

    def get_history_counts(self, current_text: str) -> tuple[int, int]:
        """Return the numbers of available undos and redos, given that the file holds `current_text`."""
        return self._file.get_history_counts(current_text)

    def _count_errors(self, text: str) -> Counter[str]:
        """Return the occurrence count of each error message in the show `text`."""
        try:
            load_project(self.path, text)
        except ShowValidationError as error:
            return Counter(diagnostic.message for diagnostic in error.diagnostics)
        return Counter()
