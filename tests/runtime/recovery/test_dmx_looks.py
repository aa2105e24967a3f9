"""Equivalence of a tracked DMX look to the full command history."""

from hypothesis import given, settings
from hypothesis import strategies as st

from stagefx.consoles.dmx.universe_state import DmxUniverseState
from stagefx.core.actions import SendCommand
from stagefx.core.console_commands import FixtureLook
from stagefx.runtime.recovery.dmx_looks import DmxLookTracker
from stagefx.show.loader import parse_show

OUTPUTS = parse_show("""
outputs:
  rig:
    type: artnet
    host: 127.0.0.1
    fixtures:
      wash: {address: 1, channels: [red, green, blue, amber, pan]}
      head: {address: 11, channels: [dimmer, red, green, blue, pan]}
      lamp: {address: 21}
""").outputs
LEVELS = st.sampled_from([0.0, 0.4, 1.0])
LOOKS = st.builds(
    FixtureLook,
    st.sampled_from([(), ("wash",), ("head", "lamp")]),
    st.none() | LEVELS,
    st.sampled_from([None, (0, 0, 0), (255, 0, 80)]),
    st.lists(st.tuples(st.sampled_from(["amber", "pan"]), LEVELS), max_size=1).map(tuple),
)


def render_looks(looks):
    universe = DmxUniverseState(OUTPUTS["rig"].fixtures)
    universe.restore_looks(looks, 0)
    return universe.render_levels(0)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(LOOKS, min_size=1, max_size=25))
def test_recorded_look_is_bounded_and_renders_like_full_history(looks):
    tracker = DmxLookTracker(OUTPUTS)
    for look in looks:
        tracker.record_send(SendCommand("rig", look))
    [output_look] = tracker.get_output_looks()
    assert len(output_look.looks) <= 13
    assert render_looks(output_look.looks) == render_looks(looks)
