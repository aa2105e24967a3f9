"""The timeouts, intervals and limits of outputs and remote inputs."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class ConnectionConfig:
    """Timing of UDP and TCP connections."""

    retry_interval_s: float = 0.25
    """The delay before a socket that failed is opened again."""
    connect_timeout_s: float = 1.0
    """The limit on one TCP connection attempt."""
    keepalive_interval_s: int = 1
    """The idle time before and between TCP keepalive probes."""
    unacknowledged_timeout_ms: int = 1500
    """The timeout for unacknowledged TCP data, after which the connection fails."""
    port_unreachable_window_s: float = 2.0
    """The minimum time for which an ICMP "port unreachable" error marks a UDP output as down."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FeedbackConfig:
    """Timing of a desk's confirmations and ping replies."""

    confirmation_timeout_s: float = 1.0
    """The time without feedback after which a command is reported as unconfirmed."""
    late_echo_window_s: float = 10.0
    """The window in which a sent cue can be matched, so that a late echo does not move standby back."""
    repeat_window_s: float = 1.0
    """Equal reports closer together than this are duplicates."""
    first_reply_timeout_s: float = 1.5
    """The timeout for a new connection's first ping reply."""
    max_missed_pings: int = 3
    """The timeout, in ping intervals, for a packet from a desk that has replied before."""
    check_interval_s: float = 0.25
    """The interval at which these timeouts are checked."""
    max_packets_per_second: int = 2000
    """The rate limit on each sender's feedback."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ButtonQueryConfig:
    """Timing of the state query that precedes a QLC+ cue. QLC+ processes its input once every 20 ms."""

    reply_timeout_s: float = 0.15
    """The timeout for the state of a cue's button."""
    settling_time_s: float = 0.06
    """The time after a press in which other buttons may still report their previous state."""
    max_command_age_s: float = 1.0
    """A command that has been queued for longer fails instead of being sent late."""


@dataclass(frozen=True, slots=True, kw_only=True)
class DmxStreamConfig:
    """Timing of sACN and Art-Net streams."""

    frame_interval_s: float = 1 / 40
    """The interval between level packets."""
    discovery_interval_s: float = 10.0
    """The interval between sACN universe discovery packets."""


@dataclass(frozen=True, slots=True, kw_only=True)
class MidiPortConfig:
    """Timing and limits of a MIDI port's thread."""

    poll_interval_s: float = 0.5
    """The interval at which the port list is checked for a connected or removed device."""
    max_command_age_s: float = 0.5
    """A command that has been queued for longer fails instead of being sent late."""
    max_queued_commands: int = 256
    """The queue length at which the port is treated as blocked."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RemoteInputConfig:
    """Press detection and rate limits of remote controls."""

    event_repeat_timeout_s: float = 0.05
    """The repeat timeout for a message without a value, which has no release."""
    value_repeat_timeout_s: float = 0.25
    """The repeat timeout for a message with a value. Some senders send no release, so a timeout is one."""
    stream_timeout_s: float = 2.0
    """The repeat timeout for a streaming sender, so that a dropout during a hold is not a new press."""
    min_stream_repeat_count: int = 3
    """The number of repeated messages that identifies a streaming sender."""
    max_tracked_controls: int = 4096
    """The maximum number of tracked pairs of sender and OSC address."""
    midi_press_threshold: int = 64
    """The controller value at which a released pedal is pressed."""
    midi_release_threshold: int = 32
    """The value below which it is released. The hysteresis makes a jittering pedal one press."""
    startup_s: float = 0.06
    """A button that is reported as down this soon after the port opens was pressed before it opened."""
    max_packets_per_second: int = 2000
    """The rate limit on each sender. Packets with no address under /stagefx/ do not count."""
    max_presses_per_second: int = 20
    """The rate limit on each button of each sender."""
    warning_reset_s: float = 5.0
    """The time without a rejection after which the same warning is shown again."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ConsoleConfig:
    """All tuning values of a `ConsoleManager`."""

    open_timeout_s: float = 0.5
    """The timeout for each new endpoint's first attempt to open, when a configuration is applied."""
    status_timeout_s: float = 2.0
    """The limit on `ConsoleManager.wait_for_status`."""
    connection: ConnectionConfig = ConnectionConfig()
    feedback: FeedbackConfig = FeedbackConfig()
    button_query: ButtonQueryConfig = ButtonQueryConfig()
    dmx: DmxStreamConfig = DmxStreamConfig()
    midi: MidiPortConfig = MidiPortConfig()
    remote: RemoteInputConfig = RemoteInputConfig()


DEFAULT_CONSOLE_CONFIG = ConsoleConfig()
