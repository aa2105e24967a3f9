"""Filling a library directory with images for a list of themes. Only this module starts network requests."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from stagefx.backgrounds.commons.credits import format_programme_credits
from stagefx.backgrounds.commons.http_client import (
    RESUME_REMEDY,
    CommonsClient,
    RequestFailedError,
    open_commons_client,
)
from stagefx.backgrounds.commons.image_checks import can_fill_screen, select_thumbnail_width, verify_jpeg
from stagefx.backgrounds.commons.licenses import FileRejectedError, create_credit
from stagefx.backgrounds.commons.queries import build_query, extract_keywords, is_scenery, plan_searches
from stagefx.backgrounds.commons.request import LibraryRequest
from stagefx.backgrounds.commons.search import CommonsFile, search_files
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.file_errors import create_write_error
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.storage.atomic_write import open_atomic_writer, write_atomically
from stagefx.storage.formats.library_credits import (
    DownloadRecord,
    ImageCredit,
    match_download_records,
    read_download_records,
    write_download_records,
)
from stagefx.storage.media.file_types import IMAGE_SUFFIXES
from stagefx.storage.media.images import find_media_files
from stagefx.storage.output_files import validate_output_directory

PROGRAMME_FILE_NAME = "commons-credits.txt"
_LOCK_FILE_NAME = ".commons.lock"


@dataclass(frozen=True)
class LibraryFillConfig:
    """The limits of a library and of one run."""

    max_record_count: int = 5000
    max_consecutive_failures: int = 5
    max_author_fraction: float = 0.25
    """Limits one author's images for a theme, since a series has near-duplicates."""
    min_author_limit: int = 3
    max_file_stem_length: int = 40


_CONFIG = LibraryFillConfig()


class LibraryFillResult(NamedTuple):
    """The outcome of `fill_library`."""

    images: dict[Path, DownloadRecord]
    """The library's images for the requested themes, including those of earlier runs."""
    downloaded_count: int
    warnings: list[str]


def fill_library(
    directory: Path,
    request: LibraryRequest,
    report_message: Callable[[str], None],
    progress: ProgressCallback = ignore_progress,
) -> LibraryFillResult:
    """Download images to `directory` until it holds those that `request` asks for, and write their credits.

    The words of each search are passed to `report_message` before they are sent, and so is each retry.
    Progress is reported to `progress`. After an error or an interruption, the same call resumes.
    """
    themes = list(dict.fromkeys(map(extract_keywords, request.themes)))
    with _lock_library(directory), open_commons_client(request.contact, report_message) as client:
        records = read_download_records(directory)
        old_record_count = len(records)
        images = match_download_records(find_media_files(directory, IMAGE_SUFFIXES), records)
        downloader = _LibraryDownloader(directory, request, client, report_message, progress, records, images)
        try:
            for keywords in themes:
                downloader.fill_theme(keywords)
        finally:
            if records:
                programme = format_programme_credits(record.credit for record in images.values())
                write_atomically(directory / PROGRAMME_FILE_NAME, programme.encode())
    warnings = downloader.warnings
    if not request.allow_share_alike:
        warnings += [
            f"{path} is under {record.credit.license_name}; delete it to exclude share-alike images"
            for path, record in images.items()
            if record.credit.is_share_alike
        ]
    theme_images = {
        path: record for keywords in themes for path, record in downloader.get_theme_images(keywords).items()
    }
    return LibraryFillResult(theme_images, len(records) - old_record_count, warnings)


@contextmanager
def _lock_library(directory: Path) -> Iterator[None]:
    """Create `directory`, and exclude other processes from it, since each rewrites the whole index."""
    validate_output_directory(directory)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock = FileLock(directory / _LOCK_FILE_NAME).acquire(blocking=False)
    except Timeout:
        raise StagefxError(
            f"another process is filling {directory}", code=ErrorCode.CONFLICT, remedy="wait until it exits"
        ) from None
    except OSError as error:
        raise create_write_error(directory, error, "write to") from error
    with lock:
        yield


