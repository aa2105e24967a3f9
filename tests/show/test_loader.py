"""Parsing a show file, and the errors for invalid ones."""

import codecs
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from stagefx.core.console_commands import FireCue
from stagefx.core.errors import StagefxError
from stagefx.show.diagnostics import ShowValidationError
from stagefx.show.loader import parse_show
from stagefx.show.yaml.parser import read_show_text

SAMPLE_PATH = Path(__file__).parents[1] / "samples" / "show-v1.yaml"
SAMPLE_TEXT = SAMPLE_PATH.read_text("utf-8")


def load_show(path):
    return parse_show(read_show_text(path), path)


def parse_step(text):
    return parse_show(f"cues: [{{number: 1, do: {{{text}}}}}]").cues[0].do[0]


def list_errors(text):
    with pytest.raises(ShowValidationError) as exception_info:
        parse_show(text)
    return [(diagnostic.line, diagnostic.message) for diagnostic in exception_info.value.diagnostics]


def test_version_1_show_preserves_cue_numbers_and_parses_durations():
    show = load_show(SAMPLE_PATH)
    first, second, _ = show.cues
    assert (first.number, first.do[0].build_command()) == ("1.10", FireCue("010"))
    assert (first.do[1].fade, second.listen.after, first.when.hold) == (90, 30, 0.4)
    assert show.poses == (SAMPLE_PATH.with_name("body.poses"), SAMPLE_PATH.with_name("hands.poses"))


@pytest.mark.parametrize("word", ["no", "off", "on", "yes", "true", "1e3", "2026-01-01"])
def test_yaml_keywords_are_parsed_as_strings(word):
    show = parse_show(
        f"zones: {{{word}: [0, 0, 1, 1]}}\ntriggers: [{{name: {word}, when: {{pose: {word}}}}}]"
    )
    assert {*show.zones, show.triggers[0].name, show.triggers[0].when.pose} == {word}


@pytest.mark.parametrize(
    ("text", "expected_s"),
    [("250ms", 0.25), ("1.5 s", 1.5), ("2S", 2), ("2 seconds", 2), ("2min", 120), ("1:02.5", 62.5), ("0", 0)],
)
def test_duration_is_parsed_to_seconds(text, expected_s):
    assert parse_step(f"wait: {text}").wait == expected_s


def test_osc_argument_type_follows_its_notation():
    args = parse_step('to: a, osc: /a, args: [1, 1.0, "1", soft, -2, 1e3]').args
    assert repr(args) == "(1, 1.0, '1', 'soft', -2, 1000.0)"


def test_output_of_yaml_dump_is_parsed():
    shared_condition = {"pose": "no", "hold": "0ms"}
    steps = [{"to": "desk", "go": True}, {"to": "desk", "osc": "/a", "args": [1, 1e-05, "2"]}]
    cues = [
        {"number": "1.10", "when": shared_condition, "do": steps},
        {"number": 2, "when": shared_condition},
        {"number": 3, "when": None},
    ]
    show = parse_show(yaml.safe_dump({"camera": 0, "backgrounds": None, "cues": cues, "triggers": []}))
    assert [(cue.number, cue.when and cue.when.pose) for cue in show.cues] == [
        ("1.10", "no"),
        ("2", "no"),
        ("3", None),
    ]
    assert show.cues[0].do[1].args == (1, 1e-05, "2")


def test_merge_key_supplies_defaults():
    show = parse_show(
        "cues: [{number: 1, when: &slow {pose: a, hold: 2s}}, {number: 2, when: {<<: *slow, pose: b}}]"
    )
    assert (show.cues[1].when.pose, show.cues[1].when.hold) == ("b", 2)


ENCODED_VARIANTS = {
    "BOM": codecs.BOM_UTF8 + SAMPLE_TEXT.encode(),
    "CRLF": SAMPLE_TEXT.replace("\n", "\r\n").encode(),
    "CR": SAMPLE_TEXT.replace("\n", "\r").encode(),
    "UTF-16": SAMPLE_TEXT.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + SAMPLE_TEXT.encode("utf-16-be"),
    "UTF-16 unmarked": SAMPLE_TEXT.encode("utf-16-le"),
    "curly quotes": SAMPLE_TEXT.replace('"Sunrise, slowly"', "\u201cSunrise, slowly\u201d")
    .replace('"#ff8800"', "\u201c#ff8800\u201d")
    .encode(),
    "tab after a colon": SAMPLE_TEXT.replace("camera: ", "camera:\t").encode(),
    "trailing spaces": SAMPLE_TEXT.replace("\n", "  \n").encode(),
    "document markers": f"---\n{SAMPLE_TEXT}...\n".encode(),
    "Windows path": SAMPLE_TEXT.replace("backgrounds/", ".\\backgrounds\\").encode(),
}


@pytest.mark.parametrize("variant_name", ENCODED_VARIANTS)
def test_encoding_and_whitespace_variants_parse_equally(variant_name, tmp_path):
    path = tmp_path / "show.yaml"
    path.write_bytes(ENCODED_VARIANTS[variant_name])
    assert load_show(path) == parse_show(SAMPLE_TEXT, path)


