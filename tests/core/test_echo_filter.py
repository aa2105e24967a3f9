"""The time window and immutability of `EchoFilter`."""

import pytest

from stagefx.core.echo_filter import EchoEntry, EchoFilter


@pytest.mark.parametrize(
    ("key", "now_s", "expected"), [("a", 10, True), ("a", 12.9, True), ("a", 13, False), ("b", 10, False)]
)
def test_recorded_key_is_echo_until_window_ends(key, now_s, expected):
    assert EchoFilter(window_s=3).record_key("a", 10).is_echo(key, now_s) == expected


def test_record_key_leaves_original_filter_unchanged():
    original = EchoFilter(window_s=3)
    assert original.record_key("a", 0) != original
    assert original == EchoFilter(window_s=3)


def test_discard_expired_keeps_only_entries_within_window():
    echo_filter = EchoFilter(window_s=3).record_key("a", 0).record_key("b", 1)
    assert echo_filter.discard_expired(2) is echo_filter
    assert echo_filter.discard_expired(3).entries == (EchoEntry("b", 1),)


def test_remove_entry_removes_one_of_two_equal_entries():
    echo_filter = EchoFilter(window_s=3).record_key("a", 0).record_key("a", 0)
    assert echo_filter.remove_entry(EchoEntry("a", 0)).entries == (EchoEntry("a", 0),)
