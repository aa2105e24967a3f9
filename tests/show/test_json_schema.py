"""The published JSON Schema of a show file."""

from importlib import resources
from pathlib import Path

import jsonschema
import yaml

from stagefx.show.json_schema import build_json_schema
from stagefx.show.loader import parse_show
from stagefx.show.schema.root import Show


def test_json_schema_accepts_valid_shows_and_rejects_unknown_keys():
    validator = jsonschema.Draft202012Validator(build_json_schema())
    validator.check_schema(validator.schema)
    texts = [path.read_text("utf-8") for path in Path(resources.files("stagefx.shows")).rglob("*.yaml")]
    texts.append("poses: a.poses\ncues:\n- {number: 1.10, label: 1812, do: {background: next}}")
    for text in texts:
        parse_show(text)
        validator.validate(yaml.safe_load(text))
    assert not validator.is_valid({"cues": [{"number": 1, "when": {"pose": "a", "hodl": "1s"}}]})


def test_json_schema_formats_default_durations_with_units():
    assert build_json_schema()["$defs"]["CueCondition"]["properties"]["hold"]["default"] == "400ms"


def test_json_schema_describes_own_and_inherited_fields():
    properties = Show.model_json_schema()["$defs"]["EosSettings"]["properties"]
    assert "slip" in properties["framing"]["description"]
    assert "cue list" in properties["list"]["description"]
