"""Serial HTTP requests within Wikimedia's robot policy, User-Agent policy and rate limits."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from importlib.metadata import version
from time import sleep
from typing import Any

import httpx2

from stagefx.backgrounds.commons.plain_text import sanitize_text
from stagefx.core.clock import get_time_s
from stagefx.core.errors import ErrorCode, StagefxError

API_URL_VARIABLE = "STAGEFX_COMMONS_API"
RESUME_REMEDY = "run the same command later to resume"

_DEFAULT_API_URL = "https://commons.wikimedia.org/w/api.php"
_DEFAULT_MEDIA_HOSTS = ("upload.wikimedia.org", "thumb.wikimedia.org")
_TRANSIENT_API_ERRORS = (
    "maxlag",
    "ratelimited",
    "cirrussearch-too-busy-error",
    "cirrussearch-backend-error",
    "internal_api_error",
)
"""Prefixes of the error codes that a later attempt can avoid."""


@dataclass(frozen=True)
class CommonsClientConfig:
    """The request rates, timeouts and size limits."""

    request_interval_s: float = 1
    unidentified_api_interval_s: float = 6.5
    """Without a contact in the User-Agent, Wikimedia allows 10 API requests a minute."""
    slow_response_s: float = 1
    slow_response_delay_s: float = 5
    """The robot policy's delay after an API response that took longer than `slow_response_s`."""
    max_bytes_per_s: float = 25e6 / 8
    """The robot policy's limit on media downloads."""
    max_replication_lag_s: int = 5
    max_attempt_count: int = 4
    initial_retry_delay_s: float = 5
    """It doubles with each attempt. A longer Retry-After takes precedence."""
    max_retry_after_s: float = 120
    socket_timeout_s: float = 30
    response_timeout_s: float = 300
    max_response_bytes: int = 40 * 2**20


_CONFIG = CommonsClientConfig()


class RequestFailedError(StagefxError):
    """One request failed because of `reason`. A request for another URL may still succeed."""

    def __init__(self, reason: str) -> None:
        message = f"a request to Wikimedia Commons failed: {reason}"
        super().__init__(message, code=ErrorCode.NETWORK_FAILURE, remedy=RESUME_REMEDY)
        self.reason = reason


class _TransientError(Exception):
    """One attempt failed, and the request should be repeated."""


class CommonsClient:
    """Sends one request at a time through `session`, to `api_url` and its media hosts only.

    `is_identified` is whether the User-Agent has a contact. Each retry is announced to `report_message`.
    """

    def __init__(
        self, session: httpx2.Client, api_url: str, is_identified: bool, report_message: Callable[[str], None]
    ) -> None:
        self._session = session
        self._api_url = api_url
        self._api_interval_s = 0 if is_identified else _CONFIG.unidentified_api_interval_s
        self._report_message = report_message
        self._next_request_s = self._next_api_request_s = get_time_s()

    def query_api(self, parameters: Mapping[str, str | int]) -> dict[str, Any]:
        """Return the JSON response to `action=query` with `parameters`. Raises `StagefxError`."""
        common_parameters = {"action": "query", "format": "json", "formatversion": 2}
        all_parameters = {**parameters, **common_parameters, "maxlag": _CONFIG.max_replication_lag_s}
        url = httpx2.URL(self._api_url, params=all_parameters)
        return self._retry_request(lambda: _decode_api_response(self._send_api_request(url)))

    def download_file(self, url: str) -> bytes:
        """Return the content of `url`. Raises `RequestFailedError` if it fails or is not on a media host."""
        if not is_media_url(url, self._api_url):
            raise RequestFailedError(f"its URL {url!r:.80} is not on a Wikimedia media host")
        return self._retry_request(lambda: self._send_request(httpx2.URL(url)))

    def _retry_request[Result](self, send_attempt: Callable[[], Result]) -> Result:
        attempt_count = 0
        while True:
            try:
                return send_attempt()
            except _TransientError as error:
                self._delay_requests(_CONFIG.initial_retry_delay_s * 2**attempt_count)
                attempt_count += 1
                if attempt_count == _CONFIG.max_attempt_count:
                    raise RequestFailedError(f"{error}, in {attempt_count} attempts") from error
                delay_s = self._next_request_s - get_time_s()
                self._report_message(f"Wikimedia Commons: {error}; retrying in {delay_s:.0f} s")

    def _delay_requests(self, delay_s: float) -> None:
        self._next_request_s = max(self._next_request_s, get_time_s() + delay_s)

    def _send_api_request(self, url: httpx2.URL) -> bytes:
        sleep(max(0, max(self._next_request_s, self._next_api_request_s) - get_time_s()))
        start_s = get_time_s()
        try:
            return self._send_request(url)
        finally:
            is_slow = get_time_s() - start_s > _CONFIG.slow_response_s
            delay_s = max(self._api_interval_s, _CONFIG.slow_response_delay_s if is_slow else 0)
            self._next_api_request_s = get_time_s() + delay_s

    def _send_request(self, url: httpx2.URL) -> bytes:
        sleep(max(0, self._next_request_s - get_time_s()))
        try:
            with self._session.stream("GET", url) as response:
                self._apply_retry_after(response)
                _check_status(response)
                return _read_body(response)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise StagefxError(
                f"cannot connect to {url.host}: {error}",
                code=ErrorCode.NETWORK_FAILURE,
                remedy=f"check the internet connection, and {RESUME_REMEDY}",
            ) from error
        except httpx2.RequestError as error:
            raise _TransientError(f"the transfer failed ({type(error).__name__})") from error
        finally:
            self._delay_requests(_CONFIG.request_interval_s)

    def _apply_retry_after(self, response: httpx2.Response) -> None:
        """Obey the Retry-After header of `response`. A `maxlag` error has one, with status 200."""
        delay_s = _parse_retry_after(response.headers.get("Retry-After", ""))
        if delay_s > _CONFIG.max_retry_after_s:
            raise StagefxError(
                f"Wikimedia Commons accepts no request for the next {delay_s:.0f} s",
                code=ErrorCode.NETWORK_FAILURE,
                remedy=RESUME_REMEDY,
            )
        self._delay_requests(delay_s)


