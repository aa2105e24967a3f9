"""The result type of every rule in the cue logic."""

from collections.abc import Callable
from typing import Concatenate, NamedTuple

from stagefx.core.actions import Action
from stagefx.cues.compilation.compiler import CompiledShow
from stagefx.cues.state import CueState

type TransitionRule[**P] = Callable[Concatenate[CompiledShow, CueState, P], Transition]
"""A pure function from a show and a state to a transition."""


class Transition(NamedTuple):
    """The next state, and the actions to perform in order."""

    state: CueState
    actions: tuple[Action, ...] = ()

    def apply_rule[**P](
        self, rule: TransitionRule[P], compiled: CompiledShow, *args: P.args, **kwargs: P.kwargs
    ) -> Transition:
        """Return the result of `rule` for `compiled` and this state, with these actions before its own.

        `args` and `kwargs` are passed to `rule`.
        """
        result = rule(compiled, self.state, *args, **kwargs)
        return Transition(result.state, self.actions + result.actions) if self.actions else result
