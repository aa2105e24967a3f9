"""Converts between YAML values and form values.

Quotes change a value's meaning only in the OSC arguments of a step, so only there does a form show them.
"""

from typing import Any

from stagefx.show.schema.field_types import QuotedString

_OSC_ARGUMENTS_KEY = "args"


def encode_form_value(value: Any, parent_key: object = None) -> Any:
    """Return the YAML `value` under `parent_key`, with literal quotes on OSC arguments that need them."""
    if isinstance(value, dict):
        return {key: encode_form_value(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [encode_form_value(item, parent_key) for item in value]
    needs_quotes = parent_key == _OSC_ARGUMENTS_KEY and (isinstance(value, QuotedString) or "," in value)
    return f'"{value}"' if needs_quotes else value


def decode_form_value(value: Any, parent_key: object = None) -> Any:
    """Return the form `value` under `parent_key`, with each quoted OSC argument as a `QuotedString`."""
    if isinstance(value, dict):
        return {key: decode_form_value(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [decode_form_value(item, parent_key) for item in value]
    has_quotes = isinstance(value, str) and len(value) > 1 and value[0] == value[-1] == '"'
    return QuotedString(value[1:-1]) if parent_key == _OSC_ARGUMENTS_KEY and has_quotes else value
