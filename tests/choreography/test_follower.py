import numpy as np
import pytest

from stagefx.choreography.embedding import mirror_joints
from stagefx.choreography.follower import ChoreographyFollower
from stagefx.choreography.reference import build_reference
from stagefx.core.choreography import FollowerKey, PositionHint
from stagefx.demo.synthetic.poses import POSES, DanceStep, SyntheticDance
from support.choreography_performances import (
    END_S,
    FPS,
    VARIED_DANCE,
    compute_joints,
    create_random_dance,
    create_reference,
    follow_joints,
    list_positions_s,
    resample_joints,
)

ALL_POSITIONS_S = list_positions_s()
REPEATED_STEP = SyntheticDance(
    [DanceStep(POSES[name], 0.6, 0) for name in ("warrior", "tree", "temple") * 10]
)


def assert_position_accuracy(estimates, positions_s, min_confident_fraction=0.9, tolerance_s=0.2):
    """Assert that at least `min_confident_fraction` of `estimates` are confident.

    Their error against `positions_s` must be below 0.6 s, and below `tolerance_s` at the 95th percentile.
    """
    is_confident = np.array([estimate.is_confident for estimate in estimates])
    errors_s = np.abs([estimate.position_s for estimate in estimates] - positions_s)[is_confident]
    assert is_confident.mean() >= min_confident_fraction
    assert errors_s.max() < 0.6
    assert np.percentile(errors_s, 95) < tolerance_s


@pytest.mark.parametrize("tempo", [0.5, 1, 2])
def test_position_and_tempo_are_accurate_from_half_to_double_tempo(tempo):
    positions_s = list_positions_s(tempo=tempo)
    estimates = follow_joints(compute_joints(positions_s))
    assert_position_accuracy(estimates, positions_s, 0.85)
    assert np.median([estimate.tempo for estimate in estimates]) == pytest.approx(tempo, rel=0.1)


@pytest.mark.parametrize("fps", [12, 60])
def test_position_is_accurate_at_low_and_high_frame_rates(fps):
    positions_s = list_positions_s(fps=fps)
    assert_position_accuracy(follow_joints(compute_joints(positions_s), fps=fps), positions_s)


@pytest.mark.parametrize("yaw_deg", [-20, 20])
def test_position_is_accurate_with_camera_yaw(yaw_deg):
    assert_position_accuracy(follow_joints(compute_joints(ALL_POSITIONS_S, yaw_deg=yaw_deg)), ALL_POSITIONS_S)


def test_mirrored_performance_is_followed():
    assert_position_accuracy(follow_joints(mirror_joints(compute_joints(ALL_POSITIONS_S))), ALL_POSITIONS_S)


def test_position_is_constant_during_pause_and_then_resumes():
    positions_s = np.concatenate([list_positions_s(0, 12.8), np.full(8 * FPS, 12.8), list_positions_s(12.8)])
    estimates = follow_joints(compute_joints(positions_s))
    assert_position_accuracy(estimates, positions_s, 0.75, tolerance_s=0.35)
    assert_position_accuracy(estimates[22 * FPS :], positions_s[22 * FPS :])
    assert estimates[19 * FPS].is_confident
    assert estimates[19 * FPS].tempo < 0.1


@pytest.mark.parametrize(("wait_s", "start_s"), [(20, 0), (0, 4), (0, 13)])
def test_position_is_acquired_after_delayed_or_mid_piece_start(wait_s, start_s):
    positions_s = np.concatenate([np.zeros(wait_s * FPS), list_positions_s(start_s)])
    estimates = follow_joints(compute_joints(positions_s))
    assert not any(
        estimate.is_confident and estimate.position_s > 0.6 for estimate in estimates[: wait_s * FPS]
    )
    assert_position_accuracy(estimates[wait_s * FPS :], positions_s[wait_s * FPS :], 0.75)


def test_position_is_acquired_promptly_when_reference_has_long_lead_in():
    lead_in = compute_joints(np.concatenate([list_positions_s(0, 14), np.full(3 * FPS, 14)]), VARIED_DANCE)
    reference = build_reference(
        resample_joints(np.concatenate([lead_in, compute_joints(ALL_POSITIONS_S, seed=1)]))
    )
    estimates = follow_joints(compute_joints(ALL_POSITIONS_S), reference)
    assert estimates[int(2.5 * FPS)].is_confident
    assert_position_accuracy(estimates[2 * FPS :], ALL_POSITIONS_S[2 * FPS :] + 17)


def test_confidence_drops_during_tracking_loss_and_then_recovers():
    is_lost = (ALL_POSITIONS_S > 13) & (ALL_POSITIONS_S < 16)
    estimates = follow_joints(compute_joints(np.where(is_lost, np.nan, ALL_POSITIONS_S)))
    assert not any(estimate.is_confident for estimate in estimates[14 * FPS : 16 * FPS])
    assert_position_accuracy(estimates[17 * FPS :], ALL_POSITIONS_S[17 * FPS :], 1)


