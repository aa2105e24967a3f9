"""Atomic file replacement."""

import pytest

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.storage.atomic_write import open_atomic_writer, write_atomically


def test_interrupted_write_keeps_old_content_and_removes_temporary_file(tmp_path):
    (path := tmp_path / "a.poses").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), open_atomic_writer(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("a.poses", b"old")]


def test_failed_write_raises_error_with_path_and_code(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StagefxError, match=r"cannot write .*a\.poses") as exception_info:
        write_atomically(tmp_path / "file" / "a.poses", b"new")
    assert exception_info.value.code == ErrorCode.WRITE_FAILED
