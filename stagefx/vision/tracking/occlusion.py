"""Detection of the joints and performers that cannot be told from a partner who overlaps them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX, JOINT_NAMES, LIMB_JOINTS
from stagefx.vision.estimators.pose import PoseEstimate
from stagefx.vision.tracking.appearance import (
    LIMB_BONES,
    compute_limb_colors,
    measure_limb_color_margins,
)
from stagefx.vision.tracking.association import Track, TrackState


@dataclass(frozen=True)
class OcclusionConfig:
    """The tuning values of `resolve_occlusions`. Ratios are relative to the side of a performer's crop."""

    max_partner_distance_ratio: float = 0.45
    """Performers whose hips are farther apart cannot touch."""
    max_occluder_distance_ratio: float = 0.3
    """A lost performer is hidden while another is this close to their last position."""
    max_occluder_age_s: float = 1.0
    """The time for which a performer who is also lost still counts as an occluder."""
    hidden_timeout_s: float = 10.0
    """A performer who is not seen for this long counts as absent."""
    contact_distance_ratio: float = 0.08
    """A joint is in contact if it is this close to a partner's bone, or if a partner is lost behind it."""
    min_contact_score: float = 0.7
    """A joint in contact with a visible partner is ambiguous below this heatmap score."""
    min_occluder_score: float = 0.6
    """The same for every joint of a performer whose partner is lost behind them."""
    max_overlap_distance_ratio: float = 0.12
    """If the hips are closer, every joint in contact is ambiguous in the pose of lower quality."""
    max_color_margin: float = 0.08
    """A joint is ambiguous if its limb's colour is closer to a partner's than to its own by more."""
    max_color_smoothing: float = 0.1
    """The largest weight of one frame in a limb's mean colour."""
    max_ambiguous_count: int = 6
    """A performer with more ambiguous limb joints is hidden."""
    max_reappearing_count: int = 4
    """A hidden performer stays hidden while more limb joints than this are ambiguous."""
    ambiguous_confidence: float = 0.05
    """The confidence of an ambiguous joint, at which no pose feature or hand uses it."""


_CONFIG = OcclusionConfig()
_SOURCE_PARTS = {
    **dict.fromkeys(("wrist", "pinky", "index", "thumb"), ("elbow", "wrist")),
    **dict.fromkeys(("ankle", "heel", "toe"), ("knee", "ankle")),
}


def _build_dependencies() -> NDArray[np.bool_]:
    """Return, for each of `JOINT_NAMES`, which of `LIMB_JOINTS` make it ambiguous if they are."""
    dependencies = np.zeros((len(JOINT_NAMES), len(JOINT_NAMES)), bool)
    for name, index in JOINT_INDEX.items():
        side, _, part = name.partition("_")
        dependencies[index, index] = True
        dependencies[index, [JOINT_INDEX[f"{side}_{source}"] for source in _SOURCE_PARTS.get(part, ())]] = (
            True
        )
    return dependencies[:, LIMB_JOINTS]


_DEPENDENCIES = _build_dependencies()


def find_partners(track: Track, tracks: Collection[Track]) -> list[Track]:
    """Return the other `tracks` that are visible or hidden, and near enough to touch `track`."""
    return [
        other
        for other in tracks
        if other is not track
        and (other.state is TrackState.VISIBLE or other.is_hidden)
        and track.pose.measure_distance(other.pose) < _CONFIG.max_partner_distance_ratio
    ]


def resolve_occlusions(image: ImageArray, tracks: Collection[Track], at_s: float) -> dict[int, PoseEstimate]:
    """Update `is_hidden` of `tracks` in `image` at `at_s`, and return the others' poses by performer number.

    In those poses, each joint that may belong to a partner has `ambiguous_confidence`.
    """
    if len(tracks) == 1:
        return {track.number: track.pose for track in tracks if track.state is TrackState.VISIBLE}
    for track in tracks:
        if track.state is TrackState.LOST:
            track.is_hidden = _is_behind_partner(track, tracks, at_s)
    poses = {}
    for track in tracks:
        if track.state is TrackState.VISIBLE:
            is_ambiguous = _DEPENDENCIES @ _find_ambiguous_joints(image, track, tracks)
            max_count = _CONFIG.max_reappearing_count if track.is_hidden else _CONFIG.max_ambiguous_count
            track.is_hidden = bool(is_ambiguous[LIMB_JOINTS].sum() > max_count)
            if not track.is_hidden:
                keypoints = track.pose.keypoints.copy()
                keypoints[is_ambiguous, 2] = keypoints[is_ambiguous, 2].clip(max=_CONFIG.ambiguous_confidence)
                poses[track.number] = replace(track.pose, keypoints=keypoints)
    return poses


def _is_behind_partner(track: Track, tracks: Collection[Track], at_s: float) -> bool:
    """Return whether another of `tracks` has covered the lost `track` from its loss until `at_s`."""
    return (
        (track.is_hidden or track.lost_frame_count == 1)
        and at_s - track.updated_s < _CONFIG.hidden_timeout_s
        and any(
            other is not track
            and at_s - other.updated_s < _CONFIG.max_occluder_age_s
            and track.pose.measure_distance(other.pose) < _CONFIG.max_occluder_distance_ratio
            for other in tracks
        )
    )


def _find_ambiguous_joints(image: ImageArray, track: Track, tracks: Collection[Track]) -> NDArray[np.bool_]:
    """Return which `LIMB_JOINTS` of `track` in `image` may belong to another of `tracks`.

    The colours of the limbs that touch no partner are averaged into `track.limb_colors`.
    """
    pose, colors = track.pose, compute_limb_colors(image, track.pose)
    is_ambiguous, is_in_contact = np.zeros((2, len(LIMB_JOINTS)), bool)
    for partner in find_partners(track, tracks):
        if partner.state is TrackState.VISIBLE:
            is_near = _measure_bone_distances(pose, partner.pose) < _CONFIG.contact_distance_ratio
            is_covered = (
                pose.measure_distance(partner.pose) < _CONFIG.max_overlap_distance_ratio
                and pose.quality < partner.pose.quality
            )
            min_score = math.inf if is_covered else _CONFIG.min_contact_score
        else:
            is_near, min_score = np.ones_like(is_in_contact), _CONFIG.min_occluder_score
        margins = measure_limb_color_margins(colors, track.limb_colors, partner.limb_colors)
        is_ambiguous |= is_near & (pose.heatmap_scores[LIMB_JOINTS] < min_score)
        is_ambiguous |= margins > _CONFIG.max_color_margin
        is_in_contact |= is_near
    track.limb_colors[~is_in_contact] += (
        _CONFIG.max_color_smoothing * (colors - track.limb_colors)[~is_in_contact]
    )
    return is_ambiguous


def _measure_bone_distances(pose: PoseEstimate, other: PoseEstimate) -> FloatArray:
    """Return the distance of each limb joint of `pose` from the nearest bone of `other`, in crop sides."""
    starts, ends = other.keypoints[LIMB_BONES.T, :2]
    bones, offsets = ends - starts, pose.keypoints[LIMB_JOINTS, None, :2] - starts
    fractions = np.clip(np.vecdot(offsets, bones) / (np.vecdot(bones, bones) + 1e-9), 0, 1)
    distances_px = np.linalg.norm(offsets - fractions[..., None] * bones, axis=2).min(axis=1)
    return distances_px / pose.next_crop.side_px
