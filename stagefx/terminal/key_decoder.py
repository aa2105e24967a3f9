"""Decoding of terminal input into key names. It imports prompt_toolkit, so import it only for a terminal."""

from collections import deque

from prompt_toolkit.input.vt100_parser import Vt100Parser
from prompt_toolkit.keys import Keys

_KEY_ALIASES = {Keys.ControlM: "enter", Keys.ControlJ: "enter", Keys.ControlH: "backspace"}
_ESCAPE = Keys.Escape.value
_SEQUENCE_INTRODUCERS = ("[", "O")


def decode_keys(text: str) -> list[str]:
    """Return the keys in `text`: characters, and names such as "left", "pagedown" and "escape".

    The parser reports an Alt combination or an unknown escape sequence as Escape followed by ordinary keys.
    Those are discarded, since Escape is panic and most letters are commands.
    """
    pending_keys, keys = deque(_parse_vt100(text)), []
    while pending_keys:
        escape_count = 0
        while pending_keys and pending_keys[0] == _ESCAPE:
            pending_keys.popleft()
            escape_count += 1
        if not escape_count:
            keys.append(pending_keys.popleft())
        elif pending_keys:
            escape_count -= _discard_prefixed_key(pending_keys)
        keys += [_ESCAPE] * escape_count
    return keys


def _parse_vt100(text: str) -> list[str]:
    parsed_keys: list[Keys | str] = []
    Vt100Parser(lambda key_press: parsed_keys.append(key_press.key)).feed_and_flush(text)
    return [_KEY_ALIASES.get(key, key.value) if isinstance(key, Keys) else key for key in parsed_keys]


def _discard_prefixed_key(pending_keys: deque[str]) -> int:
    """Remove the key or sequence that follows an Escape from `pending_keys`.

    Return the maximum number of preceding Escapes that are part of it: rxvt adds one for Alt with a
    special key.
    """
    key = pending_keys.popleft()
    if key not in _SEQUENCE_INTRODUCERS:
        return 1 if len(key) == 1 else 2
    while pending_keys and not _is_final_byte(pending_keys.popleft()):
        pass
    return 2


def _is_final_byte(key: str) -> bool:
    """Return whether `key` ends a control sequence. rxvt ends Shift with an editing key in "$"."""
    return key == "$" or key >= "@"
