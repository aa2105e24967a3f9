"""Actions that edit the show file or remove an upload. `version` is the file's version that the page has."""

from typing import Annotated

from pydantic import Field, JsonValue

from stagefx.show.diagnostics import KeyPath
from stagefx.show.yaml.editor import move_yaml_item, set_yaml_value
from stagefx.web.studio.form_values import decode_form_value
from stagefx.web.studio.session import StudioSession
from stagefx.web.studio.uploads import discard_upload

_KeyPathArgument = Annotated[KeyPath, Field(alias="where", min_length=1, max_length=8)]


def set_value(session: StudioSession, /, version: str, key_path: _KeyPathArgument, value: JsonValue) -> None:
    """Set `key_path` in the show of `session` to the form's `value`, or remove it if `value` is None.

    Raises `StagefxError` unless the file has `version`.
    """
    yaml_value = decode_form_value(value, key_path[-1])
    session.workspace.apply_edit(lambda text: set_yaml_value(text, key_path, yaml_value), version)


def move_item(
    session: StudioSession,
    /,
    version: str,
    key_path: _KeyPathArgument,
    target_index: Annotated[int, Field(alias="to")],
) -> None:
    """Move the list item at `key_path` to `target_index`, if the show file of `session` has `version`."""
    session.workspace.apply_edit(lambda text: move_yaml_item(text, key_path, target_index), version)


def write_text(session: StudioSession, /, version: str, text: str) -> None:
    """Replace the show file of `session` with `text`, without validation, if the file has `version`."""
    session.workspace.write_text(text, version)


def undo_edit(session: StudioSession, /) -> None:
    """Revert the latest edit of `session` to the show file."""
    session.workspace.undo_edit()


def redo_edit(session: StudioSession, /) -> None:
    """Apply again the edit that `session` reverted last."""
    session.workspace.redo_edit()


def discard_file(session: StudioSession, /, relative_path: Annotated[str, Field(alias="file")]) -> None:
    """Move the uploaded file `relative_path` to the trash directory of `session`."""
    discard_upload(session.workspace.directory, relative_path)
