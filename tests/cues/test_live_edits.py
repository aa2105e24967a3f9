"""A cue keeps its identity through a live edit."""

import pytest

from stagefx.core.actions import CancelledCueRecord
from stagefx.core.console_commands import FireCue, OscCommand
from stagefx.cues.reload.cue_identity import CueSignature, match_cues
from support.show_simulator import ShowSimulator


def build_show_text(specification):
    """Return a cue for each `address` or `number:address` in `specification`. Numbers default to 1, 2, 3."""
    lines = ["go_guard: 0s", "cues:"]
    for index, token in enumerate(specification.split(), 1):
        number, _, address = token.rpartition(":")
        lines.append(f"  - {{number: {number or index}, do: {{to: sound, osc: /{address}}}}}")
    return "\n".join(lines)


def fire_cues(show, go_count):
    """Return the addresses that `go_count` GO commands send in `show`."""
    sent_count = len(show.sent_commands)
    for _ in range(go_count):
        show.advance_clock(100).send_command("go")
    return "".join(command.address[1:] for _, command in show.sent_commands[sent_count:])


@pytest.mark.parametrize(
    ("old_cues", "new_cues", "expected_cues", "expected_log"),
    [
        ("a b c d e", "x a b c d e", "cde", "Standby cue 3 is now cue 4"),
        ("a b c d e", "a b 2.5:c 4:d 5:e", "cde", "Standby cue 3 is now cue 2.5"),
        ("a b c d e", "b c d e", "cde", "Standby cue 3 is now cue 2"),
        ("a b c d e", "10:a 20:b 30:c 40:d 50:e", "cde", "is now cue 30"),
        ("a b c d e", "a b 2.5:x 3:c 4:d 5:e", "cde", "cue 2.5 before standby, so GO skips it"),
        ("a b c d e", "a b d e", "de", "removed standby cue 3; standby is on cue 3"),
        ("a b c d e", "a b 4:d 5:e", "de", "removed standby cue 3; standby is on cue 4"),
        ("a b c d e", "a b x d e", "xde", ""),
        ("a b c d e", "a b d d e", "dde", ""),
        ("a b c d e", "x a y z d e", "zde", "is now cue 4"),
        ("a b c", "a b x y", "xy", "changed standby cue 3 and the length"),
        ("a b c d e", "a c b d e", "cbde", "cue 3 after standby, so GO repeats it"),
        ("a b c d e", "a b d c e", "ce", "cue 3 before standby, so GO skips it"),
        ("a a a a a", "x a a a a a", "aaa", "is now cue 4"),
        ("a b a b a", "a a b a b a", "aba", "is now cue 4"),
        ("a a a a a", "1:a 3:a 4:a 5:a", "aaa", ""),
        ("a a a", "a a a a", "aa", ""),
        ("a b", "x a b c", "c", "extended the cue list; standby is on cue 4"),
    ],
)
def test_go_continues_with_the_same_cue_after_an_edit(old_cues, new_cues, expected_cues, expected_log):
    show = ShowSimulator(build_show_text(old_cues))
    fire_cues(show, 2)
    show.apply_edit(build_show_text(new_cues))
    assert expected_log in show.log_text if expected_log else show.log_text == ""
    assert fire_cues(show, 6) == expected_cues


def test_label_identifies_a_cue_whose_number_and_steps_both_change():
    show = ShowSimulator("cues: [{number: 1, label: A}, {number: 2, label: B, do: {to: desk, cue: 2}}]")
    show.send_command("go").apply_edit("cues: [{number: 1}, {number: 2, label: A}, {number: 3, label: B}]")
    assert (show.status.standby, show.status.last_fired) == ("3", "2")


@pytest.mark.parametrize("distinct_count", [1, 7, 10_000])
def test_ten_thousand_renumbered_cues_are_matched(distinct_count):
    def create_signatures(contents):
        return [CueSignature(str(index), text, "", text, "") for index, text in enumerate(contents)]

    contents = [f"cue {index % distinct_count}" for index in range(10_000)]
    matches = match_cues(create_signatures(contents), create_signatures(["inserted", *contents]))
    assert matches == {index: index + 1 for index in range(10_000)}


