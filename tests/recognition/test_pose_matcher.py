"""Tests of body pose matching and the motion gate, on synthetic keypoints."""

import numpy as np
import pytest

from stagefx.core.joints import JOINT_INDEX, MIRRORED_JOINTS
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.core.performer import PixelKeypoints, create_tracked_performer
from stagefx.demo.synthetic.kinematics import BodyPose, LimbAngles
from stagefx.demo.synthetic.poses import POSES, REST
from stagefx.recognition.motion_gate import MotionGatedMatcher
from stagefx.recognition.pose_matcher import PoseMatcher, calibrate_thresholds
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseExample
from stagefx.training.enrollment.validation import find_confusable_pairs, validate_poses
from support.synthetic_keypoints import ARMS_UP, RAISED_ARM, SQUAT, create_keypoints, create_library

SIDES = ("left", "right")
LEG_JOINTS = [JOINT_INDEX[f"{side}_{name}"] for side in SIDES for name in ("knee", "ankle", "heel", "toe")]
ARM_JOINTS = [JOINT_INDEX[f"{side}_{name}"] for side in SIDES for name in ("elbow", "wrist")]
LEFT_ARM_UP = REST._replace(left_arm=RAISED_ARM)
RIGHT_ARM_UP = LEFT_ARM_UP.mirror_sides()


def classify_keypoints(library, keypoints):
    """Return the name in `library` that is accepted for `keypoints`, or None."""
    match = PoseMatcher(library).match_pose(keypoints)
    return match.name if match.score >= ACCEPTANCE_THRESHOLD else None


def classify_pose(library, pose, **keypoint_options):
    return classify_keypoints(library, create_keypoints(pose, **keypoint_options))


@pytest.mark.parametrize("pixels_per_meter", [40, 200, 900])
def test_matching_is_invariant_to_size_and_position(pixels_per_meter):
    library = create_library(**POSES)
    assert [
        classify_pose(library, pose, pixels_per_meter=pixels_per_meter) for pose in POSES.values()
    ] == list(POSES)


@pytest.mark.parametrize("example_count", [1, 5])
@pytest.mark.parametrize("name", POSES)
def test_single_class_library_rejects_all_other_poses(name, example_count):
    library = create_library(example_count=example_count, **{name: POSES[name]})
    queries = POSES | {"rest": REST, "bow": REST._replace(bow_deg=70)}
    assert [query_name for query_name, pose in queries.items() if classify_pose(library, pose)] == [name]


def test_false_accept_rate_on_random_poses_is_at_most_one_percent():
    rng, matcher = np.random.default_rng(0), PoseMatcher(create_library(**POSES))
    arm_angles, leg_angles = rng.uniform(-20, 180, (500, 2, 2)), rng.uniform(-20, 80, (500, 2, 2))
    poses = [
        BodyPose(*(LimbAngles(*angles) for angles in (*arms, *legs)))
        for arms, legs in zip(arm_angles, leg_angles, strict=True)
    ]
    assert (
        sum(matcher.match_pose(create_keypoints(pose)).score >= ACCEPTANCE_THRESHOLD for pose in poses) <= 5
    )


def test_score_decreases_monotonically_with_distance_from_pose():
    matcher = PoseMatcher(create_library(up=ARMS_UP))
    poses = [ARMS_UP.interpolate_to(REST, fraction) for fraction in (0, 0.1, 0.2, 0.4, 1)]
    scores = [matcher.match_pose(create_keypoints(pose)).score for pose in poses]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > 0.8 and scores[-1] < 0.1


def test_mirror_image_matches_unsided_pose():
    assert classify_pose(create_library(reach=LEFT_ARM_UP), RIGHT_ARM_UP) == "reach"


def test_mirror_image_of_sided_pose_is_reported_but_not_accepted():
    matcher = PoseMatcher(create_library(is_sided=True, reach=LEFT_ARM_UP, star=POSES["star"]))
    assert matcher.match_pose(create_keypoints(LEFT_ARM_UP)).score >= ACCEPTANCE_THRESHOLD
    match = matcher.match_pose(create_keypoints(RIGHT_ARM_UP))
    assert (match.name, match.is_mirror_only) == ("reach", True)
    assert match.score < ACCEPTANCE_THRESHOLD


@pytest.mark.parametrize("joint_order", [list(range(33)), list(MIRRORED_JOINTS)], ids=["original", "swapped"])
def test_mirror_pair_is_distinguished_with_either_joint_labeling(joint_order):
    library = create_library(left=LEFT_ARM_UP, right=RIGHT_ARM_UP, tree=POSES["tree"])
    poses = LEFT_ARM_UP, RIGHT_ARM_UP, POSES["tree"].mirror_sides()
    names = [classify_keypoints(library, create_keypoints(pose)[joint_order]) for pose in poses]
    assert names == ["left", "right", "tree"]
    assert validate_poses(library) == []


def test_mirror_pair_is_distinguished_across_libraries():
    matcher = PoseMatcher(create_library(left=LEFT_ARM_UP), create_library(right=RIGHT_ARM_UP))
    match = matcher.match_pose(create_keypoints(RIGHT_ARM_UP))
    assert match.name == "right" and match.score >= ACCEPTANCE_THRESHOLD


