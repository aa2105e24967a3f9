"""Iterating over a show's conditions and steps, with the key path of each."""

from collections.abc import Iterator

from stagefx.show.diagnostics import KeyPath
from stagefx.show.schema.conditions import CueCondition
from stagefx.show.schema.root import Cue, Show, Trigger
from stagefx.show.schema.steps.projector import BackgroundStep
from stagefx.show.schema.steps.union import Step


def iterate_conditions(show: Show) -> Iterator[tuple[KeyPath, CueCondition]]:
    """Yield the `when` of each cue and trigger of `show` that has one."""
    for key_path, item in _iterate_cues_and_triggers(show):
        if item.when:
            yield (*key_path, "when"), item.when


def iterate_steps(show: Show) -> Iterator[tuple[KeyPath, Step]]:
    """Yield each step of the cues, triggers and blackout of `show`."""
    step_lists = [((*key_path, "do"), item.do) for key_path, item in _iterate_cues_and_triggers(show)]
    step_lists += [(("blackout", "start"), show.blackout.start), (("blackout", "end"), show.blackout.end)]
    for key_path, steps in step_lists:
        for index, step in enumerate(steps):
            yield (*key_path, index), step


def iterate_background_steps(show: Show) -> Iterator[tuple[KeyPath, BackgroundStep]]:
    """Yield each background step of `show`, and an equivalent step for `preshow` and `closing`."""
    for key_path, step in iterate_steps(show):
        if isinstance(step, BackgroundStep):
            yield (*key_path, "background"), step
    for key in ("preshow", "closing"):
        if getattr(show.projector, key):
            yield ("projector", key), BackgroundStep(background=key)


def _iterate_cues_and_triggers(show: Show) -> Iterator[tuple[KeyPath, Cue | Trigger]]:
    yield from ((("cues", index), cue) for index, cue in enumerate(show.cues))
    yield from ((("triggers", index), trigger) for index, trigger in enumerate(show.triggers))
