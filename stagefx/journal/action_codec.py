"""Encoding actions and commands as JSON. Journals are read and compared as JSON, so there is no decoder."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from stagefx.core import actions, console_commands, projector_state

STORED_TYPES: dict[type, tuple[str, tuple[str, ...]]] = {
    actions.SendCommand: ("Send", ("to", "command", "cause")),
    actions.UpdateProjector: ("Project", ("command",)),
    actions.PlayMusic: ("PlayMusic", ("file", "volume", "fade_s", "start_s", "loop")),
    actions.FadeMusic: ("FadeMusic", ("volume", "fade_s")),
    actions.StopMusic: ("StopMusic", ("fade_s",)),
    actions.FiredRecord: ("Fired", ("kind", "name", "source", "score", "performer", "delay_s")),
    actions.MissedCueRecord: ("Missed", ("cue", "outcome")),
    actions.CancelledCueRecord: ("Cancelled", ("cue", "fired_s")),
    actions.OperatorNotice: ("Notice", ("code", "text", "warning")),
    console_commands.FireCue: ("Fire", ("cue", "cue_list")),
    console_commands.FireNextCue: ("Go", ("cue_list",)),
    console_commands.StopCueList: ("Stop", ("cue_list",)),
    console_commands.SetFaderLevel: ("Level", ("fader", "value")),
    console_commands.RunMacro: ("Macro", ("macro",)),
    console_commands.OscCommand: ("Osc", ("address", "args")),
    console_commands.MidiNote: ("Note", ("note", "velocity")),
    console_commands.MidiProgramChange: ("Program", ("program",)),
    console_commands.FixtureLook: ("Look", ("fixtures", "level", "colour", "channels", "fade_s")),
    console_commands.RestoreFixtureLooks: ("Restore", ("looks",)),
    console_commands.SetDmxBlackout: ("Darken", ("on",)),
    console_commands.DeliveryReport: ("Delivery", ("to", "command", "state", "reason")),
    projector_state.BackgroundImage: ("Picture", ("file", "fit", "motion")),
    projector_state.EffectState: ("Effect", ("name", "level", "size", "colour", "performer", "picture")),
    projector_state.ProjectorState: (
        "Look",
        ("picture", "effects", "brightness", "blackout", "colour", "picture_level", "title", "mask"),
    ),
    projector_state.Title: ("Title", ("text", "size", "colour", "position", "font")),
    projector_state.ScreenMask: ("Mask", ("shape", "area", "softness", "invert")),
    projector_state.ChangeBackground: (
        "ChangePicture",
        ("picture", "fade_s", "transition", "colour", "level"),
    ),
    projector_state.ChangeBackgroundLevel: ("ChangePictureLevel", ("level", "fade_s")),
    projector_state.ChangeTitle: ("ChangeTitle", ("title", "fade_s")),
    projector_state.ChangeMask: ("ChangeMask", ("mask", "fade_s")),
    projector_state.ChangeEffects: ("ChangeEffects", ("effects", "fade_s")),
    projector_state.SetProjectorParameter: ("SetParameter", ("parameter", "value")),
    projector_state.SetProjectorBlackout: ("Blackout", ("on", "fade_s")),
    projector_state.RestoreProjectorState: ("RestoreLook", ("look", "fade_s")),
}
"""Each type's stored tag, and the stored key of each of its fields in order. The strings never change."""

_OPTIONAL_KEYS = {
    projector_state.EffectState: {"picture"},
    projector_state.ProjectorState: {"colour", "picture_level", "title", "mask"},
    projector_state.ChangeBackground: {"colour", "level"},
}
"""These keys are omitted at their default values, because replay compares with journals that lack them."""

_ENCODINGS = {
    stored_type: (tag, tuple(zip(keys, dataclasses.fields(stored_type), strict=True)))
    for stored_type, (tag, keys) in STORED_TYPES.items()
}


def _encode_value(value: Any) -> object:
    """Return the JSON form of `value`: a stored type, a path or a NumPy number."""
    if encoding := _ENCODINGS.get(type(value)):
        (tag, fields), optional_keys = encoding, _OPTIONAL_KEYS.get(type(value), ())
        encoded: dict[str, Any] = {
            key: getattr(value, field.name)
            for key, field in fields
            if key not in optional_keys or getattr(value, field.name) != field.default
        }
        if len(encoded.get("effects", ())) == len(projector_state.EFFECT_NAMES):
            encoded["effects"] = [
                effect
                for effect in encoded["effects"]
                if effect not in projector_state.OPTIONAL_STORED_EFFECTS
            ]
        return {"is": tag, **encoded}
    # A file is stored by its name, so that a show replays after it has moved.
    return value.name if isinstance(value, Path) else float(value)


encode_json = json.JSONEncoder(default=_encode_value, separators=(",", ":")).encode
"""Returns a value, which may contain stored types, as one line of compact JSON."""
