"""The functions that jobs call. They import their dependencies lazily, so only the subprocess loads them."""

from pathlib import Path

from stagefx.core.errors import Diagnostic
from stagefx.core.observations import PoseKind
from stagefx.core.progress import ProgressCallback
from stagefx.storage.formats.background_index import SetBuildConfig


def enroll_poses(
    examples_directory: Path, output_path: Path, kind: PoseKind, is_sided: bool, progress: ProgressCallback
) -> list[Diagnostic]:
    """Enrol the poses of `kind` in `examples_directory`, write `output_path`, and return the warnings.

    `is_sided` distinguishes a pose from its mirror image. `progress` receives progress updates.
    """
    from stagefx.rehearsal.example_check import check_examples
    from stagefx.storage.formats.pose_file import POSE_FILE_TYPE, write_pose_file
    from stagefx.storage.output_files import validate_output
    from stagefx.training.enrollment.poses import DEFAULT_ENROLLMENT_OPTIONS, enroll_examples

    validate_output(output_path, POSE_FILE_TYPE)
    result = enroll_examples(examples_directory, kind, is_sided, progress)
    write_pose_file(output_path, result.poses)
    if kind == "choreography":
        return result.diagnostics
    checks = check_examples(output_path, examples_directory, DEFAULT_ENROLLMENT_OPTIONS, progress)
    return result.diagnostics + [warning for check in checks for warning in check.diagnostics]


def build_set(set_directory: Path, config: SetBuildConfig, progress: ProgressCallback) -> list[str]:
    """Build the set in `set_directory` with `config`, reporting to `progress`, and return the warnings."""
    from stagefx.backgrounds import set_builder

    return list(map(str, set_builder.build_set(set_directory, config, progress).warnings))


def add_similar_images(set_directory: Path, name: str, progress: ProgressCallback) -> list[str]:
    """Add images similar to `name` to `set_directory`, reporting to `progress`, and return the warnings."""
    from stagefx.backgrounds import set_builder

    return list(map(str, set_builder.add_similar_images(set_directory, name, progress=progress).warnings))


def rehearse_show(show_path: Path, video_path: Path, progress: ProgressCallback) -> dict[str, object]:
    """Rehearse `show_path` against `video_path`, reporting to `progress`, and return the encoded result."""
    from stagefx.project.loader import load_project
    from stagefx.rehearsal.json_encoding import encode_rehearsal
    from stagefx.rehearsal.runner import run_rehearsal

    return encode_rehearsal(run_rehearsal(load_project(show_path), video_path, progress))
