"""The facade over all of a show's outputs and remote inputs. Sending a command never blocks."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from typing import Self

from stagefx.consoles.config import DEFAULT_CONSOLE_CONFIG, ConsoleConfig
from stagefx.consoles.dmx.output import DmxEndpoint, match_dmx_outputs
from stagefx.consoles.endpoint import ConsoleEventCallback, Endpoint, EndpointHealth, OutputEndpoint
from stagefx.consoles.factory import create_output_endpoint, create_remote_endpoints
from stagefx.consoles.midi.port import require_midi_backend
from stagefx.core.console_commands import ConsoleCommand, ConsoleEvent, DeliveryReport, SetDmxBlackout
from stagefx.core.diagnostics.task_monitor import start_monitored_task
from stagefx.core.errors import StagefxError
from stagefx.show.schema.output_types.midi import MidiOutputSettings
from stagefx.show.schema.outputs import AnyOutputSettings
from stagefx.show.schema.remote import RemoteSettings


class ConsoleManager:
    """An async context manager that keeps a show's endpoints open.

    An unreachable desk is not an error: `get_health` reports it, and its connection is retried. `on_event`
    receives each `ConsoleEvent`, and `on_warning` a message for the operator when remote input is refused.
    """

    def __init__(
        self,
        outputs: Mapping[str, AnyOutputSettings],
        remote: RemoteSettings | None,
        on_event: ConsoleEventCallback,
        on_warning: Callable[[str], object] = lambda _: None,
        config: ConsoleConfig = DEFAULT_CONSOLE_CONFIG,
    ) -> None:
        self._initial_settings = outputs, remote
        self._on_event = on_event
        self._on_warning = on_warning
        self._config = config
        self._outputs: dict[str, OutputEndpoint] = {}
        self._renamed_outputs: dict[str, str] = {}
        """The new name of each DMX output that the last edit renamed, for commands that use the old one."""
        self._is_blackout = False
        self._remote_settings: RemoteSettings | None = None
        self._inputs: list[Endpoint] = []
        self._tasks: dict[Endpoint, asyncio.Task[None]] = {}

    async def __aenter__(self) -> Self:
        try:
            await self.apply_config(*self._initial_settings)
        except BaseException:
            await self._stop_endpoints(self._tasks)
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop_endpoints(self._tasks)

    def send_command(self, output_name: str, command: ConsoleCommand) -> None:
        """Send `command` to `output_name` once, without retrying, and emit a `DeliveryReport`."""
        if output := self._route_command(output_name, command):
            output.send_command(command)
        else:
            reason = f'there is no output "{output_name}"'
            self._emit_event(DeliveryReport(output_name, command, "failed", reason))

    def stream_command(self, output_name: str, command: ConsoleCommand) -> None:
        """Send `command`, one value of a continuous control, to `output_name` without emitting a report."""
        if output := self._route_command(output_name, command):
            output.stream_command(command)

    def set_blackout(self, is_blackout: bool) -> None:
        """Apply `is_blackout` to every DMX output, including those that `apply_config` adds later."""
        self._is_blackout = is_blackout
        for output in self._get_dmx_outputs().values():
            output.set_blackout(is_blackout)

    def get_health(self) -> list[EndpointHealth]:
        """Return the health of each output, followed by that of each remote input."""
        return [endpoint.get_health() for endpoint in (*self._outputs.values(), *self._inputs)]

    async def wait_for_status(self) -> None:
        """Wait until every desk has replied or timed out, for at most `status_timeout_s`."""
        waits = (endpoint.wait_for_status() for endpoint in self._tasks)
        await _wait_for_all(waits, self._config.status_timeout_s)

    async def apply_config(
        self, outputs: Mapping[str, AnyOutputSettings], remote: RemoteSettings | None
    ) -> None:
        """Switch to `outputs` and `remote`, keeping unchanged outputs connected.

        If this raises StagefxError, the previous configuration remains in effect.
        """
        unchanged = {
            name: output for name, output in self._outputs.items() if outputs.get(name) == output.settings
        }
        has_midi_output = any(isinstance(settings, MidiOutputSettings) for settings in outputs.values())
        if has_midi_output or (remote and remote.midi):
            await asyncio.to_thread(require_midi_backend)
        if remote != self._remote_settings:
            await self._replace_inputs(remote)
        new_outputs = {
            name: unchanged.get(name)
            or create_output_endpoint(name, settings, self._emit_event, self._config)
            for name, settings in outputs.items()
        }
        removed = [output for name, output in self._outputs.items() if name not in unchanged]
        self._replace_outputs(new_outputs)
        await self._stop_endpoints(removed)
        await self._start_endpoints(self._outputs.values())

    def _replace_outputs(self, outputs: dict[str, OutputEndpoint]) -> None:
        """Install `outputs`, transferring each DMX look and the blackout to the output that continues it."""
        old_outputs = self._get_dmx_outputs()
        self._outputs = outputs
        new_outputs = self._get_dmx_outputs()
        new_names = match_dmx_outputs(
            {name: output.settings for name, output in old_outputs.items()},
            {name: output.settings for name, output in new_outputs.items()},
        )
        for old_name, new_name in new_names.items():
            if new_outputs[new_name] is not old_outputs[old_name]:
                new_outputs[new_name].adopt_stream(old_outputs[old_name])
        self._renamed_outputs = {
            old_name: new_name for old_name, new_name in new_names.items() if old_name not in outputs
        }
        self.set_blackout(self._is_blackout)

    def _get_dmx_outputs(self) -> dict[str, DmxEndpoint]:
        return {name: output for name, output in self._outputs.items() if isinstance(output, DmxEndpoint)}

    def _route_command(self, output_name: str, command: ConsoleCommand) -> OutputEndpoint | None:
        """Return the endpoint of `output_name` for `command`.

        A `SetDmxBlackout` is first applied to all DMX outputs.
        """
        if isinstance(command, SetDmxBlackout):
            self.set_blackout(command.is_active)
        return self._outputs.get(self._renamed_outputs.get(output_name, output_name))

    async def _replace_inputs(self, remote: RemoteSettings | None) -> None:
        if remote and self._remote_settings and remote.port != self._remote_settings.port:
            inputs = self._create_inputs(remote)  # A busy port raises before the working inputs close.
            await self._stop_endpoints(self._inputs)
            self._inputs, self._remote_settings = inputs, remote
            await self._start_endpoints(inputs)
            return
        # The old inputs close first, because the new ones usually bind the same port.
        await self._stop_endpoints(self._inputs)
        try:
            self._inputs, self._remote_settings = self._create_inputs(remote), remote
        except StagefxError:
            self._inputs = self._create_inputs(self._remote_settings)
            raise
        finally:
            await self._start_endpoints(self._inputs)

    def _create_inputs(self, remote: RemoteSettings | None) -> list[Endpoint]:
        return create_remote_endpoints(remote, self._emit_event, self._emit_warning, self._config)

    async def _start_endpoints(self, endpoints: Iterable[Endpoint]) -> None:
        new_endpoints = [endpoint for endpoint in endpoints if endpoint not in self._tasks]
        self._tasks |= {
            endpoint: start_monitored_task(endpoint.run(), f"connection to {endpoint.get_health().name}")
            for endpoint in new_endpoints
        }
        waits = (endpoint.open_attempted.wait() for endpoint in new_endpoints)
        await _wait_for_all(waits, self._config.open_timeout_s)

    async def _stop_endpoints(self, endpoints: Iterable[Endpoint]) -> None:
        if tasks := [self._tasks.pop(endpoint) for endpoint in list(endpoints)]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _emit_event(self, event: ConsoleEvent) -> None:
        # Deferred, so that a handler can send commands and its exceptions cannot end an endpoint's task.
        asyncio.get_running_loop().call_soon(self._on_event, event)

    def _emit_warning(self, message: str) -> None:
        asyncio.get_running_loop().call_soon(self._on_warning, message)


async def _wait_for_all(awaitables: Iterable[Awaitable[object]], timeout_s: float) -> None:
    """Wait for `awaitables`, cancelling any that are unfinished after `timeout_s`."""
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(*awaitables), timeout_s)
