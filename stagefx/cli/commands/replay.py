"""The `stagefx replay` command."""

import json
from typing import Annotated

import typer

from stagefx.cli.output import print_json_row, print_message
from stagefx.cli.parameters import JournalArgument
from stagefx.core.errors import ErrorCode, StagefxError

HELP = "Put a run's events through the cue logic again, and check that it does the same. Sends nothing."


def run_command(
    journal_or_show_path: JournalArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each fire.")] = False,
) -> None:
    """Replay the journal of `journal_or_show_path`, and verify that the cue logic gives the same results.

    The fired cues are printed, in JSON if `as_json`. No command is sent.
    """
    from stagefx.journal.replay import replay_journal
    from stagefx.journal.writer import find_journal

    journal_path = find_journal(journal_or_show_path)
    result = replay_journal(journal_path)
    for at_s, record in result.fired_records:
        if as_json:
            print_json_row(
                {"time": round(at_s, 3), record["kind"]: record["name"], "source": record["source"]}
            )
        else:
            print(f"{at_s:9.2f} s  {record['kind']} {record['name']} ({record['source']})")
    if difference := result.difference:
        lines = [
            f"the replay differs from {journal_path} at {difference.at_s:.2f} s, "
            f"line {difference.line_number}",
            f"recorded: {json.dumps(difference.recorded)}",
            f"replayed: {json.dumps(difference.replayed)}",
            *(f"a defect was fixed since it was recorded: {fix}" for fix in difference.fixes),
        ]
        raise StagefxError("\n  ".join(lines), code=ErrorCode.CONFLICT)
    if not result.is_complete:
        raise StagefxError(
            f"{journal_path} has a gap, as a full disk leaves; "
            f"the {result.event_count} events before it agree",
            code=ErrorCode.FILE_DAMAGED,
            remedy="free some disk space before the next run",
        )
    print_message(
        f"The replay is exact: {result.event_count} events gave the same {result.action_count} actions."
    )
