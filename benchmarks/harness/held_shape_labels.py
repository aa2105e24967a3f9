"""Every shape that is held for 1 s or more in the real clips, model-labelled from frames without joints."""

from typing import NamedTuple


class LabeledClip(NamedTuple):
    """A clip below the data directory, and the start and end of each hold in it, by the shape's name."""

    path: str
    holds_s: dict[str, list[tuple[float, float]]]
    performer_count: int = 1
    dancer: str | None = None
    """The value of `--dancer`."""


LABELED_CLIPS = (
    LabeledClip(
        "video/solo/yakshagana_solo.mp4",
        {
            "hands_on_hips": [(0.0, 3.9)],
            "hands_at_chest": [(4.5, 8.8), (19.1, 20.3)],
            "hands_at_face": [(9.8, 11.0)],
            "squat": [(13.2, 15.7)],
            "arms_lowered": [(22.6, 26.9), (28.9, 29.95)],
        },
    ),
    LabeledClip("video/solo/sattriya_solo.mp4", {"leg_aside": [(10.0, 11.0)]}),
    LabeledClip("video/solo/silhouette_on_projection.mp4", {"arm_raised": [(16.3, 18.2)]}),
    LabeledClip(
        "video/solo/warrior2_enter_hold_exit.mp4",
        {
            "hands_at_chest": [(0.5, 3.4), (23.0, 26.1)],
            "warrior": [(7.6, 9.4), (12.3, 20.3)],
            "hand_on_hip": [(10.2, 11.3)],
        },
    ),
    LabeledClip("video/group/kuchipudi_duet.mp4", {"crown": [(2.0, 3.3)]}, 2, "left"),
    LabeledClip(
        "video/group/bharatanatyam_trio.mp4",
        {
            "flute": [(1.1, 2.6)],
            "lunge": [(13.0, 14.7)],
            "column": [(20.7, 22.0)],
            "close_up": [(24.5, 28.0)],
        },
        3,
        "left",
    ),
    LabeledClip(
        "takes/baduanjin_2/a.mp4",
        {
            "feet_apart": [(0.0, 5.3)],
            "arms_crossed": [(11.3, 15.6)],
            "bow": [(18.0, 19.7)],
            "lunge": [(22.0, 23.8)],
            "feet_together": [(27.7, 32.9)],
        },
    ),
    LabeledClip(
        "takes/baduanjin_2/b.mp4",
        {
            "feet_apart": [(0.0, 7.0), (73.0, 78.5)],
            "arms_crossed": [(12.6, 25.2), (49.0, 60.5)],
            "bow": [(28.4, 30.4), (63.0, 65.6)],
            "lunge": [(32.0, 33.6), (67.5, 69.0)],
            "feet_together": [(37.5, 46.3)],
        },
    ),
)
