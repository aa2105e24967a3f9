"""The `.poses` format: a zip of a JSON index and NumPy arrays for each example, with no pickle."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from stagefx.core.choreography import SAMPLE_RATE_HZ, STORED_JOINTS
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.file_errors import create_read_error
from stagefx.core.format_version import check_format_version
from stagefx.core.observations import PoseKind
from stagefx.storage.output_files import OutputFileType, has_zip_format, open_output

if TYPE_CHECKING:
    from stagefx.core.arrays import FloatArray

POSE_FORMAT_NAME = "stagefx poses"
POSE_FORMAT_VERSION = 2
"""Version 2 adds the part "choreography", durations, views of hands, held shapes and view angles."""
NO_POSE_LABEL = "_none"
MAX_UNPACKED_BYTES = 256 * 2**20

_INDEX_MEMBER = "index.json"
_RESERVED_INDEX_BYTES = 2**22
_FLOAT32_BYTES = 4
_MAX_VIEW_ANGLE_COUNT = 8
_TRAILING_SHAPES = {
    "body": (33, 6),
    "hand": (21, 4),
    "movement": (33, 6),
    "choreography": (len(STORED_JOINTS), 3),
}
"""The last two dimensions of an example's array, by part."""
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(AttributeError, KeyError, MemoryError, IndexError, TypeError, ValueError),
)

POSE_FILE_TYPE = OutputFileType(
    "a poses file", lambda file: has_zip_format(file, _INDEX_MEMBER, POSE_FORMAT_NAME)
)


@dataclass(frozen=True)
class PoseExample:
    """The keypoints of one labelled example."""

    name: str
    """The pose's name, or `NO_POSE_LABEL` for a negative example."""
    source: str
    """The path of the image or video, relative to the examples directory."""
    values: FloatArray
    """The models' raw output, so that a newer matcher can use an old file. Its shape depends on the part.

    A take of a choreography is (sample, performer, joint, 3) on the first take's time base, with zeros for a
    performer who is not in view.
    """
    views: FloatArray | None = None
    """For each hand in `values`, the result of `pack_hand_views`, if the library has an `embedding_id`."""


@dataclass(frozen=True)
class PoseLibrary:
    """The content of a pose file."""

    part: PoseKind
    is_sided: bool
    thresholds: Mapping[str, float]
    """For each pose, the distance beyond which it is unknown. Empty for choreographies."""
    examples: tuple[PoseExample, ...]
    embedding_id: str | None = None
    """Identifies the model that produced the examples' `views`, which are valid only for that model."""
    held_shapes: tuple[FloatArray, ...] = ()
    """For each run-through that was taught from, the body keypoints of every shape that it holds."""
    view_angles_deg: tuple[float, ...] = ()
    """The further camera angles for which the `thresholds` of movements were calibrated."""


class PoseFileIndex(NamedTuple):
    """The names in a pose file, without their arrays."""

    part: PoseKind
    names: tuple[str, ...]
    durations_s: Mapping[str, float]
    """The duration of each choreography's first take."""


