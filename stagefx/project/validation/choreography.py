"""Validating a show's references to choreographies: their names, and the times within them."""

from collections.abc import Iterator, Mapping

from stagefx.core.choreography import format_position
from stagefx.core.observations import PoseKind
from stagefx.cues.choreography.marks import iterate_marked_cues
from stagefx.project.validation.traversal import iterate_conditions
from stagefx.show.diagnostics import KeyPath, ValidationIssue
from stagefx.show.schema.conditions import CueCondition
from stagefx.show.schema.root import Show
from stagefx.show.suggestions import format_suggestion

MIN_RECOGNITION_S = 1.0
"""The minimum duration of observed movement after which a position estimate is confident."""
_DURATION_TOLERANCE_S = 0.1
"""A video lasts a frame or two longer than its last sample."""


def validate_choreography_references(
    show: Show, parts_by_name: Mapping[str, PoseKind], durations_s: Mapping[str, float]
) -> Iterator[ValidationIssue]:
    """Yield the issues of `show`, given the `durations_s` of the choreographies in `parts_by_name`."""
    for key_path, condition in iterate_conditions(show):
        if condition.choreography:
            yield from _validate_name(condition.choreography, key_path, parts_by_name, durations_s)
            yield from _validate_time(condition, key_path, durations_s)
    for index, control in enumerate(show.controls):
        if control.choreography:
            yield from _validate_name(control.choreography, ("controls", index), parts_by_name, durations_s)
    yield from _validate_order(show, durations_s)


def _validate_name(
    name: str, key_path: KeyPath, parts_by_name: Mapping[str, PoseKind], durations_s: Mapping[str, float]
) -> Iterator[ValidationIssue]:
    if name in durations_s:
        return
    if name in parts_by_name:
        message = f'"{name}" was taught with `--part {parts_by_name[name]}`, not `--part choreography`'
    else:
        remedy = "; name a file from `stagefx teach --part choreography` under `poses:`"
        message = f'no choreography "{name}" has been taught{format_suggestion(name, durations_s) or remedy}'
    yield ValidationIssue((*key_path, "choreography"), message, "poses")


def _validate_time(
    condition: CueCondition, key_path: KeyPath, durations_s: Mapping[str, float]
) -> Iterator[ValidationIssue]:
    name = condition.choreography or ""
    if condition.at is None or (duration_s := durations_s.get(name)) is None:
        return
    position = format_position(condition.at)
    if condition.at > duration_s + _DURATION_TOLERANCE_S:
        message = f'{position} is past the end of "{name}", which lasts {format_position(duration_s)}'
        yield ValidationIssue((*key_path, "at"), message, "poses")
    elif condition.at - condition.lead < MIN_RECOGNITION_S and not condition.has_gesture:
        message = f"{position} may pass before the dance is recognised; use a later time, a pose or GO"
        yield ValidationIssue((*key_path, "at"), message, is_warning=True)


def _validate_order(show: Show, durations_s: Mapping[str, float]) -> Iterator[ValidationIssue]:
    """Yield a warning for each cue of `show` that needs a reprise of a choreography in `durations_s`."""
    for cue_index, mark, previous_cue in iterate_marked_cues(show.cues):
        if previous_cue and mark.is_reprise and (name := mark.key.choreography) in durations_s:
            message = (
                f"{format_position(mark.at_s)} is earlier than cue {previous_cue.number}, so this cue and all"
                f' after it wait until "{name}" is danced again'
            )
            yield ValidationIssue(("cues", cue_index, "when", "at"), message, "cues", is_warning=True)
