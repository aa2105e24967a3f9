"""Compiling a show to lookup tables, so that the cost of an event does not depend on the show's length."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from stagefx.core.actions import Action, PlayMusic, SendCommand, UpdateProjector
from stagefx.core.choreography import FollowerKey
from stagefx.core.console_commands import FireCue
from stagefx.core.observations import PoseKind
from stagefx.core.projector_state import (
    BLACK,
    FIGURE_EFFECT_NAMES,
    BackgroundImage,
    EffectName,
    Overlay,
    ProjectorCommand,
    ProjectorState,
    Rgb,
    SetProjectorParameter,
)
from stagefx.cues.choreography.marks import ChoreographyMark, create_mark, iterate_marked_cues
from stagefx.cues.compilation.step_compiler import ActionSchedule, StepCompiler
from stagefx.cues.condition_matcher import ConditionMatcher, create_matcher
from stagefx.cues.reload.cue_identity import CueSignature, compute_cue_signature
from stagefx.show.schema.controls import ContinuousControl, CueRangeSection, ProjectorTarget
from stagefx.show.schema.output_types.dmx import DmxOutputSettings
from stagefx.show.schema.root import Cue, Show, Trigger
from stagefx.show.schema.steps.projector import BackgroundStep
from stagefx.storage.formats.background_index import BackgroundEntry
from stagefx.storage.formats.background_set import BackgroundSet

DeskCueKey = tuple[str, FireCue]
"""An output's name, and one of its cues in canonical form."""


class CompiledCue(NamedTuple):
    """A cue with its condition and steps resolved."""

    config: Cue
    matcher: ConditionMatcher | None
    """None if the cue has no condition, or only a position in a choreography."""
    schedule: ActionSchedule
    changes_background: bool
    mark: ChoreographyMark | None
    next_choreography_key: FollowerKey | None
    """If it has a mark, the follower of the first later cue that is marked in another choreography."""


class CompiledTrigger(NamedTuple):
    """A trigger that a pose, movement or zone fires."""

    config: Trigger
    matcher: ConditionMatcher
    active_range: range
    """The standby indices at which it can fire."""
    mark: ChoreographyMark | None


class PositionTrigger(NamedTuple):
    """A trigger that the position in a choreography fires, with no pose."""

    config: Trigger
    mark: ChoreographyMark
    active_range: range


class CompiledControl(NamedTuple):
    """A continuous control, and the standby indices at which it sends."""

    config: ContinuousControl
    active_range: range


