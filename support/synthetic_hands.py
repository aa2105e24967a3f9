"""Rendered hands that the real hand models detect."""

import cv2
import numpy as np

FINGER_CURLS_BY_MUDRA = {
    "open": (0, 0, 0, 0, 0),
    "scissors": (1, 0, 0, 1, 1),
    "needle": (1, 0, 1, 1, 1),
    "horns": (1, 0, 1, 1, 0),
}
"""From the thumb to the little finger: 0 if extended, 1 if curled."""

_EXTENDED_THUMB = [(0.24, -0.18, 0), (0.5, -0.4, 0), (0.68, -0.62, 0), (0.84, -0.8, 0)]
_CURLED_THUMB = [(0.22, -0.18, 0), (0.34, -0.42, -0.1), (0.18, -0.62, -0.25), (-0.05, -0.68, -0.3)]
_KNUCKLE_POSITIONS = np.array([(0.27, -0.95), (0.05, -1.0), (-0.16, -0.95), (-0.35, -0.83)])
_FINGER_LENGTHS = (0.88, 0.98, 0.9, 0.72)
_PHALANX_FRACTIONS = (0.45, 0.3, 0.25)
_CURLED_FLEXIONS_RAD = np.radians([65, 165, 200])
_SKIN_BGR = np.array((120, 150, 205))


def create_hand_keypoints(curls, seed=0):
    """Return 21 rows of x, y and depth in palm lengths from the wrist, for `curls` with noise from `seed`."""
    rng = np.random.default_rng(seed)
    keypoints = [(0, 0, 0), *(_CURLED_THUMB if curls[0] else _EXTENDED_THUMB)]
    for (x, y), length, curl in zip(_KNUCKLE_POSITIONS, _FINGER_LENGTHS, curls[1:], strict=True):
        point, slope = np.array([x, y, 0]), 0.75 * x + rng.normal(0, 0.03)
        keypoints.append(point)
        for fraction, flexion_rad in zip(_PHALANX_FRACTIONS, curl * _CURLED_FLEXIONS_RAD, strict=True):
            direction = np.array([slope * np.cos(flexion_rad), -np.cos(flexion_rad), -np.sin(flexion_rad)])
            point = point + fraction * length * direction
            keypoints.append(point)
    return np.array(keypoints, float)


def render_hand_image(mudra, seed=0):
    """Return a BGR image of one hand in `mudra`. `seed` varies its background, position and size."""
    image = np.full((320, 320, 3), 235 - 12 * (seed % 5), np.uint8)
    keypoints = create_hand_keypoints(FINGER_CURLS_BY_MUDRA[mudra], seed)
    _draw_hand(image, keypoints, (150 + 4 * seed, 250), 92 - 2 * seed)
    return cv2.GaussianBlur(image, None, 1.2)


def _draw_hand(image, keypoints, wrist_position, palm_length_px):
    points = np.rint(keypoints[:, :2] * palm_length_px + wrist_position).astype(int)

    def draw_shaded_polyline(vertices, width_ratio):
        for brightness, width_fraction in ((0.6, 1), (1, 0.88), (1.1, 0.5)):
            thickness = max(1, round(width_ratio * width_fraction * palm_length_px))
            color = (brightness * _SKIN_BGR).tolist()
            cv2.polylines(image, [np.array(vertices)], False, color, thickness, cv2.LINE_AA)

    draw_shaded_polyline([points[0], points[0] + (points[0] - points[9])], 0.6)  # The forearm.
    palm = cv2.convexHull(points[[0, 1, 5, 9, 13, 17]])
    cv2.fillConvexPoly(image, palm, _SKIN_BGR.tolist(), cv2.LINE_AA)
    cv2.polylines(image, [palm], True, _SKIN_BGR.tolist(), round(0.24 * palm_length_px), cv2.LINE_AA)
    for base_index in (17, 13, 9, 5, 1):
        draw_shaded_polyline(points[base_index : base_index + 3], 0.22)
        draw_shaded_polyline(points[base_index + 1 : base_index + 4], 0.21)
