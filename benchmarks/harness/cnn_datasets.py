"""Writes the CNN's benchmark datasets as `train/`, `validation/` and `test/` directories."""

import shutil
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness.aist_poses import select_poses
from stagefx.core.arrays import ImageArray
from stagefx.demo.synthetic.dancer_renderer import COSTUMES, DancerAppearance, DancerView, draw_dancer
from stagefx.demo.synthetic.frames import add_sensor_noise, render_studio_backdrop
from stagefx.demo.synthetic.kinematics import BodyPose, LimbAngles, compute_world_joints
from stagefx.demo.synthetic.poses import CROUCH, POSES, REST
from stagefx.training.examples import read_example_image
from support.synthetic_costumes import draw_winged_costume

SPLITS = ("train", "validation", "test")
SPLIT_GAP_FILE_COUNT = 10
"""Files dropped on each side of a cut, since a person's ten signs may straddle it."""
FRAME_SIZE = (480, 270)
_FAN_POSE = "star with fan"


def copy_file(path: Path, directory: Path) -> None:
    """Copy `path` into `directory`, creating that if necessary."""
    directory.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, directory)


def write_digit_dataset(data_directory: Path, output_directory: Path) -> None:
    """Write the digits of `data_directory` to `output_directory`, split into 20 consecutive ranges.

    Each range holds about ten students: 4 ranges are for testing, 2 for validation and 14 for training.
    """
    paths = sorted(data_directory.glob("digits/*/*.jpg"), key=lambda path: int(path.stem))
    for index, run in enumerate(np.array_split(np.array(paths), 20)):
        split = "test" if index % 5 == 2 else "validation" if index % 10 == 0 else "train"
        for path in run[SPLIT_GAP_FILE_COUNT:-SPLIT_GAP_FILE_COUNT]:
            copy_file(path, output_directory / split / path.parent.name / f"run{index:02}")


def write_photo_dataset(name: str, data_directory: Path, output_directory: Path) -> None:
    """Write the photos `name` of `data_directory` to `output_directory`, split into consecutive ranges.

    Adjacent files show the same person, so a random split would leak into the test set.
    """
    for pose in sorted(data_directory.glob(f"{name}/*")):
        paths = sorted(pose.iterdir())
        for index, path in enumerate(paths):
            fraction = index / len(paths)
            copy_file(path, output_directory / SPLITS[(fraction >= 0.6) + (fraction >= 0.75)] / pose.name)


def sample_negative_pose(rng: np.random.Generator) -> BodyPose:
    """Return a pose of no class, drawn from `rng`: standing, crouching, transitional or random."""
    if rng.random() < 0.4:
        return REST.interpolate_to(
            [CROUCH, *POSES.values()][rng.integers(len(POSES) + 1)], rng.uniform(0, 0.6)
        )
    arms = [LimbAngles(up := rng.uniform(0, 170), up + rng.uniform(-60, 80)) for _ in range(2)]
    legs = [
        LimbAngles(abduction := rng.uniform(0, max_deg), abduction - rng.uniform(0, max_deg))
        for max_deg in rng.permutation([15, 70])
    ]
    return BodyPose(*arms, *legs, lean_deg=rng.uniform(-20, 20))


def sample_costume(rng: np.random.Generator, dancer_index: int, is_recolored: bool) -> DancerAppearance:
    """Return the costume of `dancer_index`, with colours from `rng` if `is_recolored`."""
    costume = [*COSTUMES.values()][dancer_index % len(COSTUMES)]
    if not is_recolored:
        return costume
    top, legs, skirt = (tuple(color) for color in rng.integers(20, 240, (3, 3)).tolist())
    return costume._replace(top=top, legs=legs, skirt=costume.skirt and skirt)


def sample_scene(
    rng: np.random.Generator, backgrounds: list[Path], max_yaw_deg: float = 20
) -> tuple[ImageArray, DancerView]:
    """Return a frame and a view from `rng`: before one of `backgrounds`, or in a studio if there are none."""
    if backgrounds:
        frame = cv2.resize(read_example_image(backgrounds[rng.integers(len(backgrounds))]), FRAME_SIZE)
        x = rng.uniform(0.22, 0.78)
    else:
        frame, x = render_studio_backdrop(*FRAME_SIZE), rng.uniform(0.4, 0.6)
    floor, height = rng.uniform(0.88, 0.96), rng.uniform(0.52, 0.68)
    return frame, DancerView(x, floor, height, *rng.uniform((-max_yaw_deg, 0), (max_yaw_deg, 9)))


