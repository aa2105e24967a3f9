"""Filling a library, against the stand-in for Wikimedia Commons on a virtual clock."""

import io
import itertools
import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from filelock import FileLock
from PIL import ExifTags, Image

from stagefx.backgrounds.commons import http_client, library
from stagefx.backgrounds.commons.library import PROGRAMME_FILE_NAME, LibraryFillConfig, fill_library
from stagefx.backgrounds.commons.request import LibraryRequest
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.storage.formats.library_credits import read_image_credit
from stagefx.storage.media.images import find_media_files
from support.fake_commons import FakeResponse, create_api_error, encode_solid_jpeg, start_fake_commons

SCREEN_SIZE = 640, 360
CONTACT = "dancer@example.org"
CC_BY = {"LicenseShortName": "CC BY 2.0", "LicenseUrl": "https://creativecommons.org/licenses/by/2.0"}
CC0 = {"LicenseShortName": "CC0", "LicenseUrl": "http://creativecommons.org/publicdomain/zero/1.0/deed.en"}
PUBLIC_DOMAIN = {"LicenseShortName": "Public domain", "LicenseUrl": None}


@pytest.fixture(autouse=True)
def commons():
    with start_fake_commons() as server:
        yield server


@pytest.fixture
def run_fill(tmp_path):
    """Return a function that fills `tmp_path` with `count` images of `theme`."""

    def fill_test_library(count=1, theme="river", report_message=lambda message: None, **options):
        request = LibraryRequest([theme], count, **{"size": SCREEN_SIZE, "contact": CONTACT} | options)
        return fill_library(tmp_path, request, report_message)

    return fill_test_library


def add_rivers(commons, count, **field_values):
    for index in range(count):
        commons.add_file(f"River {index}.jpg", **field_values)


def list_page_ids(result):
    return [record.page_id for record in result.images.values()]


def get_only_credit(result):
    (record,) = result.images.values()
    return record.credit


def list_intervals_s(requests):
    return [second.time_s - first.time_s for first, second in itertools.pairwise(requests)]


def test_assessed_images_of_theme_come_before_unassessed_and_partial_matches(commons, run_fill):
    commons.add_file("River at noon.jpg")
    commons.add_file("River at dawn, snapshot.jpg", hidden_categories=("CC-BY-SA-4.0",))
    commons.add_file("Sunrise on the river.jpg")
    commons.add_file("River at dawn.jpg")
    commons.add_file("Desert at dawn.jpg")
    result = run_fill(5, "A river at dawn")
    assert list_page_ids(result) == [4, 3, 2, 1]
    assert 'found only 4 of 5 images for "river dawn"' in result.warnings[0]


def test_only_scenery_that_fills_screen_is_downloaded(commons, run_fill):
    commons.add_file("Map of the river.jpg")
    commons.add_file("River 1850.jpg", categories=("Old maps of India",))
    commons.add_file("River, page 3.jpg", categories=("Scans from the Internet Archive",))
    commons.add_file("Asha by the river.jpg", categories=("Women of Kerala",))
    commons.add_file("River signed.jpg", hidden_categories=("Quality images", "Images with watermarks"))
    commons.add_file("River.svg")
    commons.add_file("River small.jpg", size=(600, 400))
    commons.add_file("River upright.jpg", size=(1000, 2000))
    commons.add_file("River panorama.jpg", size=(4000, 1000))
    categories = "Rivers of the People's Republic of China", "Tourist attractions in Yunnan"
    expected = commons.add_file("River.jpg", categories=categories)
    assert list_page_ids(run_fill(2)) == [expected.page_id]
    assert len(commons.list_requests("media")) == 1


def test_excluded_subject_is_accepted_when_theme_names_it(commons, run_fill):
    commons.add_file("Cave painting.jpg", categories=("Paintings in Ajanta",))
    assert list_page_ids(run_fill(1, "cave painting")) == [1]


