"""The names and order of the pose model's joints. Left and right are the performer's own."""

JOINT_NAMES = (
    "nose",
    *(f"{side}_{name}" for side in ("left", "right") for name in ("eye_inner", "eye", "eye_outer")),
    *(
        f"{side}_{name}"
        for name in (
            *("ear", "mouth", "shoulder", "elbow", "wrist", "pinky", "index", "thumb"),
            *("hip", "knee", "ankle", "heel", "toe"),
        )
        for side in ("left", "right")
    ),
)
JOINT_INDEX = {name: index for index, name in enumerate(JOINT_NAMES)}
LIMB_JOINTS = [
    JOINT_INDEX[f"{side}_{name}"]
    for name in ("shoulder", "hip", "elbow", "wrist", "knee", "ankle")
    for side in ("left", "right")
]


def _mirror_joint_name(name: str) -> str:
    side, _, suffix = name.partition("_")
    return {"left": f"right_{suffix}", "right": f"left_{suffix}"}.get(side, name)


MIRRORED_JOINTS = tuple(JOINT_INDEX[_mirror_joint_name(name)] for name in JOINT_NAMES)
"""For each joint, the index of the same joint on the other side."""

BONES = (
    (JOINT_INDEX["left_shoulder"], JOINT_INDEX["right_shoulder"]),
    (JOINT_INDEX["left_hip"], JOINT_INDEX["right_hip"]),
    *(
        (JOINT_INDEX[f"{side}_{start}"], JOINT_INDEX[f"{side}_{end}"])
        for side in ("left", "right")
        for start, end in (
            *(("shoulder", "elbow"), ("elbow", "wrist"), ("shoulder", "hip")),
            *(("hip", "knee"), ("knee", "ankle"), ("ankle", "toe")),
        )
    ),
)
