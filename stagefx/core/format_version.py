"""The version check that all stored formats share."""

import re

from stagefx.core.errors import ErrorCode, StagefxError


def check_format_version(version: object, max_version: int, subject: object) -> int:
    """Return `version` as an integer. A number in quotes, as a manual edit leaves it, is accepted.

    Raises StagefxError, naming the file `subject`, unless `version` is from 1 to `max_version`.
    """
    match = re.fullmatch(r"([1-9][0-9]{0,8})(\.0)?", str(version).strip())
    if not match:
        description = (
            "no format version" if version is None else f"the invalid format version {version!r:.40}"
        )
        raise StagefxError(
            f"{subject} has {description}",
            code=ErrorCode.FILE_DAMAGED,
            remedy=f"use an integer from 1 to {max_version}",
        )
    if (number := int(match[1])) > max_version:
        raise StagefxError(
            f"{subject} was written by a newer stagefx, in format version {number}",
            code=ErrorCode.NEWER_FORMAT,
            remedy="upgrade to open it",
        )
    return number
