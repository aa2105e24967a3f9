"""Builds the studio's read-only responses from a session."""

from stagefx.camera.sources.device import list_attached_cameras
from stagefx.core.joints import BONES
from stagefx.project.archive.writer import get_default_archive_path
from stagefx.show.json_schema import build_json_schema
from stagefx.web.json_encoding import encode_performer
from stagefx.web.studio.background_set import WorkspaceBackgroundSet
from stagefx.web.studio.form_values import encode_form_value
from stagefx.web.studio.jobs.runner import JobStatus
from stagefx.web.studio.responses import (
    ConfigResponse,
    ErrorResponse,
    JobStatusResponse,
    PreviewItem,
    ProjectResponse,
    RunItem,
    ShowErrorItem,
    StudioStateMessage,
)
from stagefx.web.studio.session import StudioSession
from stagefx.web.studio.show_file import compute_version
from stagefx.web.studio.training_examples import TEACHABLE_KINDS, ExampleSet
from stagefx.web.studio.uploads import MAX_IMAGE_MB, MAX_VIDEO_MB, UPLOAD_CATEGORIES


def build_config_response(session: StudioSession) -> ConfigResponse:
    """Return the values that are constant during `session`. This blocks while it enumerates cameras."""
    return ConfigResponse(
        show_schema=build_json_schema(),
        cameras=list_attached_cameras(),
        source=session.source_override,
        bones=BONES,
        limits={"photo_mb": MAX_IMAGE_MB, "clip_mb": MAX_VIDEO_MB},
    )


def build_project_response(session: StudioSession) -> ProjectResponse:
    """Return the show of `session` and the contents of its directory. This blocks while it reads files."""
    workspace = session.workspace
    inspection = workspace.inspect_show()
    undo_count, redo_count = workspace.get_history_counts(inspection.text)
    return ProjectResponse(
        file_name=workspace.path.name,
        text=inspection.text,
        version=compute_version(inspection.text),
        undo_count=undo_count,
        redo_count=redo_count,
        form_data=encode_form_value(inspection.data),
        errors=[ShowErrorItem(line=error.line, message=error.message) for error in inspection.errors],
        warnings=inspection.warnings,
        kinds_by_pose_name=inspection.kinds_by_pose_name,
        example_sets={kind: ExampleSet(workspace, kind).describe_examples() for kind in TEACHABLE_KINDS},
        uploads_by_category={
            name: category.list_files(workspace.directory) for name, category in UPLOAD_CATEGORIES.items()
        },
        background_set=WorkspaceBackgroundSet(workspace, inspection.show).encode_index(),
        rehearsal=session.latest_rehearsal,
        archive_name=get_default_archive_path(workspace.path).name,
    )


def build_state_message(session: StudioSession) -> StudioStateMessage:
    """Return the status of the jobs, the camera preview and the run in `session`."""
    run_controller = session.run_controller
    preview_item = None
    if preview := session.preview_controller.preview:
        performers = [encode_performer(performer) for performer in preview.performers]
        preview_item = PreviewItem(status_message=preview.status_message, performers=performers)
    return StudioStateMessage(
        revision=session.get_revision(),
        jobs={kind: _build_job_item(status) for kind, status in session.job_runner.statuses.items()},
        preview=preview_item,
        run=RunItem(
            operator_url=run_controller.operator_url,
            is_test_card_visible=run_controller.test_card_corners is not None,
            exit_message=run_controller.exit_message,
        ),
    )


def _build_job_item(status: JobStatus) -> JobStatusResponse:
    return JobStatusResponse(
        state=status.state,
        progress_by_task=status.progress_by_task,
        messages=status.messages,
        error=ErrorResponse.from_error(status.error) if status.error else None,
    )