def test_one_author_supplies_at_most_three_of_twelve(commons, run_fill):
    add_rivers(commons, 5, metadata={"Artist": "Same"})
    add_rivers(commons, 1)
    assert list_page_ids(run_fill(12)) == [1, 2, 3, 6]


@pytest.mark.parametrize(
    ("metadata", "categories", "expected_name", "expected_path"),
    [
        ({}, ("GFDL", "CC-BY-SA-4.0"), "CC BY-SA 4.0", "licenses/by-sa/4.0/"),
        (CC_BY, ("CC-BY-2.0",), "CC BY 2.0", "licenses/by/2.0/"),
        (CC0 | {"Artist": None}, ("CC-Zero",), "CC0 1.0", "publicdomain/zero/1.0/"),
        (PUBLIC_DOMAIN, ("PD-self",), "Public domain", ""),
        (
            {
                "LicenseShortName": "CC BY-SA 3.0 de",
                "LicenseUrl": "https://creativecommons.org/licenses/by-sa/3.0/de/deed.en",
            },
            (),
            "CC BY-SA 3.0 DE",
            "licenses/by-sa/3.0/de/",
        ),
        (
            {
                "LicenseShortName": "CC-BY-SA-3.0-2.5-2.0-1.0",
                "LicenseUrl": "http://creativecommons.org/licenses/by-sa/3.0/",
            },
            (),
            "CC BY-SA 3.0",
            "licenses/by-sa/3.0/",
        ),
    ],
)
def test_suitable_license_is_recorded(commons, run_fill, metadata, categories, expected_name, expected_path):
    add_rivers(commons, 1, metadata=metadata, hidden_categories=categories)
    credit = get_only_credit(run_fill())
    assert credit.license_name == expected_name
    assert credit.license_url.removeprefix("https://creativecommons.org/") == expected_path
    assert credit.is_share_alike == ("SA" in expected_name)


def test_unsuitable_or_uncertain_rights_are_never_downloaded(commons, run_fill):
    def create_license(elements):
        url = f"https://creativecommons.org/licenses/{elements}/4.0"
        return {"LicenseShortName": f"CC {elements.upper()} 4.0", "LicenseUrl": url}

    cases = [
        *((create_license(elements), ()) for elements in ("by-nc", "by-nd", "by-nc-sa")),
        ({"LicenseShortName": "GFDL 1.2", "LicenseUrl": "http://www.gnu.org/copyleft/fdl.html"}, ()),
        ({"LicenseShortName": "CC BY-NC 4.0"}, ()),
        (dict.fromkeys(("Artist", "LicenseShortName", "LicenseUrl", "Restrictions")), ()),
        ({"NonFree": "true"}, ()),
        ({"Restrictions": "personality"}, ()),
        ({"Restrictions": "trademarked|insignia"}, ()),
        ({"DeletionReason": "No permission"}, ()),
        ({}, ("Deletion requests May 2026",)),
        ({}, ("License review needed",)),
        ({"Artist": None}, ()),
        ({"Artist": "Long terms of use. " * 20}, ()),
        ({"AuthorCount": 2}, ()),
        (PUBLIC_DOMAIN, ("PD US expired",)),
        (PUBLIC_DOMAIN, ("PD-self", "CC-BY-SA-3.0")),
        (CC_BY, ("CC-BY-2.0", "CC-BY-SA-4.0")),
    ]
    for metadata, categories in cases:
        add_rivers(commons, 1, metadata=metadata, hidden_categories=categories)
    result = run_fill()
    assert commons.list_requests("media") == []
    assert "unsuitable or unknown licence: 10; disputed or unreviewed rights: 3" in result.warnings[0]


def test_share_alike_can_be_excluded(commons, run_fill):
    add_rivers(commons, 1)
    add_rivers(commons, 1, hidden_categories=("CC-BY-SA-3.0-migrated",))
    add_rivers(commons, 1, metadata=CC_BY, hidden_categories=("CC-BY-2.0",))
    assert list_page_ids(run_fill()) == [1]
    result = run_fill(allow_share_alike=False)
    assert list_page_ids(result) == [3]
    assert "river-1.jpg is under CC BY-SA 4.0" in result.warnings[0]


