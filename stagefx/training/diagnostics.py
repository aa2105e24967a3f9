"""Warnings about a single example file."""

from dataclasses import dataclass
from pathlib import Path
from typing import override

from stagefx.camera.video_reader import VideoReader
from stagefx.core.errors import Diagnostic


@dataclass(frozen=True, slots=True)
class ExampleDiagnostic(Diagnostic):
    """A warning whose `message` omits its subject, `path`, so that a page can show it beside the file."""

    @override
    def __str__(self) -> str:
        return f"{self.path} {super().__str__()}"


def create_exclusion_warning(path: Path, label: str, reason: object, span: object = None) -> Diagnostic:
    """Return the warning that `path`, an example of `label`, or its part `span`, is not used for `reason`."""
    message = f"at {span} is left out: {reason}" if span else f"is left out: {reason}"
    return ExampleDiagnostic("example_excluded", message, names=(label,), path=path)


def create_outlier_warning(path: Path, label: str) -> Diagnostic:
    """Return the warning that `path` is far from every other example of `label`."""
    message = f'is unlike every other example of "{label}"'
    return ExampleDiagnostic("outlier_example", message, "check that it belongs", (label,), path)


def list_damage_warnings(video: VideoReader) -> list[Diagnostic]:
    """Return a warning about the damaged frames that were read from `video`, if there were any."""
    message = video.describe_damage()
    return [ExampleDiagnostic("damaged_video", message, path=video.path)] if message else []
