"""2D drawing primitives: convex hulls grouped into parts, with approximate diffuse shading."""

import cv2
import numpy as np

from stagefx.core.arrays import FloatArray, ImageArray

BgrColor = tuple[int, int, int]
"""Blue, green and red."""

_SUBPIXEL_BITS = 4
_ANGLES = np.linspace(0, 2 * np.pi, 20, endpoint=False)
UNIT_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)

# BGR gains from a part's edge (cool shadow) to its centre (warm light). A gain of 200 changes nothing.
_NEUTRAL_GAIN = 200
_SHADING_RAMP = [(104, 84, 88), (138, 126, 134), (182, 182, 188), (206, 212, 216)]
_SHADING_LUT = (
    np.stack(
        [np.interp(range(256), (0, 90, 190, 255), channel) for channel in zip(*_SHADING_RAMP, strict=True)],
        axis=1,
    )
    .astype(np.uint8)
    .reshape(256, 1, 3)
)


def parse_hex_color(code: str) -> BgrColor:
    """Return the BGR value of the hexadecimal RGB `code`, with or without its #."""
    red, green, blue = bytes.fromhex(code.removeprefix("#"))
    return blue, green, red


def blend_colors(first: BgrColor, second: BgrColor, fraction: float) -> BgrColor:
    """Return the colour at `fraction` of the way from `first` to `second`."""
    blue, green, red = (round(a + (b - a) * fraction) for a, b in zip(first, second, strict=True))
    return blue, green, red


class ShadedPart:
    """One body part, such as an arm. Points are in pixels, and coordinates after x and y are ignored."""

    def __init__(self, depth: float, thickness_px: float) -> None:
        self.depth = depth
        self._thickness_px = thickness_px
        self._hulls: list[tuple[cv2.typing.MatLike, BgrColor]] = []

    def add_convex_hull(self, points: FloatArray, color: BgrColor) -> None:
        """Add the convex hull of `points`, filled with `color`. Fewer than three points add nothing."""
        corners = (points[..., :2].reshape(-1, 2) * (1 << _SUBPIXEL_BITS)).astype(np.int32, order="C")
        if len(corners) > 2:
            self._hulls.append((cv2.convexHull(corners), color))

    def add_tube(self, rings: FloatArray, color: BgrColor) -> None:
        """Add the surface that joins each of `rings` to the next, filled with `color`."""
        for first in range(len(rings) - 1):
            self.add_convex_hull(rings[first : first + 2], color)

    def render_onto(self, frame: ImageArray) -> None:
        """Shade the hulls and composite them onto `frame` in place."""
        corners = np.concatenate([hull for hull, _ in self._hulls]).reshape(-1, 2) >> _SUBPIXEL_BITS
        origin = np.maximum(corners.min(axis=0) - 2, 0)
        right, bottom = np.maximum(corners.max(axis=0) + 3, 0)
        region = frame[origin[1] : bottom, origin[0] : right]
        if not region.size:
            return
        layer = np.zeros((*region.shape[:2], 4), np.uint8)
        for hull, color in self._hulls:
            cv2.fillConvexPoly(
                layer, hull - (origin << _SUBPIXEL_BITS), (*color, 255), cv2.LINE_AA, _SUBPIXEL_BITS
            )
        alpha = cv2.extractChannel(layer, 3)
        # Blurring the alpha mask with an offset anchor approximates diffuse light from the upper left.
        kernel_size = max(int(self._thickness_px * 0.8), 2)
        shading = cv2.blur(
            alpha,
            (kernel_size, kernel_size),
            anchor=(kernel_size // 4, kernel_size // 3),
            borderType=cv2.BORDER_CONSTANT,
        )
        shading = cv2.blur(shading, (kernel_size // 2, kernel_size // 2))
        gains = cv2.LUT(cv2.cvtColor(shading, cv2.COLOR_GRAY2BGR), _SHADING_LUT)
        shaded = cv2.multiply(cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR), gains, scale=1 / _NEUTRAL_GAIN)
        composite_layer(region, cv2.merge((shaded, alpha)))


def composite_layer(frame: ImageArray, layer: cv2.typing.MatLike) -> None:
    """Composite the premultiplied BGRA `layer` over `frame`, which is BGR or the same, in place."""
    channels = frame.shape[2]
    transmittance = cv2.merge([~cv2.extractChannel(layer, 3)] * channels)
    colors = layer if channels == 4 else cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR)
    frame[:] = cv2.add(cv2.multiply(frame, transmittance, scale=1 / 255), colors)
