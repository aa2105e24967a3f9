"""The DMX values that steps produce on each kind of fixture, on a virtual clock."""

import pytest

from stagefx.consoles.dmx.universe_state import DmxUniverseState
from stagefx.core.console_commands import FixtureLook
from stagefx.show.diagnostics import ShowValidationError
from stagefx.show.loader import parse_show

RGBA = "[red, green, blue, amber]"
MOVING_HEAD = "[pan, pan_fine, tilt, tilt_fine, zoom, gobo, red, green, blue, strobe]"


def parse_fixture_show(channels, steps=()):
    output = f"{{type: sacn, fixtures: {{fixture: {{address: 1, channels: {channels}}}}}}}"
    cues = "".join(f"\n  - {{number: {index}, do: {{to: rig, {step}}}}}" for index, step in enumerate(steps))
    return parse_show(f"outputs: {{rig: {output}}}\ncues:{cues}")


def apply_steps(channels, *steps):
    """Apply `steps` at time 0 to a fixture with `channels`.

    Return the universe, and a function from a time to the fixture's values.
    """
    show = parse_fixture_show(channels, steps)
    fixtures = show.outputs["rig"].fixtures
    universe = DmxUniverseState(fixtures)
    for cue in show.cues:
        [step] = cue.do
        assert step.get_rejection_reason(show.outputs) is None
        universe.apply_look(step.build_command(), 0, step.build_command().fade_s)
    return universe, lambda time_s=0: list(
        universe.render_levels(time_s)[: len(fixtures["fixture"].channels)]
    )


@pytest.mark.parametrize(
    ("channels", "steps", "expected"),
    [
        ("dimmer", ["level: 50%"], [128]),
        ("rgb", ["level: 50%, colour: '#ff8000'"], [128, 64, 0]),
        ("drgb", ["level: 50%, colour: '#ff8000'"], [128, 255, 128, 0]),
        ("rgbw", ["colour: '#ffc864'"], [155, 100, 0, 100]),
        ("rgbw", ["level: 100%"], [0, 0, 0, 255]),
        (RGBA, ["channels: {amber: 100%}"], [0, 0, 0, 255]),
        (RGBA, ["channels: {amber: 100%}", "level: 0"], [0, 0, 0, 0]),
        (RGBA, ["colour: red, channels: {amber: 100%}", "level: 0", "level: 20%"], [51, 0, 0, 51]),
        ("rgbalwuv", ["colour: red, channels: {amber: 1, lime: 1, uv: 1}", "level: 0"], [0] * 7),
        ("rgbauv", ["colour: red, channels: {amber: 1, uv: 1}", "colour: black"], [0, 0, 0, 0, 255]),
        (
            "[dimmer, red, green, blue, uv]",
            ["colour: red, channels: {uv: 1}", "level: 0"],
            [0, 255, 0, 0, 255],
        ),
        ("[uv]", ["level: 20%"], [51]),
        ("[warm_white, Cool White]", ["level: 20%"], [51, 51]),
        ("[dimmer, ww, cw]", ["level: 20%, channels: {cw: 1}"], [51, 0, 255]),
        ("[intensity, r, g, b, w]", ["level: 20%, colour: '#ff3333'"], [51, 204, 0, 0, 51]),
        ("[master dimmer, pan]", ["channels: {master dimmer: 20%}"], [51, 0]),
        ("[red1, green1, blue1, red 2, green 2, blue 2]", ["colour: blue"], [0, 0, 255, 0, 0, 255]),
        ("[red1, green1, blue1, red 2, green 2, blue 2]", ["channels: {red1: 1}"], [255, 0, 0, 0, 0, 0]),
        ("[dimmer, cyan, magenta, yellow]", ["level: 20%"], [51, 0, 0, 0]),
        ("[dimmer, cyan, magenta, yellow]", ["colour: red", "level: 0"], [0, 0, 255, 255]),
        ("[red, green, blue, cyan, magenta, yellow]", ["channels: {cyan: 1}", "level: 0"], [0] * 6),
        ("[dimmer, dimmer speed, strobe]", ["level: 20%"], [51, 0, 0]),
        ("[pan, tilt, pan fine, fine tilt]", ["channels: {pan: 50%, tilt: 20%}"], [128, 51, 0, 51]),
        ("[pan, fine, tilt, fine]", ["channels: {pan: 50%, tilt: 20%}"], [128, 0, 51, 51]),
        ("[pan, pan_fine]", ["channels: {pan_fine: 20%, pan: 50%}"], [128, 51]),
        ("[dimmer, dimmer_fine]", ["level: 1, channels: {dimmer_fine: 20%}", "level: 0"], [0, 0]),
        ("[red, red_fine, green, blue]", ["colour: red, level: 1%"], [2, 143, 0, 0]),
    ],
)
def test_steps_set_expected_values(channels, steps, expected):
    _, get_values = apply_steps(channels, *steps)
    assert get_values() == expected


