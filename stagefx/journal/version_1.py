"""The actions of version 1 journals, whose notices have a text but no code."""

import re

from stagefx.journal.row_models import JournalRow

_NOTICE_PATTERNS = {
    "armed": "Armed",
    "arming": "Arming in .*",
    "blackout": "Blackout",
    "blackout_ended": "Blackout ended",
    "choreography_ended": "Reached the end of .*",
    "choreography_found": "Following .*",
    "choreography_lost": "Unsure of the position .*",
    "choreography_rewound": "The dance is before cue .*",
    "disarmed": "Disarmed",
    "go_after_cue": "GO ignored: cue .* ago",
    "go_after_go": "GO ignored: .* after the last GO",
    "go_after_skip": "GO ignored: the dance moved .*",
    "go_at_end": "GO after the last cue|GO ignored: the show has no cues",
    "go_for_other_cue": "GO ignored: it was not for .*",
    "hold": "Holding: .*",
    "hold_ended": "Hold ended",
    "panic": "Panic: .*",
    "pose_ignored": "The pose for cue .*",
    "stale_results": "Results are .*",
    "standby_moved": "Standing by on cue .*|At the end of the cue list",
    "trigger_cooldown": "Trigger .* it is cooling down",
    "trigger_missed": "Trigger .* was missed",
    "unknown_cue": "There is no cue .*",
    "desk_early": ".* early, so it is not sent",
}


def get_notice_code(notice: JournalRow) -> str | None:
    """Return the stored code of `notice`, or else the code whose pattern its text matches, if any."""
    if stored_code := notice.get("code"):
        return stored_code
    text = notice["text"]
    return next(
        (code for code, pattern in _NOTICE_PATTERNS.items() if re.fullmatch(pattern, text, re.S)), None
    )


def is_recorded_in_version_1(action: JournalRow) -> bool:
    """Return whether version 1 had the tag of `action` and, for a notice, its code."""
    return action["is"] != "Cancelled" and (action["is"] != "Notice" or action["code"] in _NOTICE_PATTERNS)
