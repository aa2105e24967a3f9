"""A content-addressed cache of embeddings and other model results, so that none is computed twice."""

import hashlib
import os
import sqlite3
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from stagefx.core.arrays import FloatArray
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.storage.atomic_write import open_atomic_writer
from stagefx.storage.result_cache import hash_file

EMBEDDING_CACHE_VERSION = 1
"""The cache version. Increment it whenever a model, or the processing of its input or output, changes."""
_FILE_DIGEST_LENGTH = 24
_KEY_DIGEST_LENGTH = 32
_DATABASE_TIMEOUT_S = 60

type EmbeddingTable = NDArray[np.int8]
type ResultKey = tuple[str | bool | tuple[int, ...], ...]
"""Built-in types only, since its `repr` determines the name of a cache file."""
type FrameKey = tuple[str, float | None]
"""A file's digest, and the time of a frame in it; None for a still image."""


def get_cache_directory() -> Path:
    """Return the versioned directory under `STAGEFX_PHOTO_CACHE`, or else in the user's cache."""
    root = os.environ.get("STAGEFX_PHOTO_CACHE") or platformdirs.user_cache_path("stagefx") / "photos"
    return Path(root, f"v{EMBEDDING_CACHE_VERSION}")


def load_or_compute(key: ResultKey, compute_result: Callable[[], Mapping[str, Any]]) -> dict[str, Any]:
    """Return the result cached under `key`, or cache that of `compute_result`. Each value is an array."""
    key_digest = hashlib.sha256(repr(key).encode()).hexdigest()[:_KEY_DIGEST_LENGTH]
    path = get_cache_directory() / "results" / f"{key_digest}.npz"
    try:
        with path.open("rb") as file:
            return dict(np.load(file))
    except OSError, ValueError, EOFError, zipfile.BadZipFile:
        result: dict[str, Any] = {name: np.asarray(value) for name, value in compute_result().items()}
    # A result can hold a copy of a private image, so only its owner may read it.
    with open_atomic_writer(path, 0o600) as output_file:
        np.savez(output_file, **result)
    return result


def quantize_embeddings(embeddings: FloatArray) -> EmbeddingTable:
    """Return `embeddings` as int8, with each row scaled to the full range, as only its direction matters."""
    return np.rint(127 * embeddings / np.abs(embeddings).max(1, keepdims=True).clip(1e-9)).astype(np.int8)


class EmbeddingCache:
    """A flat table of embeddings that ranking memory-maps, and a database that maps images to its rows."""

    def __init__(self, database: sqlite3.Connection, table_path: Path, dimension: int) -> None:
        self._database = database
        self._table_path = table_path
        self._dimension = dimension
        self._unsaved_digests: list[tuple[bytes, str, str]] = []
        database.executescript("""
            CREATE TABLE IF NOT EXISTS files (path PRIMARY KEY, stamp, digest) WITHOUT ROWID;
            CREATE TABLE IF NOT EXISTS pictures (row INTEGER PRIMARY KEY, digest, at_s);
            CREATE INDEX IF NOT EXISTS by_digest ON pictures (digest);
        """)
        table_path.touch()
        with database:
            database.execute("BEGIN IMMEDIATE")
            database.execute("DELETE FROM pictures WHERE row >= ?", (self._count_table_rows(),))

    def get_digest(self, path: Path) -> str:
        """Return the content digest of `path`, reading the file only if its size or timestamps changed."""
        status, encoded_path = path.stat(), os.fsencode(path)
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        query = "SELECT digest FROM files WHERE path = ? AND stamp = ?"
        if row := self._database.execute(query, (encoded_path, stamp)).fetchone():
            return row[0]
        digest = hash_file(path)[:_FILE_DIGEST_LENGTH]
        self._unsaved_digests.append((encoded_path, stamp, digest))
        return digest

    def get_frame_rows(self, digest: str) -> list[tuple[float | None, int]]:
        """Return the time (None for a still image) and table row of each cached frame of file `digest`."""
        return self._database.execute("SELECT at_s, row FROM pictures WHERE digest = ?", (digest,)).fetchall()

    def add_embeddings(self, frame_keys: Sequence[FrameKey], embeddings: EmbeddingTable) -> None:
        """Append `embeddings`, which has a row for each of `frame_keys`.

        A row is valid once the database refers to it, so the next call overwrites an interrupted write.
        """
        with self._database as database, self._table_path.open("r+b") as table_file:
            database.execute("BEGIN IMMEDIATE")
            (first_row,) = database.execute("SELECT coalesce(max(row) + 1, 0) FROM pictures").fetchone()
            table_file.seek(first_row * self._dimension)
            table_file.write(embeddings.tobytes())
            table_file.flush()
            os.fsync(table_file.fileno())
            records = [(row, *frame_key) for row, frame_key in enumerate(frame_keys, first_row)]
            database.executemany("INSERT INTO pictures VALUES (?, ?, ?)", records)

    def save_digests(self) -> None:
        """Store the digests that `get_digest` has computed, in one transaction."""
        with self._database as database:
            database.executemany("REPLACE INTO files VALUES (?, ?, ?)", self._unsaved_digests)
        self._unsaved_digests.clear()

    def map_table(self) -> EmbeddingTable:
        """Return the table as a read-only memory map, or an empty array if it has no rows."""
        shape = self._count_table_rows(), self._dimension
        return (
            np.memmap(self._table_path, np.int8, "r", shape=shape) if shape[0] else np.empty(shape, np.int8)
        )

    def _count_table_rows(self) -> int:
        return self._table_path.stat().st_size // self._dimension


@contextmanager
def open_embedding_cache(extractor_name: str, dimension: int) -> Iterator[EmbeddingCache]:
    """Yield the cache of the extractor `extractor_name`, whose embeddings have `dimension` elements."""
    directory = get_cache_directory()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        database_path = directory / f"{extractor_name}.sqlite"
        with closing(sqlite3.connect(database_path, timeout=_DATABASE_TIMEOUT_S)) as database:
            cache = EmbeddingCache(database, directory / f"{extractor_name}.int8", dimension)
            try:
                yield cache
            finally:
                cache.save_digests()
    except (OSError, sqlite3.Error) as error:
        raise StagefxError(
            f"the photo cache in {directory} cannot be used: {error}",
            code=ErrorCode.WRITE_FAILED,
            remedy="delete that directory, or set STAGEFX_PHOTO_CACHE to another",
        ) from error