@pytest.mark.parametrize("fine_name", ["dimmer_fine", "Dimmer Fine", "dimmer-fine", "fine", "dimmer_lsb"])
def test_sixteen_bit_fade_to_two_percent_rises_on_every_frame(fine_name):
    _, get_values = apply_steps(f"[dimmer, {fine_name}]", "level: 2%, fade: 3s")
    levels = [int.from_bytes(get_values(frame_index / 40)) for frame_index in range(121)]
    assert levels == sorted(set(levels))
    assert (levels[0], levels[-1]) == (0, 1311)


def test_fade_out_and_blackout_keep_position_of_moving_head_without_dimmer():
    position = [128, 0, 51, 51, 102, 204]
    step = "colour: red, channels: {pan: 50%, tilt: 20%, zoom: 40%, gobo: 80%, strobe: 100%}"
    universe, get_values = apply_steps(MOVING_HEAD, step, "level: 0, fade: 2s")
    assert (get_values(1), get_values(2)) == ([*position, 128, 0, 0, 255], [*position, 0, 0, 0, 255])
    universe.is_blackout = True
    assert get_values(1) == [*position, 0, 0, 0, 0]


def test_blackout_clears_unrecognized_channels_only_without_dimmer():
    for channels, expected in (("[laser, tilt]", [0, 255]), ("[laser, tilt, dimmer]", [255, 255, 0])):
        universe, get_values = apply_steps(channels, "channels: {laser: 1, tilt: 1}")
        universe.is_blackout = True
        assert get_values() == expected


def test_emitter_set_by_name_fades_out_without_lighting_the_others():
    _, get_values = apply_steps(RGBA, "channels: {amber: 100%}", "level: 0, fade: 2s")
    assert [get_values(time_s) for time_s in (0, 1, 2)] == [[0, 0, 0, 255], [0, 0, 0, 128], [0, 0, 0, 0]]


def test_wheel_jumps_while_position_fades():
    _, get_values = apply_steps(
        "[pan, gobo, gobo rotation]", "channels: {pan: 1, gobo: 1, gobo rotation: 1}, fade: 2s"
    )
    assert get_values(1) == [128, 255, 128]


def test_level_does_not_interrupt_color_fade():
    _, get_values = apply_steps("drgb", "colour: red", "colour: blue, fade: 2s", "level: 20%")
    assert get_values(1) == [51, 128, 0, 128]


def test_new_fade_starts_from_current_value():
    universe, get_values = apply_steps("dimmer", "level: 1, fade: 4s")
    assert [get_values(time_s) for time_s in (0, 1, 2)] == [[0], [64], [128]]
    universe.apply_look(FixtureLook(level=0.0), 2, 2)
    assert [get_values(time_s) for time_s in (2, 3, 4, 9)] == [[128], [64], [0], [0]]
    assert (universe.is_fading(3), universe.is_fading(4)) == (True, False)


def test_look_persists_when_fixture_is_renamed_and_channels_change():
    universe, _ = apply_steps("rgb", "colour: '#ff3333'")
    universe.update_patch({"wash": parse_fixture_show("rgbw").outputs["rig"].fixtures["fixture"]}, 0)
    assert list(universe.render_levels(0)[:4]) == [204, 0, 0, 51]


def test_unknown_shorthand_is_refused():
    with pytest.raises(ShowValidationError, match="write dimmer, rgb"):
        parse_fixture_show("rgbx")
