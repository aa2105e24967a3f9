"""Suggesting the intended spelling of an unknown name."""

import difflib
from collections.abc import Iterable
from itertools import islice

_MAX_CANDIDATE_COUNT = 1000
_MAX_COMPARED_LENGTH = 80
_MAX_LISTED_CHOICES = 24


def find_closest_match(word: str, candidates: Iterable[str]) -> str | None:
    """Return the one of `candidates` that is most similar to `word`, ignoring case; None if none is close."""
    candidates_by_key = {name.casefold(): name for name in islice(candidates, _MAX_CANDIDATE_COUNT)}
    matches = difflib.get_close_matches(word.casefold()[:_MAX_COMPARED_LENGTH], candidates_by_key, n=1)
    return candidates_by_key[matches[0]] if matches else None


def format_suggestion(word: str, candidates: Iterable[str]) -> str:
    """Return a suffix for an error about the unknown `word`: the closest of `candidates`, or a list of them.

    The result is empty if there are no candidates.
    """
    choices = list(islice(candidates, _MAX_CANDIDATE_COUNT))
    if closest_match := find_closest_match(word, choices):
        return f'; did you mean "{closest_match}"?'
    ellipsis = ["..."] if len(choices) > _MAX_LISTED_CHOICES else []
    return f"; the choices are {', '.join(choices[:_MAX_LISTED_CHOICES] + ellipsis)}" if choices else ""
