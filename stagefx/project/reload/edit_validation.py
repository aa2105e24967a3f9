"""Deciding whether a valid show file may replace the running one without a wrong cue."""

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.cues.reload.cue_identity import locate_standby
from stagefx.project.loader import LoadedShow
from stagefx.project.reload.file_watcher import ShowEdit

TRUNCATION_DELAY_S = 3.0
"""The time for which a file that lacks the end of the running show must be unchanged before it is loaded."""


def validate_edit(running_show: LoadedShow, edit: ShowEdit, standby_index: int) -> None:
    """Raise `StagefxError` unless `edit` can replace `running_show`.

    It cannot if it may be a partial write, or if the cue at `standby_index` has no certain position in it.
    """
    old_cues, new_cues, file_name = running_show.show.cues, edit.loaded_show.show.cues, running_show.path.name
    if not edit.is_confirmed and _is_truncated(running_show, edit):
        if _has_lost_cue_tail(running_show, edit) and not _is_standby_intact(
            running_show, edit, standby_index
        ):
            raise StagefxError(
                f"{file_name} ends at or before standby, so it may be half-written",
                code=ErrorCode.CONFLICT,
                remedy="if it is complete, save it again",
            )
        if edit.age_s < TRUNCATION_DELAY_S:
            raise StagefxError(
                f"{file_name} ends early, so it may be half-written",
                code=ErrorCode.CONFLICT,
                remedy="it loads shortly if unchanged",
            )
    if not locate_standby(edit.cue_matches, standby_index, len(old_cues), len(new_cues)).is_certain:
        raise StagefxError(
            f"nothing in {file_name} matches cue {old_cues[standby_index - 1].number} or the cue after it,"
            " so standby has no certain position",
            code=ErrorCode.CONFLICT,
            remedy="keep the label or the steps of either, or move standby to the first cue",
        )


def _is_truncated(running_show: LoadedShow, edit: ShowEdit) -> bool:
    """Return whether `edit` lacks the last cues, a section, or the end of the text of `running_show`."""
    old_show, new_show = running_show.show, edit.loaded_show.show
    return (
        _has_lost_cue_tail(running_show, edit)
        or not old_show.model_fields_set <= new_show.model_fields_set
        or (running_show.text.startswith(edit.loaded_show.text) and old_show != new_show)
    )


def _has_lost_cue_tail(running_show: LoadedShow, edit: ShowEdit) -> bool:
    """Return whether `edit` lacks the last cues of `running_show`, or the end of its last cue."""
    old_cues, new_cues, matches = running_show.show.cues, edit.loaded_show.show.cues, edit.cue_matches
    if not old_cues:
        return False
    if len(old_cues) - 1 not in matches:
        # At most one unmatched cue, the truncated one, can follow the last match.
        old_tail_count = len(old_cues) - 1 - max(matches, default=-1)
        new_tail_count = len(new_cues) - 1 - max(matches.values(), default=-1)
        return new_tail_count < min(2, old_tail_count)
    old_cue, new_cue = old_cues[-1], new_cues[-1]
    has_lost_steps = len(new_cue.do) < len(old_cue.do) and old_cue.do[: len(new_cue.do)] == new_cue.do
    new_text = edit.loaded_show.text
    is_text_truncated = running_show.text.startswith(new_text) or (
        running_show.text.endswith("\n") and not new_text.endswith("\n")
    )
    return has_lost_steps or (old_cue != new_cue and is_text_truncated)


def _is_standby_intact(running_show: LoadedShow, edit: ShowEdit, standby_index: int) -> bool:
    """Return whether `edit` keeps a cue of `running_show` at or after `standby_index`.

    The cue must be unchanged or followed by another cue, since the last one may be truncated.
    """
    old_signatures, new_signatures = (
        running_show.compiled.cue_signatures,
        edit.loaded_show.compiled.cue_signatures,
    )
    if standby_index == len(old_signatures):
        return standby_index - 1 in edit.cue_matches
    return any(
        new_index < len(new_signatures) - 1
        or old_signatures[old_index].content == new_signatures[new_index].content
        for old_index, new_index in edit.cue_matches.items()
        if old_index >= standby_index
    )
