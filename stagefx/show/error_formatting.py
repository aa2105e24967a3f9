"""Converting pydantic's validation errors to diagnostics that use the show file's keys and line numbers."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from stagefx.show.diagnostics import KeyPath, ShowDiagnostic
from stagefx.show.schema.root import Show
from stagefx.show.suggestions import find_closest_match, format_suggestion
from stagefx.show.yaml.document import YamlDocument, get_nested_value

LocatedError = tuple[KeyPath, ErrorDetails]

_TYPE_DESCRIPTIONS = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "bool": "true or false",
    "string": "text",
    "tuple": "a list, like [a, b] or with a dash before each item",
    "arguments": "a list, like [a, b]",
    "dict": "keys and values, like {key: value}",
    "model": "keys and values, like {key: value}",
}
"""By the first word of pydantic's error type."""
_MAPPING_EXAMPLES: dict[str | int, str] = {
    "when": "pose: warrior",
    "listen": "after: 10s",
    "remote": "port: 9500",
}
_SUBJECT_REPLACEMENTS = {"Input": "it", "String": "the text", "Tuple": "the list", "Value": "it"}


def get_error_key_path(document: YamlDocument, error: ErrorDetails) -> KeyPath:
    """Return the location of `error` without union tags and keys that are absent from `document`."""
    key_path: KeyPath = ()
    value: Any = document.data
    for key in error["loc"]:
        keys = range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
        if key in keys:
            key_path, value = (*key_path, key), value[key]
    return key_path


def format_schema_errors(document: YamlDocument, errors: list[LocatedError]) -> Iterator[ShowDiagnostic]:
    """Yield a diagnostic for each of `errors` in `document`, except those that another error causes."""
    reported_key_paths = set(document.omitted_key_paths)
    for key_path, error in errors:
        if error["type"] == "extra_forbidden":
            parent_path, key = key_path[:-1], str(key_path[-1])
            mapping = get_nested_value(document.data, parent_path)
            unused_keys = [
                name for name in _list_valid_keys(error["loc"][:-1], mapping) if name not in mapping
            ]
            reported_key_paths.add((*parent_path, find_closest_match(key, unused_keys) or key))
            message = f'there is no key "{key}" here{format_suggestion(key, unused_keys)}'
            yield document.create_diagnostic(key_path, _format_label(document, parent_path) + message)
    incomplete_key_paths = {key_path[:-1] for key_path in document.omitted_key_paths}
    for key_path, error in errors:
        if error["type"] == "missing":
            is_consequence = (*key_path, error["loc"][-1]) in reported_key_paths
        else:
            is_consequence = key_path in incomplete_key_paths or (
                error["type"] == "too_short" and _has_invalid_item(key_path, errors)
            )
        if error["type"] != "extra_forbidden" and not is_consequence:
            yield create_labeled_diagnostic(document, key_path, _format_error_message(error))


def create_labeled_diagnostic(document: YamlDocument, key_path: KeyPath, message: str) -> ShowDiagnostic:
    """Return a diagnostic at `key_path` in `document`, with `message` prefixed by the cue and key."""
    return document.create_diagnostic(key_path, _format_label(document, key_path) + message)


def _has_invalid_item(list_path: KeyPath, errors: list[LocatedError]) -> bool:
    return any(key_path[:-1] == list_path for key_path, _ in errors)


def _format_error_message(error: ErrorDetails) -> str:
    error_type, context, value = error["type"], error.get("ctx", {}), error["input"]
    if error_type == "missing":
        return f'"{key}" is missing' if isinstance(key := error["loc"][-1], str) else "the list is too short"
    if error_type == "union_tag_not_found":
        typo = find_closest_match("type", value) if isinstance(value, dict) else None
        return f'there is no key "{typo}" here; did you mean "type"?' if typo else '"type" is missing'
    if error_type in ("literal_error", "union_tag_invalid"):
        word = str(context.get("tag", value))
        choices = str(context.get("expected") or context["expected_tags"]).split("'")[1::2]
        return f'"{word}" is not known{format_suggestion(word, choices)}'
    expected = _TYPE_DESCRIPTIONS.get(error_type.split("_")[0])
    if expected and error_type.endswith(("_type", "_parsing", "_number")):
        expected = expected.replace("key: value", _MAPPING_EXAMPLES.get(error["loc"][-1], "key: value"))
        actual = f'"{value}"' if isinstance(value, str) else "a list" if isinstance(value, list) else "keys"
        return f"expected {expected}, not {actual}"
    message = error["msg"].removeprefix("Value error, ").replace(" after validation", "")
    for subject, replacement in _SUBJECT_REPLACEMENTS.items():
        message = message.replace(f"{subject} should", f"{replacement} should")
    return message


def _format_label(document: YamlDocument, key_path: KeyPath) -> str:
    """Return the message prefix for `key_path` in `document`, such as "cue 12, hold: "."""
    names = [key for key in key_path if isinstance(key, str)]
    if len(key_path) > 1 and key_path[0] in ("cues", "triggers", "controls") and isinstance(key_path[1], int):
        item = get_nested_value(document.data, key_path[:2])
        title = item.get("number", item.get("name")) if isinstance(item, dict) else None
        item_type = names[0].removesuffix("s")
        names = [f"{item_type} {title}" if isinstance(title, str) else f"a {item_type}", *names[1:][-1:]]
    return f"{', '.join(names)}: " if names else ""


def _list_valid_keys(location: KeyPath, mapping: dict[str, Any]) -> list[str]:
    """Return the keys of the model at pydantic's `location`; in a union, the model closest to `mapping`."""
    models: list[type[BaseModel]] = [Show]
    for key in location:
        fields = [model.model_fields[key] for model in models if key in model.model_fields]
        field_models = [model for field in fields for model in _list_models(field.annotation)]
        models = field_models or [model for model in models if key in _get_union_tags(model)] or models
    key_lists = ([field.alias or name for name, field in model.model_fields.items()] for model in models)
    return max(key_lists, key=lambda keys: len(mapping.keys() & keys))


def _get_union_tags(model: type[BaseModel]) -> tuple[object, ...]:
    type_field = model.model_fields.get("type")
    return (model.__name__, *get_args(type_field and type_field.annotation))


def _list_models(annotation: Any) -> list[type[BaseModel]]:
    """Return the pydantic models that occur at any depth of the type `annotation`."""
    if arguments := get_args(annotation):
        return [model for argument in arguments for model in _list_models(argument)]
    return [annotation] if isinstance(annotation, type) and issubclass(annotation, BaseModel) else []
