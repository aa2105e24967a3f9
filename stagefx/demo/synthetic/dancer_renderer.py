"""Renders a clothed dancer around a set of 3D joints."""

from typing import NamedTuple

import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray
from stagefx.core.joints import JOINT_INDEX
from stagefx.demo.synthetic.kinematics import (
    FACE_OFFSETS_M,
    HEIGHT_M,
    NOSE_OFFSET_M,
    SIDE_SIGNS,
    compute_cross_product,
    create_rotation_matrix,
    normalize_vector,
)
from stagefx.demo.synthetic.primitives import UNIT_CIRCLE, BgrColor, ShadedPart, blend_colors, parse_hex_color


class DancerAppearance(NamedTuple):
    """The colours and hairstyle of a synthetic dancer."""

    skin: BgrColor
    hair: BgrColor
    top: BgrColor
    legs: BgrColor
    trim: BgrColor
    skirt: BgrColor | None = None
    has_bun: bool = True


COSTUMES = {
    name: DancerAppearance._make(
        [*map(parse_hex_color, colors.split()), parse_hex_color(skirt) if skirt else None, bun]
    )
    for name, colors, skirt, bun in (
        ("crimson", "d9a07a 24161a d42a4c 7a1f4a f7c752", "f2762e", True),
        ("teal", "9c6644 140f10 14a89e 27365c e9f2ee", None, False),
        ("ivory", "f0c3a4 6b3a1e f4eee4 c9b6d8 8d5bc4", "b892e6", True),
        ("saffron", "c58a5e 1b1416 f5b021 1f7a4c c42838", None, True),
        ("cobalt", "eab896 b5823c 2f62d9 d7dae2 1b2340", None, False),
        ("rose", "7a4b32 120d0e f27ba6 4a2c6b ffe3a8", None, True),
        ("lime", "dca884 3a2418 93c93c 5c4030 f5f0dc", None, False),
        ("slate", "e6b08e 8a2f1c 4d5566 b8322e e0e4ea", None, True),
    )
}


class DancerView(NamedTuple):
    """A dancer's position and size in fractions of the frame, and the camera's angles."""

    x: float = 0.5
    floor: float = 0.93
    height: float = 0.66
    """Standing height, as a fraction of the frame's."""
    yaw_deg: float = 0.0
    pitch_deg: float = 4.0
    """The camera's downward tilt."""


# Distance along the limb (1 is the elbow or knee, 2 the wrist or ankle) and radius in metres.
_ARM_PROFILE = np.array(
    [(0, 0.047), (0.3, 0.046), (0.42, 0.044), (1, 0.032), (1.25, 0.036), (1.86, 0.023), (2, 0.021)]
)
_LEG_PROFILE = np.array(
    [(0, 0.084), (0.3, 0.08), (1, 0.048), (1.3, 0.054), (1.8, 0.033), (1.87, 0.031), (2, 0.027)]
)
# Height from hips (0) to shoulders (1), half width and half depth in metres.
_TRUNK_PROFILE = np.array(
    [
        (-0.13, 0.1, 0.07),
        (0.02, 0.168, 0.108),
        (0.26, 0.136, 0.09),
        (0.36, 0.12, 0.083),
        (0.5, 0.122, 0.087),
        (0.74, 0.148, 0.11),
        (1.0, 0.172, 0.068),
        (1.07, 0.15, 0.052),
        (1.14, 0.05, 0.042),
    ]
)
_WAIST_INDEX = 2
_WHITE, _DARK, _LIPS = parse_hex_color("f6f1ea"), parse_hex_color("1c1214"), parse_hex_color("b02a3c")


def _compute_skull_points(azimuth_deg: FloatArray, elevation_deg: FloatArray) -> FloatArray:
    """Return points of an ovoid, whose narrow end is the chin, at `azimuth_deg` and `elevation_deg`."""
    azimuth, up = np.radians(azimuth_deg), np.radians(elevation_deg)
    below = np.minimum(np.sin(up), 0) ** 2
    left = 0.08 * np.sin(azimuth) * np.cos(up) * (1 - 0.16 * below)
    forward = 0.095 * np.cos(azimuth) * np.cos(up) + 0.045 * below
    return np.stack([left, 0.112 * np.sin(up), forward], axis=-1).reshape(-1, 3)


