"""Offline alignment, additional takes, role assignment and weak stretches."""

from pathlib import Path

import numpy as np
import pytest

from stagefx.choreography.alignment import align_recording, find_crossing_times
from stagefx.choreography.embedding import embed_samples, mirror_joints
from stagefx.choreography.reference import build_reference
from stagefx.choreography.unreliable_intervals import find_unreliable_intervals
from stagefx.core.errors import StagefxError
from stagefx.core.progress import ignore_progress
from stagefx.demo.synthetic.poses import POSES, DanceStep, SyntheticDance
from stagefx.training.enrollment.choreographies import pack_roles, warp_recording
from support.choreography_performances import (
    FPS,
    VARIED_DANCE,
    compute_joints,
    create_random_dance,
    create_reference,
    list_positions_s,
    resample_joints,
)

TAKE_PATHS = Path("second.mp4"), Path("first.mp4")


def test_alignment_locates_positions_across_tempo_change_pause_and_cut():
    positions_s = np.concatenate(
        [
            list_positions_s(0, 8, 0.5),
            np.full(2 * FPS, 8),
            list_positions_s(8, 14),
            list_positions_s(19, 27, 2),
        ]
    )
    alignment = align_recording(
        create_reference(VARIED_DANCE), resample_joints(compute_joints(positions_s, VARIED_DANCE))
    )
    times_s = [find_crossing_times(alignment.positions_s, position_s) for position_s in (2, 11, 16.5, 23)]
    assert times_s == [
        [pytest.approx(4, abs=0.15)],
        [pytest.approx(21, abs=0.1)],
        [],
        [pytest.approx(26, abs=0.1)],
    ]
    assert (alignment.is_same_dance, alignment.is_mirrored) == (True, False)


def test_additional_take_is_unmirrored_and_warped_to_reference_time_base():
    first = resample_joints(compute_joints(list_positions_s(), seed=1))
    second = resample_joints(mirror_joints(compute_joints(list_positions_s(5, tempo=1.4))))
    warped = warp_recording(build_reference(first), second, *TAKE_PATHS, ignore_progress)
    assert np.isnan(warped[:80]).all()
    assert np.median(np.abs(warped - first)[140:500].max(axis=(1, 2, 3))) < 0.03


def test_additional_take_increases_similarity_to_new_performance():
    def record_take(yaw_deg):
        return resample_joints(compute_joints(list_positions_s(), yaw_deg=yaw_deg, seed=abs(yaw_deg)))

    performance = embed_samples(record_take(15))
    single_take_similarity, two_take_similarity = (
        np.mean(build_reference(*takes).embeddings * performance)
        for takes in ([record_take(-20)], [record_take(-20), record_take(5)])
    )
    assert two_take_similarity > single_take_similarity


def test_additional_take_fills_tracking_gap_in_first_take():
    positions_s = list_positions_s()
    first = resample_joints(
        compute_joints(np.where((positions_s > 10) & (positions_s < 12), np.nan, positions_s))
    )
    reference = build_reference(first)
    warped = warp_recording(
        reference, resample_joints(compute_joints(positions_s, seed=2)), *TAKE_PATHS, ignore_progress
    )
    assert not reference.is_visible.all()
    assert build_reference(first, warped).is_visible.all()


def test_take_of_different_dance_is_rejected():
    other = resample_joints(compute_joints(list_positions_s(), create_random_dance(1)))
    with pytest.raises(StagefxError, match=r"second\.mp4 does not show the same dance as first\.mp4"):
        warp_recording(create_reference(), other, *TAKE_PATHS, ignore_progress)


def test_renumbered_soloist_has_one_role_and_brief_detection_is_dropped():
    samples = np.full((300, 3, 17, 3), np.nan, np.float32)
    samples[:100, 0], samples[110:, 1], samples[150:160, 2] = 1, 2, 3
    packed = pack_roles(samples)
    assert packed.shape[1] == 1
    assert packed[[0, 155], 0, 0, 0].tolist() == [1, 2]


def test_weak_stretches_are_reported_with_causes_and_intervals():
    varied = list_positions_s(0, 8)
    repeated = SyntheticDance([DanceStep(POSES[name], 0.5, 0) for name in ("warrior", "tree") * 10])
    joints = np.concatenate(
        [
            compute_joints(
                np.concatenate([varied, np.full(3 * FPS, np.nan), varied + 8, np.full(6 * FPS, 16)]),
                create_random_dance(0),
            ),
            compute_joints(list_positions_s(0, 10), repeated),
        ]
    )
    stretches = find_unreliable_intervals(build_reference(resample_joints(joints)))
    assert [stretch.cause for stretch in stretches] == [
        "nobody in view",
        "long stillness",
        "many identical repeats",
    ]
    assert np.array([stretch[:2] for stretch in stretches]) == pytest.approx(
        np.array([(8, 11), (19, 25), (25, 35)]), abs=1.2
    )
