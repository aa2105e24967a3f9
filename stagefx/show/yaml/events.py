"""PyYAML's event parser, and the lexical rules that the show parser, editor and redactor share."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

BYTE_ORDER_MARK = "\ufeff"
OPENING_QUOTES = "\u201c\u2018\u201e\u00ab"
CLOSING_QUOTES = "\u201d\u2019\u201c\u00bb"
"""Typographic quotes, which a word processor substitutes for straight ones."""
NULL_SCALARS = ("null", "~")


def parse_events(text: str) -> Iterator[Any]:
    """Return an iterator over the parse events of `text`, from libyaml if it is installed."""
    return yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def normalize_text(text: str) -> str:
    """Return `text` with LF line endings and no byte order mark."""
    return re.sub("\r\n?", "\n", text.removeprefix(BYTE_ORDER_MARK))
