"""UDP socket setup: listeners, broadcast addresses, multicast interfaces and fixed source ports."""

import socket
import sys
from contextlib import suppress
from ipaddress import IPv4Interface
from weakref import WeakSet

_source_port_sockets: WeakSet[socket.socket] = WeakSet()


def open_listener(host: str, port: int, *, is_shared: bool = False) -> socket.socket:
    """Return a non-blocking UDP socket bound to `host` and `port`, or raise OSError.

    With `is_shared`, other sockets may bind the same address.
    """
    sock = socket.socket(type=socket.SOCK_DGRAM)
    try:
        if is_shared:
            _allow_port_sharing(sock)
        sock.bind((host, port))
    except OSError:
        sock.close()
        raise
    sock.setblocking(False)
    return sock


def find_broadcast_hosts(local_host: str) -> set[str]:
    """Return the addresses to bind to in order to receive broadcasts on the subnet of `local_host`.

    Blocks while it lists the network interfaces.
    """
    if sys.platform == "win32":
        # A Windows socket that is bound to an interface's address receives that interface's broadcasts.
        return set()
    import ifaddr

    hosts = {
        str(IPv4Interface((local_host, address.network_prefix)).network.broadcast_address)
        for adapter in ifaddr.get_adapters()
        for address in adapter.ips
        if address.ip == local_host
    }
    # macOS cannot bind to the limited broadcast address.
    hosts.add("0.0.0.0" if sys.platform == "darwin" else "255.255.255.255")
    return hosts - {local_host}


def bind_source_port(sock: socket.socket, source_port: int, destination: tuple[str, int]) -> None:
    """Bind `sock` to `source_port` if no other program uses that port, and otherwise leave it unbound.

    The local address is the one that routes to `destination`. Sockets bound here share the port.
    """
    with suppress(OSError):
        with socket.socket(type=socket.SOCK_DGRAM) as route_probe:
            route_probe.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            route_probe.connect(destination)
            source = route_probe.getsockname()[0], source_port
        if source == destination:
            return  # The port belongs to a receiver on this machine, even if it has not started yet.
        if not any(other.fileno() >= 0 and other.getsockname() == source for other in _source_port_sockets):
            # An exclusive bind detects a program that allows sharing, whose packets `sock` would intercept.
            open_listener(*source).close()
        _allow_port_sharing(sock)
        sock.bind(source)
        _source_port_sockets.add(sock)


def set_multicast_interface(sock: socket.socket, local_host: str) -> None:
    """Make `sock` send multicast packets on the interface whose address is `local_host`."""
    sock.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(local_host))


def _allow_port_sharing(sock: socket.socket) -> None:
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    if sys.platform == "darwin":
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
