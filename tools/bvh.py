"""Reader for motion captures in the BVH format."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

_NODE_PATTERN = r"(?:(?:ROOT|JOINT) (\w+)|End Site)\s*\{\s*OFFSET ([^\n]+)(?:\s*CHANNELS ([^\n]+))?|(\})"


class BvhJoint(NamedTuple):
    """One joint of a BVH hierarchy."""

    name: str
    """An end site is named after its parent, as in "Head end"."""
    parent: str | None
    offset: np.ndarray
    rotation_order: str
    """The Euler axes of its three channels, such as "ZYX". Empty for an end site."""


class BvhCapture(NamedTuple):
    """The hierarchy and the motion channels of a BVH file."""

    joints: list[BvhJoint]
    """Each parent precedes its children."""
    channels: np.ndarray
    """One row per frame: the root's position, then each joint's Euler angles in degrees."""
    period_s: float


def read_bvh(path: Path, max_rate_hz: float | None = None) -> BvhCapture:
    """Return the capture at `path` without its first frame, a T pose, decimated to about `max_rate_hz`."""
    hierarchy, _, motion = path.read_text().partition("Frame Time:")
    period, _, *rows = motion.split("\n")
    stride = max(1, round(1 / (float(period) * max_rate_hz))) if max_rate_hz else 1
    joints: list[BvhJoint] = []
    ancestors: list[str] = []
    for name, offset, channels, closing_brace in re.findall(_NODE_PATTERN, hierarchy):
        if closing_brace:
            ancestors.pop()
            continue
        parent = ancestors[-1] if ancestors else None
        ancestors.append(name or f"{parent} end")
        rotation_order = "".join(re.findall(r"(\w)rotation", channels))
        joints.append(BvhJoint(ancestors[-1], parent, np.array(offset.split(), float), rotation_order))
    return BvhCapture(joints, np.loadtxt(rows[::stride], ndmin=2), float(period) * stride)
