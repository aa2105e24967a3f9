"""Loading a show with the files that it refers to, and validating and compiling it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from stagefx.core.errors import StagefxError
from stagefx.core.observations import PoseKind
from stagefx.cues.compilation.compiler import CompiledShow, compile_show
from stagefx.cues.compilation.step_compiler import StepCompiler
from stagefx.project.taught_names import read_taught_names
from stagefx.project.validation.choreography import validate_choreography_references
from stagefx.project.validation.files import validate_file
from stagefx.project.validation.media import validate_media
from stagefx.project.validation.references import validate_references
from stagefx.show.camera_source import classify_source, resolve_camera_source
from stagefx.show.diagnostics import (
    MAX_COLLECTED_ERRORS,
    ShowDiagnostic,
    ShowValidationError,
    ValidationIssue,
)
from stagefx.show.loader import ShowParseResult, parse_partial_show, validate_document
from stagefx.show.schema.root import Show
from stagefx.show.yaml.document import YamlDocument
from stagefx.show.yaml.parser import read_show_text
from stagefx.storage.formats.background_set import BackgroundSet, read_background_set


@dataclass(frozen=True)
class LoadedShow:
    """A valid show, with its source text, its compiled form and the indexes of its files."""

    path: Path
    text: str
    show: Show
    compiled: CompiledShow
    parts_by_name: Mapping[str, PoseKind]
    background_set: BackgroundSet | None
    warnings: tuple[ShowDiagnostic, ...]

    @property
    def camera_source(self) -> str:
        """The show's `camera`, with a video file's path resolved against the show's directory."""
        return resolve_camera_source(self.show.camera, self.path.parent)


def load_project(path: Path, text: str | None = None, decode_media: bool = False) -> LoadedShow:
    """Load the show file `path`, or raise `ShowValidationError` with every error.

    `text` replaces the file's content, to validate an unsaved edit. `decode_media` also tests the camera,
    backgrounds and music with their decoders, which the engine's process must not import.
    """
    text = read_show_text(path) if text is None else text
    return load_parsed_show(parse_partial_show(text, path), text, decode_media)


def load_show_sections(path: Path, sections: dict[str, Any]) -> LoadedShow:
    """Load a show that has only `sections`, so that errors elsewhere in the file `path` do not prevent it.

    `sections` is part of a `YamlDocument.data`. The result's `text` is empty.
    """
    document = YamlDocument(path, sections, line_numbers={(): 1})
    return load_parsed_show(validate_document(document), text="")


def load_parsed_show(parsed: ShowParseResult, text: str, decode_media: bool = False) -> LoadedShow:
    """Validate and compile `parsed`, the parse result of `text`. See `load_project` for `decode_media`."""
    show, path = parsed.show, parsed.document.path
    parts_by_name, durations_s, pose_issues = read_taught_names(show.poses)
    background_set, set_issues = _read_backgrounds(show)
    invalid_sections = set(parsed.invalid_sections)
    if pose_issues:
        invalid_sections.add("poses")
    if show.backgrounds and not background_set:
        invalid_sections.add("backgrounds")

    step_compiler = StepCompiler(path.parent, show.projector, background_set)
    all_issues = chain(
        pose_issues,
        set_issues,
        _validate_camera_file(show.camera, path.parent),
        validate_references(show, parts_by_name, step_compiler),
        validate_choreography_references(show, parts_by_name, durations_s),
        validate_media(show, step_compiler, path.parent) if decode_media else (),
    )
    independent_issues = (issue for issue in all_issues if issue.required_section not in invalid_sections)
    issues = list(islice(independent_issues, MAX_COLLECTED_ERRORS))
    reference_errors = [parsed.create_diagnostic(issue) for issue in issues if not issue.is_warning]
    if parsed.diagnostics or reference_errors:
        raise ShowValidationError([*parsed.diagnostics, *reference_errors])
    warnings = tuple(sorted(map(parsed.create_diagnostic, issues)))
    compiled = compile_show(show, parts_by_name, background_set, path.parent)
    return LoadedShow(path, text, show, compiled, parts_by_name, background_set, warnings)


def _read_backgrounds(show: Show) -> tuple[BackgroundSet | None, list[ValidationIssue]]:
    """Return the background set of `show`, if it is readable, and the issues of its index and images."""
    if show.backgrounds is None:
        return None, []
    try:
        background_set = read_background_set(show.backgrounds)
    except StagefxError as error:
        return None, [ValidationIssue(("backgrounds",), str(error))]
    paths = map(background_set.get_image_path, background_set.entries)
    return background_set, [issue for path in paths for issue in validate_file(path, ("backgrounds",))]


def _validate_camera_file(source: str, show_directory: Path) -> Iterator[ValidationIssue]:
    if classify_source(source, show_directory) == "file":
        for issue in validate_file(Path(resolve_camera_source(source, show_directory)), ("camera",)):
            # Only a warning, since `--source` and `rehearse` do not use the show's own camera.
            yield issue._replace(is_warning=True)
