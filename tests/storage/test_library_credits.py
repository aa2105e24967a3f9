"""The credits index of an image library, and the programme text made from it."""

from pathlib import Path

import pytest

from stagefx.backgrounds.commons.credits import format_credit, format_programme_credits
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.storage.formats.library_credits import (
    CREDITS_INDEX_FILE_NAME,
    read_download_records,
    read_image_credit,
    write_download_records,
)

SAMPLE_TEXT = (Path(__file__).parents[1] / "samples/version-1.commons-credits.json").read_text("utf-8")


@pytest.fixture
def index_path(tmp_path):
    path = tmp_path / CREDITS_INDEX_FILE_NAME
    path.write_text(SAMPLE_TEXT, "utf-8")
    return path


def test_version_1_is_rewritten_unchanged(index_path, tmp_path):
    write_download_records(tmp_path, read_download_records(tmp_path))
    assert index_path.read_text("utf-8") == SAMPLE_TEXT


@pytest.mark.parametrize(
    ("file_name", "content", "has_credit"),
    [("river-dawn-7.jpg", b"retouched", True), ("act/one.jpg", b"image", True), ("own.jpg", b"other", False)],
)
def test_credit_is_matched_by_name_or_content(index_path, tmp_path, file_name, content, has_credit):
    path = tmp_path / file_name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    assert (read_image_credit(path) is not None) == has_credit


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_code"),
    [
        ('"version": 1', '"version": 2', ErrorCode.NEWER_FORMAT),
        ("stagefx library", "other", ErrorCode.UNSUPPORTED_FORMAT),
        ('"page_id": 7,', "", ErrorCode.FILE_DAMAGED),
        ("]", "", ErrorCode.FILE_DAMAGED),
    ],
)
def test_unusable_index_is_refused_by_name(index_path, tmp_path, old_text, new_text, expected_code):
    index_path.write_text(SAMPLE_TEXT.replace(old_text, new_text), "utf-8")
    with pytest.raises(StagefxError, match=CREDITS_INDEX_FILE_NAME) as error:
        read_download_records(tmp_path)
    assert error.value.code == expected_code


def test_programme_lists_each_credit_once_with_modification_notice(index_path, tmp_path):
    credit = read_download_records(tmp_path)[0].credit
    assert format_programme_credits([credit, format_credit(credit), "", "Temple, by Ann"]).split("\n\n") == [
        "Projected images",
        "“River at dawn” by மீனா, Wikimedia Commons (https://commons.wikimedia.org/w/index.php?curid=7). "
        "CC BY-SA 4.0 (https://creativecommons.org/licenses/by-sa/4.0/). "
        "Cropped or altered for projection; the altered image is under the same licence.",
        "Temple, by Ann\n",
    ]
    assert format_programme_credits([]) == ""
