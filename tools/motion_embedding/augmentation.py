"""Pairs of windows of the same motion, augmented to simulate different dancers and cameras."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from tools.motion_embedding.network import SAMPLE_LAGS, SAMPLE_RATE_HZ
from tools.motion_embedding.skeleton import (
    CAPTURE_RATE_HZ,
    HIPS,
    JOINT_COUNT,
    LIMB_INDEXES,
    OPPOSITE_JOINTS,
    PARENT_JOINTS,
    SHOULDERS,
)

GROUP_SIZE = 8
"""The number of windows sampled within about two seconds of each other, as hard negatives."""
_PAIR_INDEXES = [(index + 1) // 2 for index in range(JOINT_COUNT)]
"""For each joint, the index that it shares with its opposite."""


@dataclass(frozen=True)
class AugmentationConfig:
    """Standard deviations of the differences between two performances, unless named otherwise."""

    lags: tuple[int, ...] = SAMPLE_LAGS
    yaw_rad: float = 0.25
    pitch_rad: float = 0.12
    roll_rad: float = 0.04
    log_tempo: float = 0.18
    limb_delay_s: float = 0.03
    bone_direction: float = 0.2
    log_bone_length: float = 0.09
    log_amplitude: float = 0.2
    jitter_m: float = 0.014
    camera_speed_m_per_s: float = 0.15
    outlier_probability: float = 0.04
    label_swap_probability: float = 0.05
    hidden_legs_probability: float = 0.1
    subtle_probability: float = 0.3


def rotate_points(points: Tensor, angles_rad: Tensor, axes: tuple[int, int]) -> Tensor:
    """Return `points` (batch, lag, joint, 3) rotated by `angles_rad` (batch) in the plane of `axes`."""
    cosine, sine = angles_rad.cos()[:, None, None], angles_rad.sin()[:, None, None]
    first, second = points[..., axes[0]], points[..., axes[1]]
    rotated = points.clone()
    rotated[..., axes[0]], rotated[..., axes[1]] = (
        cosine * first - sine * second,
        sine * first + cosine * second,
    )
    return rotated


def draw_mask(probability: float, *shape: int) -> Tensor:
    """Return a boolean tensor of `shape`, each element of which is true with `probability`."""
    return torch.rand(shape) < probability


class PairSampler:
    """Samples pairs of differently augmented views of the same motion, for contrastive training."""

    def __init__(self, positions_m: Tensor, clip_lengths: Tensor, config: AugmentationConfig) -> None:
        self._config = config
        self._clip_ends = clip_lengths.cumsum(0).repeat_interleave(clip_lengths)
        self._clip_starts = self._clip_ends - clip_lengths.repeat_interleave(clip_lengths)
        self._roots = positions_m[:, HIPS].mean(dim=1)
        parents = [self._roots if index is None else positions_m[:, index] for index in PARENT_JOINTS]
        self._bones = positions_m - torch.stack(parents, dim=1)
        across = positions_m[:, SHOULDERS.start] - positions_m[:, SHOULDERS.start + 1]
        self._headings_rad = torch.atan2(across[:, 2], across[:, 0])
        # Fast and unusual poses are drawn more often, since most of the captures are not dance.
        upright = rotate_points(self._bones[:, None], -self._headings_rad, (0, 2))[:, 0]
        novelty = (upright - upright.median(dim=0).values).norm(dim=-1).mean(dim=1)
        speed = (upright - upright.roll(6, dims=0)).norm(dim=-1).mean(dim=1).clamp(max=0.15)
        self._frame_weights = novelty * (speed + 0.01)

    def sample_pairs(self, group_count: int) -> tuple[Tensor, Tensor]:
        """Return two batches of `group_count * GROUP_SIZE` windows; equal indexes are positive pairs."""

        def repeat_per_group(values: Tensor) -> Tensor:
            return values.repeat_interleave(GROUP_SIZE, dim=0)

        # The arms come from another capture in some groups, which gives combinations that no capture has.
        frames = torch.multinomial(self._frame_weights, 2 * group_count, replacement=True).view(-1, 2)
        frames = repeat_per_group(torch.where(draw_mask(0.35, group_count, 1), frames, frames[:, :1]))
        speeds = repeat_per_group((0.3 + 0.3 * torch.randn(group_count)).exp())
        speeds = speeds * repeat_per_group(torch.where(draw_mask(0.3, group_count), -1, 1))
        offsets_s = (torch.arange(GROUP_SIZE) * (0.1 + 0.25 * torch.rand(group_count, 1))).flatten()
        yaws_rad = repeat_per_group(
            torch.randn(group_count) * torch.where(draw_mask(0.25, group_count), math.pi, 0.5)
        )
        mirrored = repeat_per_group(draw_mask(0.5, group_count))[:, None, None, None]
        hidden_legs = repeat_per_group(draw_mask(self._config.hidden_legs_probability / 2, group_count))
        # Some groups move only a little about one pose, as in popping or abhinaya.
        is_subtle = draw_mask(self._config.subtle_probability, group_count)
        ranges = repeat_per_group(torch.where(is_subtle, 0.15 + 0.5 * torch.rand(group_count), 1))[
            :, None, None, None
        ]
        first, second = (
            self._simulate_pose_model(
                self._simulate_performance(frames, speeds, offsets_s, ranges), yaws_rad, hidden_legs
            )
            for _ in range(2)
        )
        flip = torch.tensor([-1.0, 1.0, 1.0])
        return (
            torch.where(mirrored, flip * first[:, :, OPPOSITE_JOINTS], first),
            torch.where(mirrored, flip * second[:, :, OPPOSITE_JOINTS], second),
        )

    def _interpolate_frames(
        self, values: Tensor, frames: Tensor, offsets: Tensor, *columns: Tensor
    ) -> Tensor:
        """Return `columns` of `values` at the fractional `frames + offsets`, clamped to each capture."""
        offsets = offsets.clamp(self._clip_starts[frames] - frames, self._clip_ends[frames] - frames - 2)
        before, fraction = frames + offsets.floor().long(), (offsets % 1)[..., None]
        return torch.lerp(values[(before, *columns)], values[(before + 1, *columns)], fraction)

    def _simulate_performance(
        self, frames: Tensor, speeds: Tensor, offsets_s: Tensor, ranges: Tensor
    ) -> Tensor:
        """Return camera-facing 3D windows at `frames`, with a random tempo, timing, proportions and style.

        `speeds` scales the playback rate, `offsets_s` shifts the time and `ranges` scales the amplitude.
        """
        config, count = self._config, len(frames)
        limbs = torch.tensor(LIMB_INDEXES)
        tempos = (config.log_tempo * torch.randn(count, 1, 1)).exp()
        times_s = offsets_s[:, None, None] - tempos * torch.tensor(config.lags)[:, None] / SAMPLE_RATE_HZ
        delays_s = config.limb_delay_s * torch.randn(count, 1, 5)[..., limbs]
        frames_per_s = CAPTURE_RATE_HZ * speeds[:, None, None]
        is_arm = (limbs == 1) | (limbs == 2)
        sources = frames[:, None, is_arm.long()]
        bones = self._interpolate_frames(
            self._bones, sources, frames_per_s * (times_s + delays_s), torch.arange(JOINT_COUNT)
        )
        home_bones = self._bones[sources, torch.arange(JOINT_COUNT)]
        bones = torch.lerp(home_bones, bones, ranges)
        body_angles_rad, arm_angles_rad = (-self._headings_rad[frames]).unbind(dim=1)
        bones = torch.where(
            is_arm[:, None],
            rotate_points(bones, arm_angles_rad, (0, 2)),
            rotate_points(bones, body_angles_rad, (0, 2)),
        )
        roots = self._interpolate_frames(self._roots, frames[:, :1, None], frames_per_s * times_s)
        roots = rotate_points(ranges * (roots - roots[:, -1:]), body_angles_rad, (0, 2))

        lengths, mean_bones = home_bones.norm(dim=-1, keepdim=True), bones.mean(dim=1, keepdim=True)
        amplitudes = (config.log_amplitude * torch.randn(count, 1, 5, 1)).exp()[:, :, limbs]
        # The trunk varies less than the limbs, and the legs less than the arms.
        freedom = torch.tensor([0.35, 1.3, 1.3, 0.65, 0.65])[limbs, None] * 2 * torch.rand(count, 1, 1, 1)
        drift = torch.linspace(-0.5, 0.5, len(config.lags))[:, None, None] * torch.randn_like(mean_bones)
        deviation = config.bone_direction * freedom * (torch.randn_like(mean_bones) + ranges * drift)
        directions = (mean_bones + amplitudes * (bones - mean_bones)) / lengths + deviation
        lengths = lengths * (config.log_bone_length * torch.randn(count, 1, 7, 1)).exp()[:, :, _PAIR_INDEXES]
        bones = lengths * torch.nn.functional.normalize(directions, dim=-1)
        joints: list[Tensor] = []
        for index, parent in enumerate(PARENT_JOINTS):
            joints.append(bones[:, :, index] + (roots[:, :, 0] if parent is None else joints[parent]))
        points = torch.stack(joints, dim=2)
        for pair in (SHOULDERS, HIPS):
            # Pose models, costumes and bodies all differ in how far apart they put these joints.
            half_width = (points[:, :, pair] - points[:, :, pair].mean(dim=2, keepdim=True)).clone()
            points[:, :, pair] += half_width * (0.15 * torch.randn(count, 1, 1, 1) + 0.05)
        return points

    def _simulate_pose_model(self, points: Tensor, yaws_rad: Tensor, hidden_legs: Tensor) -> Tensor:
        """Return `points` as a pose model outputs them: projected from `yaws_rad`, noisy, with confidences.

        `hidden_legs` marks the windows in which the legs are occluded.
        """
        config, (count, lag_count) = self._config, points.shape[:2]
        limbs = torch.tensor(LIMB_INDEXES)
        points = rotate_points(points, yaws_rad + config.yaw_rad * torch.randn(count), (0, 2))
        points = rotate_points(points, config.pitch_rad * torch.randn(count), (1, 2))
        points = rotate_points(points, config.roll_rad * torch.randn(count), (0, 1))
        distances_m = 3 + 6 * torch.rand(count, 1, 1, 1)
        image = (
            points[..., :2]
            * torch.tensor([1.0, -1.0])
            * distances_m
            / (distances_m - points[..., 2:]).clamp(min=1)
        )
        ages_s = torch.tensor(config.lags)[:, None, None] / SAMPLE_RATE_HZ
        image = image + config.camera_speed_m_per_s * ages_s * torch.randn(count, 1, 1, 2)
        noise_scales = (0.6 * torch.randn(count, 1, 1, 1) + 0.4 * torch.randn(count, lag_count, 1, 1)).exp()
        image = image + config.jitter_m * noise_scales * torch.randn_like(image)

        # An outlier limb is wrong for part of the window, and its confidence may remain high.
        is_outlier = draw_mask(config.outlier_probability, count, 1, 5) & draw_mask(0.7, count, lag_count, 5)
        is_outlier = is_outlier[..., limbs] & (limbs > 0)
        is_hidden = hidden_legs | draw_mask(config.hidden_legs_probability / 2, count)
        is_hidden = is_hidden[:, None, None] & (limbs > 2)
        errors_m = 0.2 * torch.randn(count, 1, JOINT_COUNT, 2) + 0.05 * torch.randn_like(image)
        image = image + errors_m * (is_outlier | is_hidden)[..., None]
        is_doubtful = is_hidden | (is_outlier & draw_mask(0.4, count, 1, 1))
        is_doubtful |= draw_mask(0.05, count, 1, 5)[..., limbs] & (limbs > 0)
        low_confidences = 0.8 * torch.rand(count, 1, JOINT_COUNT) * torch.rand(count, 1, 1).sqrt()
        confidences = torch.where(is_doubtful, low_confidences + 0.05 * torch.randn(image.shape[:3]), 1.0)
        windows = torch.cat([image, confidences[..., None]], dim=-1)

        # Left and right are confused for the whole body in a turn, and for the legs when they cross.
        is_swapped = draw_mask(config.label_swap_probability, count, 1, 1) & draw_mask(
            0.6, count, lag_count, 1
        )
        is_swapped = is_swapped & (draw_mask(0.5, count, 1, 1) | (limbs > 2))
        return torch.where(is_swapped[..., None], windows[:, :, OPPOSITE_JOINTS], windows)