_SKULL = _compute_skull_points(*np.meshgrid(np.linspace(-180, 180, 25), np.linspace(-90, 90, 13)))
_HAIR = _compute_skull_points(*np.meshgrid(np.linspace(-180, 180, 25), np.linspace(-25, 90, 10))) * 1.1 + (
    0,
    0.002,
    -0.006,
)
_FACE_AZIMUTHS_DEG, _FACE_ELEVATIONS = np.meshgrid(np.linspace(-80, 80, 33), np.linspace(0, 1, 14))
_FACE_SURFACE = _compute_skull_points(
    _FACE_AZIMUTHS_DEG, -88 + _FACE_ELEVATIONS * (126 - 42 * (_FACE_AZIMUTHS_DEG / 80) ** 2)
)


def project_body(body: FloatArray, view: DancerView, size: tuple[int, int]) -> FloatArray:
    """Return x, y and depth in pixels for each joint of `body` from `view`, in a frame of `size`."""
    width, height = size
    view_joints = (
        body
        @ (create_rotation_matrix(0, view.pitch_deg) @ create_rotation_matrix(1, view.yaw_deg)).T
        * (1, -1, -1)
    )
    return view_joints * (view.height * height / HEIGHT_M) + (view.x * width, view.floor * height, 0)


def draw_dancer(
    frame: ImageArray, body: FloatArray, view: DancerView, costume: DancerAppearance
) -> FloatArray:
    """Draw `body` onto `frame` from `view` in `costume`, and return each joint's x and y in pixels."""
    height, width = frame.shape[:2]
    joints, px_per_m = project_body(body, view, (width, height)), view.height * height / HEIGHT_M
    for part in sorted(
        _BodyPartBuilder(joints, px_per_m, costume).build_parts(), key=lambda part: -part.depth
    ):
        part.render_onto(frame)
    return joints[:, :2]


