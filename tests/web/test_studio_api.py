"""The studio's HTTP interface, without a browser."""

import json
import shutil
from urllib.parse import quote

import pytest

from stagefx.core.errors import Diagnostic
from stagefx.show.schema.root import Show
from stagefx.web.studio.teaching_warnings import write_warnings
from support.web_server import send_request


def post_action(studio_url, name, /, **arguments):
    return send_request(studio_url, "POST", f"/do/{name}", json.dumps(arguments))


def get_project(studio_url):
    return send_request(studio_url, "GET", "/project").parse_json()


@pytest.mark.parametrize("name", ["../out.jpg", "..\\out.jpg", "/tmp/out.jpg", "C:out.jpg", "page.html"])
def test_upload_name_cannot_escape_category_directory(studio_url, tmp_path, name):
    pose_name = quote(name[:3] + "/")
    assert send_request(studio_url, "PUT", f"/upload?shelf=dancer&name={quote(name)}", b"x").status == 400
    assert (
        send_request(studio_url, "PUT", f"/upload?part=body&name=a.jpg&pose={pose_name}", b"x").status == 400
    )
    assert {path.name for path in tmp_path.rglob("*")} == {"varnam", "show.yaml", "show.schema.json"}


def test_symlink_cannot_escape_show_directory(studio_url, show_path, backgrounds_directory):
    (show_path.parent / "photos").symlink_to(backgrounds_directory)
    assert "is not inside" in send_request(studio_url, "GET", "/picture?file=photos/sea.jpg").text
    assert "is not inside" in send_request(studio_url, "PUT", "/upload?shelf=dancer&name=a.jpg", b"x").text


def test_oversized_upload_is_rejected_before_body_is_read(studio_url):
    response = send_request(
        studio_url, "PUT", "/upload?shelf=dancer&name=a.jpg", headers={"Content-Length": 10**9}
    )
    assert response.status == 400
    assert response.parse_json() == {
        "code": "limit_exceeded",
        "message": "a.jpg is larger than 100 MB, the limit for such a file",
        "remedy": "export a smaller copy",
    }


@pytest.mark.parametrize(
    ("name", "arguments", "expected_status", "expected_code"),
    [
        ("close", {}, 404, "unknown_name"),
        ("judge", {"name": "sea", "verdict": "update_set"}, 400, "invalid_argument"),
        ("undo", {"session": 1}, 400, "invalid_argument"),
        ("undo", {}, 400, "conflict"),
        ("edit", {"version": "stale", "where": ["name"], "value": "Tillana"}, 400, "conflict"),
        ("capture", {"part": "body", "name": "tree", "seconds": 0}, 400, "conflict"),
        ("build", {"top": 3, "keep_people": True}, 400, "insufficient_data"),
        ("discard", {"file": "show.yaml"}, 400, "file_not_found"),
    ],
)
def test_rejected_action_returns_error_code(studio_url, name, arguments, expected_status, expected_code):
    response = post_action(studio_url, name, **arguments)
    assert (response.status, response.parse_json()["code"]) == (expected_status, expected_code)


def test_project_request_parses_and_validates_show_once(studio_url, show_path, poses_file, monkeypatch):
    show_path.write_text(f"poses: {poses_file}\ncues: [{{number: 1, when: {{pose: tree}}}}]\n")
    validated_documents = []
    validate_show = Show.model_validate

    def record_validation(data, **options):
        validated_documents.append(data)
        return validate_show(data, **options)

    monkeypatch.setattr(Show, "model_validate", record_validation)
    project = get_project(studio_url)
    assert (project["mistakes"], set(project["taught"])) == ([], {"star", "tree", "warrior"})
    assert len(validated_documents) == 1


def test_invalid_show_still_lists_form_data_and_readable_poses(studio_url, show_path, poses_file):
    show_path.write_text(f"poses: [absent.poses, {poses_file}]\ncues: [{{number: 1, lable: Dawn}}]\n")
    project = get_project(studio_url)
    assert [error["line"] for error in project["mistakes"]] == [1, 2]
    assert project["data"]["cues"] == [{"number": "1", "lable": "Dawn"}]
    assert set(project["taught"]) == {"star", "tree", "warrior"}


def test_show_with_syntax_error_is_returned_as_text(studio_url, show_path):
    show_path.write_text("cues: [")
    project = get_project(studio_url)
    assert (project["text"], project["data"], len(project["mistakes"])) == ("cues: [", None, 1)


@pytest.fixture
def body_examples_directory(show_path, examples_directory):
    return shutil.copytree(examples_directory, show_path.parent / "examples/body")


def test_teaching_warnings_are_attributed_by_path_and_name(studio_url, body_examples_directory):
    diagnostics = [
        Diagnostic(
            "outlier_example",
            'resembles "star"',
            "remove it",
            ("tree",),
            body_examples_directory / "tree/1.jpg",
        ),
        Diagnostic("confusable_poses", "two poses are alike", names=("star", "warrior")),
    ]
    write_warnings(body_examples_directory, diagnostics)
    poses = get_project(studio_url)["lessons"]["body"]["poses"]
    assert {pose["name"]: pose["warnings"] for pose in poses} == {
        "star": ["two poses are alike"],
        "tree": [],
        "warrior": ["two poses are alike"],
    }
    examples = [example for pose in poses for example in pose["examples"] if example["warnings"]]
    assert examples == [
        {"file": "examples/body/tree/1.jpg", "used": False, "warnings": ['resembles "star"; remove it']}
    ]


def test_released_warning_strings_are_listed_without_attribution(studio_url, body_examples_directory):
    (body_examples_directory / ".warnings.json").write_text('["tree/1.jpg is left out: nobody is seen"]')
    assert get_project(studio_url)["lessons"]["body"]["warnings"] == [
        "tree/1.jpg is left out: nobody is seen"
    ]
