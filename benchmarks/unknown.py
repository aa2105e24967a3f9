"""How often a pose that was never taught is accepted, and how long 200 poses take to match.

python -m benchmarks.unknown DATA
"""

import sys
import tempfile
import timeit
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness.datasets import enroll_images, shuffle_labeled_images
from benchmarks.harness.frame_sequences import LIGHTING_GAINS, apply_lighting
from benchmarks.harness.table import print_table
from stagefx.core.observations import ACCEPTANCE_THRESHOLD, PoseKind
from stagefx.recognition.mudra_matcher import ImageMatcher
from stagefx.recognition.pose_matcher import PoseMatcher, calibrate_thresholds
from stagefx.storage.formats.pose_file import PoseLibrary
from stagefx.training.examples import KeypointObservation, list_observations

TEST_PHOTO_COUNT, ENROLLMENT_COUNT = 30, 3

LabeledKeypoints = list[tuple[str, KeypointObservation]]


def extract_keypoints(photos: dict[str, list[Path]], part: PoseKind, light: str) -> LabeledKeypoints:
    """Return the label and keypoints of kind `part` of the first `photos` of each label, under `light`."""
    tests = [(name, path) for name, paths in photos.items() for path in paths[:TEST_PHOTO_COUNT]]
    with tempfile.TemporaryDirectory() as temporary_directory:
        copies = [Path(temporary_directory, f"{index}.bmp") for index in range(len(tests))]
        for index, (_, path) in enumerate(tests):
            cv2.imwrite(str(copies[index]), apply_lighting(cv2.imread(str(path)), light, index))
        return [
            (name, observation)
            for (name, _), observation in zip(tests, list_observations(copies, part), strict=True)
        ]


def keep_first_views(test_set: LabeledKeypoints) -> LabeledKeypoints:
    """Return `test_set` with one view of each hand, as a live frame has."""
    return [
        (
            name,
            observation
            if observation.views is None
            else observation._replace(views=observation.views[:, :1]),
        )
        for name, observation in test_set
    ]


def measure_acceptance(
    enrollments: list[PoseLibrary], test_set: LabeledKeypoints, enrolled_count: int
) -> tuple[str, str]:
    """Return the true and false acceptance rates of `enrollments` on `test_set`.

    They are averaged over each run of `enrolled_count` consecutive names.
    """
    true_accepts, false_accepts = [], []
    for enrollment in enrollments:
        names = [*enrollment.thresholds] * 2
        for enrolled_names in (
            names[start : start + enrolled_count] for start in range(len(enrollment.thresholds))
        ):
            examples = [example for example in enrollment.examples if example.name in enrolled_names]
            library = calibrate_thresholds(enrollment.part, examples)
            matcher = ImageMatcher(replace(library, embedding_id=enrollment.embedding_id))
            for name, observation in test_set:
                match = matcher.match_pose(observation.values, observation.views)
                predicted_name = match.name if match and match.score >= ACCEPTANCE_THRESHOLD else None
                if name in enrolled_names:
                    true_accepts.append(predicted_name == name)
                else:
                    false_accepts.append(predicted_name is not None)
    return f"{np.mean(true_accepts):.1%}", f"{np.mean(false_accepts):.1%}"


def measure_dataset(directory: Path, part: PoseKind) -> Iterator[tuple[object, ...]]:
    """Yield a row of acceptance rates for the `part` images of `directory` under each light."""
    photos = shuffle_labeled_images(directory, seed=11)
    starts = range(0, min(5 * ENROLLMENT_COUNT, min(map(len, photos.values())) // 2 + 1), 5)
    enrollments = [enroll_images({n: paths[start:] for n, paths in photos.items()}, part) for start in starts]
    libraries_by_suffix = {"": enrollments}
    if part == "hand":
        libraries_by_suffix[", keypoints only"] = [
            replace(library, embedding_id=None) for library in enrollments
        ]
    for light in LIGHTING_GAINS:
        test_set = extract_keypoints(
            {name: paths[5 * len(starts) :] for name, paths in photos.items()}, part, light
        )
        trials = [(suffix, libraries, test_set) for suffix, libraries in libraries_by_suffix.items()]
        if part == "hand":
            trials.append((", one view", enrollments, keep_first_views(test_set)))
        for suffix, libraries, observations in trials:
            yield (
                f"{directory.name}, {light}{suffix}",
                len(test_set),
                *measure_acceptance(libraries, observations, (len(photos) + 1) // 2),
                *measure_acceptance(libraries, observations, 1),
            )


def measure_matching_ms(directory: Path) -> float:
    """Return the time to match 200 poses: 40 copies of those in `directory`, as values do not matter."""
    examples = enroll_images(shuffle_labeled_images(directory, seed=11)).examples
    matcher = PoseMatcher(
        calibrate_thresholds(
            "body", [replace(example, name=f"{example.name}{n}") for example in examples for n in range(40)]
        )
    )
    return 1000 * float(
        np.median(timeit.repeat(lambda: matcher.match_pose(examples[0].values), number=1, repeat=2000))
    )


if __name__ == "__main__":
    data_directory = Path(sys.argv[1])
    print(f"matching against 200 poses: {measure_matching_ms(data_directory / 'yoga5'):.2f} ms")
    sets: dict[str, PoseKind] = {
        "yoga5": "body",
        "digits": "hand",
        "mudra-bharat6": "hand",
        "mudra-bharat25": "hand",
    }
    print_table(
        ("accepted", "photos", "half taught: taught", "untaught", "one taught: taught", "untaught"),
        [row for name, part in sets.items() for row in measure_dataset(data_directory / name, part)],
    )
