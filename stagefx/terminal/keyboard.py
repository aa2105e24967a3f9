"""Unbuffered keyboard input from the controlling terminal."""

import os
import re
import select
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

_STDIN = 0
_READ_BYTES = 1024
_SEQUENCE_TIMEOUT_S = 0.05
_INCOMPLETE_SEQUENCE = re.compile(rb"\x1b(?:\[\[|[\[O][0-?]*)?\Z")
_WINDOWS_SCAN_CODE_PREFIXES = "\x00\xe0"
_WINDOWS_SCAN_CODES = {
    "\xe0H": "\x1b[A",
    "\xe0P": "\x1b[B",
    "\xe0M": "\x1b[C",
    "\xe0K": "\x1b[D",
    "\xe0I": "\x1b[5~",
    "\xe0Q": "\x1b[6~",
}
"""The VT100 sequences for the arrow keys, Page Up and Page Down."""


@contextmanager
def capture_keyboard(on_keys: Callable[[list[str]], object]) -> Iterator[None]:
    """Call `on_keys` on a thread with the keys that are pressed while the context is open.

    Only a terminal is read, so that text which is piped in by accident fires no cue.
    """
    with _open_terminal_reader() as read_text:
        if read_text:
            threading.Thread(target=_relay_keys, args=(read_text, on_keys), daemon=True).start()
        yield


def read_terminal_input(descriptor: int) -> str:
    """Block until `descriptor` has input, and return it without splitting an escape sequence.

    A slow connection can deliver the ESC of an arrow key on its own, which would be read as panic.
    """
    data = chunk = os.read(descriptor, _READ_BYTES)
    while (
        chunk
        and _INCOMPLETE_SEQUENCE.search(data)
        and select.select([descriptor], [], [], _SEQUENCE_TIMEOUT_S)[0]
    ):
        data += (chunk := os.read(descriptor, _READ_BYTES))
    return data.decode(errors="replace")


def _relay_keys(read_text: Callable[[], str], on_keys: Callable[[list[str]], object]) -> None:
    # prompt_toolkit takes over 0.1 s to import. On this thread, that does not delay the start of the show.
    from stagefx.terminal.key_decoder import decode_keys

    with suppress(OSError, RuntimeError):  # The terminal or the event loop has closed.
        while text := read_text():
            on_keys(decode_keys(text))


@contextmanager
def _open_terminal_reader() -> Iterator[Callable[[], str] | None]:
    """Yield a blocking function that reads the terminal without echo, or None if there is no terminal.

    prompt_toolkit's raw mode is not used, because it stops Ctrl+C from raising SIGINT.
    """
    if not os.isatty(_STDIN):
        yield None
    elif sys.platform == "win32":
        import msvcrt

        yield partial(read_windows_key, msvcrt.getwch)
    elif _is_background_job():
        yield None
    else:
        import termios
        import tty

        original_attributes = termios.tcgetattr(_STDIN)
        tty.setcbreak(_STDIN)
        # Ctrl+S would block the status display, and Ctrl+Z would suspend the show.
        attributes = termios.tcgetattr(_STDIN)
        attributes[tty.IFLAG] &= ~termios.IXON
        attributes[tty.CC][termios.VSUSP] = bytes([os.fpathconf(_STDIN, "PC_VDISABLE")])
        termios.tcsetattr(_STDIN, termios.TCSANOW, attributes)
        try:
            yield partial(read_terminal_input, _STDIN)
        finally:
            with suppress(termios.error):
                termios.tcsetattr(_STDIN, termios.TCSAFLUSH, original_attributes)


def read_windows_key(read_character: Callable[[], str]) -> str:
    """Return the next key from `read_character` as VT100 text, skipping unbound special keys."""
    while (character := read_character()) in _WINDOWS_SCAN_CODE_PREFIXES:
        if sequence := _WINDOWS_SCAN_CODES.get(character + read_character()):
            return sequence
    return character


def _is_background_job() -> bool:
    """Return whether the shell runs this process in the background, where terminal access would stop it."""
    with suppress(OSError):
        return os.tcgetpgrp(_STDIN) != os.getpgrp()
    return False