def write_pose_file(path: Path, library: PoseLibrary) -> None:
    """Write `library` to `path`, after backing up the pose file that it replaces."""
    import numpy as np

    arrays = {f"{index}.npy": example.values for index, example in enumerate(library.examples)} | {
        f"{index}.views.npy": example.views
        for index, example in enumerate(library.examples)
        if example.views is not None
    }
    arrays |= {f"{index}.held.npy": shapes for index, shapes in enumerate(library.held_shapes)}
    byte_count = sum(_FLOAT32_BYTES * array.size for array in arrays.values())
    if byte_count > MAX_UNPACKED_BYTES - _RESERVED_INDEX_BYTES:
        raise StagefxError(
            f"{path} would unpack to {byte_count >> 20} MB, and the limit is {MAX_UNPACKED_BYTES >> 20} MB",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy="teach fewer examples into each file",
        )
    takes = library.examples if library.part == "choreography" else ()
    index = {
        "format": POSE_FORMAT_NAME,
        "version": POSE_FORMAT_VERSION,
        "part": library.part,
        "sided": library.is_sided,
        "thresholds": {name: float(value) for name, value in library.thresholds.items()},
        "durations_s": {take.name: _compute_duration_s(take) for take in takes},
        "embedding_id": library.embedding_id,
        "run_through_count": len(library.held_shapes),
        "view_angles_deg": library.view_angles_deg,
        "examples": [{"name": example.name, "source": example.source} for example in library.examples],
    }
    with (
        open_output(path, POSE_FILE_TYPE) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.writestr(_INDEX_MEMBER, json.dumps(index, indent=1))
        for member_name, array in arrays.items():
            with archive.open(member_name, "w") as member:
                np.lib.format.write_array(member, array.astype(np.float32), allow_pickle=False)


def read_pose_files(paths: Iterable[Path], kind: PoseKind) -> list[PoseLibrary]:
    """Return the libraries of `kind` among the pose files `paths`."""
    return [read_pose_file(path) for path in paths if read_pose_index(path).part == kind]


def read_pose_file(path: Path) -> PoseLibrary:
    """Read and validate the pose file `path`."""
    from numpy.lib.format import read_array

    with _open_pose_file(path) as (archive, index):
        embedding_id = index.get("embedding_id")
        examples = tuple(
            PoseExample(
                entry["name"],
                entry["source"],
                read_array(archive.open(f"{example_index}.npy")),
                read_array(archive.open(f"{example_index}.views.npy")) if embedding_id else None,
            )
            for example_index, entry in enumerate(index["examples"])
        )
        thresholds = {name: float(value) for name, value in index["thresholds"].items()}
        held_shapes = tuple(
            read_array(archive.open(f"{take_index}.held.npy"))
            for take_index in range(index.get("run_through_count", 0))
        )
        library = PoseLibrary(
            index["part"],
            bool(index["sided"]),
            thresholds,
            examples,
            embedding_id,
            held_shapes,
            tuple(map(float, index.get("view_angles_deg", ()))),
        )
        _validate_library(library, _parse_index(index))
        return library


def read_pose_index(path: Path) -> PoseFileIndex:
    """Read the index of the pose file `path`, and verify the CRC of every member.

    It avoids NumPy, whose import would be a quarter of the run time of `stagefx check`.
    """
    with _open_pose_file(path) as (archive, index):
        if member_name := archive.testzip():
            raise ValueError(f"member {member_name!r} has a wrong CRC")
        return _parse_index(index)


def list_dropped_names(path: Path, library: PoseLibrary) -> list[str]:
    """Return the names that writing `library` to `path` would remove, or change to another part."""
    try:
        old_index = read_pose_index(path)
    except StagefxError:
        return []
    if old_index.part != library.part:
        return [f"{name} ({old_index.part})" for name in old_index.names]
    new_names = {example.name for example in library.examples}
    return [name for name in old_index.names if name not in new_names]


def _compute_duration_s(take: PoseExample) -> float:
    return (len(take.values) - 1) / SAMPLE_RATE_HZ


def _parse_index(index: Mapping[str, Any]) -> PoseFileIndex:
    durations_s = {name: float(value) for name, value in index.get("durations_s", {}).items()}
    return PoseFileIndex(index["part"], (*index["thresholds"].keys(), *durations_s), durations_s)


def _validate_library(library: PoseLibrary, index: PoseFileIndex) -> None:
    """Raise `ValueError` if `library` has invalid values or is inconsistent with `index`."""
    import numpy as np

    if (names := {example.name for example in library.examples} - {NO_POSE_LABEL}) != set(index.names):
        raise ValueError(f"the examples are named {names}, but the index lists {index.names}")
    if not all(0 < threshold < np.inf for threshold in library.thresholds.values()):
        raise ValueError(f"thresholds must be positive and finite, not {library.thresholds}")
    if len(angles := library.view_angles_deg) > _MAX_VIEW_ANGLE_COUNT or not np.isfinite(angles).all():
        raise ValueError(f"view_angles_deg has too many or non-finite values: {angles}")
    for shapes in library.held_shapes:
        if shapes.shape[1:] != _TRAILING_SHAPES["body"] or not np.isfinite(shapes).all():
            raise ValueError(f"held shapes have the shape {shapes.shape} or non-finite values")
    first_views = library.examples[0].views
    view_count = 0 if first_views is None else len(first_views[0])
    for example in library.examples:
        values = example.values
        if values.shape[-2:] != _TRAILING_SHAPES[library.part] or not np.isfinite(values).all():
            raise ValueError(f"example {example.source!r} has the shape {values.shape} or non-finite values")
        if (views := example.views) is not None and not (
            views.ndim == 3
            and views.size
            and views.shape[1] % 2 == 0
            and views.shape[:2] == (len(values), view_count)
            and np.isfinite(views).all()
        ):
            raise ValueError(f"views of {example.source!r} have shape {views.shape} or non-finite values")
        if library.part == "choreography" and not (
            values.ndim == 4
            and values.any()
            and _compute_duration_s(example) == index.durations_s[example.name]
        ):
            raise ValueError(f"take {example.source!r} is empty or differs from its duration in the index")


@contextmanager
def _open_pose_file(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """Yield the archive at `path` and its index. Parse errors in the block also become `StagefxError`."""
    try:
        if path.exists() and not path.is_file():
            raise StagefxError(
                f"{path} is not a file", code=ErrorCode.FILE_UNREADABLE, remedy="name a .poses file"
            )
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise StagefxError(
                    f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB",
                    code=ErrorCode.LIMIT_EXCEEDED,
                    remedy="teach fewer examples into each file",
                )
            index = json.loads(archive.read(_INDEX_MEMBER))
            if index["format"] != POSE_FORMAT_NAME:
                raise ValueError(f"format is {index['format']!r}, not {POSE_FORMAT_NAME!r}")
            check_format_version(index.get("version"), POSE_FORMAT_VERSION, path)
            if index["part"] not in _TRAILING_SHAPES or not _parse_index(index).names:
                raise ValueError(f"part {index['part']!r} is unknown or has no names")
            yield archive, index
    except OSError as error:
        raise create_read_error(path, error) from error
    except _CORRUPTION_ERRORS as error:
        raise StagefxError(
            f"{path} is damaged, or was not written by `stagefx teach`",
            code=ErrorCode.FILE_DAMAGED,
            remedy="restore a backup, or teach it again",
        ) from error
