"""Trains the image CNN as `stagefx train` does, and tests it on held-out people.

    python -m benchmarks.cnn DATA [NAME...] [--architecture paper] [--epochs N] [--compare] [--keep DIRECTORY]

`cnn_datasets.py` defines the datasets, and `aist_poses.py` the 200 poses of `aist`. Each is tested through
the detector, as `stagefx evaluate` does, and `--joints` adds `stagefx teach` on the same files. With --keep,
a model that is already in DIRECTORY is tested without being trained again.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.harness.cnn_datasets import DATASET_WRITERS
from stagefx.core.errors import StagefxError
from stagefx.evaluation.baselines import compare_baselines_on_directories
from stagefx.evaluation.recognizer_metrics import RecognizerEvaluation, evaluate_recognizer
from stagefx.inference.sessions import SessionConfig
from stagefx.reports.evaluation.recognizer import format_percent
from stagefx.storage.formats.model_metadata import ModelMetadata
from stagefx.storage.formats.pose_file import write_pose_file
from stagefx.training.cnn.config import DEFAULT_EPOCH_COUNTS, TrainingConfig
from stagefx.training.cnn.dataset import load_dataset
from stagefx.training.cnn.pipeline import train_cnn
from stagefx.training.enrollment.poses import enroll_examples
from stagefx.training.examples import read_example_image
from stagefx.vision.estimators.image_classifier import ImageClassifier
from stagefx.vision.preprocessing.subject_crops import compute_stage_crop


def print_metrics(label: str, evaluation: RecognizerEvaluation) -> None:
    """Print the metrics of `evaluation` after `label`."""
    metrics = (f"{key} {format_percent(value)}" for key, value in evaluation.compute_metrics().items())
    print(f"{label}: {len(evaluation.trials)} images", *metrics, sep="; ", flush=True)


def measure_inference_ms(model_path: Path, image_path: Path) -> float:
    """Return the median CPU time of one crop of `image_path` through `model_path`, on one thread."""
    classifier, image = ImageClassifier(model_path, SessionConfig("cpu", 1)), read_example_image(image_path)
    times_ms = []
    for _ in range(50):
        start_s = time.process_time()
        classifier.run_model(image, compute_stage_crop(image))
        times_ms.append(1000 * (time.process_time() - start_s))
    return statistics.median(times_ms)


def benchmark_cnn(dataset_directory: Path, model_path: Path, config: TrainingConfig) -> ModelMetadata:
    """Print the test results of `model_path` on `dataset_directory`, training it with `config` if missing."""
    if not model_path.exists():
        start_s = time.process_time()
        train_cnn(load_dataset(dataset_directory / "train"), model_path, config)
        print(f"{model_path.stem}: trained in {time.process_time() - start_s:.0f} s of CPU time", flush=True)
    evaluation = evaluate_recognizer(model_path, dataset_directory / "test")
    print_metrics(model_path.stem, evaluation)
    print(f"  {measure_inference_ms(model_path, evaluation.trials[0].source.path):.1f} ms a crop", flush=True)
    assert evaluation.metadata
    return evaluation.metadata


def benchmark_joints(dataset_directory: Path, metadata: ModelMetadata) -> None:
    """Print the test results of a pose file for the part in `metadata`, taught from `dataset_directory`."""
    poses_path = dataset_directory.with_suffix(".poses")
    try:
        poses = enroll_examples(
            dataset_directory / "train", "hand" if metadata.part == "hand" else "body"
        ).poses
    except StagefxError as error:
        print(f"  teach: {str(error).splitlines()[0]}")
        return
    write_pose_file(poses_path, poses)
    print_metrics("  teach", evaluate_recognizer(poses_path, dataset_directory / "test"))


def benchmark_baselines(dataset_directory: Path, metadata: ModelMetadata) -> None:
    """Print the accuracy of the paper's other methods on `dataset_directory`, trained as in `metadata`."""
    accuracy_by_method, accuracy_by_person_count = compare_baselines_on_directories(
        metadata, dataset_directory / "train", dataset_directory / "test"
    )
    accuracy_by_method |= {f"from {count} people": value for count, value in accuracy_by_person_count.items()}
    for label, accuracy in accuracy_by_method.items():
        print(f"  {label:<26}{accuracy:7.1%}", flush=True)


def run_benchmarks(arguments: argparse.Namespace, directory: Path) -> None:
    """Run what the command line `arguments` selects, with datasets and models in `directory`."""
    architecture = arguments.architecture
    config = TrainingConfig(architecture, epoch_count=arguments.epochs or DEFAULT_EPOCH_COUNTS[architecture])
    for name in arguments.names or DATASET_WRITERS:
        if not (dataset_directory := directory / name).exists():
            DATASET_WRITERS[name](arguments.data, dataset_directory)
        metadata = benchmark_cnn(dataset_directory, directory / f"{name}-{architecture}.onnx", config)
        if arguments.joints:
            benchmark_joints(dataset_directory, metadata)
        if arguments.compare:
            benchmark_baselines(dataset_directory, metadata)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", choices=DATASET_WRITERS)
    parser.add_argument("--architecture", choices=DEFAULT_EPOCH_COUNTS, default=TrainingConfig.architecture)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--joints", action="store_true")
    parser.add_argument("--compare", action="store_true")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmarks(arguments, arguments.keep or Path(temporary_directory))
