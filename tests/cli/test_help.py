"""The layout of `--help`."""

from support.cli_runner import run_cli


def get_help_text(*command_names):
    result = run_cli(*command_names, "--help")
    assert result.returncode == 0, result.stderr
    return " ".join(result.stdout.split())


def test_commands_are_grouped_under_headings():
    assert "The show: run Run a show. report List" in get_help_text()


def test_long_summary_is_not_truncated():
    assert "through every rebuild, and steer it towards them. release" in get_help_text("set")
