"""Reading the names that a show's pose files and trained CNNs define."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stagefx.core.errors import StagefxError
from stagefx.core.observations import PoseKind
from stagefx.project.validation.files import validate_file
from stagefx.show.diagnostics import ValidationIssue
from stagefx.storage.formats.model_metadata import is_cnn_path, read_model_metadata
from stagefx.storage.formats.pose_file import PoseFileIndex, read_pose_index


class TaughtNames(NamedTuple):
    """The merged indexes of a show's pose files."""

    parts_by_name: dict[str, PoseKind]
    durations_s: dict[str, float]
    """The duration of each choreography."""
    issues: list[ValidationIssue]
    """One for each file that is unreadable or repeats a name."""


def read_taught_names(paths: Sequence[Path]) -> TaughtNames:
    """Read the names in `paths`, a show's `poses`. An unreadable file adds an issue and no names."""
    result = TaughtNames({}, {}, [])
    paths_by_name: dict[str, Path] = {}
    for index, path in enumerate(paths):
        key_path = ("poses", index)
        if file_issues := list(validate_file(path, key_path)):
            result.issues.extend(file_issues)
            continue
        try:
            file_index = _read_file_index(path)
        except StagefxError as error:
            result.issues.append(ValidationIssue(key_path, str(error)))
            continue
        if duplicate := min(paths_by_name.keys() & file_index.names, default=None):
            message = (
                f'"{duplicate}" is in both {paths_by_name[duplicate].name} and {path.name}; rename it in one'
            )
            result.issues.append(ValidationIssue(key_path, message))
        result.parts_by_name.update(dict.fromkeys(file_index.names, file_index.part))
        result.durations_s.update(file_index.durations_s)
        paths_by_name |= dict.fromkeys(file_index.names, path)
    return result


def _read_file_index(path: Path) -> PoseFileIndex:
    if is_cnn_path(path):
        metadata = read_model_metadata(path)
        kind: PoseKind = "picture" if metadata.part == "stage" else metadata.part
        return PoseFileIndex(kind, metadata.class_names, {})
    return read_pose_index(path)
