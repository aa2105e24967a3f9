"""Sampling of example videos, and the diagnostics that enrollment returns."""

import shutil

import numpy as np
import pytest

from stagefx.camera.video_reader import VideoReader
from stagefx.training.enrollment.poses import enroll_examples
from stagefx.training.video_sampling import sample_video_frames
from support.synthetic_dancers import write_video


@pytest.mark.parametrize(
    ("fps", "target_count", "expected_indexes"),
    [(30, None, [0, 6, 12, 18]), (25, 100, [0, 5, 10, 15]), (25, 2, [0, 10]), (2, None, list(range(20)))],
)
def test_sampling_stride_depends_on_frame_rate_and_target_count(
    tmp_path, fps, target_count, expected_indexes
):
    path = write_video(tmp_path / "video.mp4", [np.zeros((64, 64, 3), np.uint8)] * 20, fps)
    assert [frame.index for frame in sample_video_frames(VideoReader(path), target_count)] == expected_indexes


def test_diagnostics_identify_pose_and_file_in_fields(tmp_path, examples_directory):
    (tmp_path / "tree").mkdir()
    shutil.copy(examples_directory / "tree/1.jpg", tmp_path / "tree")
    empty_path = tmp_path / "tree/empty.jpg"
    empty_path.touch()
    diagnostics = enroll_examples(tmp_path).diagnostics
    assert [(diagnostic.code, diagnostic.names, diagnostic.path) for diagnostic in diagnostics] == [
        ("example_excluded", ("tree",), empty_path),
        ("too_few_examples", ("tree",), None),
    ]
    assert str(diagnostics[0]) == f"{empty_path} {diagnostics[0].message}"