@contextmanager
def open_commons_client(contact: str, report_message: Callable[[str], None]) -> Iterator[CommonsClient]:
    """Yield a client with `contact`, if any, in its User-Agent. It announces retries to `report_message`."""
    comment = "; ".join(filter(None, (contact, "stage backdrop download bot")))
    user_agent = f"stagefx/{version('stagefx')} ({comment}) httpx2/{httpx2.__version__}"
    api_url = os.environ.get(API_URL_VARIABLE) or _DEFAULT_API_URL
    # A redirect could lead to any host.
    with httpx2.Client(
        headers={"User-Agent": user_agent}, timeout=_CONFIG.socket_timeout_s, follow_redirects=False
    ) as session:
        yield CommonsClient(session, api_url, bool(contact), report_message)


def is_media_url(url: str, api_url: str = _DEFAULT_API_URL) -> bool:
    """Return whether `url` is on Wikimedia's media hosts or, for another `api_url`, on that URL's origin."""
    try:
        media, api = httpx2.URL(url), httpx2.URL(api_url)
    except httpx2.InvalidURL, UnicodeError:
        return False
    hosts = _DEFAULT_MEDIA_HOSTS if api_url == _DEFAULT_API_URL else (api.host,)
    return (media.scheme, media.port, media.userinfo) == (api.scheme, api.port, b"") and media.host in hosts


def _parse_retry_after(header: str) -> float:
    """Return the delay in seconds in `header`, which is a number or an HTTP date, or 0 if it is neither."""
    if header.isdecimal():
        return float(header)
    with suppress(ValueError, TypeError, OverflowError):
        return (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
    return 0


def _check_status(response: httpx2.Response) -> None:
    reason = f"HTTP status {response.status_code}"
    if response.status_code == HTTPStatus.FORBIDDEN:
        raise StagefxError(
            f"{response.url.host} refused the request with {reason}",
            code=ErrorCode.NETWORK_FAILURE,
            remedy="give your email address or website with --contact, as Wikimedia's User-Agent policy asks",
        )
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS or response.is_server_error:
        raise _TransientError(reason)
    if response.status_code != HTTPStatus.OK:
        raise RequestFailedError(reason)


def _read_body(response: httpx2.Response) -> bytes:
    """Return the decoded body of `response`, within the limits on size, duration and transfer rate."""
    body, start_s = bytearray(), get_time_s()
    for chunk in response.iter_bytes():
        body += chunk
        elapsed_s = get_time_s() - start_s
        if len(body) > _CONFIG.max_response_bytes:
            raise RequestFailedError(f"the response is larger than {_CONFIG.max_response_bytes >> 20} MB")
        if elapsed_s > _CONFIG.response_timeout_s:
            raise RequestFailedError(f"the response took more than {_CONFIG.response_timeout_s:.0f} s")
        sleep(max(0, len(body) / _CONFIG.max_bytes_per_s - elapsed_s))
    return bytes(body)


def _decode_api_response(body: bytes) -> dict[str, Any]:
    """Parse `body`, and raise the error that it holds, if any. The API reports errors with status 200."""
    document = None
    with suppress(ValueError, RecursionError):
        document = json.loads(body)
    match document:
        case {"error": {"code": str(code)} as error}:
            reason = sanitize_text(f"API error {code:.60} ({error.get('info', '')!s:.200})")
            if code.startswith(_TRANSIENT_API_ERRORS):
                raise _TransientError(reason)
            raise RequestFailedError(reason)
        case dict():
            return document
    raise RequestFailedError("the response is not the API's JSON, as on a network that requires a login")
