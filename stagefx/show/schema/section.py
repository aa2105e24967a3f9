"""The base model of every mapping in a show file."""

import ast
import inspect
from itertools import pairwise
from typing import Any, cast

from pydantic import BaseModel, ConfigDict


def _add_field_descriptions(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """Copy the docstring of each own or inherited field of `model` into its JSON `schema`."""
    # pydantic's `use_attribute_docstrings` parses the source on import, which adds 20 ms of CPU to the start
    # of every process. This runs only when the JSON Schema is generated.
    for model_class in reversed(model.__mro__[: model.__mro__.index(ShowSection)]):
        [class_node] = ast.parse(inspect.getsource(model_class)).body
        for statements in pairwise(cast(ast.ClassDef, class_node).body):
            match statements:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(docstring))):
                    if field := model.model_fields.get(name):
                        schema["properties"][field.alias or name]["description"] = docstring


class ShowSection(BaseModel):
    """An immutable model that rejects unknown keys. Its field names are the YAML keys.

    The docstrings of a subclass and its fields are published in the JSON Schema, so they address dancers.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        json_schema_extra=_add_field_descriptions,
    )