@pytest.mark.parametrize(
    ("metadata", "expected_author"),
    [
        ({"Artist": '<b>Jos&eacute;</b> &amp; <a href="x">Ann</a><br>of <i>Goa</i>'}, "José & Ann of Goa"),
        ({"Artist": 'Unknown<span style="display: none;">Unknown</span><style>p{}</style>'}, "Unknown"),
        ({"Artist": "A\x1b\u202e\ud800\nB &lt;3"}, "A B <3"),
        ({"Artist": "மீனா क्\u200dष"}, "மீனா क्\u200dष"),
        ({"Artist": "Ann", "Attribution": "© Ann / <i>Studio</i>"}, "© Ann / Studio"),
        ({"Artist": "Ann", "Attribution": "State Archive"}, "Ann (State Archive)"),
    ],
)
def test_author_is_plain_text(commons, run_fill, metadata, expected_author):
    add_rivers(commons, 1, metadata=metadata)
    assert get_only_credit(run_fill()).author == expected_author


def test_continuation_merges_categories_and_reaches_later_batches(commons, run_fill):
    categories = (*(f"Bank {index}" for index in range(30)), "Women of Kerala")
    add_rivers(commons, 55, categories=categories)
    add_rivers(commons, 2)
    assert list_page_ids(run_fill(2)) == [56, 57]
    offsets = [request.parameters.get("gsroffset") for request in commons.list_requests("api")]
    assert offsets == [None, None, "25", "25", "50"]


def test_endless_continuation_is_abandoned(commons, run_fill):
    body = json.dumps({"batchcomplete": True, "continue": {"gsroffset": 0, "continue": "gsroffset||"}})
    commons.scripted_responses["api"] += [FakeResponse(200, body.encode())] * 100
    assert run_fill().images == {}
    assert len(commons.requests) == 2 * 16


@pytest.mark.parametrize(
    ("screen_size", "expected_width"),
    [((1280, 720), 1920), ((1920, 1080), 3840), ((3840, 2160), 3840), ((4096, 2160), 4200)],
)
def test_download_has_standard_width_or_is_original(commons, run_fill, screen_size, expected_width):
    add_rivers(commons, 1, size=(4200, 2400))
    (path,) = run_fill(size=screen_size).images
    with Image.open(path) as image:
        assert image.width == expected_width


def test_words_are_reported_before_they_are_sent(commons, run_fill):
    request_counts = {}
    run_fill(1, "a river at dawn", lambda message: request_counts.update({message: len(commons.requests)}))
    assert len(request_counts) == len(commons.requests) == 5
    for message, request_index in request_counts.items():
        words = commons.requests[request_index].parameters["gsrsearch"].partition(" filemime:")[0]
        assert message.endswith(f"for: {words}")


@pytest.mark.parametrize(
    ("contact", "latency_s", "expected_interval_s"), [(CONTACT, 0, 1), (CONTACT, 2, 7), ("", 0, 6.5)]
)
def test_api_requests_follow_robot_policy(commons, run_fill, contact, latency_s, expected_interval_s):
    commons.api_latency_s = latency_s
    run_fill(contact=contact)
    assert list_intervals_s(commons.requests) == pytest.approx([expected_interval_s], abs=0.01)
    request = commons.requests[0]
    assert request.headers["User-Agent"].startswith("stagefx/")
    assert f"({contact}" in request.headers["User-Agent"]
    assert "gzip" in request.headers["Accept-Encoding"]
    assert request.parameters["maxlag"] == "5"


def test_download_rate_is_limited_to_25_megabits_per_second(commons, run_fill):
    add_rivers(commons, 1, content=encode_solid_jpeg(SCREEN_SIZE) + bytes(6_250_000))
    add_rivers(commons, 1)
    run_fill(2)
    assert list_intervals_s(commons.list_requests("media")) == pytest.approx([2 + 1], abs=0.01)


