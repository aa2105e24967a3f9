"""The levels of one DMX universe, as a function of the time that is passed in."""

from collections.abc import Mapping

from stagefx.consoles.dmx.fixture_state import FixtureState
from stagefx.core.console_commands import FixtureLook
from stagefx.show.schema.output_types.dmx import DMX_CHANNEL_COUNT, FixtureSettings


class DmxUniverseState:
    """The state of each patched fixture. A fixture outputs zeros until a look is applied to it."""

    def __init__(self, fixtures: Mapping[str, FixtureSettings]) -> None:
        self.is_blackout = False
        self._fixtures = fixtures
        self._fixture_states: dict[str, FixtureState] = {}

    def update_patch(self, fixtures: Mapping[str, FixtureSettings], time_s: float) -> None:
        """Switch to `fixtures` at `time_s`. A look follows its fixture's name, or else its address."""
        removed_names = {old.address: name for name, old in self._fixtures.items() if name not in fixtures}
        states = {}
        for name, fixture in fixtures.items():
            old_name = name if name in self._fixture_states else removed_names.get(fixture.address)
            if old_name and (state := self._fixture_states.get(old_name)):
                state.update_layout(fixture.layout, time_s)
                states[name] = state
        self._fixtures, self._fixture_states = fixtures, states

    def apply_look(self, look: FixtureLook, time_s: float, fade_s: float) -> None:
        """Start a fade of `fade_s` to `look` at `time_s`, on all fixtures if it names none."""
        for name in look.fixtures or self._fixtures:
            if name not in self._fixture_states:
                self._fixture_states[name] = FixtureState(self._fixtures[name].layout)
            self._fixture_states[name].apply_look(look, time_s, fade_s)

    def restore_looks(self, looks: tuple[FixtureLook, ...], time_s: float) -> None:
        """Jump at `time_s` to the result of applying `looks` in order to a dark stage."""
        self._fixture_states.clear()
        for look in looks:
            self.apply_look(look, time_s, 0.0)

    def is_fading(self, time_s: float) -> bool:
        """Return whether any fixture is still fading at `time_s`."""
        return any(state.is_fading(time_s) for state in self._fixture_states.values())

    def render_levels(self, time_s: float) -> bytes:
        """Return all `DMX_CHANNEL_COUNT` values at `time_s`."""
        levels = bytearray(DMX_CHANNEL_COUNT)
        for name, state in self._fixture_states.items():
            channels = state.render_channels(time_s, self.is_blackout)
            start_index = self._fixtures[name].address - 1
            levels[start_index : start_index + len(channels)] = channels
        return bytes(levels)
