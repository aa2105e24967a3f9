"""Training, resuming, exporting and evaluating the image CNN on synthetic images."""

import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from stagefx.core.joints import JOINT_INDEX
from stagefx.core.observations import ACCEPTANCE_THRESHOLD
from stagefx.demo.synthetic.dancer_renderer import DancerView
from stagefx.demo.synthetic.frames import render_example_image, render_studio_backdrop
from stagefx.demo.synthetic.kinematics import compute_world_joints
from stagefx.demo.synthetic.poses import POSES, REST, DanceStep
from stagefx.evaluation.baselines import BASELINE_METHODS
from stagefx.inference.sessions import DEFAULT_SESSION_CONFIG
from stagefx.perception.recognizer import FrameRecognizer
from stagefx.show.schema.vision import VisionSettings
from stagefx.storage.formats.model_metadata import CHECKPOINT_FILE_TYPE, read_model_metadata
from stagefx.storage.output_files import validate_output
from stagefx.training.cnn.config import TrainingConfig
from stagefx.training.cnn.dataset import load_dataset
from stagefx.training.cnn.model import PoolingLayer
from stagefx.training.cnn.pipeline import calibrate_threshold, train_cnn
from stagefx.training.cnn.preparation import find_mirror_pair_names
from stagefx.vision.estimators.image_classifier import ImageClassifier
from stagefx.vision.preprocessing.subject_crops import compute_performer_crops
from stagefx.vision.still_image_estimator import StillImageEstimator
from support.released_samples import assert_keeps_released_keys, read_released_rows
from support.synthetic_costumes import draw_winged_costume
from support.synthetic_dancers import create_ensemble, write_dance_video, write_example_image
from support.synthetic_hands import render_hand_image

CLASS_NAMES = ("star", "tree")
SHORT_RUN = TrainingConfig("paper", epoch_count=4, size_px=32, batches_per_epoch=2, batch_size=16)
SMALL_RUN = TrainingConfig(epoch_count=10, size_px=96, cached_view_range=(1500, 1500), batch_size=32)
FRAME_SIZE = (480, 270)


@pytest.fixture(scope="module")
def dataset_directory(tmp_path_factory):
    """`train/` with 10 images of each class and of no pose, and `test/` with 4."""
    directory = tmp_path_factory.mktemp("cnn")
    for label in (*CLASS_NAMES, "_none"):
        for variation in range(14):
            split = "train" if variation < 10 else "test"
            pose = REST if label == "_none" else label
            write_example_image(directory / split / label / f"{variation}.jpg", pose, variation)
    return directory


@pytest.fixture(scope="module")
def dataset(dataset_directory):
    return load_dataset(dataset_directory / "test", "body")


@pytest.fixture(scope="module")
def cnn_file(dataset_directory, invoke_cli):
    path = dataset_directory / "model.onnx"
    result = invoke_cli("train", dataset_directory / "train", "-o", path, "--size", 96, "--epochs", 3)
    assert result.returncode == 0, result.stderr
    return path


def render_costume(pose, x, variation=0):
    """Return a studio frame with the winged costume in `pose` at `x`. `variation` changes its size."""
    frame = render_studio_backdrop(*FRAME_SIZE)
    view = DancerView(x, height=0.56 + 0.01 * variation)
    draw_winged_costume(frame, compute_world_joints(POSES.get(pose, REST)), view)
    return frame


def create_settings(**fields):
    return VisionSettings.model_validate({"threads": 1, **fields})


def train_until_halfway(dataset, output_path, config):
    """Train on `dataset` for `output_path`, and interrupt the run after half of the epochs of `config`."""

    def interrupt_training(task_name, completed_count, total_count):
        if completed_count >= total_count / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_cnn(dataset, output_path, config, interrupt_training)


def test_stochastic_pooling_samples_in_proportion_to_activation_in_training():
    torch.manual_seed(0)
    outputs = PoolingLayer("stochastic")(torch.tensor([[0.0, 1.0], [3.0, 0.0]]).expand(4000, 1, 2, 2))
    assert set(outputs.unique().tolist()) == {1, 3}
    assert (outputs == 3).float().mean().item() == pytest.approx(0.75, abs=0.03)


def test_stochastic_pooling_returns_weighted_mean_in_evaluation():
    output = PoolingLayer("stochastic").eval()(torch.tensor([[[[0.0, 1.0], [3.0, 0.0]]]]))
    assert output.item() == pytest.approx(2.5, abs=1e-3)


