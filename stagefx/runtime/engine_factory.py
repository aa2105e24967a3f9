"""The engine's composition root: it builds, connects, starts and closes the components of a run."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple

from stagefx.consoles.manager import ConsoleManager
from stagefx.core.clock import get_time_s
from stagefx.core.diagnostics.error_monitor import monitor_errors
from stagefx.core.diagnostics.redaction import redact_secrets
from stagefx.core.diagnostics.task_monitor import start_monitored_task
from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.journal.embedded_show import encode_show
from stagefx.journal.writer import JournalWriter, get_journal_directory
from stagefx.project.loader import LoadedShow
from stagefx.runtime.action_dispatcher import ActionDispatcher
from stagefx.runtime.engine import Engine, EngineOptions
from stagefx.runtime.event_processor import EventProcessor
from stagefx.runtime.health_monitor import HealthMonitor
from stagefx.runtime.input_router import COMMAND_LINE_ORIGIN, InputRouter
from stagefx.runtime.lifecycle import RunLifecycle, StateChangeNotifier
from stagefx.runtime.operator_log import OperatorLog
from stagefx.runtime.recovery.manager import RecoveryManager, open_recovery_manager
from stagefx.runtime.show_reloader import ShowReloader
from stagefx.runtime.snapshot_publisher import SnapshotPublisher
from stagefx.runtime.workers.group import WorkerGroup
from stagefx.runtime.workers.music.client import MusicClient
from stagefx.runtime.workers.projector.client import ProjectorClient
from stagefx.runtime.workers.projector.messages import HANDOVER_FILE_NAME
from stagefx.runtime.workers.vision.client import VisionClient
from stagefx.show.suggestions import format_suggestion


class _Components(NamedTuple):
    engine: Engine
    operator_log: OperatorLog
    workers: WorkerGroup
    consoles: ConsoleManager
    dispatcher: ActionDispatcher
    processor: EventProcessor
    reloader: ShowReloader
    health_monitor: HealthMonitor


@asynccontextmanager
async def open_engine(
    loaded_show: LoadedShow, options: EngineOptions, stop_event: asyncio.Event | None = None
) -> AsyncIterator[Engine]:
    """Run `loaded_show` with `options` for the duration of the context. GO works as soon as it is entered.

    Setting `stop_event` calls `Engine.stop`, for a caller that needs a handle before the engine exists.
    Raises `StagefxError` if the show is already running, or an output or the remote input cannot be opened.
    """
    async with AsyncExitStack() as stack:
        engine = await _start_engine(stack, loaded_show, options)
        del loaded_show  # This frame lasts for the whole run, and must not retain a replaced show.
        if stop_event:
            stack.callback(
                start_monitored_task(_stop_engine_on_event(stop_event, engine), "stop request").cancel
            )
        yield engine


async def _start_engine(stack: AsyncExitStack, loaded_show: LoadedShow, options: EngineOptions) -> Engine:
    """Start every component for `loaded_show` and `options`, and push its shutdown onto `stack`."""
    _validate_start_cue(loaded_show, options.start_cue)
    has_start_cue, lifecycle = options.start_cue is not None, RunLifecycle()
    recovery = stack.enter_context(
        open_recovery_manager(loaded_show.path, options.recover_after_crash, has_start_cue)
    )
    header = {"at_s": lifecycle.start_s, "show": encode_show(loaded_show)}
    journal = JournalWriter(get_journal_directory(loaded_show.path), header, recovery.is_recovering)
    stack.push(lambda _type, error, _traceback: _close_journal(journal, lifecycle.startup_error or error))
    components = _build_components(loaded_show, options, journal, recovery, lifecycle)
    stack.push_async_callback(components.workers.close)
    stack.callback(lifecycle.close)  # A failed start must not process events while the workers close.
    stack.enter_context(monitor_errors(components.health_monitor.record_internal_error))

    _start_cue_logic(components, options, recovery)
    await components.workers.apply_show(loaded_show)
    components.processor.send_vision_requirements()
    await stack.enter_async_context(components.consoles)
    components.dispatcher.flush_deferred_commands()

    for name, coroutine in (
        ("health check", components.health_monitor.check_health_periodically()),
        ("checkpoint", components.processor.save_checkpoints_periodically()),
        ("live reload", components.reloader.watch_files()),
    ):
        stack.callback(start_monitored_task(coroutine, name).cancel)
    stack.callback(lifecycle.close)  # No cue may fire while the outputs close.
    return components.engine


def _validate_start_cue(loaded_show: LoadedShow, start_cue: str | None) -> None:
    cue_indices = loaded_show.compiled.cue_indices
    if start_cue is not None and start_cue not in cue_indices:
        suggestion = format_suggestion(start_cue, cue_indices)
        raise StagefxError(
            f'there is no cue "{start_cue}" to start from{suggestion}',
            code=ErrorCode.UNKNOWN_NAME,
            remedy="" if suggestion else f"give --from the number of a cue in {loaded_show.path.name}",
        )


def _close_journal(journal: JournalWriter, error: BaseException | None) -> None:
    """Write the last row of `journal`, with the `error` that ended the run if there was one, and close it."""
    error_message = (str(error) or type(error).__name__) if error else ""
    journal.write({"at_s": get_time_s(), "ended": redact_secrets(error_message)}, is_urgent=True)
    journal.close()


def _build_components(
    loaded_show: LoadedShow,
    options: EngineOptions,
    journal: JournalWriter,
    recovery: RecoveryManager,
    lifecycle: RunLifecycle,
) -> _Components:
    """Construct and connect the components for `loaded_show` and `options`, without starting any.

    They share the run's `journal`, `recovery` and `lifecycle`. Events flow from the workers and desks to
    components that are constructed after them, so those callbacks are closures. None is called before this
    function returns.
    """

    def check_health() -> None:
        health_monitor.check_health()

    def handle_worker_stop(error: StagefxError | None) -> None:
        # Only a show that cannot start fails. An error that a live edit introduced remains a fault.
        if error is None or processor.revision == 0:
            lifecycle.stop(error)

    def handle_ready() -> None:
        recovery.clear_reported_losses()
        router.arm_if_requested()
        if options.duration_s is not None:
            asyncio.get_running_loop().call_later(options.duration_s, lifecycle.stop)

    show, notifier = loaded_show.show, StateChangeNotifier()
    operator_log = OperatorLog(journal, on_line=notifier.notify_change)
    vision = VisionClient(
        options.source,
        on_observation=lambda observation: router.handle_observation(observation),
        on_health_change=check_health,
        on_stop=handle_worker_stop,
        retry_on_open_failure=recovery.is_recovering,
    )
    projector = ProjectorClient(
        recovery.get_initial_projector_state(loaded_show.compiled),
        get_journal_directory(loaded_show.path) / HANDOVER_FILE_NAME,
        on_open=operator_log.log_message,
        on_health_change=check_health,
        on_stop=handle_worker_stop,
        module=options.projector_module,
    )
    workers = WorkerGroup(vision, projector, MusicClient(check_health), options.is_headless)
    consoles = ConsoleManager(
        show.outputs, show.remote, lambda event: router.handle_console_event(event), operator_log.log_warning
    )
    dispatcher = ActionDispatcher(show.outputs, consoles, workers, operator_log)
    processor = EventProcessor(loaded_show, dispatcher, workers, journal, recovery, lifecycle, notifier)
    should_auto_arm = options.arm_when_ready and not recovery.has_crashed
    router: InputRouter = InputRouter(processor, workers, operator_log, should_auto_arm)
    reloader = ShowReloader(processor, dispatcher, consoles, workers, journal, operator_log)
    health_monitor = HealthMonitor(
        workers, consoles, journal, (recovery, reloader), operator_log, lifecycle, on_ready=handle_ready
    )
    publisher = SnapshotPublisher(processor, workers, consoles, operator_log, lifecycle, notifier)
    engine = Engine(journal.path, lifecycle, processor, router, workers, publisher, operator_log)
    return _Components(
        engine, operator_log, workers, consoles, dispatcher, processor, reloader, health_monitor
    )


def _start_cue_logic(components: _Components, options: EngineOptions, recovery: RecoveryManager) -> None:
    """Send `components` the first event from `recovery`, log the warnings and apply `options.start_cue`."""
    loaded_show = components.processor.loaded_show
    startup = recovery.plan_startup(loaded_show.compiled, get_time_s())
    components.dispatcher.dispatch_actions(startup.sends)
    components.processor.handle_event(startup.event)
    warnings = [*map(str, loaded_show.warnings), *startup.warnings]
    if options.arm_when_ready and recovery.has_crashed:
        warnings.append("--armed is ignored after a crash; arm by hand, or start with --fresh")
    for warning in warnings:
        components.operator_log.log_warning(warning)
    if options.start_cue is not None:
        components.engine.submit_command("start_from", options.start_cue, COMMAND_LINE_ORIGIN)


async def _stop_engine_on_event(stop_event: asyncio.Event, engine: Engine) -> None:
    await stop_event.wait()
    engine.stop()
