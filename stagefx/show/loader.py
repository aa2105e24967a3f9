"""Parsing a show file and validating it against the schema."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from stagefx.show.diagnostics import (
    MAX_COLLECTED_ERRORS,
    MAX_REPORTED_ERRORS,
    ShowDiagnostic,
    ShowValidationError,
    ValidationIssue,
)
from stagefx.show.error_formatting import create_labeled_diagnostic, format_schema_errors, get_error_key_path
from stagefx.show.schema.field_types import SHOW_DIRECTORY_CONTEXT_KEY
from stagefx.show.schema.root import Show
from stagefx.show.suggestions import find_closest_match
from stagefx.show.yaml.document import YamlDocument
from stagefx.show.yaml.parser import parse_yaml_document

_MAX_VALIDATION_ATTEMPTS = 8


@dataclass(frozen=True)
class ShowParseResult:
    """The valid part of a show and the errors in the rest, so that one run reports reference errors too."""

    show: Show
    document: YamlDocument
    """The source of `show`, without the invalid values."""
    original_document: YamlDocument
    diagnostics: tuple[ShowDiagnostic, ...]
    invalid_sections: frozenset[str | int]
    """The top-level keys from which a value was removed."""

    def create_diagnostic(self, issue: ValidationIssue) -> ShowDiagnostic:
        """Return `issue` with its line number, and prefixed with the cue or key that it concerns."""
        return create_labeled_diagnostic(self.document, issue.key_path, issue.message)


def parse_show(text: str, path: Path = Path("show.yaml")) -> Show:
    """Parse `text`, the content of `path`, or raise `ShowValidationError`. References are not validated."""
    result = parse_partial_show(text, path)
    if result.diagnostics:
        raise ShowValidationError(result.diagnostics)
    return result.show


def parse_partial_show(text: str, path: Path) -> ShowParseResult:
    """Parse `text`, the content of `path`, omitting invalid values. See `validate_document`."""
    return validate_document(parse_yaml_document(text, path))


def validate_document(document: YamlDocument) -> ShowParseResult:
    """Validate `document` against the schema, removing invalid values until the rest is a valid show.

    Raises `ShowValidationError` if there are too many errors for that.
    """
    original_document, diagnostics = document, list(document.diagnostics)
    invalid_sections = {key_path[0] for key_path in document.omitted_key_paths}
    context = {SHOW_DIRECTORY_CONTEXT_KEY: document.path.parent}
    for attempt in range(_MAX_VALIDATION_ATTEMPTS):
        try:
            show = Show.model_validate(document.data, context=context)
            return ShowParseResult(
                show, document, original_document, tuple(diagnostics), frozenset(invalid_sections)
            )
        except ValidationError as error:
            errors = [(get_error_key_path(document, item), item) for item in error.errors(include_url=False)]
        # The errors of later attempts are consequences of the removed values.
        if attempt == 0:
            diagnostics += format_schema_errors(document, errors[:MAX_COLLECTED_ERRORS])
        if len(errors) > MAX_REPORTED_ERRORS:
            break
        key_paths = {key_path for key_path, _ in errors}
        sections = {key_path[0] for key_path in key_paths if key_path}
        invalid_sections |= {find_closest_match(str(key), Show.model_fields) or key for key in sections}
        document = document.remove_key_paths(key_paths)
    raise ShowValidationError(diagnostics)