def test_trained_cnn_classifies_test_images_correctly_or_as_unknown(dataset_directory, cnn_file, invoke_cli):
    lines = invoke_cli("recognize", cnn_file, dataset_directory / "test", "--json").stdout.splitlines()
    predictions = [(row["file"].split("/")[-2], row["pose"]) for row in map(json.loads, lines)]
    assert all(actual in (expected, None) for expected, actual in predictions)
    assert np.mean([actual == expected for expected, actual in predictions if expected in CLASS_NAMES]) > 0.7


def test_cues_fire_for_the_performer_and_zone_in_which_cnn_recognizes_pose(tmp_path, cnn_file, invoke_cli):
    dancers = create_ensemble(
        [DanceStep(REST, 0, 2.3)], [DanceStep(REST, 0, 1), DanceStep("star", 0.3, 1)], height=0.6
    )
    video = write_dance_video(tmp_path / "dance.mp4", dancers, fps=10)
    (tmp_path / "show.yaml").write_text(
        f"poses: {cnn_file}\n"
        "vision: {performers: 2}\n"
        "zones: {left: [0, 0, 0.5, 1], right: [0.5, 0, 1, 1]}\n"
        "triggers:\n"
        "  - {name: first, when: {pose: star, who: performer 1}}\n"
        "  - {name: second, when: {pose: star, who: performer 2}}\n"
        "  - {name: left, when: {pose: star, zone: left}}\n"
        "  - {name: right, when: {pose: star, zone: right}}\n"
    )
    lines = invoke_cli("rehearse", tmp_path / "show.yaml", video.path, "--json").stdout.splitlines()
    fires = [row for row in map(json.loads, lines) if "trigger" in row]
    assert [row["trigger"] for row in fires] == ["second", "right"]
    assert 1.3 < fires[0]["time"] < 2.3


def test_cnn_of_detectable_bodies_reports_nothing_without_performer(cnn_file):
    image = render_example_image(POSES["star"], 20)
    observation = FrameRecognizer([cnn_file], create_settings()).recognize_performers(
        [], (640, 540), 0, image
    )
    assert observation.subjects == ()


def test_crop_from_wrong_joints_moves_to_performer(cnn_file):
    image = render_example_image(POSES["star"], 20)
    [performer] = StillImageEstimator().detect_performers(image)
    pixels = performer.keypoints.pixels
    wrong_pixels = pixels.mean(0) + (pixels - pixels.mean(0)) * (1.4, 1.4, 1) + (70, 0, 0)
    classifier = ImageClassifier(cnn_file, DEFAULT_SESSION_CONFIG)
    [match] = classifier.classify_performer(image, replace(performer.keypoints, pixels=wrong_pixels))
    assert match.name == "star"
    assert match.score >= ACCEPTANCE_THRESHOLD


def test_cnn_locates_and_recognizes_costume_in_which_nobody_is_detected(tmp_path):
    for pose in (*CLASS_NAMES, "_none"):
        (tmp_path / pose).mkdir()
        for variation in range(4):
            cv2.imwrite(tmp_path / pose / f"{variation}.png", render_costume(pose, 0.5, 2 * variation))
    dataset, path = load_dataset(tmp_path, "body"), tmp_path / "costume.onnx"
    assert dataset.measure_undetected_fraction() > 0.5
    train_cnn(dataset, path, SMALL_RUN)
    recognizer = FrameRecognizer([path], create_settings(exclude=[[0.6, 0, 1, 1]]))
    included, excluded = (
        recognizer.recognize_performers([], FRAME_SIZE, 0, render_costume("star", x, 3)).classification
        for x in (0.3, 0.75)
    )
    [match] = included.matches
    assert (match.name, match.score >= ACCEPTANCE_THRESHOLD) == ("star", True)
    assert included.position == pytest.approx((0.3, 0.93), abs=0.08)
    assert excluded is None


def test_close_ups_are_cropped_around_hand(tmp_path):
    (tmp_path / "open").mkdir()
    cv2.imwrite(tmp_path / "open" / "0.png", render_hand_image("open"))
    dataset = load_dataset(tmp_path)
    assert dataset.part == "hand"
    assert [sample.is_detected for sample in dataset.samples] == [True]


