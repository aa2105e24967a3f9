"""The terminal's key bindings, and the prompts that some of them open."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from stagefx.consoles.remote.stall_detection import DELAY_TOLERANT_ACTIONS, MAX_INPUT_DELAY_S
from stagefx.core.clock import get_time_s
from stagefx.core.events import OperatorCommand

KEY_HELP = (
    "space GO · ←/→ back/next · j jump · s start from · a/d arm/disarm · h/r hold/resume · "
    "p panic (lights stay) · x/l blackout/lights · q q quit"
)
KEY_BINDINGS: dict[str, OperatorCommand] = {
    " ": "go",
    "pagedown": "go",  # A presentation remote sends Page Down and Page Up.
    "pageup": "back",
    "left": "back",
    "up": "back",
    "b": "back",
    "right": "next",
    "down": "next",
    "n": "next",
    "a": "arm",
    "d": "disarm",
    "h": "hold",
    "r": "resume",
    "p": "panic",
    "escape": "panic",
    "x": "blackout",
    "l": "end_blackout",
}
_QUIT_KEY = "q"
_ORIGIN = "keyboard"
_QUIT_CONFIRMATION_TIMEOUT_S = 3.0
_STALE_WARNING_DURATION_S = 5.0
_MAX_CUE_NUMBER_LENGTH = 40


class _CuePrompt(NamedTuple):
    """A prompt for the cue number that `command` requires."""

    command: OperatorCommand
    label: str
    input_text: str = ""


_CUE_PROMPTS = {"j": _CuePrompt("jump", "Jump to cue"), "s": _CuePrompt("start_from", "Start from cue")}


class KeyHandler:
    """Converts keys into calls of `submit_command(command, cue, origin)` and `stop_show()`."""

    def __init__(
        self,
        submit_command: Callable[[OperatorCommand, str | None, str], None],
        stop_show: Callable[[], None],
    ) -> None:
        self._submit_command, self._stop_show = submit_command, stop_show
        self._cue_prompt: _CuePrompt | None = None
        self._quit_deadline_s = 0.0
        self._stale_warning_until_s = 0.0

    @property
    def prompt(self) -> str:
        """The text to show in place of `KEY_HELP`, or an empty string."""
        if cue_prompt := self._cue_prompt:
            return f"{cue_prompt.label}: {cue_prompt.input_text}_   (Enter takes it, Esc cancels)"
        if get_time_s() < self._quit_deadline_s:
            return "Press q again to end the show"
        if get_time_s() < self._stale_warning_until_s:
            return "Keys pressed while stagefx was stalled were refused as stale"
        return ""

    def handle_keys(self, keys: Iterable[str], delay_s: float = 0.0) -> None:
        """Handle each of `keys`, which may have waited `delay_s` in a buffer. Stale keys are rejected."""
        for key in keys:
            if delay_s <= MAX_INPUT_DELAY_S or KEY_BINDINGS.get(key.lower()) in DELAY_TOLERANT_ACTIONS:
                self._handle_key(key)
            else:
                self._stale_warning_until_s = get_time_s() + _STALE_WARNING_DURATION_S

    def _handle_key(self, key: str) -> None:
        is_quit_pending, self._quit_deadline_s = get_time_s() < self._quit_deadline_s, 0.0
        if self._cue_prompt and KEY_BINDINGS.get(key) != "go":  # An open prompt must not block GO.
            self._cue_prompt = self._edit_prompt(self._cue_prompt, key)
            return
        key = key.lower()
        self._cue_prompt = _CUE_PROMPTS.get(key)
        if key in KEY_BINDINGS:
            self._submit_command(KEY_BINDINGS[key], None, _ORIGIN)
        elif key == _QUIT_KEY and is_quit_pending:
            self._stop_show()
        elif key == _QUIT_KEY:
            self._quit_deadline_s = get_time_s() + _QUIT_CONFIRMATION_TIMEOUT_S

    def _edit_prompt(self, cue_prompt: _CuePrompt, key: str) -> _CuePrompt | None:
        """Return `cue_prompt` after `key`, or None if `key` submits or cancels it."""
        text = cue_prompt.input_text
        if key == "enter" and text:
            self._submit_command(cue_prompt.command, text, _ORIGIN)
        if key in ("enter", "escape"):
            return None
        if key == "backspace":
            text = text[:-1]
        elif len(key) == 1 and key.isprintable():
            text = (text + key)[:_MAX_CUE_NUMBER_LENGTH]
        return cue_prompt._replace(input_text=text)
