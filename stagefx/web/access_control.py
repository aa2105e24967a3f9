"""The Host, Origin and token checks that every request must pass."""

import ipaddress
import socket
from contextlib import suppress
from typing import Literal

from aiohttp import web
from aiohttp.typedefs import Handler

from stagefx.web.tokens import generate_token, load_loopback_token, matches_token

type AccessRole = Literal["operator", "viewer", "anonymous"]
"""An operator can send commands. A viewer cannot. An anonymous client also gets no camera frames."""

ASSET_URL_PREFIX = "/assets/"
_SECURITY_HEADERS = {
    # `frame-ancestors` prevents clickjacking, by which another site could make the user press GO.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    """Return whether `host` is a loopback address or "localhost"."""
    address = _parse_ip_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


class AccessControl:
    """Issues the links to one server, and authorises its requests."""

    def __init__(self, host: str, allow_viewers: bool) -> None:
        """Create the tokens for a server bound to `host`. On loopback this reads or writes a file.

        With `allow_viewers` there is a view-only link, and a loopback server accepts anonymous clients.
        """
        self.host = host
        self.is_on_network = not is_loopback(host)
        self._tokens_by_role: dict[AccessRole, str] = {
            "operator": generate_token() if self.is_on_network else load_loopback_token()
        }
        if allow_viewers:
            self._tokens_by_role["viewer"] = generate_token()
        self._allows_anonymous = allow_viewers and not self.is_on_network
        self._launch_code: str | None = None

    def authorize_request(self, request: web.Request) -> AccessRole:
        """Return the role that the token in `request` grants. Raises `HTTPForbidden` if it grants none."""
        candidate = request.query.get("token", "")
        if not candidate and self._allows_anonymous:
            return "anonymous"
        for role, token in self._tokens_by_role.items():
            if matches_token(candidate, token):
                return role
        raise web.HTTPForbidden(
            text="This link's token is missing or old. Use the link that stagefx printed."
        )

    def list_urls(self, role: AccessRole, port: int) -> list[str]:
        """Return a URL on `port` that grants `role` for each of the server's addresses, loopback last."""
        query = f"token={self._tokens_by_role[role]}"
        return [_format_url(host, port, query) for host in self._list_hosts()]

    def create_launch_url(self, port: int) -> str:
        """Return a URL on `port` that redirects once to the operator's URL.

        It is for a browser's command line, which other users can read in the process list.
        """
        self._launch_code = generate_token()
        return _format_url(self._list_hosts()[0], port, f"launch={self._launch_code}")

    def install_checks(self, app: web.Application) -> None:
        """Make `app` check every request, and add the security headers to every response."""

        @web.middleware
        async def check_request(request: web.Request, handler: Handler) -> web.StreamResponse:
            self._validate_origin(request)
            self._redeem_launch_code(request)
            if not request.path.startswith(ASSET_URL_PREFIX):
                self.authorize_request(request)
            return await handler(request)

        async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(_SECURITY_HEADERS)
            response.headers.setdefault("Cache-Control", "no-cache")

        app.middlewares.append(check_request)
        app.on_response_prepare.append(add_headers)

    def _redeem_launch_code(self, request: web.Request) -> None:
        if self._launch_code and matches_token(request.query.get("launch", ""), self._launch_code):
            self._launch_code = None
            raise web.HTTPFound(f"/?token={self._tokens_by_role['operator']}")

    def _validate_origin(self, request: web.Request) -> None:
        authority = request.headers.get("Host", "").lower()
        host = authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]
        if not self._is_trusted_host(host):
            raise web.HTTPForbidden(
                text="stagefx does not answer to that name. Use the link that it printed."
            )
        expected_origin = f"http://{authority}"
        if request.headers.get("Origin", expected_origin).lower() != expected_origin:
            raise web.HTTPForbidden(text="stagefx takes no requests from other sites.")

    def _is_trusted_host(self, host: str) -> bool:
        """Return whether `host` is safe from DNS rebinding: an IP literal, or one of this machine's names."""
        if is_loopback(host) or not self.is_on_network:
            return is_loopback(host)
        machine_name = socket.gethostname().lower()
        trusted_names = (self.host.lower(), machine_name, f"{machine_name}.local")
        return _parse_ip_address(host) is not None or host in trusted_names

    def _list_hosts(self) -> list[str]:
        address = _parse_ip_address(self.host)
        if not (address and address.is_unspecified):
            return [self.host]
        import ifaddr

        # ifaddr gives an IPv4 address as a string, and an IPv6 address as a tuple.
        addresses = [entry.ip for adapter in ifaddr.get_adapters() for entry in adapter.ips]
        if address.version == 4:
            hosts = [ip for ip in addresses if isinstance(ip, str)]
        else:
            hosts = [ip[0] for ip in addresses if isinstance(ip, tuple) and not ip[0].startswith("fe80")]
        return sorted(dict.fromkeys(hosts), key=is_loopback) or ["localhost"]


def _parse_ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def _format_url(host: str, port: int, query: str) -> str:
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return f"http://{authority}/?{query}"
