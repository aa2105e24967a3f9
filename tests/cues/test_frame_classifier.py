"""The results of a trained CNN that belong to no tracked performer, and never count as one."""

import pytest

from stagefx.core.observations import FrameClassification
from stagefx.core.performer import PoseMatch
from support.show_simulator import ShowSimulator, create_performer

ZONES_YAML = "zones: {centre: [0.3, 0, 0.7, 1]}\n"


def create_classification(score):
    return FrameClassification((0.5, 1.0), (PoseMatch("tableau", score),))


@pytest.mark.parametrize(
    "show_template", ["cues: [{number: 1, when: %s}]", "triggers: [{name: t, when: %s}]"]
)
@pytest.mark.parametrize(
    ("condition", "performers"),
    [
        ("{zone: centre}", []),
        ("{zone: centre, who: at least 2}", [create_performer()]),
        ("{zone: centre, who: everyone}", [create_performer(x=0.1)]),
    ],
)
def test_classifier_result_satisfies_no_zone_or_count(show_template, condition, performers):
    show = ShowSimulator(ZONES_YAML + show_template % condition).play_frames([], 1000)
    assert show.play_frames([*performers, create_classification(0.9)], 2000).fires == []


def test_zone_entry_fires_while_classification_is_present():
    show = ShowSimulator(ZONES_YAML + "cues: [{number: 1, when: {zone: centre}}]")
    show.play_frames([create_classification(0.1)], 1000)
    assert show.status.reason == "Nobody is on stage"
    assert show.play_frames([create_performer(), create_classification(0.1)], 1000).fires == [(1400, "1")]


def test_classifier_pose_fires_with_no_tracked_performer():
    show = ShowSimulator("cues: [{number: 1, when: {pose: tableau}}]")
    show.play_frames([create_classification(0.1)], 1000)
    assert show.play_frames([create_classification(0.9)], 1000).fires == [(1400, "1")]


def test_classification_does_not_release_pose_of_occluded_performer():
    show = ShowSimulator("triggers: [{name: t, when: {pose: tree}}]").play_frames(None, 500)
    for performers in ([create_performer("tree")], [], [create_performer("tree")]):
        show.play_frames([*performers, create_classification(0.1)], 600)
    assert len(show.fires) == 1


def create_untracked_subject(name, x=0.5):
    """Return what a CNN of bodies reports for the pose `name` at `x` while nobody is tracked."""
    return FrameClassification((x, 0.9), (PoseMatch(name, 0.9),))


@pytest.mark.parametrize(
    ("condition", "x", "expected_count"),
    [
        ("{pose: tree}", 0.1, 1),
        ("{pose: tree, zone: centre}", 0.5, 1),
        ("{pose: tree, zone: centre}", 0.1, 0),
        ("{pose: tree, who: performer 1}", 0.5, 0),
        ("{pose: tree, who: everyone}", 0.5, 0),
        ("{pose: star}", 0.5, 0),
    ],
)
def test_untracked_subject_satisfies_zone_but_no_performer_selector(condition, x, expected_count):
    show = ShowSimulator(ZONES_YAML + f"triggers: [{{name: t, when: {condition}}}]").play_frames([], 1500)
    assert len(show.play_frames([create_untracked_subject("tree", x)], 1000).fires) == expected_count


def test_hold_continues_and_fires_once_while_tracking_is_intermittent():
    show = ShowSimulator("triggers: [{name: t, when: {pose: tree, hold: 1s}}]").play_frames(None, 1000)
    for track_id in range(1, 6):
        show.play_frames([create_performer("tree", track_id=track_id)], 300)
        show.play_frames([create_untracked_subject("tree")], 300)
    assert show.fires == [(2000, "t")]
