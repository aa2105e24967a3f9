"""The files and `--json` outputs that release 0.1.0 wrote, from the synthetic dancer. Never regenerate them.

The archive was packed without the pose models, to keep it small.
"""

import json
from pathlib import Path

SAMPLE_DIRECTORY = Path(__file__).parents[1] / "tests" / "samples" / "version-1-release"
_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def collect_key_types(value, key_path=()):
    """Return (key path, None) for each key in `value`, and (key path, JSON type) for each non-null value.

    Each key path starts with `key_path`.
    """
    pairs = {(key_path, None), (key_path, _JSON_TYPES.get(type(value)))}
    if isinstance(value, dict):
        return pairs.union(*(collect_key_types(item, (*key_path, key)) for key, item in value.items()))
    if isinstance(value, list):
        return pairs.union(*(collect_key_types(item, (*key_path, "[]")) for item in value))
    return pairs


def read_released_rows(sample_name):
    """Return the rows of the released `--json` output `sample_name`."""
    lines = (SAMPLE_DIRECTORY / "json" / f"{sample_name}.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


def assert_keeps_released_keys(sample_name, rows):
    """Assert that `rows` have the keys of each row of `sample_name`, with the same nested types."""
    released_rows = read_released_rows(sample_name)
    assert released_rows
    for keys in {frozenset(row) for row in released_rows}:
        expected = collect_key_types([row for row in released_rows if row.keys() == keys])
        actual = collect_key_types([row for row in rows if row.keys() >= keys])
        assert expected - actual == set()
