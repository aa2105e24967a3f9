"""Matching the cues of an edited list to those of the original, by content as well as by number."""

import hashlib
import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from stagefx.cues.config import CUE_SIMILARITY
from stagefx.show.schema.root import Cue

_MAX_ALIGNMENT_CELLS = 40_000
"""A larger region is matched in linear time, by its common suffix and its numbers."""

CueMatches = Mapping[int, int]
"""The index in the edited list of each cue that survives, by its index in the original."""


class CueSignature(NamedTuple):
    """A cue's number and digests of its parts. The digest of an absent part is empty."""

    number: str
    content: str
    """Covers everything except the number."""
    label: str
    steps: str
    """Omits the names of outputs and fixtures, so that it survives renaming them."""
    condition: str


class StandbyLocation(NamedTuple):
    """The index of standby in an edited list, and whether the matches determine it unambiguously."""

    cue_index: int
    is_certain: bool


def compute_cue_signature(cue: Cue) -> CueSignature:
    """Return the signature of `cue`. Checkpoints store it, so its digests must not change."""
    keys = cue.model_dump(mode="json", by_alias=True, exclude_defaults=True, warnings=False)
    del keys["number"]
    steps = [{key: step[key] for key in step.keys() - {"to", "fixture"}} for step in keys.get("do", ())]
    parts = (keys, keys.get("label"), steps, keys.get("when"))
    return CueSignature(cue.number, *map(_compute_digest, parts))


def _compute_digest(value: object) -> str:
    if not value:
        return ""
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=8).hexdigest()


def match_cues(old: Sequence[CueSignature], new: Sequence[CueSignature]) -> CueMatches:
    """Match the cues of `old` and `new` whose content or label is unique, then align the regions between."""
    matches: dict[int, int] = {}
    for get_key in (attrgetter("content"), attrgetter("label")):
        old_indices, new_indices = _index_unique_keys(old, get_key), _index_unique_keys(new, get_key)
        matched_indices = set(matches.values())
        for key, old_index in old_indices.items():
            if key in new_indices and new_indices[key] not in matched_indices:
                matches.setdefault(old_index, new_indices[key])

    matched_indices = set(matches.values())
    for start, end in pairwise(_find_anchors(matches, len(old), len(new))):
        old_region = [index for index in range(start[0] + 1, end[0]) if index not in matches]
        new_region = [index for index in range(start[1] + 1, end[1]) if index not in matched_indices]
        if not (old_region and new_region):
            continue
        # Next to a renumbered cue, an equal number is a coincidence.
        uses_numbers = all(
            old[old_index].number == new[new_index].number
            for old_index, new_index in (start, end)
            if old_index in matches
        )
        pairs = _match_region([old[i] for i in old_region], [new[i] for i in new_region], uses_numbers)
        matches |= {old_region[old_index]: new_region[new_index] for old_index, new_index in pairs}
    return matches


def locate_standby(
    matches: CueMatches, standby_index: int, old_count: int, new_count: int
) -> StandbyLocation:
    """Return the location of `standby_index` in the edited list: its match, or else after its predecessors.

    `matches` maps indices in the original list of `old_count` cues to the edited list of `new_count`. The
    location is uncertain if unmatched cues lie on both sides of the old standby, and the edit has unmatched
    cues there too: any of those may be one that has already fired.
    """
    if standby_index in matches:
        return StandbyLocation(matches[standby_index], True)
    anchors = _find_anchors(matches, old_count, new_count)
    anchor_index = bisect_left(anchors, (standby_index, -1))
    (old_start, new_start), (_, new_end) = anchors[anchor_index - 1], anchors[anchor_index]
    matched_indices = set(matches.values())
    candidates = [index for index in range(new_start + 1, new_end) if index not in matched_indices]
    passed_count = sum(index not in matches for index in range(old_start + 1, standby_index))
    cue_index = candidates[passed_count] if passed_count < len(candidates) else new_end
    stays_at_end = standby_index == old_count and cue_index == new_count
    return StandbyLocation(cue_index, stays_at_end or not (passed_count and candidates))


