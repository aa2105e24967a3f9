"""Validating a show's references to poses, zones, outputs, cue numbers, backgrounds and music."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stagefx.core.observations import PoseKind
from stagefx.cues.compilation.step_compiler import StepCompiler
from stagefx.project.validation.files import validate_file
from stagefx.project.validation.overlays import validate_overlay_files
from stagefx.project.validation.traversal import iterate_background_steps, iterate_conditions, iterate_steps
from stagefx.show.diagnostics import KeyPath, ValidationIssue
from stagefx.show.schema.conditions import CueCondition, PerformerSelector
from stagefx.show.schema.controls import CueRangeSection
from stagefx.show.schema.root import Show
from stagefx.show.schema.steps.console import DeskStep, LevelTarget
from stagefx.show.schema.steps.projector import BackgroundStep, EffectStep
from stagefx.show.schema.steps.union import MusicStep, Step
from stagefx.show.secrets import find_redacted_secrets
from stagefx.show.suggestions import format_suggestion
from stagefx.storage.formats.background_index import BackgroundEntry

_REQUIRED_PARTS_BY_KEY = {"movement": "movement", "mudra": "hand"}
_MIN_PERFORMERS_FOR_EVERYONE = 2


def validate_references(
    show: Show, parts_by_name: Mapping[str, PoseKind], step_compiler: StepCompiler
) -> Iterator[ValidationIssue]:
    """Yield the errors and warnings of `show` lazily, so that a caller can stop at its limit.

    `parts_by_name` holds the taught names, and `step_compiler` resolves backgrounds.
    """
    yield from _validate_cue_numbers(show)
    yield from find_redacted_secrets(show)
    for key_path, condition in iterate_conditions(show):
        yield from _validate_pose_names(condition, key_path, parts_by_name)
        yield from _validate_performer_selection(show, condition, key_path, parts_by_name)
    for key_path, step in iterate_steps(show):
        yield from _validate_step(show, step, key_path, step_compiler)
    for key_path, step in iterate_background_steps(show):
        yield from _validate_background(step, key_path, step_compiler)
    yield from validate_overlay_files(show, step_compiler.show_directory)
    yield from _validate_cue_ranges(show, "triggers", show.triggers)
    yield from _validate_cue_ranges(show, "controls", show.controls)
    yield from _validate_continuous_outputs(show)
    yield from _validate_timing(show)


def _validate_cue_numbers(show: Show) -> Iterator[ValidationIssue]:
    first_numbers_by_value: dict[str | float, str] = {}
    previous_numbers = set()
    for index, cue in enumerate(show.cues):
        number, key_path = cue.number, ("cues", index, "number")
        numeric_value = float(number) if re.fullmatch(r"\d+(\.\d+)?", number) else number
        equal_number = first_numbers_by_value.setdefault(numeric_value, number)
        if number in previous_numbers:
            yield ValidationIssue(key_path, "an earlier cue has the same number; give each its own")
        elif equal_number != number:
            message = f"a desk may take {equal_number} and {number} for one cue"
            yield ValidationIssue(key_path, message, is_warning=True)
        previous_numbers.add(number)


def _validate_pose_names(
    condition: CueCondition, key_path: KeyPath, parts_by_name: Mapping[str, PoseKind]
) -> Iterator[ValidationIssue]:
    for key in ("pose", "movement", "mudra"):
        if name := getattr(condition, key):
            yield from _validate_pose_name(
                name, (*key_path, key), parts_by_name, _REQUIRED_PARTS_BY_KEY.get(key)
            )
    for index, name in enumerate(condition.sequence or ()):
        yield from _validate_pose_name(name, (*key_path, "sequence", index), parts_by_name)
    parts = [parts_by_name.get(name) for stage in condition.stages for name in stage]
    has_explicit_hold = "hold" in condition.model_fields_set and condition.hold
    if has_explicit_hold and "movement" in parts and not condition.sequence:
        message = "a movement fires as it ends and cannot be held; remove `hold`"
        yield ValidationIssue((*key_path, "hold"), message)
    if condition.hand != "either" and "hand" not in parts and None not in parts:
        message = f"`hand: {condition.hand}` needs a mudra, and there is no mudra here"
        yield ValidationIssue((*key_path, "hand"), message)


def _validate_pose_name(
    name: str, key_path: KeyPath, parts_by_name: Mapping[str, PoseKind], required_part: str | None = None
) -> Iterator[ValidationIssue]:
    if name not in parts_by_name:
        remedy = format_suggestion(name, parts_by_name) or "; name a file from `stagefx teach` under `poses:`"
        yield ValidationIssue(key_path, f'no pose "{name}" has been taught{remedy}', "poses")
    elif parts_by_name[name] == "choreography":
        yield ValidationIssue(key_path, f'"{name}" is a choreography; use `choreography:` with `at:`')
    elif required_part not in (None, parts_by_name[name]):
        yield ValidationIssue(key_path, f'"{name}" was not taught with `--part {required_part}`; use `pose:`')


def _validate_performer_selection(
    show: Show, condition: CueCondition, key_path: KeyPath, parts_by_name: Mapping[str, PoseKind]
) -> Iterator[ValidationIssue]:
    zone, selector = condition.zone, condition.who
    if zone and zone not in show.zones:
        remedy = format_suggestion(zone, show.zones) or "; draw it under `zones:`"
        yield ValidationIssue((*key_path, "zone"), f'there is no zone "{zone}"{remedy}', "zones")
    required_count = selector.performer or selector.min_count or _MIN_PERFORMERS_FOR_EVERYONE
    yield from _validate_performer_count(show, required_count, (*key_path, "who"))
    parts = {parts_by_name[name] for stage in condition.stages for name in stage if name in parts_by_name}
    if "picture" in parts and (len(parts) > 1 or zone or selector != PerformerSelector()):
        message = (
            "this CNN reads the whole stage, so it goes with no `who`, zone or other kind;"
            " train it with `--part body`"
        )
        yield ValidationIssue(key_path, message)


def _validate_performer_count(
    show: Show, required_count: int, key_path: KeyPath
) -> Iterator[ValidationIssue]:
    if required_count > show.vision.performers:
        remedy = f"write `vision: {{performers: {required_count}}}` or more"
        yield ValidationIssue(key_path, f"the show follows only {show.vision.performers}; {remedy}", "vision")


def _validate_step(
    show: Show, step: Step, key_path: KeyPath, step_compiler: StepCompiler
) -> Iterator[ValidationIssue]:
    if isinstance(step, DeskStep):
        yield from _validate_output(show, step, key_path)
        if step.uses_palette and not step_compiler.background_set:
            message = "a background's colours need `backgrounds:` to name a set"
            yield ValidationIssue((*key_path, "colour"), message, "backgrounds")
    elif isinstance(step, MusicStep) and step.operation == "play":
        yield from validate_file(step.music, (*key_path, "music"))
    elif isinstance(step, EffectStep):
        yield from _validate_effect(show, step, key_path, step_compiler)


def _validate_effect(
    show: Show, step: EffectStep, key_path: KeyPath, step_compiler: StepCompiler
) -> Iterator[ValidationIssue]:
    if step.performer:
        yield from _validate_performer_count(show, step.performer, (*key_path, "performer"))
    try:
        if image_path := step_compiler.resolve_effect_image(step):
            yield from validate_file(image_path, (*key_path, "image"))
    except ValueError as error:
        yield ValidationIssue((*key_path, "image"), str(error), "backgrounds")


def _validate_output(
    show: Show, step: DeskStep | LevelTarget, key_path: KeyPath
) -> Iterator[ValidationIssue]:
    if rejection_reason := step.get_rejection_reason(show.outputs):
        yield ValidationIssue((*key_path, "to"), rejection_reason, "outputs")


def _validate_background(
    step: BackgroundStep, key_path: KeyPath, step_compiler: StepCompiler
) -> Iterator[ValidationIssue]:
    try:
        background = step_compiler.resolve_background(step, None)
    except ValueError as error:
        is_indirect = step.background.casefold() in ("preshow", "closing") and key_path[0] != "projector"
        yield ValidationIssue(key_path, str(error), "projector" if is_indirect else "backgrounds")
        return
    background_set = step_compiler.background_set
    if isinstance(background, Path):
        yield from validate_file(background, key_path)
    elif isinstance(background, BackgroundEntry) and background_set and background_set.is_retired(background):
        # The loader has validated the images of the active entries.
        yield from validate_file(background_set.get_image_path(background), key_path)


def _validate_cue_ranges(
    show: Show, section: str, items: Sequence[CueRangeSection]
) -> Iterator[ValidationIssue]:
    cue_indices = {cue.number: index for index, cue in enumerate(show.cues)}
    previous_names = set()
    for index, item in enumerate(items):
        if item.name in previous_names:
            message = "an earlier one has the same name; give each its own"
            yield ValidationIssue((section, index, "name"), message)
        previous_names.add(item.name)
        for key in ("after_cue", "until_cue"):
            if (number := getattr(item, key)) and number not in cue_indices:
                message = f'there is no cue "{number}"{format_suggestion(number, cue_indices)}'
                yield ValidationIssue((section, index, key), message, "cues")
        if cue_indices.get(item.after_cue or "", -1) >= cue_indices.get(item.until_cue or "", len(show.cues)):
            message = f"cue {item.until_cue} must be later in the list than `after_cue: {item.after_cue}`"
            yield ValidationIssue((section, index, "until_cue"), message)


def _validate_continuous_outputs(show: Show) -> Iterator[ValidationIssue]:
    for index, control in enumerate(show.controls):
        yield from _validate_performer_count(show, control.performer or 1, ("controls", index, "performer"))
        if isinstance(control.drive, LevelTarget):
            yield from _validate_output(show, control.drive, ("controls", index, "drive"))
    if show.cue_light:
        yield from _validate_output(show, show.cue_light, ("cue_light",))
    if show.stream:
        yield from _validate_output(
            show, LevelTarget(to=show.stream.to, osc=show.stream.address), ("stream",)
        )


def _validate_timing(show: Show) -> Iterator[ValidationIssue]:
    if show.stale_after < show.latency_budget:
        message = "`stale_after` is shorter than `latency_budget`, so a result within budget may not fire"
        yield ValidationIssue(("latency_budget",), message, is_warning=True)
    if show.cues and show.cues[-1].follow is not None:
        key_path = ("cues", len(show.cues) - 1, "follow")
        yield ValidationIssue(key_path, "no cue comes after it", "cues", is_warning=True)
    has_music = any(_has_play_step(trigger.do) for trigger in show.triggers)
    for index, cue in enumerate(show.cues):
        if cue.listen.since == "music" and not has_music:
            message = "no cue before this one plays music"
            yield ValidationIssue(("cues", index, "listen", "since"), message, "cues")
        has_music = has_music or _has_play_step(cue.do)


def _has_play_step(steps: Sequence[Step]) -> bool:
    return any(isinstance(step, MusicStep) and step.operation == "play" for step in steps)