@pytest.mark.parametrize(
    ("endpoint", "response", "expected_delay_s"),
    [
        ("api", create_api_error("maxlag", {"Retry-After": 9}), 9),
        ("api", create_api_error("cirrussearch-too-busy-error"), 5),
        ("api", FakeResponse(503, headers={"Retry-After": "soon"}), 5),
        ("media", FakeResponse(429, headers={"Retry-After": 30}), 30),
        ("media", FakeResponse(200, b"\xff\xd8", {"Content-Length": 1000}), 5),
    ],
)
def test_transient_failure_is_retried_after_delay(commons, run_fill, endpoint, response, expected_delay_s):
    add_rivers(commons, 1)
    commons.scripted_responses[endpoint].append(response)
    assert list_page_ids(run_fill()) == [1]
    assert list_intervals_s(commons.list_requests(endpoint)) == pytest.approx([expected_delay_s], abs=0.01)


def test_retries_back_off_and_stop(commons, run_fill):
    commons.scripted_responses["api"] += [FakeResponse(502)] * 10
    with pytest.raises(StagefxError, match="HTTP status 502, in 4 attempts"):
        run_fill()
    assert list_intervals_s(commons.requests) == [5, 10, 20]


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        (FakeResponse(429, headers={"Retry-After": 3600}), "next 3600 s"),
        (
            FakeResponse(
                503, headers={"Retry-After": format_datetime(datetime.now(UTC) + timedelta(1), True)}
            ),
            r"next \d{5} s",
        ),
        (FakeResponse(403), "--contact"),
        (create_api_error("badvalue"), "Details of badvalue"),
        (FakeResponse(200, b"<html>Hotel login</html>"), "not the API's JSON"),
        (FakeResponse(200, b'{"query": {"pages": [{"pageid": "../x"}]}}'), "documented structure"),
    ],
)
def test_permanent_failure_stops_after_one_request(commons, run_fill, response, expected_message):
    commons.scripted_responses["api"].append(response)
    with pytest.raises(StagefxError, match=expected_message) as error:
        run_fill()
    assert (error.value.code, len(commons.requests)) == (ErrorCode.NETWORK_FAILURE, 1)