@dataclass
class _LibraryDownloader:
    """The state of one run. It appends each download to `records` and `images`."""

    directory: Path
    request: LibraryRequest
    client: CommonsClient
    report_message: Callable[[str], None]
    progress: ProgressCallback
    records: list[DownloadRecord]
    images: dict[Path, DownloadRecord]
    warnings: list[str] = field(default_factory=list)
    consecutive_failure_count: int = 0

    def get_theme_images(self, keywords: Sequence[str]) -> dict[Path, DownloadRecord]:
        """Return the images that were downloaded for `keywords` and satisfy the request."""
        return {
            path: record
            for path, record in self.images.items()
            if record.keywords == " ".join(keywords)
            and can_fill_screen(record.size, self.request.size)
            and (self.request.allow_share_alike or not record.credit.is_share_alike)
        }

    def fill_theme(self, keywords: Sequence[str]) -> None:
        """Download the images that are missing for `keywords`, and add a warning if there are too few."""
        theme, requested_count = " ".join(keywords), self.request.images_per_theme
        files = self._search_new_files(keywords)
        rejection_counts: Counter[str] = Counter()
        while (image_count := len(self.get_theme_images(keywords))) < requested_count:
            if len(self.records) >= _CONFIG.max_record_count:
                raise StagefxError(
                    f"{self.directory} has reached the limit of {_CONFIG.max_record_count} downloads",
                    code=ErrorCode.LIMIT_EXCEEDED,
                    remedy="fill another directory",
                )
            self.progress(f'Downloading "{theme}"', image_count, requested_count)
            if not (file := next(files, None)):
                reasons = "; ".join(f"{reason}: {count}" for reason, count in rejection_counts.most_common())
                self.warnings.append(
                    f'found only {image_count} of {requested_count} images for "{theme}"'
                    + (f" (rejected for {reasons})" if reasons else "")
                    + "; try other words that name visible scenery, in English"
                )
                return
            try:
                self._download_image(file, self._evaluate_file(file, keywords), theme)
            except FileRejectedError as error:
                rejection_counts[str(error)] += 1
        self.progress(f'Downloading "{theme}"', requested_count, requested_count)

    def _search_new_files(self, keywords: Sequence[str]) -> Iterator[CommonsFile]:
        """Yield each result of the searches for `keywords` once, except those that were ever downloaded."""
        request = self.request
        visited_page_ids = {record.page_id for record in self.records}
        for words, is_assessed in plan_searches(keywords):
            scope = "assessed images" if is_assessed else "all images"
            self.report_message(f"Searching {scope} on Wikimedia Commons for: {' '.join(words)}")
            query = build_query(words, is_assessed, request.size, request.allow_share_alike)
            for file in search_files(self.client, query, select_thumbnail_width(request.size)):
                if file.page_id not in visited_page_ids:
                    visited_page_ids.add(file.page_id)
                    yield file

    def _evaluate_file(self, file: CommonsFile, keywords: Sequence[str]) -> ImageCredit:
        """Return the credit of `file` if it suits the request and `keywords`. Raises `FileRejectedError`."""
        request = self.request
        credit = create_credit(file, request.allow_share_alike)
        if not is_scenery(file, keywords):
            raise FileRejectedError("subject other than scenery")
        if not (
            file.download_url
            and can_fill_screen(file.size, request.size, select_thumbnail_width(request.size))
        ):
            raise FileRejectedError("size or aspect ratio")
        author_limit = max(_CONFIG.min_author_limit, _CONFIG.max_author_fraction * request.images_per_theme)
        authors = [record.credit.author for record in self.get_theme_images(keywords).values()]
        if credit.author and authors.count(credit.author) >= author_limit:
            raise FileRejectedError("too many by one author")
        return credit

    def _download_image(self, file: CommonsFile, credit: ImageCredit, theme: str) -> None:
        """Store `file` with `credit` under the keywords `theme`. Raises `FileRejectedError`."""
        try:
            content = self.client.download_file(file.download_url)
            size = verify_jpeg(content)
            if not can_fill_screen(size, self.request.size):
                raise FileRejectedError(f"its actual size is {size[0]}x{size[1]}")
        except (RequestFailedError, FileRejectedError) as error:
            self._record_failure(file, error.reason if isinstance(error, RequestFailedError) else str(error))
            raise FileRejectedError("failed download") from error
        self.consecutive_failure_count = 0
        record = DownloadRecord(
            file_name=_create_file_name(theme, file.page_id),
            sha256=hashlib.sha256(content).hexdigest(),
            byte_count=len(content),
            size=size,
            page_id=file.page_id,
            keywords=theme,
            credit=credit,
        )
        path = self.directory / record.file_name
        if path.exists(follow_symlinks=False) or any(other.sha256 == record.sha256 for other in self.records):
            raise FileRejectedError("duplicate content or file name")
        # The index is committed before the image is renamed, so no image ever lacks its credit.
        with open_atomic_writer(path) as image_file:
            image_file.write(content)
            image_file.flush()
            write_download_records(self.directory, [*self.records, record])
        self.records.append(record)
        self.images[path] = record

    def _record_failure(self, file: CommonsFile, reason: str) -> None:
        self.warnings.append(f'skipped "{file.title}": {reason}')
        self.consecutive_failure_count += 1
        if self.consecutive_failure_count >= _CONFIG.max_consecutive_failures:
            raise StagefxError(
                f"{self.consecutive_failure_count} consecutive downloads failed; the last: {reason}",
                code=ErrorCode.NETWORK_FAILURE,
                remedy=RESUME_REMEDY,
            )


def _create_file_name(theme: str, page_id: int) -> str:
    """Return a portable name from the user's `theme` and the integer `page_id`, with no remote text."""
    ascii_theme = unicodedata.normalize("NFKD", theme).encode("ascii", "ignore").decode().lower()
    stem = "-".join(re.findall(r"[a-z0-9]+", ascii_theme[: _CONFIG.max_file_stem_length]))
    return f"{stem or 'commons'}-{page_id}.jpg"
