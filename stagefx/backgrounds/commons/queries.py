"""Turning a theme into CirrusSearch queries for scenery, and recognising results that are not scenery."""

import re
import unicodedata
from collections.abc import Sequence

from stagefx.backgrounds.commons import vocabulary
from stagefx.backgrounds.commons.plain_text import JOINER_CHARACTERS
from stagefx.backgrounds.commons.search import CommonsFile
from stagefx.core.errors import ErrorCode, StagefxError

MAX_KEYWORDS_LENGTH = 100
"""With the filters, a query then stays within CirrusSearch's 300 characters."""

_NEGATED_CLAUSE = re.compile(r"\b(?:no|not|without)\s[^,.;]*")
_ASSESSED_FILTER = "incategory:Quality_images|Featured_pictures_on_Wikimedia_Commons"
_NO_SHARE_ALIKE_FILTER = "-incategory:CC-BY-SA-4.0|CC-BY-SA-3.0|CC-BY-SA-2.0"
_EXCLUDED_TITLE_WORDS = ("map", "portrait", "diagram")
"""Excluded from titles only, since a geotagged photo's page mentions maps."""
_DEFECT_CATEGORY = re.compile(r"\bwith (watermarks|timestamps|borders)\b", re.IGNORECASE)
_MAP_TRACKING_CATEGORY = "Pages with maps"
"""MediaWiki adds it to a page that links to a map, as that of a geotagged photo does."""


def extract_keywords(theme: str) -> tuple[str, ...]:
    """Return the words of `theme` without stop words and negated clauses. Raises if none or too many remain.

    They are lower-case and have no punctuation, so that none is a search operator.
    """
    words = _split_words(_NEGATED_CLAUSE.sub(" ", theme.lower()))
    keywords = tuple(dict.fromkeys(word for word in words if word not in vocabulary.STOP_WORDS))
    if not keywords or len(" ".join(keywords)) > MAX_KEYWORDS_LENGTH:
        reason = f"more than {MAX_KEYWORDS_LENGTH} characters of keywords" if keywords else "no keyword"
        raise StagefxError(
            f"the theme {theme!r:.80} has {reason}",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy='describe one scene in a few words, such as "a river at dawn"',
        )
    return keywords


def plan_searches(keywords: Sequence[str]) -> list[tuple[tuple[str, ...], bool]]:
    """Return the searches for `keywords` in order of preference: the words, and whether assessed only.

    A search requires all of its words, so later ones substitute the words that photographers use, and drop
    those that name nothing visible.
    """
    substituted = tuple(dict.fromkeys(vocabulary.SYNONYMS.get(word, word) for word in keywords))
    subjects = tuple(word for word in substituted if _is_in_vocabulary(word, vocabulary.SCENERY_SUBJECTS))
    conditions = tuple(word for word in substituted if _is_in_vocabulary(word, vocabulary.SCENERY_CONDITIONS))
    if scenery := subjects[:2] + conditions[:1]:
        variants = [tuple(keywords), substituted, scenery]
        searches = [(words, is_assessed) for is_assessed in (True, False) for words in variants]
        searches.append((scenery[:1], True))
    elif mood := next(filter(None, map(vocabulary.SCENERY_BY_MOOD.get, keywords)), None):
        searches = [(mood, True), (mood, False)]
    else:
        # Without the added word, the unassessed results for a name are mostly people and documents.
        searches = [(substituted, True), ((*substituted, "landscape"), False)]
    unique_searches: dict[tuple[frozenset[str], bool], tuple[tuple[str, ...], bool]] = {}
    for words, is_assessed in searches:
        unique_searches.setdefault((frozenset(words), is_assessed), (words, is_assessed))
    return list(unique_searches.values())


def build_query(
    words: Sequence[str], is_assessed: bool, min_size: tuple[int, int], allow_share_alike: bool
) -> str:
    """Return the query for JPEG files of at least `min_size` that match all `words`.

    `is_assessed` limits it to quality images and featured pictures. Unless `allow_share_alike`, it excludes
    the commonest share-alike licences, so that they do not fill the results.
    """
    width, height = min_size
    # In these filters, > means at least.
    terms = [*words, "filemime:image/jpeg", f"filew:>{width}", f"fileh:>{height}"]
    terms += [f"-intitle:{word}" for word in _EXCLUDED_TITLE_WORDS if not {word, f"{word}s"} & set(words)]
    if is_assessed:
        terms.append(_ASSESSED_FILTER)
    if not allow_share_alike:
        terms.append(_NO_SHARE_ALIKE_FILTER)
    return " ".join(terms)


def is_scenery(file: CommonsFile, keywords: Sequence[str]) -> bool:
    """Return whether the title and categories of `file` suggest a clean photograph of scenery.

    An otherwise excluded subject is accepted if `keywords` names it.
    """
    if any(map(_DEFECT_CATEGORY.search, file.categories)):
        return False
    names = [file.title, *(name for name in file.subject_categories if name != _MAP_TRACKING_CATEGORY)]
    requested_words = {word.removesuffix("s") for word in keywords}
    return not any(
        _is_in_vocabulary(word, vocabulary.EXCLUDED_SUBJECTS)
        and word.removesuffix("s") not in requested_words
        for word in _split_words(" ".join(names).lower().replace("people's", ""))
    )


def _is_in_vocabulary(word: str, words: frozenset[str]) -> bool:
    """Return whether `word` is one of `words`, or a regular plural of one."""
    return not words.isdisjoint((word, word.removesuffix("s"), word.removesuffix("es")))


def _split_words(text: str) -> list[str]:
    """Split `text` at all but letters, digits and combining marks. `\\w` would split Indic vowel signs."""
    return "".join(
        character if unicodedata.category(character)[0] in "LMN" or character in JOINER_CHARACTERS else " "
        for character in unicodedata.normalize("NFC", text)
    ).split()
