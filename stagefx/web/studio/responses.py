"""The studio's response bodies. A serialization alias is the key that the page's scripts read."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.observations import PoseKind
from stagefx.web.json_encoding import JsonObject, serialize_json
from stagefx.web.studio.jobs.runner import JobKind, JobState


class StudioResponse(BaseModel):
    """The base class of the response bodies and of their parts."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True)

    def to_json(self) -> str:
        """Return the body as ASCII JSON. Unlike `model_dump_json`, this accepts undecodable file names."""
        return serialize_json(self.model_dump())


class ErrorResponse(StudioResponse):
    """A rejected request or a failed job."""

    code: ErrorCode
    message: str
    remedy: str

    @classmethod
    def from_error(cls, error: StagefxError) -> Self:
        """Return the code, message and remedy of `error`."""
        return cls(code=error.code, message=error.message, remedy=error.remedy)


class ConfigResponse(StudioResponse):
    """The body of `GET /basics`, which a page fetches once."""

    show_schema: dict[str, Any] = Field(serialization_alias="schema")
    cameras: Mapping[int, str]
    source: str | None
    bones: Sequence[tuple[int, int]]
    limits: dict[str, int]


class ShowErrorItem(StudioResponse):
    """One validation error in the show file."""

    line: int | None
    message: str


class ExampleItem(StudioResponse):
    """One image or video of a pose."""

    file: str
    is_used: bool = Field(serialization_alias="used")
    warnings: list[str]


class PoseItem(StudioResponse):
    """One pose's examples, and the warnings that concern the pose as a whole."""

    name: str
    examples: list[ExampleItem]
    warnings: list[str]


class ExampleSetItem(StudioResponse):
    """The poses of one kind, and the warnings that concern no particular pose."""

    is_sided: bool = Field(serialization_alias="sided")
    poses: list[PoseItem]
    warnings: list[str]


class ProjectResponse(StudioResponse):
    """The body of `GET /project`: the show file and the other contents of its directory."""

    file_name: str = Field(serialization_alias="file")
    text: str
    version: str
    undo_count: int = Field(serialization_alias="undo")
    redo_count: int = Field(serialization_alias="redo")
    form_data: dict[str, Any] | None = Field(serialization_alias="data")
    """None if the text is not valid YAML."""
    errors: list[ShowErrorItem] = Field(serialization_alias="mistakes")
    warnings: list[str]
    kinds_by_pose_name: Mapping[str, PoseKind] = Field(serialization_alias="taught")
    example_sets: dict[str, ExampleSetItem] = Field(serialization_alias="lessons")
    uploads_by_category: dict[str, list[str]] = Field(serialization_alias="shelves")
    background_set: JsonObject = Field(serialization_alias="set")
    rehearsal: JsonObject | None
    archive_name: str = Field(serialization_alias="archive")


class JobStatusResponse(StudioResponse):
    """The status of the latest job of one kind."""

    state: JobState
    progress_by_task: dict[str, tuple[int, int]] = Field(serialization_alias="tasks")
    messages: list[str] = Field(serialization_alias="notes")
    error: ErrorResponse | None


class PreviewItem(StudioResponse):
    """The camera preview's status and recognition results."""

    status_message: str = Field(serialization_alias="trouble")
    performers: list[JsonObject] = Field(serialization_alias="figures")


class RunItem(StudioResponse):
    """The status of the show and of the test card."""

    operator_url: str | None = Field(serialization_alias="address")
    is_test_card_visible: bool = Field(serialization_alias="card")
    exit_message: str = Field(serialization_alias="last_words")


class StudioStateMessage(StudioResponse):
    """One item of the WebSocket's `state` channel."""

    revision: str
    jobs: dict[JobKind, JobStatusResponse]
    preview: PreviewItem | None = Field(serialization_alias="camera")
    run: RunItem = Field(serialization_alias="stage")