def test_unsupported_encoding_is_reported_with_line_number(tmp_path):
    path = tmp_path / "show.yaml"
    path.write_bytes("camera: 0\nname: Début".encode("cp1252"))
    with pytest.raises(ShowValidationError, match=r"show\.yaml:2: .*save the file as UTF-8"):
        load_show(path)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("hold: 400ms", "hodl: 1", 'no key "hodl" here; did you mean "hold"?'),
        ("hold: 400ms", "hold: 400", "write 400s or 400ms"),
        ("cues:", "Cues:", 'did you mean "cues"?'),
        ("type: eos", "type: EOS", 'did you mean "eos"?'),
        ("type: eos", "typ: eos", 'did you mean "type"?'),
        ("background: next", "backgruond: next", 'did you mean "background"?'),
        ("number: 1.10", "number: 1:30", "not a cue number"),
        ("cue: 010", "cue: 1:30", "not a cue number"),
        ("cue: 010", "cue:010", "needs a space after its colon"),
        ("cue: 010", "cue: 1, go: true", "each need a step of their own"),
        ("cue: 010}", "cue: 010", "bracket that opens here is not closed"),
        ('"#ff8800"', "#ff8800", 'add quotes: "#ff8800"'),
        ('label: "Sunrise, slowly"', "label: #ff8800", 'add quotes: "#ff8800"'),
        ("level: 80%", "level: 80", "like 50%"),
        ("triggers:", "cues:", '"cues" is here and on line 25'),
        ("    label:", "\tlabel:", "indented with a tab"),
        ("    label:", "\u00a0   label:", "special space"),
        ("  - name: chime", "  \u2013 name: chime", "type a plain -"),
        ("Varṇam", "Act 1: Varnam", "needs quotes"),
        ("Varṇam", "\u201cVarnam", "curly quote"),
        ("Varṇam", "!!python/name:os.system x", "YAML tag"),
        ("Varṇam", "\x1b[2J", "control character"),
        ("version: 1", "version: 2", "newer stagefx"),
        ("version: 1", "version: 0", "invalid format version '0'"),
        ("{pose: warrior, hold: 400ms}", "warrior", "like {pose: warrior}"),
        ("who: everyone", "who: all", "anyone, everyone"),
        ("until: 2:00", "until: 0:10", "later than `after`"),
        ("[0, 0, 0.4, 1]", "[0, 0, 640, 1080]", "in fractions of the picture"),
        ("[0, 0, 0.4, 1]", "[0.1, 0.4]", "[left, top, right, bottom]"),
        ("host: 127.0.0.1}", "host: 10.101.010.1}", "no leading zeros"),
        ("port: 9000", "port: 9000, transport: tcp", "needs `framing`"),
        ("[1, 0.5, soft]", "[1e99]", "32 bits"),
        ("osc: /chime", "osc: /chime 1", "Values go under `args`"),
    ],
)
def test_single_error_gives_single_diagnostic_at_its_line(old, new, expected):
    [(line, message)] = list_errors(SAMPLE_TEXT.replace(old, new, 1))
    assert expected in message
    assert line == SAMPLE_TEXT.count("\n", 0, SAMPLE_TEXT.index(old)) + 1


def test_overlapping_fixture_channels_are_rejected():
    [(_, message)] = list_errors(SAMPLE_TEXT.replace("address: 4", "address: 3"))
    assert '"wash" and "lamp" both use channel 3' in message


def test_control_characters_in_diagnostics_are_escaped():
    with pytest.raises(ShowValidationError) as exception_info:
        parse_show('"\\e[2Jname": x')
    assert "\\x1b[2Jname" in str(exception_info.value)


@pytest.mark.parametrize("text", ["", "# nothing", "- a", "scalar"])
def test_document_without_root_mapping_is_rejected(text):
    assert "holds keys like" in list_errors(text)[0][1]


RESOURCE_LIMITED_SCRIPT = """
import resource, sys
from pathlib import Path
from stagefx.core.errors import StagefxError
from stagefx.show.loader import parse_show
from stagefx.show.yaml.parser import read_show_text

resource.setrlimit(resource.RLIMIT_AS, (500 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for name in sys.argv[1:]:
    try:
        parse_show(read_show_text(Path(name)))
    except StagefxError as error:
        print(str(error).splitlines()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS is enforced only on Linux")
def test_oversized_show_is_rejected_within_memory_and_cpu_limits(tmp_path):
    alias_bomb = "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 30}]\n" for n in range(1, 10))
    cases = [
        ("#" * (3 << 20), "larger than 2 MB"),
        ("- " * 500_000, "nested more than 16 deep"),
        ("cues: " + "[" * 500 + "]" * 500, "nested more than 16 deep"),
        (f"a0: &a0 x\n{alias_bomb}", "more than 200,000 values"),
        (f"name: &long {'x' * 1_000_000}\nposes: [{'*long,' * 100_000}]", "more than 200,000 values"),
        ("cues: &self [*self]", "no finished `&self`"),
        ("".join(f"key{n}: 1\n" for n in range(5000)), "more than 100 mistakes"),
    ]
    for number, (text, _) in enumerate(cases):
        (tmp_path / str(number)).write_text(text)
    command = [
        sys.executable,
        "-c",
        RESOURCE_LIMITED_SCRIPT,
        *(tmp_path / str(n) for n in range(len(cases))),
        "/dev/zero",
    ]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    for line, expected in zip(lines, [*(expected for _, expected in cases), "larger than 2 MB"], strict=True):
        assert expected in line


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=True))
def test_mutated_show_parses_or_is_rejected_at_existing_line(random):
    text = SAMPLE_TEXT
    for _ in range(random.randint(1, 3)):
        offset, fragment = (
            random.randrange(len(text)),
            random.choice(["", "[]", "{}", "null", "&a ", "*a", *"\n-:,'\"#{[?|"]),
        )
        text = text[:offset] + fragment + text[offset + random.choice([0, 1, 4, 20]) :]
    try:
        parse_show(text)
    except ShowValidationError as error:
        assert error.diagnostics
        assert all(1 <= diagnostic.line <= text.count("\n") + 1 for diagnostic in error.diagnostics)


def test_missing_file_error_contains_path(tmp_path):
    with pytest.raises(StagefxError, match=r"cannot read .*absent\.yaml"):
        load_show(tmp_path / "absent.yaml")
