"""`teach`, `recognize` and `track` on images and videos, with the real models."""

import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from stagefx.core.errors import StagefxError
from stagefx.demo.synthetic.poses import REST, DanceStep
from stagefx.storage.formats.pose_file import write_pose_file
from stagefx.training.enrollment.poses import enroll_examples
from support.cli_runner import run_cli
from support.json_rows import parse_json_rows
from support.predictions import predict_pose_names
from support.released_samples import SAMPLE_DIRECTORY, assert_keeps_released_keys
from support.synthetic_dancers import (
    create_dancer,
    create_ensemble,
    render_frames,
    write_dance_video,
    write_example_image,
)
from support.synthetic_hands import FINGER_CURLS_BY_MUDRA, render_hand_image


def test_recognize_prints_row_for_every_image(examples_directory, tmp_path):
    assert run_cli("teach", examples_directory, "-o", tmp_path / "new" / "a.poses").returncode == 0
    for name in ("kite", "tree", "warrior"):
        write_example_image(tmp_path / "tests" / f"{name}.jpg", name, 6)
    (tmp_path / "tests" / "empty.jpg").touch()
    Image.new("RGB", (300, 200), "grey").save(tmp_path / "tests" / "bare.PNG")
    rows = parse_json_rows(run_cli("recognize", tmp_path / "new" / "a.poses", tmp_path / "tests", "--json"))
    assert [row["pose"] for row in rows] == [None, None, None, "tree", "warrior"]
    assert [row["nearest"] is None for row in rows] == [True, True, False, False, False]
    assert_keeps_released_keys("recognize", rows)


def test_unusable_examples_are_reported_and_others_are_enrolled(examples_directory, tmp_path):
    pose_directory = shutil.copytree(examples_directory / "tree", tmp_path / "नृत्य é")
    (pose_directory / "empty.jpg").touch()
    (pose_directory / "cut.jpg").write_bytes((pose_directory / "1.jpg").read_bytes()[:2000])
    (pose_directory / "clip.mov").write_text("no clip")
    for hidden_name in (".DS_Store", "._1.jpg"):
        (pose_directory / hidden_name).write_bytes(b"\0\5\26\7")
    Image.new("RGB", (300, 200), "grey").save(pose_directory / "bare.JPG")
    duet = next(
        render_frames(create_ensemble([DanceStep("star", 0, 1)], [DanceStep("tree", 0, 1)], height=0.65))
    )[1]
    Image.fromarray(duet[..., ::-1]).save(pose_directory / "duet.jpg")
    result = enroll_examples(tmp_path)
    assert [example.name for example in result.poses.examples] == ["नृत्य é"] * 5
    expected_reasons = {"bare.JPG": "nobody", "clip.mov": "not a video", "cut.jpg": "cannot be read"}
    expected_reasons |= {"duet.jpg": "2 dancers", "empty.jpg": "empty, or not a picture"}
    for warning, (name, reason) in zip(map(str, result.diagnostics), expected_reasons.items(), strict=True):
        assert name in warning and reason in warning


def test_prediction_is_independent_of_exif_orientation_and_format(poses_file, tmp_path):
    upright = Image.open(write_example_image(tmp_path / "upright.png", "warrior", 6))
    transpose = Image.Transpose
    transforms = [None, transpose.FLIP_LEFT_RIGHT, transpose.ROTATE_180, transpose.FLIP_TOP_BOTTOM]
    transforms += [transpose.TRANSPOSE, transpose.ROTATE_90, transpose.TRANSVERSE, transpose.ROTATE_270]
    for orientation, transform in enumerate(transforms, 1):
        (exif := Image.Exif())[0x0112] = orientation
        (upright if transform is None else upright.transpose(transform)).save(
            tmp_path / f"{orientation}.jpg", exif=exif
        )
    upright.save(tmp_path / "heic.jpg", format="HEIF")
    upright.convert("CMYK").save(tmp_path / "cmyk.jpg")
    Image.fromarray(np.asarray(upright.convert("L"), np.uint16) * 257).save(tmp_path / "deep.png")
    assert predict_pose_names(poses_file, sorted(tmp_path.iterdir())) == ["warrior"] * 12


def test_video_enrolls_held_pose_but_not_rest_pose(tmp_path):
    dancer = create_dancer(DanceStep(REST, 0, 2.5), DanceStep("kite", 0.5, 1.2), DanceStep(REST, 0.5, 1.5))
    write_dance_video(tmp_path / "examples" / "kite" / "take.mp4", [dancer], fps=10)
    write_pose_file(tmp_path / "a.poses", enroll_examples(tmp_path / "examples").poses)
    image_paths = [
        write_example_image(tmp_path / f"{index}.jpg", pose, 6) for index, pose in enumerate(("kite", REST))
    ]
    assert predict_pose_names(tmp_path / "a.poses", image_paths) == ["kite", None]


def test_single_example_is_enrolled_with_warning(tmp_path):
    write_example_image(tmp_path / "star" / "1.jpg", "star")
    result = enroll_examples(tmp_path)
    [diagnostic] = result.diagnostics
    assert list(result.poses.thresholds) == ["star"]
    assert "only 1 usable" in diagnostic.message


def test_mudras_are_taught_from_close_ups(tmp_path):
    for name in FINGER_CURLS_BY_MUDRA:
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.rot90(render_hand_image(name, 4)))
        if name != "horns":
            (pose_directory := tmp_path / "examples" / name).mkdir(parents=True)
            for seed in range(3):
                cv2.imwrite(str(pose_directory / f"{seed}.png"), render_hand_image(name, seed))
    Image.new("RGB", (300, 200), "grey").save(pose_directory / "gloved.png")
    result = enroll_examples(tmp_path / "examples", "hand")
    write_pose_file(tmp_path / "a.poses", result.poses)
    image_paths = [tmp_path / f"{name}.png" for name in FINGER_CURLS_BY_MUDRA]
    assert predict_pose_names(tmp_path / "a.poses", image_paths) == ["open", "scissors", "needle", None]
    assert "no hand is seen" in result.diagnostics[0].message


def test_pose_without_usable_example_fails_and_preserves_output(tmp_path):
    write_example_image(tmp_path / "examples" / "star" / "1.jpg", "star")
    (tmp_path / "examples" / "tree").mkdir()
    content = (SAMPLE_DIRECTORY / "body.poses").read_bytes()
    (output_path := tmp_path / "a.poses").write_bytes(content)
    result = run_cli("teach", tmp_path / "examples", "-o", output_path)
    assert result.returncode == 1 and 'no usable example of "tree"' in result.stderr
    assert "Traceback" not in result.stderr and output_path.read_bytes() == content


def test_examples_without_subdirectories_raise_error_with_remedy(tmp_path):
    write_example_image(tmp_path / "1.jpg", "star")
    with pytest.raises(StagefxError, match="give each pose a directory"):
        enroll_examples(tmp_path)


def test_track_prints_joints_for_every_frame(warrior_video):
    rows = parse_json_rows(run_cli("track", warrior_video.path, "--json", "--hands"))
    assert [row["frame"] for row in rows] == list(range(len(warrior_video.joints)))
    (performer,) = rows[60]["people"]
    assert performer["id"] == 1 and "hands" in performer
    assert np.linalg.norm(performer["joints"]["left_wrist"][:2] - warrior_video.joints[60][0][15]) < 15
