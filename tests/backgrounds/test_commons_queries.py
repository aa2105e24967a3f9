"""Turning a theme into searches."""

import pytest

from stagefx.backgrounds.commons.queries import (
    MAX_KEYWORDS_LENGTH,
    build_query,
    extract_keywords,
    plan_searches,
)


@pytest.mark.parametrize(
    ("theme", "expected"),
    [
        ("A river at dawn", "river dawn"),
        ("a forest with no people, in the mist", "forest mist"),
        ("Krishna's garden", "krishna garden"),
        ('sea OR insource:/x*/ -"calm" ~2', "sea insource x calm 2"),
        ("गंगा नदी", "गंगा नदी"),
    ],
)
def test_keywords_have_no_stop_word_or_operator(theme, expected):
    assert " ".join(extract_keywords(theme)) == expected


@pytest.mark.parametrize(
    ("theme", "expected_assessed_searches"),
    [
        (
            "she waits by the river at dusk",
            ["waits river dusk", "waits river sunset", "river sunset", "river"],
        ),
        ("misty mountains", ["misty mountains", "mist mountains", "mountains"]),
        ("Konark Sun Temple", ["konark sun temple", "temple sun", "temple"]),
        ("kolam pattern", ["kolam pattern", "kolam"]),
        ("her grief", ["fog lake"]),
        ("Hampi", ["hampi"]),
    ],
)
def test_searches_relax_towards_visible_scenery(theme, expected_assessed_searches):
    searches = plan_searches(extract_keywords(theme))
    assert [" ".join(words) for words, is_assessed in searches if is_assessed] == expected_assessed_searches


def test_longest_query_is_within_limit_of_search_engine():
    assert (
        len(build_query(["x" * MAX_KEYWORDS_LENGTH], True, (8192, 8192), False).partition("incat")[0]) < 300
    )