FOLLOW_SHOW = """cues:
  - {number: 1, label: A, follow: 2s, do: {to: desk, cue: 1}}
  - {number: 2, label: B, do: {to: desk, cue: 2}}
"""


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_fires", "expected_log"),
    [
        ("follow: 2s, ", "", [], "cancelled the follow after cue 1"),
        ("follow: 2s", "follow: 500ms", [], "cancelled the follow"),
        ("follow: 2s", "follow: 4s", [(4000, "2")], "retimed the follow"),
        ("  - {number: 2", "  - {number: 1.5}\n  - {number: 2", [], "cancelled the follow"),
        ("number: 2", "number: 7", [(2000, "7")], "is now cue 7"),
    ],
)
def test_edit_applies_to_a_follow_that_is_counting_down(old_text, new_text, expected_fires, expected_log):
    show = ShowSimulator(FOLLOW_SHOW)
    show.send_command("go").advance_clock(1000).apply_edit(FOLLOW_SHOW.replace(old_text, new_text))
    assert show.advance_clock(10_000).fires[1:] == expected_fires
    assert expected_log in show.log_text


DELAYED_STEPS_SHOW = """cues:
  - {number: 1, label: A, pre_wait: 1s, do: [{to: desk, cue: 11}, {wait: 1s}, {to: desk, cue: 12}]}
  - {number: 2, label: B}
"""


@pytest.mark.parametrize(
    ("edit_ms", "old_text", "new_text", "expected_cues"),
    [
        (500, "cue: 11", "cue: 21", ["21", "12"]),
        (1500, "cue: 11", "cue: 21", ["11", "12"]),
        (1500, "cue: 12", "cue: 22", ["11", "22"]),
        (1500, "pre_wait: 1s", "pre_wait: 5s", ["11", "12"]),
        (1500, ", {wait: 1s}, {to: desk, cue: 12}", "", ["11"]),
        (500, "number: 1,", "number: 0.5,", ["11", "12"]),
    ],
)
def test_delayed_steps_follow_an_edit_and_never_repeat(edit_ms, old_text, new_text, expected_cues):
    show = ShowSimulator(DELAYED_STEPS_SHOW)
    show.send_command("go").advance_clock(edit_ms).apply_edit(DELAYED_STEPS_SHOW.replace(old_text, new_text))
    assert [command for _, command in show.advance_clock(10_000).sent_commands] == [
        FireCue(cue) for cue in expected_cues
    ]


def test_deleting_a_cue_cancels_its_pre_wait():
    show = ShowSimulator(DELAYED_STEPS_SHOW)
    show.send_command("go").advance_clock(500).apply_edit("cues: [{number: 2, label: B}]").advance_clock(5000)
    assert (show.sent_commands, show.list_actions(CancelledCueRecord)) == (
        [],
        [(500, CancelledCueRecord("1", 0.0))],
    )


def test_panic_returns_to_a_cue_that_was_renumbered_during_its_pre_wait():
    show = ShowSimulator(DELAYED_STEPS_SHOW)
    show.send_command("go").apply_edit(DELAYED_STEPS_SHOW.replace("number: 1,", "number: 0.5,"))
    assert show.send_command("panic").status.standby == "0.5"


CHOREOGRAPHY_SHOW = """cues:
  - {number: 1, when: {choreography: varnam, at: 10s}}
  - {number: 2, when: {choreography: varnam, at: 20s}}
triggers: [{name: bell, when: {choreography: varnam, at: 12s}, do: {to: sound, osc: /bell}}]
"""


def test_choreography_cues_and_triggers_fire_once_through_a_rename():
    show = ShowSimulator(CHOREOGRAPHY_SHOW).play_choreography(8, 12.1)
    show.apply_edit(
        CHOREOGRAPHY_SHOW.replace("number: 2", "number: 3").replace("1,", "2,").replace("e: bell", "e: gong")
    )
    show.play_choreography(12.1, 21)
    assert [name for _, name in show.fires] == ["1", "bell", "3"]
    assert [command for _, command in show.sent_commands] == [OscCommand("/bell")]
    assert "missed" not in show.log_text


def test_skipped_choreography_cue_still_returns_after_an_edit():
    show = ShowSimulator(CHOREOGRAPHY_SHOW).play_choreography(14, 15)
    assert show.status.standby == "2"
    show.apply_edit(CHOREOGRAPHY_SHOW.replace("cues:", "cues:\n  - {number: 0}")).play_choreography(8, 11)
    assert [name for _, name in show.fires] == ["1"]
