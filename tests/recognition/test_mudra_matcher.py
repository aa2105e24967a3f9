"""Tests of mudra matching by embedding, on rendered hands and the real hand model."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from stagefx.core.errors import StagefxError
from stagefx.core.joints import JOINT_NAMES
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.core.performer import PixelKeypoints, create_tracked_performer
from stagefx.inference.model_store import get_hand_embedding_id
from stagefx.perception.recognizer import FrameRecognizer
from stagefx.recognition.kernel_classifier import KernelClassifier, KernelClassifierConfig
from stagefx.recognition.mudra_features import pack_hand_views
from stagefx.recognition.mudra_matcher import MudraMatcher
from stagefx.recognition.pose_features import pack_hand_keypoints
from stagefx.recognition.pose_matcher import calibrate_thresholds
from stagefx.show.schema.vision import VisionSettings
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample, read_pose_file, write_pose_file
from stagefx.vision.still_image_estimator import StillImageEstimator
from support.synthetic_hands import FINGER_CURLS_BY_MUDRA, render_hand_image

ESTIMATOR = StillImageEstimator()
QUERY_SEED = 4


@cache
def estimate_hand(mudra, seed=QUERY_SEED, is_mirrored=False):
    """Return the estimate and packed views of `mudra`, rendered with `seed` and flipped if `is_mirrored`."""
    image = np.ascontiguousarray(render_hand_image(mudra, seed)[:, :: -1 if is_mirrored else 1])
    hand = ESTIMATOR.estimate_hands(image)[0]
    return hand, pack_hand_views(ESTIMATOR.estimate_hand_views(image, hand))


def create_examples(name, mudra=None, is_mirrored=False, offset_px=None):
    """Return three examples of `mudra` labelled `name`, flipped if `is_mirrored`.

    With `offset_px`, each has a second hand at that (x, y) offset.
    """
    examples = []
    for seed in range(3):
        hand, views = estimate_hand(mudra or name, seed, is_mirrored)
        hands = [hand] if offset_px is None else [hand, translate_hand(hand, offset_px)]
        keypoints = np.array([pack_hand_keypoints(hand) for hand in hands])
        examples.append(PoseExample(name, f"{name}/{seed}.png", keypoints, np.array([views] * len(hands))))
    return examples


def translate_hand(hand, offset_px):
    return replace(hand, points=np.add(hand.points, (*offset_px, 0)))


def create_library(*example_lists, is_sided=False):
    library = calibrate_thresholds(
        "hand", [example for items in example_lists for example in items], is_sided
    )
    return replace(library, embedding_id=get_hand_embedding_id())


def match_hands(matcher, *hands):
    """Return the matches by `matcher` of `hands` with one view each, as in a video frame."""
    return matcher.match_hands([pack_hand_keypoints(h) for h in hands], [pack_hand_views([h]) for h in hands])


def classify_hands(matcher, *hands):
    return [
        match.name if match.score >= ACCEPTANCE_THRESHOLD else None for match in match_hands(matcher, *hands)
    ]


@pytest.mark.parametrize("taught_count", [1, 2, 4])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_only_taught_mudras_are_accepted(taught_count, is_mirrored):
    taught_names = list(FINGER_CURLS_BY_MUDRA)[:taught_count]
    matcher = MudraMatcher(create_library(*map(create_examples, taught_names)))
    for name in FINGER_CURLS_BY_MUDRA:
        hand, _ = estimate_hand(name, is_mirrored=is_mirrored)
        assert classify_hands(matcher, hand) == [name if name in taught_names else None]


def test_sided_mudra_reports_mirror_image():
    matcher = MudraMatcher(create_library(create_examples("scissors"), is_sided=True))
    assert classify_hands(matcher, estimate_hand("scissors")[0]) == ["scissors"]
    (match,) = match_hands(matcher, estimate_hand("scissors", is_mirrored=True)[0])
    assert match.is_mirror_only and match.score == 0


def test_mirror_images_under_different_names_are_distinguished():
    library = create_library(create_examples("a", "scissors"), create_examples("b", "scissors", True))
    hands = [estimate_hand("scissors", is_mirrored=is_mirrored)[0] for is_mirrored in (False, True)]
    assert classify_hands(MudraMatcher(library), *hands) == ["a", "b"]


@pytest.mark.parametrize("runner_up_name", ["copy", NO_POSE_LABEL])
def test_tie_is_rejected(runner_up_name):
    matcher = MudraMatcher(create_library(create_examples("open"), create_examples(runner_up_name, "open")))
    (match,) = match_hands(matcher, estimate_hand("open")[0])
    assert match.name != NO_POSE_LABEL and match.score < ACCEPTANCE_THRESHOLD


def test_layout_and_hand_count_distinguish_mudras_with_same_hand_shape():
    offsets_px = {"adjacent": (120, 0), "stacked": (0, 220)}
    pairs = [create_examples(name, "open", offset_px=offset_px) for name, offset_px in offsets_px.items()]
    matcher, (hand, _) = MudraMatcher(create_library(create_examples("open"), *pairs)), estimate_hand("open")
    for name, offset_px in offsets_px.items():
        assert classify_hands(matcher, translate_hand(hand, offset_px), hand) == [name, name]
    assert classify_hands(matcher, hand, translate_hand(hand, (900, 0))) == ["open", "open"]
    assert classify_hands(matcher, hand) == ["open"]


def test_one_hand_of_two_handed_mudra_is_rejected():
    library = create_library(create_examples("needle"), create_examples("pair", "open", offset_px=(120, 0)))
    (match,) = match_hands(MudraMatcher(library), estimate_hand("open")[0])
    assert match.name == "pair" and match.score < ACCEPTANCE_THRESHOLD


def test_embedding_of_other_weights_falls_back_to_keypoints():
    library, (hand, _) = create_library(create_examples("open")), estimate_hand("open")
    expected_matches = MudraMatcher(library).match_hands([pack_hand_keypoints(hand)])
    assert match_hands(MudraMatcher(replace(library, embedding_id="other")), hand) == expected_matches
    assert match_hands(MudraMatcher(library), hand) != expected_matches


def test_keypoint_only_library_matches_unchanged_beside_one_with_embeddings():
    old_library = calibrate_thresholds(
        "hand", [replace(item, views=None) for item in create_examples("open")]
    )
    matcher = MudraMatcher(old_library, create_library(create_examples("needle")))
    hands = estimate_hand("open")[0], estimate_hand("needle")[0]
    assert classify_hands(matcher, *hands) == ["open", "needle"]
    assert match_hands(matcher, hands[0]) == matcher.match_hands([pack_hand_keypoints(hands[0])])


def test_frame_recognizer_uses_embeddings_of_pose_file(tmp_path):
    library, (hand, _) = create_library(create_examples("open")), estimate_hand("open")
    write_pose_file(tmp_path / "a.poses", library)
    joints = np.ones((len(JOINT_NAMES), 3))
    performer = create_tracked_performer(1, 1, PixelKeypoints(joints, joints, (320, 320), {"left": hand}))
    recognizer = FrameRecognizer([tmp_path / "a.poses"], VisionSettings())
    (match,) = recognizer.recognize_performers([performer], (320, 320), 0.0, None).performers[0].matches
    assert match.hand == "left"
    assert match.score == pytest.approx(match_hands(MudraMatcher(library), hand)[0].score, abs=1e-3)


@pytest.mark.parametrize("shape", [(1, 12), (2, 12, 735), (1, 0, 735), (1, 3, 735)])
def test_views_of_wrong_shape_are_reported_as_damage(tmp_path, shape):
    examples = [replace(example, views=np.ones(shape)) for example in create_examples("open")]
    write_pose_file(tmp_path / "a.poses", create_library(examples))
    with pytest.raises(StagefxError, match="damaged"):
        read_pose_file(tmp_path / "a.poses")


def test_row_limit_keeps_small_classes_whole():
    rng = np.random.default_rng(0)
    classifier = KernelClassifier([rng.normal(0, 0.1, (5000, 8)), rng.normal(1, 0.1, (60, 8))])
    response = classifier.compute_response(np.ones((1, 8)))
    assert response.similarities.shape == (1, KernelClassifierConfig.max_row_count)
    assert response.outputs[0] == pytest.approx((0, 1), abs=0.05)


def test_small_hand_is_found_in_large_image():
    image = np.full((1800, 1800, 3), 235, np.uint8)
    image[200:360, 1200:1360] = render_hand_image("open")[::2, ::2]
    (hand,) = ESTIMATOR.estimate_hands(image)
    assert hand.points[0, :2] == pytest.approx((1275, 325), abs=30)