def test_hand_that_hand_model_misses_is_cropped_at_wrist():
    [performer] = StillImageEstimator().detect_performers(render_example_image(POSES["star"], 0))
    crops = compute_performer_crops(performer.keypoints, "hand")
    assert crops.keys() == {"left", "right"}
    for side, crop in crops.items():
        wrist = performer.keypoints.pixels[JOINT_INDEX[f"{side}_wrist"]]
        assert math.dist(crop[:2], wrist[:2]) < crop.side_px / 2


def test_only_poses_that_mirror_each_other_are_sided(tmp_path):
    poses = {"left": POSES["kite"], "right": POSES["kite"].mirror_sides(), "tree": POSES["tree"]}
    for name, pose in poses.items():
        for variation in range(3):
            write_example_image(tmp_path / name / f"{variation}.jpg", pose, variation)
    assert find_mirror_pair_names(load_dataset(tmp_path, "body")) == ("left", "right")


def test_train_rejects_pooling_for_pretrained_architecture(tmp_path, invoke_cli):
    options = "--architecture", "pretrained", "--pooling", "max"
    result = invoke_cli("train", tmp_path, "-o", tmp_path / "model.onnx", *options)
    assert result.returncode == 1
    assert "--pooling max applies only to --architecture paper" in result.stderr


def test_resumed_run_has_same_history_as_uninterrupted_run(tmp_path, dataset):
    output_path = tmp_path / "resumed.onnx"
    train_until_halfway(dataset, output_path, SHORT_RUN)
    assert (tmp_path / "resumed.onnx.checkpoint").exists()
    validate_output(tmp_path / "resumed.onnx.checkpoint", CHECKPOINT_FILE_TYPE)
    assert train_cnn(dataset, output_path, SHORT_RUN).notes[0] == "resumed after epoch 2"
    expected_history = train_cnn(dataset, tmp_path / "uninterrupted.onnx", SHORT_RUN).metadata.history
    assert np.allclose(read_model_metadata(output_path).history, expected_history, atol=1e-3)
    assert not list(tmp_path.glob("*.checkpoint"))


def test_run_with_other_settings_neither_uses_nor_discards_checkpoint(tmp_path, dataset):
    output_path = tmp_path / "model.onnx"
    train_until_halfway(dataset, output_path, SHORT_RUN)
    other_result = train_cnn(dataset, output_path, replace(SHORT_RUN, seed=1))
    assert not any(note.startswith("resumed") for note in other_result.notes)
    assert train_cnn(dataset, output_path, SHORT_RUN).notes[0] == "resumed after epoch 2"


@pytest.mark.parametrize(("recognizer_fixture", "min_plot_count"), [("cnn_file", 3), ("poses_file", 1)])
def test_evaluate_reports_metrics_for_cnn_and_pose_file(
    request, tmp_path, dataset_directory, invoke_cli, recognizer_fixture, min_plot_count
):
    recognizer_path, report_path = request.getfixturevalue(recognizer_fixture), tmp_path / "report.html"
    result = invoke_cli("evaluate", recognizer_path, dataset_directory / "test", "-o", report_path, "--json")
    metrics = json.loads(result.stdout)
    assert_keeps_released_keys("evaluate-recognizer", [metrics])
    assert metrics["pictures"] == 12
    assert metrics["accuracy"] > 0.7
    assert report_path.read_text("utf-8").count("data:image/") >= min_plot_count


def test_baseline_methods_keep_released_keys():
    [row] = read_released_rows("evaluate-compare")
    assert row["compared"].keys() <= BASELINE_METHODS.keys()


def test_evaluate_rejects_training_set_as_test_set(tmp_path, dataset_directory, cnn_file, invoke_cli):
    result = invoke_cli("evaluate", cnn_file, dataset_directory / "train", "-o", tmp_path / "report.html")
    assert result.returncode == 1
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("negative_confidences", "expected_threshold"), [([], 0.88), ([0.1], 0.75), ([0.8], 0.8), ([0.99], 0.9)]
)
def test_threshold_is_lowered_only_as_far_as_negatives_allow(negative_confidences, expected_threshold):
    confidences = np.array([0.88, *negative_confidences])[:, None]
    labels = [0] + [1] * len(negative_confidences)
    assert calibrate_threshold(confidences, labels) == pytest.approx(expected_threshold)