@dataclass(frozen=True)
class CompiledShow:
    """A show in the form that the cue logic reads. The cue index `len(cues)` is the end of the cue list."""

    show: Show
    step_compiler: StepCompiler
    cues: tuple[CompiledCue, ...]
    cue_indices: Mapping[str, int]
    """The index of each cue, by cue number."""
    triggers: tuple[CompiledTrigger, ...]
    triggers_by_pose: Mapping[str | None, list[int]]
    """Indices into `triggers`, by a pose of the first stage, or by None for a condition with only a zone."""
    hand_triggers: tuple[CompiledTrigger, ...]
    position_triggers: tuple[PositionTrigger, ...]
    follower_keys: tuple[FollowerKey, ...]
    controls: tuple[CompiledControl, ...]
    desk_cue_indices: Mapping[DeskCueKey, list[int]]
    """The indices of the cues that send each desk cue."""
    preshow_schedule: ActionSchedule
    closing_schedule: ActionSchedule

    @property
    def requires_joints(self) -> bool:
        return bool(self.controls or self.show.stream)

    @property
    def dmx_output_names(self) -> list[str]:
        return [name for name, output in self.show.outputs.items() if isinstance(output, DmxOutputSettings)]

    @cached_property
    def cue_signatures(self) -> tuple[CueSignature, ...]:
        return tuple(map(compute_cue_signature, self.show.cues))

    @cached_property
    def images(self) -> tuple[BackgroundImage, ...]:
        """Every image that the show can display, in order of first use."""
        states = self._iterate_isolated_states()
        images = (image for state in states for image in (state.image, state.get_effect("fill").image))
        return tuple(dict.fromkeys(filter(None, images)))

    @cached_property
    def overlays(self) -> tuple[Overlay, ...]:
        """Every title and mask that the show can display, in order of first use."""
        states = self._iterate_isolated_states()
        overlays = (overlay for state in states for overlay in (state.title, state.mask))
        return tuple(dict.fromkeys(overlay for overlay in overlays if overlay))

    @cached_property
    def background_colors(self) -> frozenset[Rgb]:
        """Every plain colour that the show can display, except black."""
        return frozenset(state.background_color for state in self._iterate_isolated_states()) - {BLACK}

    @cached_property
    def music_files(self) -> tuple[Path, ...]:
        actions = self._iterate_possible_actions()
        return tuple(dict.fromkeys(action.file for action in actions if isinstance(action, PlayMusic)))

    @cached_property
    def effect_names(self) -> frozenset[EffectName]:
        """The effects that a step or a control can turn on."""
        states = self._iterate_isolated_states()
        return frozenset(effect.name for state in states for effect in state.effects if effect.level > 0)

    @property
    def requires_silhouettes(self) -> bool:
        return not self.effect_names.isdisjoint(FIGURE_EFFECT_NAMES)

    def get_cue(self, cue_index: int) -> CompiledCue | None:
        """Return the cue at `cue_index`, or None at the end of the cue list."""
        return self.cues[cue_index] if cue_index < len(self.cues) else None

    def compile_blackout_schedule(self, is_start: bool, background: BackgroundEntry | None) -> ActionSchedule:
        """Return the blackout's `start` steps if `is_start`, or else its `end` steps, after `background`."""
        steps = self.show.blackout.start if is_start else self.show.blackout.end
        return self.step_compiler.compile_steps(steps, "blackout", background)

    def compile_trigger_schedule(
        self, trigger: Trigger, background: BackgroundEntry | None
    ) -> ActionSchedule:
        """Return the schedule of `trigger` when `background` is the set's current entry."""
        return self.step_compiler.compile_steps(trigger.do, f"trigger {trigger.name}", background)

    def find_background(self, name: str | None) -> BackgroundEntry | None:
        """Return the entry of the show's set that has `name`, or None."""
        background_set = self.step_compiler.background_set
        return background_set.find_by_name(name) if background_set and name else None

    def iterate_actions_before(self, cue_index: int) -> Iterator[Action]:
        """Yield the actions of the preshow and of each cue before `cue_index`, in order."""
        return _iterate_actions((self.preshow_schedule, *(cue.schedule for cue in self.cues[:cue_index])))

    def compute_projector_state_before(self, cue_index: int) -> ProjectorState:
        """Return the projector's state if every cue before `cue_index` has fired in order."""
        state = ProjectorState()
        for command in _select_projector_commands(self.iterate_actions_before(cue_index)):
            state = state.apply_command(command)
        return state

    def get_background_before(self, cue_index: int) -> BackgroundEntry | None:
        """Return the set's current entry if every cue before `cue_index` has fired in order."""
        return (self.cues[cue_index - 1].schedule if cue_index else self.preshow_schedule).background

    def _iterate_isolated_states(self) -> Iterator[ProjectorState]:
        """Yield the result of each distinct step, and of each control's maximum, on a blank projector."""
        commands = [*_select_projector_commands(self._iterate_possible_actions())]
        commands += (
            SetProjectorParameter(control.drive.projector, 1)
            for control in self.show.controls
            if isinstance(control.drive, ProjectorTarget)
        )
        return map(ProjectorState().apply_command, dict.fromkeys(commands))

    def _iterate_possible_actions(self) -> Iterator[Action]:
        yield from self.iterate_actions_before(len(self.cues))
        show, compile_steps = self.show, self.step_compiler.compile_steps
        trigger_steps = (step for trigger in show.triggers for step in trigger.do)
        unordered_steps = [*show.blackout.start, *show.blackout.end, *trigger_steps]
        yield from _iterate_actions((self.closing_schedule, compile_steps(unordered_steps, "", None)))
        if background_set := self.step_compiler.background_set:
            # In a trigger or a blackout, `next` can follow any entry.
            steps = dict.fromkeys(step for step in unordered_steps if isinstance(step, BackgroundStep))
            yield from _iterate_actions(compile_steps(steps, "", entry) for entry in background_set.entries)


def get_desk_cue_key(show: Show, action: Action) -> DeskCueKey | None:
    """Return the desk cue that `action` sends to an output of `show`, or None if it sends none."""
    match action:
        case SendCommand(output_name, FireCue() as command) if output_name in show.outputs:
            return output_name, show.outputs[output_name].normalize_cue(command)
    return None


