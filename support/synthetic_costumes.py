"""A synthetic costume that hides the limbs and the face, with a prop, so that the pose model fails on it."""

import cv2
import numpy as np

from stagefx.core.joints import JOINT_INDEX
from stagefx.demo.synthetic.dancer_renderer import project_body
from stagefx.demo.synthetic.kinematics import HEIGHT_M

_ROBE_BGR, _WING_BGR, _TRIM_BGR, _FAN_BGR = (40, 110, 30), (30, 60, 190), (40, 200, 240), (200, 60, 160)


def draw_winged_costume(frame, body, view, has_fan=False):
    """Draw on `frame` a hood, a robe and wings around the world joints `body`, seen from `view`.

    If `has_fan`, the right hand holds an open fan.
    """
    joints = project_body(body, view, frame.shape[1::-1])[:, :2]
    px_per_m = view.height * len(frame) / HEIGHT_M

    def fill_hull(points, color):
        hull = cv2.convexHull(np.rint(points).astype(np.int32))
        cv2.fillConvexPoly(frame, hull, color, cv2.LINE_AA)
        cv2.polylines(frame, [hull], True, color, max(1, round(0.1 * px_per_m)), cv2.LINE_AA)

    def get_points(*names, sides=("left", "right")):
        return joints[[JOINT_INDEX[f"{side}_{name}"] for side in sides for name in names]]

    for side in ("left", "right"):
        shoulder, elbow, wrist, hip = get_points("shoulder", "elbow", "wrist", "hip", sides=[side])
        fill_hull([shoulder, elbow, hip], _WING_BGR)
        fill_hull([elbow, wrist, (elbow + hip) / 2], _WING_BGR)
        fill_hull([elbow, wrist], _TRIM_BGR)
    hood = get_points("ear").mean(0) + px_per_m * np.array([(-0.2, 0.1), (0.2, 0.1), (0, -0.2)])
    fill_hull(np.vstack([hood, get_points("shoulder", "hip")]), _ROBE_BGR)
    fill_hull(get_points("hip", "knee", "toe"), _ROBE_BGR)
    if has_fan:
        center = np.rint(joints[JOINT_INDEX["right_wrist"]]).astype(int).tolist()
        cv2.ellipse(
            frame, center, (round(0.3 * px_per_m),) * 2, 0, 190, 350, _FAN_BGR, cv2.FILLED, cv2.LINE_AA
        )