def test_arm_pose_matches_with_occluded_legs():
    assert classify_pose(create_library(up=ARMS_UP), ARMS_UP, occluded_joints=LEG_JOINTS) == "up"


def test_poses_that_differ_only_in_occluded_joints_are_rejected_as_ambiguous():
    library = create_library(up=ARMS_UP, squat=SQUAT)
    assert classify_pose(library, SQUAT) == "squat"
    assert {classify_pose(library, SQUAT, seed=seed, occluded_joints=LEG_JOINTS) for seed in range(20)} == {
        None
    }


def test_rest_pose_with_occluded_arms_does_not_match_arm_pose():
    library = create_library(up=ARMS_UP)
    assert {classify_pose(library, REST, seed=seed, occluded_joints=ARM_JOINTS) for seed in range(20)} == {
        None
    }


def test_occlusion_tightens_threshold_for_visible_joints():
    library = create_library(warrior=POSES["warrior"])
    lowered_arms = POSES["warrior"]._replace(left_arm=LimbAngles(70, 72), right_arm=LimbAngles(68, 70))
    assert classify_pose(library, lowered_arms) == "warrior"
    assert classify_pose(library, lowered_arms, occluded_joints=LEG_JOINTS) is None


def test_pose_with_only_torso_visible_is_rejected():
    pose = ARMS_UP._replace(lean_deg=50)
    assert classify_pose(create_library(lean=pose), pose, occluded_joints=ARM_JOINTS + LEG_JOINTS) is None


def test_validation_reports_confusable_pair_and_occluded_legs():
    library = create_library(occluded_joints=LEG_JOINTS, up=ARMS_UP, squat=SQUAT, warrior=POSES["warrior"])
    assert find_confusable_pairs(library) == [("squat", "up")]
    assert any("legs are hidden" in str(warning) for warning in validate_poses(library))


def test_negative_examples_reject_nearby_pose():
    nearby_pose = ARMS_UP._replace(left_arm=LimbAngles(135, 140))
    assert classify_pose(create_library(up=ARMS_UP), nearby_pose) == "up"
    library = create_library(up=ARMS_UP, **{NO_POSE_LABEL: nearby_pose})
    assert (classify_pose(library, nearby_pose), classify_pose(library, ARMS_UP)) == (None, "up")


def test_rest_pose_can_be_taught():
    assert classify_pose(create_library(still=REST), REST) == "still"


def test_threshold_grows_with_spread_of_examples():
    poses = [ARMS_UP.interpolate_to(SQUAT, fraction) for fraction in (0, 0.3, 0.6, 0.9)]
    varied_library = calibrate_thresholds(
        "body", [PoseExample("up", "", create_keypoints(pose)) for pose in poses]
    )
    assert varied_library.thresholds["up"] > create_library(up=ARMS_UP).thresholds["up"]


def test_non_finite_or_fully_occluded_keypoints_are_rejected():
    library = create_library(up=ARMS_UP)
    assert PoseMatcher(library).match_pose(np.full((33, 6), np.nan)) is None
    assert classify_keypoints(library, np.zeros((33, 6))) is None
    assert classify_pose(library, ARMS_UP, occluded_joints=range(33)) is None


@pytest.mark.parametrize("valid_example_count", [1, 5])
def test_example_in_rest_pose_is_reported_and_excluded(valid_example_count):
    examples = create_library(squat=SQUAT, example_count=valid_example_count).examples
    library = calibrate_thresholds(
        "body", [*examples, PoseExample("squat", "early.jpg", create_keypoints(REST, 7))]
    )
    assert [classify_pose(library, pose) for pose in (SQUAT, REST)] == ["squat", None]
    assert list(map(str, validate_poses(library))) == [
        'early.jpg shows plain standing, unlike the rest of "squat", and is not used'
    ]


def test_example_with_occluded_legs_does_not_match_other_leg_positions():
    cropped_example = PoseExample("squat", "cropped.jpg", create_keypoints(SQUAT, 7, LEG_JOINTS))
    library = calibrate_thresholds("body", [*create_library(squat=SQUAT).examples, cropped_example])
    assert [classify_pose(library, pose) for pose in (SQUAT, ARMS_UP)] == ["squat", None]


@pytest.mark.parametrize(
    ("held_frame_count", "px_per_frame", "is_transient"), [(1, 0, True), (10, 0, False), (10, 15, False)]
)
def test_match_is_transient_until_limbs_stop_moving(held_frame_count, px_per_frame, is_transient):
    matcher = MotionGatedMatcher(PoseMatcher(create_library(squat=SQUAT)))
    poses = [ARMS_UP.interpolate_to(SQUAT, step / 10) for step in range(10)] + [SQUAT] * held_frame_count
    for index, keypoints in enumerate(map(create_keypoints, poses)):
        keypoints[:, 0] += px_per_frame * index
        performer = create_tracked_performer(
            1, 7, PixelKeypoints(keypoints[:, :3], keypoints[:, 3:], (1280, 720))
        )
        match = matcher.match_performers([performer], index / 30)[7]
    assert match.score >= ACCEPTANCE_THRESHOLD
    assert match.is_transient == is_transient
