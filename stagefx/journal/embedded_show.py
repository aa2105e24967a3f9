"""The copy of a show that a journal holds, so that it replays on another machine or after an edit."""

from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.cues.compilation.compiler import CompiledShow, compile_show
from stagefx.journal.reader import DAMAGED_JOURNAL_REMEDY
from stagefx.journal.row_models import JournalRow
from stagefx.project.loader import LoadedShow
from stagefx.show.diagnostics import ShowValidationError
from stagefx.show.loader import parse_partial_show
from stagefx.show.schema.root import Show
from stagefx.show.secrets import redact_show_secrets
from stagefx.storage.formats.background_index import BackgroundIndex
from stagefx.storage.formats.background_set import BackgroundSet


class RecordedShow(NamedTuple):
    """The result of parsing the show text in a journal."""

    show: Show
    error_message: str | None
    """The error with which this release rejects the text. `show` is then only the valid part."""


def encode_show(loaded_show: LoadedShow) -> JournalRow:
    """Return the data that a journal needs to compile `loaded_show` again, with its secrets redacted."""
    background_set = loaded_show.background_set
    index = background_set and background_set.index.model_dump(mode="json", exclude={"recipe", "rejected"})
    return {
        "file": loaded_show.path.name,
        "text": redact_show_secrets(loaded_show.text),
        "poses": dict(loaded_show.parts_by_name),
        "set": index,
    }


def read_recorded_show(encoded_show: JournalRow) -> RecordedShow:
    """Parse `encoded_show` leniently, since an earlier release may have run a show that this one rejects."""
    try:
        result = parse_partial_show(encoded_show["text"], Path(encoded_show["file"]))
    except ShowValidationError as error:
        return RecordedShow(Show(), str(error))
    return RecordedShow(result.show, str(result.diagnostics[0]) if result.diagnostics else None)


def compile_recorded_show(show: Show, encoded_show: JournalRow, location: str) -> CompiledShow:
    """Compile `show` with the poses and set of `encoded_show`, or raise StagefxError naming `location`."""
    try:
        index = BackgroundIndex.model_validate(encoded_show["set"]) if encoded_show["set"] else None
    except ValidationError as error:
        message = f"{location} has an invalid background set: {error.errors()[0]['msg']}"
        raise StagefxError(message, code=ErrorCode.FILE_DAMAGED, remedy=DAMAGED_JOURNAL_REMEDY) from error
    try:
        return compile_show(show, encoded_show["poses"], BackgroundSet(Path(), index) if index else None)
    except (KeyError, ValueError) as error:
        raise StagefxError(
            f"the show in {location} has an unresolved reference: {error}",
            code=ErrorCode.INVALID_SHOW,
            remedy="replay it with the stagefx release that recorded it",
        ) from error
