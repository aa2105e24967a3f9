"""Creating a show from the template."""

import json

import pytest

from stagefx.core.errors import StagefxError
from stagefx.project.loader import load_project
from stagefx.project.template import create_show_from_template, find_show_file
from stagefx.show.loader import parse_show


@pytest.fixture
def show_path(tmp_path, invoke_cli):
    assert invoke_cli("new", tmp_path / "No: 5").returncode == 0
    return find_show_file(tmp_path / "No: 5")


def test_new_show_is_valid_and_has_json_schema(show_path):
    assert load_project(show_path).show.name == "No: 5"
    assert json.loads(show_path.with_name("show.schema.json").read_text())["properties"]["cues"]


def test_commented_examples_are_valid_when_uncommented(show_path):
    assert len(parse_show(show_path.read_text().replace("\n  # ", "\n  ")).cues) == 2


def test_existing_show_is_not_overwritten(show_path):
    with pytest.raises(StagefxError, match="there already"):
        create_show_from_template(show_path)