def _index_unique_keys(
    cues: Sequence[CueSignature], get_key: Callable[[CueSignature], str]
) -> dict[str, int]:
    counts = Counter(map(get_key, cues))
    return {key: index for index, key in enumerate(map(get_key, cues)) if key and counts[key] == 1}


def _find_anchors(matches: CueMatches, old_count: int, new_count: int) -> list[tuple[int, int]]:
    """Return the longest increasing subsequence of `matches`, between two sentinels.

    The sentinels mark the start and the end of lists of `old_count` and `new_count` cues.
    """
    tails: list[int] = []
    predecessors: dict[int, int | None] = {}
    for old_index in sorted(matches):
        length = bisect_left(tails, matches[old_index], key=matches.__getitem__)
        predecessors[old_index] = tails[length - 1] if length else None
        tails[length : length + 1] = [old_index]
    anchors, index = [(old_count, new_count)], tails[-1] if tails else None
    while index is not None:
        anchors.append((index, matches[index]))
        index = predecessors[index]
    return [(-1, -1), *reversed(anchors)]


def _match_region(
    old: Sequence[CueSignature], new: Sequence[CueSignature], uses_numbers: bool
) -> Iterator[tuple[int, int]]:
    """Yield the index in `old` and in `new` of each matching pair. Numbers count only if `uses_numbers`."""
    start, old_end, new_end = 0, len(old), len(new)
    while start < min(old_end, new_end) and old[start] == new[start]:
        yield start, start
        start += 1
    while start < min(old_end, new_end) and (
        old[old_end - 1] == new[new_end - 1]
        or (
            (old_end - start) * (new_end - start) > _MAX_ALIGNMENT_CELLS
            and old[old_end - 1].content == new[new_end - 1].content != ""
        )
    ):
        old_end, new_end = old_end - 1, new_end - 1
        yield old_end, new_end

    old, new = old[start:old_end], new[start:new_end]
    if len(old) * len(new) <= _MAX_ALIGNMENT_CELLS:
        matches = _align_cues(old, new, uses_numbers)
    else:
        new_indices = {cue.number: index for index, cue in enumerate(new) if uses_numbers}
        matches = {
            index: new_indices[cue.number] for index, cue in enumerate(old) if cue.number in new_indices
        }
    matched_indices = set(matches.values())
    for (old_from, new_from), (old_to, new_to) in pairwise(_find_anchors(matches, len(old), len(new))):
        # One cue with a new number and new content is a replacement. A longer run was edited in bulk.
        if old_to - old_from == new_to - new_from > 1 + uses_numbers:
            for offset in range(1, old_to - old_from):
                if new_from + offset not in matched_indices:
                    matches.setdefault(old_from + offset, new_from + offset)
    yield from ((start + old_index, start + new_index) for old_index, new_index in matches.items())


def _align_cues(
    old: Sequence[CueSignature], new: Sequence[CueSignature], uses_numbers: bool
) -> dict[int, int]:
    """Return the order-preserving matches between `old` and `new` with the highest total similarity.

    Equal cue numbers add to the similarity only if `uses_numbers`.
    """
    totals = [[0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for row, old_cue in enumerate(old):
        for column, new_cue in enumerate(new):
            paired_total = totals[row][column] + _compute_similarity(old_cue, new_cue, uses_numbers)
            totals[row + 1][column + 1] = max(paired_total, totals[row][column + 1], totals[row + 1][column])
    matches, row, column = {}, len(old), len(new)
    while row and column:
        if totals[row][column] == totals[row - 1][column]:
            row -= 1
        elif totals[row][column] == totals[row][column - 1]:
            column -= 1
        else:
            row, column = row - 1, column - 1
            matches[row] = column
    return matches


def _compute_similarity(old: CueSignature, new: CueSignature, uses_numbers: bool) -> int:
    has_same_content = old.content == new.content != ""
    return (
        CUE_SIMILARITY.content_weight * has_same_content
        + CUE_SIMILARITY.label_weight * (old.label == new.label != "")
        + CUE_SIMILARITY.steps_weight * (old.steps == new.steps != "")
        + CUE_SIMILARITY.condition_weight * (old.condition == new.condition != "")
        + CUE_SIMILARITY.number_weight * (old.number == new.number and (uses_numbers or has_same_content))
    )
