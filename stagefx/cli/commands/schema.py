"""The `stagefx schema` command."""

HELP = "Print the show file's JSON Schema, for an editor."


def run_command() -> None:
    """Print the JSON Schema of a show file."""
    from stagefx.show.json_schema import format_json_schema

    print(format_json_schema(), end="")
