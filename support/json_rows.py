"""Parsing the `--json` output of a command."""

import json


def parse_json_rows(result, require_success=True):
    """Return the JSON value on each line of `result.stdout`. With `require_success`, assert exit status 0."""
    assert result.returncode == 0 or not require_success, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]
