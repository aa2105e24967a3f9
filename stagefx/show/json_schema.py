"""The JSON Schema from which editors complete a show file, and from which the studio builds its forms."""

import json
from typing import Any, get_args, override

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from stagefx.show.schema.field_types import OneOrMany, Seconds
from stagefx.show.schema.root import Show

SCHEMA_FILE_NAME = "show.schema.json"
_LIST_VALIDATOR = get_args(OneOrMany)[1].func
_DURATION_VALIDATOR = get_args(Seconds)[1].func


def _uses_validator(schema: Any, validator: object) -> bool:
    """Return whether the core `schema`, or one that it wraps, calls `validator`."""
    if schema.get("function", {}).get("function") is validator:
        return True
    return "schema" in schema and _uses_validator(schema["schema"], validator)


class _InputSchemaGenerator(GenerateJsonSchema):
    """Describes the input that a show file may contain, where pydantic would describe the parsed value."""

    @override
    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        json_schema = super().function_before_schema(schema)
        accepts_single_item = schema["function"]["function"] is _LIST_VALIDATOR
        return {"anyOf": [json_schema["items"], json_schema]} if accepts_single_item else json_schema

    @override
    def str_schema(self, schema: Any) -> JsonSchemaValue:
        # An editor parses `label: 1812` as a number, and stagefx as a string.
        return super().str_schema(schema) | {"type": ["string", "number"]}

    @override
    def default_schema(self, schema: Any) -> JsonSchemaValue:
        json_schema = super().default_schema(schema)
        default = json_schema.pop("default", None)
        if isinstance(default, float) and _uses_validator(schema, _DURATION_VALIDATOR):
            default = f"{1000 * default:g}ms" if 0 < default < 1 else f"{default:g}s"
        return json_schema | {"default": default} if isinstance(default, str | int | float) else json_schema

    @override
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def build_json_schema() -> dict[str, Any]:
    """Return the JSON Schema of a show file."""
    schema = Show.model_json_schema(schema_generator=_InputSchemaGenerator)
    for name, section in schema["properties"].items():
        # A section is null if all its items are commented out.
        annotations = {key: section.pop(key) for key in ("description", "default") if key in section}
        schema["properties"][name] = {"anyOf": [section, {"type": "null"}], **annotations}
    return {"$schema": _InputSchemaGenerator.schema_dialect, **schema, "title": "A stagefx show"}


def format_json_schema() -> str:
    """Return the content of `SCHEMA_FILE_NAME`."""
    return json.dumps(build_json_schema(), indent=1) + "\n"
