"""Building a pose library from examples, with warnings about what would fail on stage."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from stagefx.core.arrays import FloatArray
from stagefx.core.errors import Diagnostic
from stagefx.core.observations import PoseKind
from stagefx.core.progress import ProgressCallback, ignore_progress
from stagefx.inference.model_store import get_hand_embedding_id
from stagefx.recognition.pose_matcher import calibrate_thresholds
from stagefx.show.schema.vision import VisionSettings
from stagefx.storage.formats.pose_file import NO_POSE_LABEL, PoseLibrary
from stagefx.training.enrollment.body_examples import collect_body_examples
from stagefx.training.enrollment.mudra_examples import collect_mudra_examples
from stagefx.training.enrollment.validation import validate_poses
from stagefx.training.example_clips import find_examples
from stagefx.training.example_video import DEFAULT_PERFORMER_COUNT
from stagefx.training.examples import require_examples


@dataclass(frozen=True)
class PoseEnrollmentConfig:
    """Tuning values for enrolling a held pose or a mudra."""

    min_example_count: int = 3
    """A pose with fewer examples gets a warning."""


_CONFIG = PoseEnrollmentConfig()


@dataclass(frozen=True)
class EnrollmentOptions:
    """The options of `stagefx teach` that say where in the examples to look."""

    marks: Sequence[str] = ()
    """As in `find_examples`."""
    dancer_index: int | None = None
    """As in `select_dancer`."""
    performer_count: int | None = None
    """The most dancers to track in a video."""
    rotation_deg: int = 0
    """Videos are rotated clockwise by this angle."""

    def create_vision_settings(self, kind: PoseKind) -> VisionSettings:
        """Return the settings with which the videos of `kind` are tracked."""
        default_count = 1 if kind == "movement" else DEFAULT_PERFORMER_COUNT
        return VisionSettings(performers=self.performer_count or default_count, rotate=self.rotation_deg)


DEFAULT_ENROLLMENT_OPTIONS = EnrollmentOptions()


class EnrollmentResult(NamedTuple):
    """A pose library, and the warnings about the examples that it was built from."""

    poses: PoseLibrary
    diagnostics: list[Diagnostic]


def enroll_examples(
    examples_path: Path,
    kind: PoseKind = "body",
    is_sided: bool = False,
    progress: ProgressCallback = ignore_progress,
    options: EnrollmentOptions = DEFAULT_ENROLLMENT_OPTIONS,
) -> EnrollmentResult:
    """Build a library of `kind` from `examples_path`: a directory, or a video with the marks of `options`.

    With `is_sided`, a mirror image is another pose. Progress is reported to `progress`.
    """
    settings = options.create_vision_settings(kind)
    if kind == "choreography":
        from stagefx.training.enrollment.choreographies import enroll_choreographies

        return EnrollmentResult(*enroll_choreographies(examples_path, settings, progress))
    example_set = find_examples(examples_path, options.marks)
    if kind == "movement":
        from stagefx.training.enrollment.movements import enroll_movements

        return EnrollmentResult(*enroll_movements(example_set, settings, is_sided, progress))
    diagnostics: list[Diagnostic] = []
    held_shapes: list[FloatArray] = []
    if kind == "hand":
        examples = collect_mudra_examples(example_set, settings, options.dancer_index, progress, diagnostics)
    else:
        examples, held_shapes = collect_body_examples(
            example_set, settings, options.dancer_index, progress, diagnostics
        )
    require_examples(example_set.labels, examples, diagnostics)
    for label, count in Counter(example.name for example in examples).items():
        if label != NO_POSE_LABEL and count < _CONFIG.min_example_count:
            message = f'"{label}" has only {count} usable example(s)'
            diagnostics.append(Diagnostic("too_few_examples", message, "five make it dependable", (label,)))
    poses = replace(
        calibrate_thresholds(kind, examples, is_sided),
        embedding_id=get_hand_embedding_id() if kind == "hand" else None,
        held_shapes=tuple(held_shapes),
    )
    return EnrollmentResult(poses, diagnostics + validate_poses(poses, example_set.directory))
