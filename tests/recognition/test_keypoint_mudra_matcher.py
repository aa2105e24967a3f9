"""Tests of mudra matching without embeddings, on synthetic hand keypoints."""

import numpy as np

from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.demo.synthetic.kinematics import create_rotation_matrix
from stagefx.recognition.mudra_matcher import MudraMatcher
from stagefx.recognition.pose_matcher import calibrate_thresholds
from stagefx.storage.formats.pose_file import PoseExample
from support.synthetic_hands import FINGER_CURLS_BY_MUDRA, create_hand_keypoints


def create_hand(mudra, seed=9, x=0, rotation_deg=0, is_right=True):
    """Return the packed keypoints of a hand in `mudra`, with noise from `seed`, rotated by `rotation_deg`.

    Its wrist is `x` palm lengths to the right, and `is_right` selects the side.
    """
    points = create_hand_keypoints(FINGER_CURLS_BY_MUDRA[mudra], seed) * (1 if is_right else -1, 1, 1)
    points = points @ create_rotation_matrix(2, rotation_deg) + (x, 0, 0)
    return np.column_stack([80 * points, np.full(21, is_right)])


def create_matcher(*mudras, two_handed_mudra=None, is_sided=False):
    """Return a matcher of the one-handed `mudras`, which distinguishes mirror images if `is_sided`.

    `two_handed_mudra` adds a class named "pair", with both hands in that mudra.
    """
    examples = [
        PoseExample(name, "", np.array([create_hand(name, seed)])) for name in mudras for seed in range(3)
    ]
    for seed in range(3 if two_handed_mudra else 0):
        hands = [
            create_hand(two_handed_mudra, seed),
            create_hand(two_handed_mudra, seed, x=0.5, is_right=False),
        ]
        examples.append(PoseExample("pair", "", np.array(hands)))
    return MudraMatcher(calibrate_thresholds("hand", examples, is_sided))


def classify_hands(matcher, *hands):
    return [
        match.name if match.score >= ACCEPTANCE_THRESHOLD else None for match in matcher.match_hands(hands)
    ]


def test_each_hand_is_matched_at_any_rotation():
    hands = create_hand("needle", rotation_deg=120), create_hand("scissors", x=5, is_right=False)
    assert classify_hands(create_matcher(*FINGER_CURLS_BY_MUDRA), *hands) == ["needle", "scissors"]


def test_untaught_mudra_is_rejected():
    names = [classify_hands(create_matcher("needle"), create_hand(name))[0] for name in FINGER_CURLS_BY_MUDRA]
    assert names == [None, None, "needle", None]


def test_sided_mudra_matches_only_taught_hand():
    hands = create_hand("needle"), create_hand("needle", x=5, is_right=False)
    assert classify_hands(create_matcher("needle", is_sided=True), *hands) == ["needle", None]


def test_two_handed_mudra_requires_both_hands_within_max_gap():
    matcher, right_hand = create_matcher("needle", two_handed_mudra="open"), create_hand("open")
    assert classify_hands(matcher, right_hand, create_hand("open", x=0.6, is_right=False)) == ["pair", "pair"]
    assert classify_hands(matcher, right_hand, create_hand("open", x=9, is_right=False)) == [None, None]
    assert classify_hands(matcher, right_hand) == [None]


def test_hand_count_distinguishes_mudras_with_same_hand_pose():
    matcher, right_hand = create_matcher("open", two_handed_mudra="open"), create_hand("open")
    assert classify_hands(matcher, right_hand) == ["open"]
    assert classify_hands(matcher, right_hand, create_hand("open", x=0.6, is_right=False)) == ["pair", "pair"]