class _BodyPartBuilder:
    """Builds the parts of one dancer, in pixels with y down and z away from the camera."""

    def __init__(self, joints: FloatArray, px_per_m: float, costume: DancerAppearance) -> None:
        self._joints = {name: joints[index] for name, index in JOINT_INDEX.items()}
        self._px_per_m = px_per_m
        self._costume = costume
        self._hips, self._neck = self._get_midpoint("hip"), self._get_midpoint("shoulder")
        self._depth = (self._hips[2] + self._neck[2]) / 2
        self._up = normalize_vector(self._neck - self._hips)

    def build_parts(self) -> list[ShadedPart]:
        """Return the legs, arms, trunk and head, not sorted by depth."""
        limbs = [limb(side) for limb in (self._build_leg, self._build_arm) for side, _ in SIDE_SIGNS]
        return [*limbs, self._build_trunk(), self._build_head()]

    def _get_midpoint(self, pair: str) -> FloatArray:
        return (self._joints[f"left_{pair}"] + self._joints[f"right_{pair}"]) / 2

    def _get_left_axis(self, pair: str) -> FloatArray:
        return normalize_vector(self._joints[f"left_{pair}"] - self._joints[f"right_{pair}"])

    def _create_circles(
        self, centers: FloatArray | list[FloatArray], radii_m: FloatArray | list[float]
    ) -> FloatArray:
        return np.asarray(centers)[:, None, :2] + np.multiply.outer(radii_m, UNIT_CIRCLE) * self._px_per_m

    def _create_limb_outline(
        self, profile: FloatArray, root: FloatArray, middle: FloatArray, end: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the circles of `profile` through `root`, `middle` and `end`, and the band above `end`."""
        along = profile[:, :1]
        centers = root + (middle - root) * np.minimum(along, 1) + (end - middle) * np.maximum(along - 1, 0)
        direction = normalize_vector(end - middle)
        across = normalize_vector(compute_cross_product(direction, np.array([0.01, 0, 1])))
        ring = (
            UNIT_CIRCLE
            @ [across, compute_cross_product(direction, across) * 0.3]
            * (profile[-2, 1] + 0.004)
            * self._px_per_m
        )
        band = centers[-2] + ring + np.multiply.outer([-0.02, 0.012], direction)[:, None] * self._px_per_m
        return self._create_circles(centers, profile[:, 1]), band

    def _build_arm(self, side: str) -> ShadedPart:
        shoulder, elbow, wrist, pinky, index, thumb = (
            self._joints[f"{side}_{name}"]
            for name in ("shoulder", "elbow", "wrist", "pinky", "index", "thumb")
        )
        # An arm level with the chest goes in front of it.
        arm = ShadedPart(
            (shoulder[2] + elbow[2] + wrist[2]) / 3 - 0.05 * self._px_per_m, 0.075 * self._px_per_m
        )
        circles, bangle = self._create_limb_outline(_ARM_PROFILE, shoulder, elbow, wrist)
        skin = self._costume.skin
        arm.add_tube(circles[1:], skin)
        for fraction in np.linspace(0, 1, 4):
            knuckle = (pinky + (index - pinky) * fraction - wrist) * 0.75
            arm.add_tube(
                self._create_circles([wrist, wrist + knuckle, wrist + knuckle * 1.8], [0.019, 0.012, 0.006]),
                skin,
            )
        arm.add_tube(self._create_circles([wrist, wrist + (thumb - wrist) * 1.3], [0.018, 0.007]), skin)
        arm.add_convex_hull(circles[1:3], self._costume.trim)
        arm.add_convex_hull(circles[:2], self._costume.top)
        arm.add_convex_hull(bangle, self._costume.trim)
        return arm

    def _build_leg(self, side: str) -> ShadedPart:
        hip, knee, ankle, heel, toe = (
            self._joints[f"{side}_{name}"] for name in ("hip", "knee", "ankle", "heel", "toe")
        )
        # Legs go behind the trunk and its skirt unless they are lifted well forward.
        leg = ShadedPart((hip[2] + knee[2]) / 2 + 0.25 * self._px_per_m, 0.125 * self._px_per_m)
        circles, anklet = self._create_limb_outline(_LEG_PROFILE, hip, knee, ankle)
        leg.add_convex_hull(
            self._create_circles([ankle, heel, toe], [0.027, 0.024, 0.022]), self._costume.skin
        )
        leg.add_convex_hull(circles[-2:], self._costume.skin)
        leg.add_tube(circles[:-2], self._costume.legs)
        leg.add_convex_hull(anklet, self._costume.trim)
        return leg

    def _build_trunk(self) -> ShadedPart:
        costume, rings = self._costume, []
        for height, half_width, half_depth in _TRUNK_PROFILE:
            left = normalize_vector(
                self._get_left_axis("hip") * (1 - height) + self._get_left_axis("shoulder") * height
            )
            axes = (
                np.array([left * half_width, compute_cross_product(left, self._up) * half_depth])
                * self._px_per_m
            )
            rings.append(self._hips + (self._neck - self._hips) * height + UNIT_CIRCLE @ axes)
        cross_sections = np.array(rings)
        trunk = ShadedPart(self._depth, 0.2 * self._px_per_m)
        trunk.add_tube(cross_sections[: _WAIST_INDEX + 1], costume.legs)
        if costume.skirt:
            self._add_skirt(trunk, cross_sections[_WAIST_INDEX], costume.skirt)
        trunk.add_tube(cross_sections[_WAIST_INDEX + 1 :], costume.top)
        trunk.add_convex_hull(cross_sections[_WAIST_INDEX : _WAIST_INDEX + 2], costume.trim)
        forward = compute_cross_product(self._get_left_axis("shoulder"), self._up)
        throat = self._neck + (0.035 * self._up + 0.02 * forward) * self._px_per_m
        collar = (
            np.array([self._get_left_axis("shoulder") * 0.085, forward * 0.05 - self._up * 0.05])
            * self._px_per_m
        )
        trunk.add_convex_hull(
            throat + UNIT_CIRCLE @ collar * 1.14 - self._up * 0.008 * self._px_per_m, costume.trim
        )
        trunk.add_convex_hull(throat + UNIT_CIRCLE @ collar, costume.skin)
        trunk.add_convex_hull(
            self._create_circles([throat, self._get_midpoint("ear")], [0.043, 0.036]),
            blend_colors(costume.skin, _DARK, 0.1),
        )
        return trunk

    def _add_skirt(self, trunk: ShadedPart, waist: FloatArray, color: BgrColor) -> None:
        """Add pleats of `color` that hang from `waist` to the part `trunk`. Each follows the nearer thigh."""
        outwards = waist - waist.mean(axis=0)
        left, right = (self._joints[f"{side}_knee"] - self._joints[f"{side}_hip"] for side, _ in SIDE_SIGNS)
        on_left = (1 + UNIT_CIRCLE[:, :1]) / 2
        hips = self._hips + outwards * 1.38
        hem = self._hips + outwards * 1.75 + 0.5 * (left * on_left + right * (1 - on_left))
        seams = np.stack([waist, hips, hips + (hem - hips) * 0.85, hem], axis=1)
        trunk.add_convex_hull(seams[:, :2], color)
        for pleat in np.argsort(-outwards[:, 2] - np.roll(outwards[:, 2], 1)):
            edges = seams[[pleat - 1, pleat]]
            trunk.add_convex_hull(edges[:, :3], blend_colors(color, _DARK, 0.14 * (pleat % 2)))
            trunk.add_convex_hull(edges[:, 2:], self._costume.trim)

    def _build_head(self) -> ShadedPart:
        costume, ears = self._costume, self._get_midpoint("ear")
        left = self._get_left_axis("ear")
        up = normalize_vector(self._get_midpoint("eye") - self._get_midpoint("mouth"))
        forward = normalize_vector(compute_cross_product(left, up))
        axes = np.array([left, up, forward]) * self._px_per_m
        head = ShadedPart(self._depth - 0.06 * self._px_per_m, 0.09 * self._px_per_m)
        if costume.has_bun:
            bun = ears + (0, 0.115, -0.06) @ axes
            head.add_convex_hull(self._create_circles([bun], [0.052]), costume.hair)
            head.add_convex_hull(
                self._create_circles([ears + (0, 0.085, -0.042) @ axes], [0.056]), costume.trim
            )
        head.add_convex_hull(ears + _SKULL @ axes, costume.skin)
        head.add_convex_hull(ears + _HAIR @ axes, costume.hair)
        mask = _FACE_SURFACE @ axes
        head.add_convex_hull(ears + mask[mask[:, 2] < 0.012 * self._px_per_m], costume.skin)

        def draw_feature(
            center: tuple[float, float, float], width: float, height: float, color: BgrColor
        ) -> None:
            offset = np.array(center) @ axes
            if offset[2] < -0.012 * self._px_per_m:
                head.add_convex_hull(ears + offset + UNIT_CIRCLE @ (axes[:2] * [[width], [height]]), color)

        for _, sign in SIDE_SIGNS:
            x, y, z = np.multiply(FACE_OFFSETS_M["eye"], (sign, 1, 1))
            draw_feature(
                (x * 1.3, y - 0.04, z - 0.012), 0.016, 0.011, blend_colors(costume.skin, _LIPS, 0.14)
            )
            draw_feature((x * 1.05, y + 0.023, z), 0.019, 0.0035, costume.hair)
            draw_feature((x * 1.04, y + 0.002, z), 0.0185, 0.0085, _DARK)
            draw_feature((x, y - 0.001, z), 0.0135, 0.005, _WHITE)
            draw_feature((x, y, z), 0.0062, 0.0068, _DARK)
            ear = ears + np.multiply(FACE_OFFSETS_M["ear"], (sign, 1, 1)) @ axes
            if ear[2] < ears[2] + 0.03 * self._px_per_m:
                head.add_convex_hull(
                    self._create_circles([ear, ear - 0.02 * axes[1]], [0.011, 0.008]), costume.skin
                )
        if forward[2] < 0.3:
            bridge = np.array(
                [(0, 0.01, 0.092), NOSE_OFFSET_M, (0.012, -0.034, 0.088), (-0.012, -0.034, 0.088)]
            )
            head.add_convex_hull(ears + bridge @ axes, costume.skin)
        draw_feature((0, -0.032, 0.095), 0.012, 0.0035, blend_colors(costume.skin, _DARK, 0.35))
        draw_feature((0, -0.06, 0.088), 0.022, 0.0075, _LIPS)
        draw_feature((0, -0.058, 0.088), 0.016, 0.0012, blend_colors(_LIPS, _WHITE, 0.6))
        return head
