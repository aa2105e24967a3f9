"""Reading, decoding and handling terminal keys."""

import os
import string
import subprocess
import sys

import pytest

from stagefx.terminal import keyboard
from stagefx.terminal.key_bindings import KeyHandler
from stagefx.terminal.key_decoder import decode_keys
from stagefx.terminal.keyboard import read_terminal_input, read_windows_key

LINUX_FUNCTION_KEYS = [f"\x1b[[{letter}" for letter in "ABCDE"]
OTHER_SPECIAL_KEYS = ["\x1bOP", "\x1b[15~", "\x1b[1;3D", "\x1b\x1b[A", "\x1b[2$", "\x1b[5^", "\x1b[?1;2c"]
UNKNOWN_SEQUENCES = ["\x1b\x1b[2$", "\x1b[1;11A", "\x1b[a", "\x1bOp", "\x1b[0 q", "\x1b[97;5u", "\x1b[1;"]
ALT_KEYS = [f"\x1b{character}" for character in string.printable + "\x7fé"]


def type_text(text, delay_s=0.0):
    """Return the commands that `text` submits after `delay_s`, each with its cue if any, and the prompt."""
    commands = []
    handler = KeyHandler(
        lambda command, cue, _origin: commands.append(f"{command} {cue}" if cue else command),
        lambda: commands.append("quit"),
    )
    handler.handle_keys(decode_keys(text), delay_s)
    return commands, handler.prompt


def test_function_keys_alt_combinations_and_unknown_sequences_are_ignored():
    sequences = LINUX_FUNCTION_KEYS + OTHER_SPECIAL_KEYS + UNKNOWN_SEQUENCES + ALT_KEYS
    assert [sequence for sequence in sequences if type_text(sequence) != ([], "")] == []


@pytest.mark.parametrize(
    ("text", "expected_commands"),
    [
        ("\x1b", ["panic"]),
        ("\x1b\x1b", ["panic", "panic"]),
        ("\x1b[[A \x1bxp", ["go", "panic"]),
        ("\x1b[A\x1bOB\x1b[6~", ["back", "next", "go"]),
        ("\x1b[1;11Ap\x1b[2$d", ["panic", "disarm"]),
        ("àp", ["panic"]),
    ],
)
def test_bound_keys_are_decoded_between_other_sequences(text, expected_commands):
    assert type_text(text) == (expected_commands, "")


@pytest.mark.parametrize(
    ("text", "expected_commands"),
    [("j13\x7f2\r", ["jump 12"]), ("s4A\n", ["start_from 4A"]), ("j1\x1b", []), ("j\r", []), ("j1 ", ["go"])],
)
def test_cue_prompt_is_edited_submitted_or_cancelled(text, expected_commands):
    assert type_text(text) == (expected_commands, "")


def test_quit_requires_two_consecutive_presses():
    assert type_text("q") == ([], "Press q again to end the show")
    assert type_text("qnq")[0] == ["next"]
    assert type_text("qq")[0] == ["quit"]


def test_stale_keys_are_rejected_except_delay_tolerant_commands():
    commands, prompt = type_text(" anpx", delay_s=9)
    assert commands == ["panic", "blackout"]
    assert "stale" in prompt


@pytest.mark.parametrize(
    ("chunks", "expected_text"),
    [([b"\x1b", b"[", b"A"], "\x1b[A"), ([b"\x1b[[", b"A"], "\x1b[[A"), ([b"\x1b"], "\x1b")],
)
def test_fragmented_escape_sequence_is_read_whole(monkeypatch, chunks, expected_text):
    read_descriptor, write_descriptor = os.pipe()
    remaining_chunks, original_select = iter(chunks), keyboard.select.select

    def deliver_next_chunk(*arguments):
        os.write(write_descriptor, next(remaining_chunks, b""))
        return original_select(*arguments)

    os.write(write_descriptor, next(remaining_chunks))
    monkeypatch.setattr(keyboard.select, "select", deliver_next_chunk)
    assert read_terminal_input(read_descriptor) == expected_text
    os.close(read_descriptor)
    os.close(write_descriptor)


def test_windows_scan_codes_are_translated_and_unbound_ones_skipped():
    read_character = iter("\xe0K\x00D\xe0S\xe0Qa").__next__
    assert decode_keys("".join(read_windows_key(read_character) for _ in range(3))) == [
        "left",
        "pagedown",
        "a",
    ]


def test_prompt_toolkit_is_not_imported_without_terminal():
    script = """
import sys
from stagefx.terminal.keyboard import capture_keyboard
with capture_keyboard(print):
    print("prompt_toolkit" in sys.modules)"""
    result = subprocess.run([sys.executable, "-c", script], input=" ", capture_output=True, text=True)
    assert result.stdout == "False\n"
