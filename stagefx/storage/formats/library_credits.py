"""Reading and writing the credits index of an image library: each download's author, licence and link."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.file_errors import create_read_error
from stagefx.core.format_version import check_format_version
from stagefx.storage.atomic_write import write_atomically
from stagefx.storage.formats.background_index import get_first_error
from stagefx.storage.result_cache import hash_file

CREDITS_FORMAT_NAME = "stagefx library credits"
CREDITS_FORMAT_VERSION = 1
CREDITS_INDEX_FILE_NAME = "commons-credits.json"
MAX_CREDITS_INDEX_BYTES = 16 * 2**20

_REPAIR_REMEDY = "correct the file, or fill a new directory"


class _StoredModel(BaseModel):
    """An immutable JSON object of the index. Each field's alias is its stored key, which never changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True, validate_by_name=True)


class ImageCredit(_StoredModel):
    """The attribution of one image, in plain text."""

    title: str = Field(alias="title")
    author: str = Field(alias="author")
    """Includes the attribution that the licensor requests. It may be empty if the licence requires none."""
    source_url: str = Field(alias="link")
    license_name: str = Field(alias="licence")
    license_url: str = Field(alias="licence_link")
    """Empty for an image in the public domain."""
    is_share_alike: bool = Field(alias="share_alike")


class DownloadRecord(_StoredModel):
    """One downloaded image. The record outlives its file, so a deleted image is not downloaded again."""

    file_name: str = Field(alias="file")
    sha256: str = Field(alias="sha256")
    byte_count: int = Field(alias="bytes")
    size: tuple[int, int] = Field(alias="size")
    page_id: int = Field(alias="page_id")
    keywords: str = Field(alias="words")
    """The keywords of the theme that it was downloaded for."""
    credit: ImageCredit = Field(alias="credit")


def read_download_records(library_directory: Path) -> list[DownloadRecord]:
    """Return the records in the index of `library_directory`, or an empty list if it has no index."""
    path = library_directory / CREDITS_INDEX_FILE_NAME
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CREDITS_INDEX_BYTES + 1)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise create_read_error(path, error) from error
    if len(content) > MAX_CREDITS_INDEX_BYTES:
        raise StagefxError(
            f"{path} is larger than {MAX_CREDITS_INDEX_BYTES >> 20} MB",
            code=ErrorCode.LIMIT_EXCEEDED,
            remedy=_REPAIR_REMEDY,
        )
    try:
        document = json.loads(content)
        if not isinstance(document, dict) or document.get("format") != CREDITS_FORMAT_NAME:
            raise StagefxError(
                f"{path} was not written by `stagefx library`",
                code=ErrorCode.UNSUPPORTED_FORMAT,
                remedy="rename that file",
            )
        check_format_version(document.get("version"), CREDITS_FORMAT_VERSION, path)
        return TypeAdapter(list[DownloadRecord]).validate_python(document.get("images"))
    except ValidationError as error:
        message = ": ".join(filter(None, (str(path), "images", *get_first_error(error))))
        raise StagefxError(message, code=ErrorCode.FILE_DAMAGED, remedy=_REPAIR_REMEDY) from error
    except (ValueError, RecursionError) as error:
        raise StagefxError(
            f"{path} is not valid JSON: {error}", code=ErrorCode.FILE_DAMAGED, remedy=_REPAIR_REMEDY
        ) from error


def write_download_records(library_directory: Path, records: Iterable[DownloadRecord]) -> None:
    """Atomically replace the index of `library_directory` with `records`."""
    document = {
        "format": CREDITS_FORMAT_NAME,
        "version": CREDITS_FORMAT_VERSION,
        "images": [record.model_dump() for record in records],
    }
    text = json.dumps(document, indent=2, ensure_ascii=False)
    write_atomically(library_directory / CREDITS_INDEX_FILE_NAME, f"{text}\n".encode())


def match_download_records(
    image_paths: Iterable[Path], records: Sequence[DownloadRecord]
) -> dict[Path, DownloadRecord]:
    """Return the item of `records` for each of `image_paths` that has one.

    A renamed file matches by its content, and an edited file by its name, which contains its page ID.
    """
    records_by_name = {record.file_name: record for record in records}
    records_by_digest = {record.sha256: record for record in records}
    byte_counts = {record.byte_count for record in records}
    matches = {}
    for path in filter(Path.is_file, image_paths):
        record = records_by_name.get(path.name)
        if not record and path.stat().st_size in byte_counts:
            record = records_by_digest.get(hash_file(path))
        if record:
            matches[path] = record
    return matches


def read_image_credit(image_path: Path) -> ImageCredit | None:
    """Return the credit of `image_path` from the index in its directory or an ancestor, or None."""
    for directory in image_path.resolve().parents:
        if record := match_download_records([image_path], read_download_records(directory)).get(image_path):
            return record.credit
    return None
