"""Editing a show's text without changing its comments or layout."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stagefx.core.errors import StagefxError
from stagefx.show.schema.field_types import QuotedString
from stagefx.show.yaml.document import get_nested_value
from stagefx.show.yaml.editor import move_yaml_item, set_yaml_value
from stagefx.show.yaml.parser import parse_yaml_document

SHOW_TEXT = """\
# नृत्य, second draft
name:   Varnam 💃  # working title
poses: [a.poses, b.poses]

outputs:  # the venue's
  desk: {type: eos, host: 127.0.0.1}  # ask for the address

cues:
  # she enters
  - number: 1.10  # not 1.1
    label: 'Sunrise'
    when: {pose: warrior, hold: 400ms}
    do:
    - {to: desk, cue: 010}  # slow
    - background: next

  # the storm - loud
  - {number: 2, label: Storm}  # GO

  - number: 3
    label: >
      Two
      lines
triggers:  # none yet
# the end
"""


def parse_data(text):
    return parse_yaml_document(text, Path("show.yaml")).data


@pytest.mark.parametrize(
    ("key_path", "value", "old_text", "new_text"),
    [
        (("name",), "Tillana", "Varnam 💃", "Tillana"),
        (("name",), "no", "Varnam 💃", '"no"'),
        (("name",), "a: b # c", "Varnam 💃", '"a: b # c"'),
        (("poses", 2), "c.poses", "b.poses]", "b.poses, c.poses]"),
        (("poses", 0), None, "a.poses, ", ""),
        (("outputs", "desk", "port"), 3037, "0.1}", "0.1, port: 3037}"),
        (("cues", 0, "when", "hold"), None, ", hold: 400ms", ""),
        (("cues", 0, "when"), {"pose": "tree", "hold": "400ms"}, "warrior", "tree"),
        (("cues", 0, "follow"), "2s", "next\n", "next\n    follow: 2s\n"),
        (("cues", 0, "do", 2), {"args": [1, QuotedString("1")]}, "next\n", 'next\n    - {args: [1, "1"]}\n'),
        (("cues", 1), None, "  - {number: 2, label: Storm}  # GO\n", ""),
        (("cues", 2, "label"), "One", ">\n      Two\n      lines", "One"),
        (("triggers", 0), {"name": "a", "cooldown": "1s"}, "yet\n", "yet\n  - name: a\n    cooldown: 1s\n"),
        (("zones", "left"), [0, 0, 0.5, 1], "# the end", "\nzones:\n  left: [0, 0, 0.5, 1]\n# the end"),
        (("outputs", "desk"), None, "  desk: {type: eos, host: 127.0.0.1}  # ask for the address\n", ""),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_edit_changes_only_the_target_text(key_path, value, old_text, new_text, newline):
    expected = SHOW_TEXT.replace(old_text, new_text).replace("\n", newline)
    assert set_yaml_value(SHOW_TEXT.replace("\n", newline), key_path, value) == expected


def test_moved_item_keeps_its_comments():
    moved_text = move_yaml_item(SHOW_TEXT, ("cues", 0), 1)
    assert (
        "cues:\n  # the storm - loud\n  - {number: 2, label: Storm}  # GO\n\n  # she enters\n" in moved_text
    )
    assert move_yaml_item(moved_text, ("cues", 1), 0) == SHOW_TEXT


def test_alias_edit_is_inlined_and_anchor_edit_is_rejected():
    text = "cues:\n- {number: 1, when: &slow {pose: a, hold: 2s}}\n- {number: 2, when: *slow}\n"
    edited_data = parse_data(set_yaml_value(text, ("cues", 1, "when", "pose"), "b"))
    assert [cue["when"]["pose"] for cue in edited_data["cues"]] == ["a", "b"]
    for key_path, value in [(("cues", 0, "when", "hold"), "1s"), (("cues", 0), None)]:
        with pytest.raises(StagefxError, match="anchor"):
            set_yaml_value(text, key_path, value)


def test_json_formatted_show_is_editable():
    text = json.dumps(parse_data(SHOW_TEXT), indent=1, ensure_ascii=False)
    assert parse_data(set_yaml_value(text, ("cues", 1), None)) == parse_data(
        set_yaml_value(SHOW_TEXT, ("cues", 1), None)
    )


def iterate_key_paths(value, key_path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*key_path, key)
            yield from iterate_key_paths(value[key], (*key_path, key))
        yield (*key_path, "added" if isinstance(value, dict) else len(value))


STRING_STRATEGY = st.text(" ab1:#-,[]{}'\"\\\n&*?é“\u00a0\u2028", max_size=5) | st.sampled_from(
    ["null", "~", "---"]
)
VALUE_STRATEGY = st.recursive(
    STRING_STRATEGY,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3)
        | st.dictionaries(st.sampled_from(["label", "do", "a b", "1"]), inner, min_size=1, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_random_edits_round_trip_and_preserve_outer_comments(data):
    text = SHOW_TEXT
    for _ in range(3):
        key_path, value = (
            data.draw(st.sampled_from([*iterate_key_paths(parse_data(text))])),
            data.draw(VALUE_STRATEGY | st.none()),
        )
        text = set_yaml_value(text, key_path, value)
        if value is not None:
            assert get_nested_value(parse_data(text), key_path) == value
        assert re.match("# नृत्य, second draft\n.*# the end\n", text, re.DOTALL)


@pytest.mark.parametrize(("key_path", "target_index"), [(("cues", 3), 0), (("cues", 0), 3), (("name", 0), 0)])
def test_move_outside_list_is_rejected_with_indices(key_path, target_index):
    with pytest.raises(StagefxError, match=f"index {key_path[-1]} to index {target_index}"):
        move_yaml_item(SHOW_TEXT, key_path, target_index)