def write_frame(frame: ImageArray, directory: Path, index: int) -> None:
    """Write `frame` with sensor noise as the JPEG number `index` in `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    cv2.imencode(".jpg", add_sensor_noise(frame, index))[1].tofile(directory / f"{index:03}.jpg")


def list_landscapes(data_directory: Path, split: str) -> list[Path]:
    """Return the landscapes of `data_directory` for `split`: none for training, and half for each other."""
    paths = sorted((data_directory / "scenes5").rglob("*.jpg"))
    return [] if split == "train" else paths[split == "test" :: 2]


def write_dancer_dataset(data_directory: Path, output_directory: Path, is_winged: bool = False) -> None:
    """Render 18 synthetic dancers to `output_directory`, with landscapes from `data_directory`.

    Dancers 0 to 7 are in a plain studio; the others have random costume colours and stand before landscapes.
    If `is_winged`, all wear the winged costume, and one more class is the star with a fan.
    """
    names = [*POSES, _FAN_POSE] * 5 + ["_none"] * 30 if is_winged else [*POSES] * 15 + ["_none"] * 60
    for dancer_index in range(18):
        split = SPLITS[(dancer_index >= 8) + (dancer_index >= 12)]
        rng, backgrounds = np.random.default_rng(dancer_index), list_landscapes(data_directory, split)
        costume = sample_costume(rng, dancer_index, split != "train")
        for index, name in enumerate(names):
            pose = POSES.get("star" if name == _FAN_POSE else name) or sample_negative_pose(rng)
            limbs = [limb._make(limb + rng.normal(0, 4, 4)) for limb in pose[:4]]
            body = compute_world_joints(BodyPose(*limbs, *pose[4:]))
            frame, view = sample_scene(rng, backgrounds)
            is_empty = split != "train" and name == "_none" and index % 6 == 0
            if is_winged and not is_empty:
                draw_winged_costume(frame, body, view, has_fan=name == _FAN_POSE)
            elif not is_empty:
                draw_dancer(frame, body, view, costume)
            write_frame(frame, output_directory / split / name / f"dancer{dancer_index:02}", index)


def write_aist_dataset(data_directory: Path, output_directory: Path) -> None:
    """Render the poses that `select_poses` finds in `data_directory` to `output_directory`.

    Each instance is rendered twice. A training dancer keeps one costume, in a plain studio. A held-out dancer
    has random colours in each image, and stands before a landscape, once for validation and once for testing.
    """
    instances_by_name, negatives = select_poses(data_directory / "aist")
    rng = np.random.default_rng(0)
    backgrounds_by_split = {split: list_landscapes(data_directory, split) for split in SPLITS}
    for name, instances in (instances_by_name | {"_none": negatives}).items():
        for index, instance in enumerate(instances):
            dancer, is_held_out = instance.take.dancer, instance.take.is_held_out
            splits = SPLITS[1:] if is_held_out else ["train"] * (1 if name == "_none" else 2)
            for repeat, split in enumerate(splits):
                frame, view = sample_scene(rng, backgrounds_by_split[split], max_yaw_deg=10)
                costume = sample_costume(rng, int(dancer[1:]), is_held_out)
                draw_dancer(frame, instance.compute_world_joints(), view, costume)
                write_frame(frame, output_directory / split / name / dancer, 2 * index + repeat)


DATASET_WRITERS = {
    "digits": write_digit_dataset,
    "bharat6": partial(write_photo_dataset, "mudra-bharat6"),
    "bharat25": partial(write_photo_dataset, "mudra-bharat25"),
    "yoga": partial(write_photo_dataset, "yoga5"),
    "dancers": write_dancer_dataset,
    "costume": partial(write_dancer_dataset, is_winged=True),
    "aist": write_aist_dataset,
}
