"""The archive format: a zip with a small JSON manifest, whose member names are valid on every platform."""

import re

from pathvalidate import is_valid_filename

from stagefx.storage.output_files import OutputFileType, has_zip_format

ARCHIVE_FORMAT_NAME = "stagefx pack"
ARCHIVE_FORMAT_VERSION = 1
MANIFEST_FILE_NAME = "stagefx-pack.json"
ARCHIVE_FILE_TYPE = OutputFileType(
    "an archive from `stagefx pack`",
    lambda file: has_zip_format(file, MANIFEST_FILE_NAME, ARCHIVE_FORMAT_NAME),
)
MAX_ARCHIVE_FILE_COUNT = 20_000
MAX_ARCHIVE_BYTES = 64 * 2**30


def is_portable_path(path_text: str) -> bool:
    """Return whether `path_text` is a relative path, without "..", that is valid on every platform."""
    return all(map(_is_portable_name, path_text.split("/")))


def _is_portable_name(name: str) -> bool:
    # pathvalidate accepts "." and "..", and raises on the surrogates of a name that is not UTF-8.
    if name.endswith(".") or re.search("[\ud800-\udfff]", name):
        return False
    # It also rejects a leading space, which every platform allows, and accepts the device name "nul .txt".
    trimmed_name = re.sub(r"^ +| +(?=\.)", "", name)
    return is_valid_filename(trimmed_name, platform="universal", max_len=255, fs_encoding="utf-8")
