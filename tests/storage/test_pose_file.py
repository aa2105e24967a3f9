"""Reading and writing pose files."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from stagefx.core.errors import StagefxError
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.evaluation.prediction import predict_poses
from stagefx.storage.formats.pose_file import read_pose_file, read_pose_index, write_pose_file
from support.synthetic_dancers import write_example_image

SAMPLE_PATH = Path(__file__).parents[1] / "samples" / "version-1.poses"


def copy_sample_with_index_changes(path, **changes):
    with zipfile.ZipFile(SAMPLE_PATH) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            target.writestr(
                name, json.dumps(json.loads(content) | changes) if name == "index.json" else content
            )
    return path


def test_version_1_file_recognizes_pose(tmp_path):
    assert read_pose_index(SAMPLE_PATH) == ("body", ("star", "tree"), {})
    ((_, match, _),) = predict_poses(SAMPLE_PATH, [write_example_image(tmp_path / "a.jpg", "tree", 7)])
    assert match.name == "tree" and match.score >= ACCEPTANCE_THRESHOLD


def test_library_round_trips(tmp_path):
    library = read_pose_file(SAMPLE_PATH)
    write_pose_file(tmp_path / "copy.poses", library)
    copy = read_pose_file(tmp_path / "copy.poses")
    assert copy.thresholds == library.thresholds
    assert [(example.name, example.source, example.values.tolist()) for example in copy.examples] == [
        (example.name, example.source, example.values.tolist()) for example in library.examples
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "newer stagefx"),
        ({"part": "hand"}, "damaged"),
        ({"thresholds": {"star": 0.2}}, "damaged"),
        ({"thresholds": {"star": 0.2, "tree": 0}}, "damaged"),
        ({"thresholds": ["star"]}, "damaged"),
    ],
)
def test_inconsistent_index_is_rejected(tmp_path, changes, message):
    with pytest.raises(StagefxError, match=message):
        read_pose_file(copy_sample_with_index_changes(tmp_path / "a.poses", **changes))


def test_flipped_byte_raises_error_or_leaves_examples_unchanged(tmp_path):
    rng, expected_library = np.random.default_rng(0), read_pose_file(SAMPLE_PATH)
    for _ in range(200):
        content = bytearray(SAMPLE_PATH.read_bytes())
        content[rng.integers(len(content))] ^= int(rng.integers(1, 256))
        (tmp_path / "a.poses").write_bytes(content)
        try:
            library = read_pose_file(tmp_path / "a.poses")
        except StagefxError:
            continue
        assert [example.values.tolist() for example in library.examples] == [
            example.values.tolist() for example in expected_library.examples
        ]
