"""OSC arguments, from the show file's text to the packet."""

import pytest

from stagefx.consoles.transport.osc_codec import encode_osc_message
from stagefx.show.diagnostics import ShowValidationError
from stagefx.show.loader import parse_show


def parse_command(arguments):
    [step] = (
        parse_show(f"cues:\n- number: 1\n  do:\n    to: a\n    osc: /a\n    args: {arguments}").cues[0].do
    )
    return step.build_command()


def test_booleans_are_sent_as_type_tags_and_quoted_words_as_strings():
    assert (
        encode_osc_message(parse_command('[true, False, "true", on]'))
        == b"/a\0\0,TFss\0\0\0true\0\0\0\0on\0\0"
    )


@pytest.mark.parametrize("arguments", ["0,5", "-1,25", "1, 2"])
def test_numbers_with_comma_outside_brackets_are_rejected(arguments):
    with pytest.raises(ShowValidationError, match="decimal comma"):
        parse_command(arguments)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [('"0,5"', ("0,5",)), ("[0, 5]", (0, 5)), ("[255,0,0]", (255, 0, 0)), ("[1,0.5]", (1, 0.5))],
)
def test_unambiguous_commas_are_accepted(arguments, expected):
    assert parse_command(arguments).args == expected


@pytest.mark.parametrize("arguments", ["[0,5]", "[1, -0,25, soft]", "0,5"])
def test_decimal_comma_in_flow_style_is_refused(arguments):
    with pytest.raises(ShowValidationError, match="decimal comma"):
        parse_show(f"cues: [{{number: 1, do: {{to: a, osc: /a, args: {arguments}}}}}]")
