"""Converting text and HTML from a response to one line that is safe to print."""

import unicodedata
import warnings

from bs4 import BeautifulSoup

JOINER_CHARACTERS = "\u200c\u200d"
"""The zero-width non-joiner and joiner, which are part of the spelling in Indic and Arabic scripts."""
_HIDDEN_ELEMENTS = 'script, style, sup.reference, [style*="display:none"], [style*="display: none"]'
_LINE_BREAK_ELEMENTS = "br, p, div, li, dd, dt, td, th"


def sanitize_text(text: str) -> str:
    """Return `text` on one line, without control characters, bidirectional overrides or lone surrogates."""
    characters = (
        character
        for character in text
        if character.isspace()
        or character in JOINER_CHARACTERS
        or unicodedata.category(character) not in ("Cc", "Cf", "Cs")
    )
    return " ".join("".join(characters).split())


def convert_html_to_text(html: str) -> str:
    """Return the visible text of the fragment `html`, on one line."""
    with warnings.catch_warnings(action="ignore"):  # Beautiful Soup warns of a fragment that is only a URL.
        document = BeautifulSoup(sanitize_text(html), "html.parser")
    for element in document.select(_HIDDEN_ELEMENTS):
        element.extract()
    for element in document.select(_LINE_BREAK_ELEMENTS):
        element.insert_before(" ")
        element.insert_after(" ")
    return sanitize_text(document.get_text())