def test_invalid_download_is_skipped(commons, run_fill, tmp_path):
    jpeg, png, rotated, exif = encode_solid_jpeg((960, 640)), io.BytesIO(), io.BytesIO(), Image.Exif()
    Image.new("RGB", (960, 640)).save(png, "PNG")
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (960, 500)).save(rotated, "JPEG", exif=exif)
    for content in (b"<html></html>", jpeg[: len(jpeg) // 2], png.getvalue(), jpeg, jpeg, rotated.getvalue()):
        add_rivers(commons, 1, content=content)
    add_rivers(commons, 1, content=encode_solid_jpeg((300, 200)))
    result = run_fill(2)
    assert [path.name for path in find_media_files(tmp_path)] == ["river-4.jpg"]
    assert [warning.partition(": ")[2] for warning in result.warnings[:-1]] == [
        *["it is not a valid JPEG image"] * 3,
        "its actual size is 500x960",
        "its actual size is 300x200",
    ]


def test_oversized_download_is_skipped(commons, run_fill, monkeypatch):
    monkeypatch.setattr(http_client, "_CONFIG", http_client.CommonsClientConfig(max_response_bytes=2**20))
    add_rivers(commons, 1, content=encode_solid_jpeg(SCREEN_SIZE) + bytes(2**20))
    assert "larger than 1 MB" in run_fill().warnings[0]


def test_consecutive_failed_downloads_stop_run(commons, run_fill):
    add_rivers(commons, 10)
    commons.scripted_responses["media"] += [FakeResponse(404)] * 10
    with pytest.raises(StagefxError, match="5 consecutive downloads failed; the last: HTTP status 404"):
        run_fill()
    assert len(commons.list_requests("media")) == 5


def test_other_origin_is_not_contacted_by_url_or_redirect(run_fill):
    with start_fake_commons() as other_server, start_fake_commons() as commons:
        add_rivers(other_server, 1)
        other_url = f"{other_server.origin}/media/1/file.jpg"
        add_rivers(commons, 1, url=other_url)
        add_rivers(commons, 2)
        commons.scripted_responses["media"].append(FakeResponse(302, headers={"Location": other_url}))
        assert list_page_ids(run_fill()) == [3]
    assert other_server.requests == []


def test_default_media_hosts_are_wikimedias_over_https():
    assert http_client.is_media_url("https://upload.wikimedia.org/a.jpg?utm_campaign=imageinfo")
    assert http_client.is_media_url("https://thumb.wikimedia.org/a.jpg")
    for url in ("http://upload.wikimedia.org/a.jpg", "https://upload.wikimedia.org.invalid/a.jpg", "", "\0"):
        assert not http_client.is_media_url(url)


def test_file_name_has_no_text_from_response(commons, run_fill, tmp_path):
    commons.add_file("../CON नदी .jpg")
    assert list(run_fill(1, "नदी").images) == [tmp_path / "commons-1.jpg"]


def test_existing_file_is_not_overwritten(commons, run_fill, tmp_path):
    add_rivers(commons, 2)
    (tmp_path / "river-1.jpg").write_bytes(b"the user's own")
    assert list_page_ids(run_fill()) == [2]
    assert (tmp_path / "river-1.jpg").read_bytes() == b"the user's own"


def test_interrupted_run_keeps_credits_and_resumes(commons, run_fill, tmp_path):
    add_rivers(commons, 5)
    commons.scripted_responses["media"] += [None, None, FakeResponse(429, headers={"Retry-After": 600})]
    with pytest.raises(StagefxError, match="resume"):
        run_fill(4)
    assert [read_image_credit(path).author for path in find_media_files(tmp_path)] == ["Author 1", "Author 2"]
    assert "Author 2" in (tmp_path / PROGRAMME_FILE_NAME).read_text("utf-8")

    result = run_fill(4)
    assert (list_page_ids(result), result.downloaded_count) == ([1, 2, 3, 4], 2)
    commons.requests.clear()
    assert run_fill(4).images == result.images
    assert commons.requests == []


def test_image_is_not_stored_if_its_credit_cannot_be(commons, run_fill, tmp_path, monkeypatch):
    def interrupt_write(*arguments):
        raise KeyboardInterrupt

    add_rivers(commons, 1)
    monkeypatch.setattr(library, "write_download_records", interrupt_write)
    with pytest.raises(KeyboardInterrupt):
        run_fill()
    assert [path for path in tmp_path.iterdir() if path.suffix != ".lock"] == []


def test_deleted_image_is_replaced_and_renamed_image_keeps_credit(commons, run_fill, tmp_path):
    add_rivers(commons, 4)
    deleted_path, renamed_path = run_fill(2).images
    deleted_path.unlink()
    (tmp_path / "act 1").mkdir()
    renamed_path.rename(tmp_path / "act 1/opening.jpg")
    assert list_page_ids(run_fill(2)) == [2, 3]
    programme = (tmp_path / PROGRAMME_FILE_NAME).read_text("utf-8")
    assert [f"Author {page_id}" in programme for page_id in (1, 2, 3)] == [False, True, True]


def test_concurrent_run_is_refused(commons, run_fill, tmp_path):
    with FileLock(tmp_path / ".commons.lock"), pytest.raises(StagefxError) as error:
        run_fill()
    assert (error.value.code, commons.requests) == (ErrorCode.CONFLICT, [])


def test_full_library_is_refused(commons, run_fill, monkeypatch):
    monkeypatch.setattr(library, "_CONFIG", LibraryFillConfig(max_record_count=2))
    add_rivers(commons, 3)
    with pytest.raises(StagefxError, match="limit of 2 downloads"):
        run_fill(3)
