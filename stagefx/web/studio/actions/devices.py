"""Actions that use the camera, a desk or the projector. The session's device lock serialises them."""

import asyncio
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.projector_state import Corners
from stagefx.runtime.engine import EngineOptions
from stagefx.show.schema.projector import validate_keystone
from stagefx.show.schema.steps.console import DeskStep
from stagefx.web.studio.console_probe import ProbeResponse, probe_output
from stagefx.web.studio.form_values import decode_form_value
from stagefx.web.studio.session import StudioSession


async def set_camera_enabled(
    session: StudioSession, /, is_enabled: Annotated[bool, Field(alias="on")]
) -> None:
    """Start the camera preview of `session` if `is_enabled`, and otherwise stop it."""
    async with session.device_lock:
        if is_enabled:
            session.require_show_stopped()
            await session.preview_controller.start_preview()
        else:
            await session.preview_controller.stop_preview()


async def probe_console(
    session: StudioSession,
    /,
    output_name: Annotated[str, Field(alias="name")],
    form_step: Annotated[dict[str, JsonValue] | None, Field(alias="step")] = None,
) -> ProbeResponse:
    """Connect to the output `output_name` of `session`, send `form_step` if given, and return the result."""
    async with session.device_lock:
        session.require_show_stopped()
        step = (
            DeskStep.model_validate(decode_form_value(form_step) | {"to": output_name}) if form_step else None
        )
        return await probe_output(await asyncio.to_thread(session.workspace.read_show), output_name, step)


async def set_test_card(
    session: StudioSession, /, corners: Annotated[Corners, AfterValidator(validate_keystone)] | None
) -> None:
    """Show the test card of `session` with the keystone `corners`, or hide it if `corners` is None."""
    async with session.device_lock:
        await session.run_controller.set_test_card(corners)


async def start_show(
    session: StudioSession, /, is_headless: Annotated[bool, Field(alias="headless")]
) -> None:
    """Stop the preview of `session` and start its show, without a projector window if `is_headless`."""
    async with session.device_lock:
        session.require_show_stopped()
        if active_kinds := session.job_runner.active_kinds:
            raise StagefxError(
                f"a job is still running ({', '.join(active_kinds)}), which would slow the show",
                code=ErrorCode.CONFLICT,
                remedy="wait, or cancel it",
            )
        await session.preview_controller.stop_preview()
        options = EngineOptions(source=session.source_override, is_headless=is_headless)
        await session.run_controller.start_show(options)


async def stop_show(session: StudioSession, /) -> None:
    """Stop the show of `session`, and hide the test card."""
    async with session.device_lock:
        await session.run_controller.stop_show()
