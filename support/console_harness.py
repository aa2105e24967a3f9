"""A `ConsoleManager` that records its events, and a fake desk on loopback that replies to messages."""

import asyncio
import socket
from contextlib import asynccontextmanager

from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg
from pythonosc.parsing import slip

from stagefx.consoles.config import DEFAULT_CONSOLE_CONFIG
from stagefx.consoles.manager import ConsoleManager
from stagefx.core.console_commands import DeliveryReport
from stagefx.show.loader import parse_show
from support.polling import wait_until_async

LOOPBACK = "127.0.0.1"


def build_osc_packet(address, *arguments):
    """Return the packet for `address` and `arguments`, encoded independently of the product's codec."""
    return build_msg(address, list(arguments)).dgram


def send_datagrams(port, *packets, source_host=LOOPBACK):
    """Send `packets` to `port` on loopback, from one new socket bound to `source_host`."""
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.bind((source_host, 0))
        for packet in packets:
            sock.sendto(packet, (LOOPBACK, port))


def build_output_yaml(port, settings):
    """Return a show with one output, `desk`, at `port` on loopback and with the YAML keys in `settings`."""
    return f"outputs:\n  desk: {{host: {LOOPBACK}, port: {port}, {settings}}}\n"


class ConsoleHarness:
    """Records the events and warnings of a `ConsoleManager` for `show`."""

    def __init__(self, show, config):
        self.events, self.warnings = [], []
        self.manager = ConsoleManager(
            show.outputs, show.remote, self.events.append, self.warnings.append, config
        )

    @property
    def health(self):
        """The health of the first endpoint."""
        return self.manager.get_health()[0]

    def send_commands(self, *commands, output_name="desk"):
        """Send `commands` to `output_name` in order."""
        for command in commands:
            self.manager.send_command(output_name, command)

    def get_events(self, event_type):
        """Return the recorded events that are instances of `event_type`."""
        return [event for event in self.events if isinstance(event, event_type)]

    def get_delivery_states(self, command):
        """Return the states that were reported for `command`, in order."""
        return [report.state for report in self.get_events(DeliveryReport) if report.command == command]

    async def wait_for_state(self, expected_state):
        """Wait until the first endpoint's health has `expected_state`."""
        await wait_until_async(lambda: self.health.state == expected_state)

    async def apply_outputs(self, show_yaml):
        """Switch to the outputs in `show_yaml`, as a live edit does."""
        await self.manager.apply_config(parse_show(show_yaml).outputs, None)


@asynccontextmanager
async def open_harness(show_yaml, config=DEFAULT_CONSOLE_CONFIG):
    """Yield a `ConsoleHarness` with the endpoints of `show_yaml` open, using `config`."""
    harness = ConsoleHarness(parse_show(show_yaml), config)
    async with harness.manager:
        yield harness


class ScriptedDesk(asyncio.DatagramProtocol):
    """A fake desk that sends the messages that `get_replies(address, *arguments)` returns for each message.

    `framing` is `udp`, or for TCP `length`, `slip` or `lines`. UDP replies go to `reply_port`. For a desk
    that only records, use `support.fake_consoles`.
    """

    def __init__(self, framing="udp", get_replies=lambda *message: (), port=0, reply_port=None):
        self.framing, self.get_replies, self.port, self.reply_port = framing, get_replies, port, reply_port
        self.received_messages, self.writers = [], []

    async def __aenter__(self):
        address = LOOPBACK, self.port
        if self.framing == "udp":
            self._server, _ = await asyncio.get_running_loop().create_datagram_endpoint(lambda: self, address)
            self.port = self._server.get_extra_info("sockname")[1]
        else:
            self._server = await asyncio.start_server(self._serve_connection, *address)
            self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        for closeable in (self._server, *self.writers):
            closeable.close()
        await asyncio.sleep(0)

    def send_message(self, address, *arguments):
        """Send an OSC message to `address` with `arguments`, on the latest connection or to `reply_port`."""
        packet = build_osc_packet(address, *arguments)
        if self.framing == "udp":
            self._server.sendto(packet, (LOOPBACK, self.reply_port))
        else:
            frame = slip.encode(packet) if self.framing == "slip" else len(packet).to_bytes(4) + packet
            self.writers[-1].write(frame)

    def datagram_received(self, packet, _):
        """Record and reply to `packet`. One that is not OSC, such as a misframed one, is recorded as text."""
        if not packet.startswith(b"/"):
            self.received_messages.append((packet.decode(errors="replace"),))
            return
        message = OscMessage(packet)
        self.received_messages.append((message.address, *message.params))
        for reply in self.get_replies(message.address, *message.params):
            self.send_message(*reply)

    async def _serve_connection(self, reader, writer):
        self.writers.append(writer)
        try:
            while True:
                if packet := await self._read_packet(reader):
                    self.datagram_received(packet, None)
        except asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError:
            writer.close()

    async def _read_packet(self, reader):
        if self.framing == "length":
            return await reader.readexactly(int.from_bytes(await reader.readexactly(4)))
        if self.framing == "slip":
            return slip.decode(await reader.readuntil(slip.END))
        return (await reader.readuntil(b"\r\n")).removesuffix(b"\r\n")
