"""Creating a show from the bundled template, and finding the show file in a directory."""

import json
from importlib import resources
from pathlib import Path

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.show.json_schema import SCHEMA_FILE_NAME, format_json_schema
from stagefx.show.schema.root import MAX_TITLE_LENGTH
from stagefx.show.yaml.editor import set_yaml_value
from stagefx.storage.atomic_write import write_atomically
from stagefx.storage.output_files import OutputFileType, validate_output

DEFAULT_SHOW_FILE_NAME = "show.yaml"
_SHOW_SUFFIXES = (".yaml", ".yml")
_SCHEMA_FILE_TYPE = OutputFileType(
    "the schema of a stagefx show", lambda file: "latency_budget" in json.load(file)["properties"]
)


def find_show_file(path: Path) -> Path:
    """Return the show file for `path`, which is that file or its directory. The file need not exist."""
    if path.is_file() or (path.suffix.lower() in _SHOW_SUFFIXES and not path.is_dir()):
        return path
    default_path = path / DEFAULT_SHOW_FILE_NAME
    candidates = [child for child in sorted(path.glob("[!.]*")) if child.suffix.lower() in _SHOW_SUFFIXES]
    if len(candidates) > 1 and default_path not in candidates:
        raise StagefxError(
            f"{path} holds several shows",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy=f"name one of {', '.join(candidate.name for candidate in candidates)}",
        )
    return candidates[0] if len(candidates) == 1 else default_path


def get_show_title(path: Path) -> str:
    """Return the stem of the show file `path`, or its directory's name if the file has the default name."""
    name = path.resolve().parent.name if path.name == DEFAULT_SHOW_FILE_NAME else path.stem
    return name.encode(errors="replace").decode()[:MAX_TITLE_LENGTH] or "show"


def create_show_from_template(path: Path) -> None:
    """Write a valid, commented show to the new file `path`, and the JSON Schema to the same directory."""
    if path.exists():
        raise StagefxError(
            f"{path} is there already, and was left as it is",
            code=ErrorCode.ALREADY_EXISTS,
            remedy="choose another name",
        )
    schema_path = path.with_name(SCHEMA_FILE_NAME)
    validate_output(schema_path, _SCHEMA_FILE_TYPE)
    template = (resources.files("stagefx.shows") / "new.yaml").read_text(encoding="utf-8")
    text = set_yaml_value(template, ("name",), get_show_title(path))
    write_atomically(schema_path, format_json_schema().encode())
    write_atomically(path, text.encode())