def compile_show(
    show: Show,
    pose_kinds: Mapping[str, PoseKind],
    background_set: BackgroundSet | None = None,
    show_directory: Path = Path(),
) -> CompiledShow:
    """Compile `show` against `pose_kinds` and `background_set`, with paths relative to `show_directory`.

    Raises KeyError or ValueError for an unresolved reference, which `stagefx.project.validation` rules out.
    """
    step_compiler = StepCompiler(show_directory, show.projector, background_set)
    preshow_schedule = _compile_idle_image(step_compiler, "preshow")
    cues = tuple(_compile_cues(show, pose_kinds, step_compiler, preshow_schedule.background))
    cue_indices = {cue.number: index for index, cue in enumerate(show.cues)}

    def get_active_range(section: CueRangeSection) -> range:
        first_index = cue_indices[section.after_cue] + 1 if section.after_cue else 0
        last_index = cue_indices[section.until_cue] if section.until_cue else len(cues)
        return range(first_index, last_index + 1)

    triggers: list[CompiledTrigger] = []
    position_triggers: list[PositionTrigger] = []
    triggers_by_pose: dict[str | None, list[int]] = defaultdict(list)
    for trigger in show.triggers:
        mark = create_mark(trigger.when)
        if trigger.when.has_gesture:
            matcher = create_matcher(trigger.when, pose_kinds, show.zones)
            triggers_by_pose[next(iter(matcher.stages[0]), None)].append(len(triggers))
            triggers.append(CompiledTrigger(trigger, matcher, get_active_range(trigger), mark))
        elif mark:
            position_triggers.append(PositionTrigger(trigger, mark, get_active_range(trigger)))
    return CompiledShow(
        show=show,
        step_compiler=step_compiler,
        cues=cues,
        cue_indices=cue_indices,
        triggers=tuple(triggers),
        triggers_by_pose=dict(triggers_by_pose),
        hand_triggers=tuple(trigger for trigger in triggers if trigger.matcher.requires_hands),
        position_triggers=tuple(position_triggers),
        follower_keys=_list_follower_keys(show, pose_kinds),
        controls=tuple(CompiledControl(control, get_active_range(control)) for control in show.controls),
        desk_cue_indices=_index_desk_cues(show, cues),
        preshow_schedule=preshow_schedule,
        closing_schedule=_compile_idle_image(step_compiler, "closing"),
    )


def _compile_idle_image(step_compiler: StepCompiler, key: Literal["preshow", "closing"]) -> ActionSchedule:
    """Return the schedule from `step_compiler` that displays the projector's `key` image, empty if unset."""
    steps = [BackgroundStep(background=key)] if getattr(step_compiler.projector_settings, key) else []
    return step_compiler.compile_steps(steps, key, None)


def _compile_cues(
    show: Show,
    pose_kinds: Mapping[str, PoseKind],
    step_compiler: StepCompiler,
    background: BackgroundEntry | None,
) -> Iterator[CompiledCue]:
    marks = {marked_cue.cue_index: marked_cue.mark for marked_cue in iterate_marked_cues(show.cues)}
    next_keys = _find_next_choreography_keys(marks)
    for index, cue in enumerate(show.cues):
        schedule = step_compiler.compile_steps(cue.do, f"cue {cue.number}", background, cue.pre_wait)
        yield CompiledCue(
            config=cue,
            matcher=create_matcher(cue.when, pose_kinds, show.zones)
            if cue.when and cue.when.has_gesture
            else None,
            schedule=schedule,
            changes_background=any(isinstance(step, BackgroundStep) for step in cue.do),
            mark=marks.get(index),
            next_choreography_key=next_keys.get(index),
        )
        background = schedule.background


def _find_next_choreography_keys(marks: Mapping[int, ChoreographyMark]) -> dict[int, FollowerKey | None]:
    """Return, by cue index, the key of the first later mark in `marks` that is in another choreography."""
    next_keys: dict[int, FollowerKey | None] = {}
    for next_index, index in pairwise(sorted(marks, reverse=True)):
        next_key = marks[next_index].key
        is_same_choreography = next_key.choreography == marks[index].key.choreography
        next_keys[index] = next_keys.get(next_index) if is_same_choreography else next_key
    return next_keys


def _list_follower_keys(show: Show, pose_kinds: Mapping[str, PoseKind]) -> tuple[FollowerKey, ...]:
    """Return a key for each follower that a cue, trigger, control or stream of `show` reads.

    `pose_kinds` gives the kind of each taught name.
    """
    conditions = (*(cue.when for cue in show.cues), *(trigger.when for trigger in show.triggers))
    keys = {mark.key for condition in conditions if (mark := create_mark(condition))}
    keys |= {
        FollowerKey(control.choreography, control.performer)
        for control in show.controls
        if control.choreography
    }
    if show.stream:
        keys |= {FollowerKey(name) for name, kind in pose_kinds.items() if kind == "choreography"}
    return tuple(sorted(keys, key=lambda key: (key.choreography, key.performer or 0)))


def _index_desk_cues(show: Show, cues: Iterable[CompiledCue]) -> dict[DeskCueKey, list[int]]:
    cue_indices = defaultdict(list)
    for index, cue in enumerate(cues):
        for _, action in cue.schedule.actions:
            if key := get_desk_cue_key(show, action):
                cue_indices[key].append(index)
    return dict(cue_indices)


def _iterate_actions(schedules: Iterable[ActionSchedule]) -> Iterator[Action]:
    return (action for schedule in schedules for _, action in schedule.actions)


def _select_projector_commands(actions: Iterable[Action]) -> Iterator[ProjectorCommand]:
    return (action.command for action in actions if isinstance(action, UpdateProjector))