def test_gap_between_frames_advances_the_position():
    follower, joints = (
        ChoreographyFollower(FollowerKey("day"), create_reference()),
        compute_joints(ALL_POSITIONS_S),
    )
    estimates = [
        follower.process_frame(frame, at_s)
        for at_s, frame in zip(ALL_POSITIONS_S.tolist(), joints, strict=True)
        if not 13 < at_s < 16
    ]
    assert_position_accuracy(estimates[-9 * FPS :], ALL_POSITIONS_S[-9 * FPS :], 1)


@pytest.mark.parametrize(("cut_s", "resumed_s"), [(6, 18), (20, 7)])
def test_position_is_reacquired_after_cut(cut_s, resumed_s):
    positions_s = np.concatenate([list_positions_s(0, cut_s), list_positions_s(resumed_s)])
    recovered_index = (cut_s + 4) * FPS
    estimates = follow_joints(compute_joints(positions_s, VARIED_DANCE), create_reference(VARIED_DANCE))
    assert_position_accuracy(estimates[recovered_index:], positions_s[recovered_index:])


def test_identical_repeats_are_counted_at_a_drifting_tempo():
    positions_s = np.cumsum(1 + 0.3 * np.sin(np.arange(16 * FPS) / 90)) / FPS
    estimates = follow_joints(compute_joints(positions_s, REPEATED_STEP), create_reference(REPEATED_STEP))
    assert_position_accuracy(estimates, positions_s, 0.8)


def test_hint_disambiguates_identical_repeats():
    positions_s = list_positions_s(9, 17)
    joints, reference = compute_joints(positions_s, REPEATED_STEP), create_reference(REPEATED_STEP)
    assert abs(follow_joints(joints, reference)[-1].position_s - 17) > 1
    estimates = follow_joints(joints, reference, hints={2 * FPS: PositionHint(1, "day", 10.8, 11.2)})
    assert_position_accuracy(estimates[4 * FPS :], positions_s[4 * FPS :], 0.5)
    assert estimates[-1].hint_serial == 1


def test_observations_override_incorrect_hint():
    estimates = follow_joints(
        compute_joints(ALL_POSITIONS_S), hints={8 * FPS: PositionHint(1, "day", 20, 22)}
    )
    assert_position_accuracy(estimates, ALL_POSITIONS_S, 0.8)


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_dance_yields_no_confident_estimate(seed):
    estimates = follow_joints(compute_joints(list_positions_s(2), create_random_dance(seed)))
    assert not any(estimate.is_confident for estimate in estimates)


def test_follower_ignores_bystander_and_respects_performer_selection():
    dancer, bystander = (
        compute_joints(ALL_POSITIONS_S),
        compute_joints(np.zeros(len(ALL_POSITIONS_S)), seed=2),
    )
    joints = np.concatenate([bystander, dancer], axis=1)
    assert_position_accuracy(follow_joints(joints), ALL_POSITIONS_S, 0.75)
    assert_position_accuracy(follow_joints(joints, performer=2), ALL_POSITIONS_S)
    assert not any(
        estimate.is_confident and estimate.position_s > 1 for estimate in follow_joints(joints, performer=1)
    )


def test_either_role_of_a_duet_is_followed():
    partner = compute_joints(ALL_POSITIONS_S, VARIED_DANCE)
    reference = build_reference(
        resample_joints(np.concatenate([compute_joints(ALL_POSITIONS_S, seed=1), partner], axis=1))
    )
    assert_position_accuracy(
        follow_joints(compute_joints(ALL_POSITIONS_S, VARIED_DANCE, seed=3), reference), ALL_POSITIONS_S
    )


def test_global_search_acquires_position_at_end_of_long_reference():
    prefix_samples = np.tile(resample_joints(compute_joints(ALL_POSITIONS_S, VARIED_DANCE)), (30, 1, 1, 1))
    reference = build_reference(
        np.concatenate([prefix_samples, resample_joints(compute_joints(ALL_POSITIONS_S, seed=1))])
    )
    estimates = follow_joints(compute_joints(ALL_POSITIONS_S), reference)
    assert_position_accuracy(estimates, ALL_POSITIONS_S + len(prefix_samples) / 20, 1 - 6 / END_S)


def test_wide_hint_yields_no_confident_estimate_for_unrelated_dance():
    reference = build_reference(
        np.tile(resample_joints(compute_joints(ALL_POSITIONS_S, seed=1)), (60, 1, 1, 1))
    )
    joints = compute_joints(list_positions_s(2, 10), create_random_dance(1))
    estimates = follow_joints(joints, reference, hints={0: PositionHint(1, "day", 0, 1600)})
    assert not any(estimate.is_confident for estimate in estimates)


def test_position_does_not_jump_to_distant_reprise_with_higher_similarity():
    passages = [compute_joints(ALL_POSITIONS_S, VARIED_DANCE, yaw_deg, seed=1) for yaw_deg in (45, 0)]
    passages[0][..., :2] += np.random.default_rng(0).normal(0, 0.025, passages[0][..., :2].shape)
    reference = build_reference(resample_joints(np.concatenate(passages)))
    # The pause starts a search, which finds the reprise.
    positions_s = np.concatenate([list_positions_s(0, 5), np.full(2 * FPS, 5), list_positions_s(5)])
    estimates = follow_joints(compute_joints(positions_s, VARIED_DANCE), reference)
    assert_position_accuracy(estimates[9 * FPS :], positions_s[9 * FPS :])
