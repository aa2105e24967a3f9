"""A size-bounded cache of results that are slow to compute, keyed by the content of their inputs."""

import gzip
import hashlib
import os
import zlib
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path

import platformdirs

from stagefx.core.errors import StagefxError
from stagefx.core.file_errors import create_read_error
from stagefx.storage.atomic_write import write_atomically

MAX_CACHE_BYTES = 4 << 30


def get_cache_directory() -> Path:
    """Return `STAGEFX_TRACKING_CACHE`, or else a directory in the user's cache."""
    return Path(
        os.environ.get("STAGEFX_TRACKING_CACHE") or platformdirs.user_cache_path("stagefx") / "tracking"
    )


def hash_file(path: Path) -> str:
    """Return the hexadecimal SHA-256 of the file `path`. Raises `StagefxError` if it is unreadable."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise create_read_error(path, error) from error


@cache
def hash_packages(*package_names: str) -> str:
    """Return a digest of the code and models in `package_names`, so that an upgrade changes the key."""
    directories = (Path(str(resources.files(name))) for name in package_names)
    paths = (path for directory in directories for path in sorted(directory.rglob("*")))
    digests = (hash_file(path) for path in paths if path.suffix in (".py", ".toml", ".onnx"))
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def read_cache(key: object) -> bytes | None:
    """Return the content stored for the `repr` of `key`, or None if it is absent or damaged."""
    path = _get_entry_path(key)
    try:
        content = gzip.decompress(path.read_bytes())
    except OSError, EOFError, zlib.error:
        return None
    with suppress(OSError):
        path.touch()
    return content or None


def write_cache(key: object, content: bytes | bytearray) -> None:
    """Store `content` for `key` and evict the least recently used entries. Write errors are ignored."""
    with suppress(StagefxError, OSError):
        write_atomically(_get_entry_path(key), gzip.compress(content, compresslevel=1))
        total_bytes = 0
        for path in sorted(get_cache_directory().glob("*.cache"), key=lambda path: -path.stat().st_mtime):
            total_bytes += path.stat().st_size
            if total_bytes > MAX_CACHE_BYTES:
                path.unlink()


def _get_entry_path(key: object) -> Path:
    return get_cache_directory() / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.cache"
