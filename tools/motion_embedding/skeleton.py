"""The input's joint order: nose, then left and right shoulder, elbow, wrist, hip, knee, ankle."""

CAPTURE_RATE_HZ = 30
JOINT_COUNT = 13
SHOULDERS, HIPS = slice(1, 3), slice(7, 9)
OPPOSITE_JOINTS = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11]
PARENT_JOINTS = [None, None, None, 1, 2, 3, 4, None, None, 7, 8, 9, 10]
"""None for a joint that is attached to the midpoint of the hips."""
LIMB_INDEXES = [0, 0, 0, 1, 2, 1, 2, 0, 0, 3, 4, 3, 4]
"""For each joint: the trunk, the left or right arm, or the left or right leg."""
