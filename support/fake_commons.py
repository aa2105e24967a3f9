"""A stand-in for Wikimedia Commons on loopback: file search through the Action API, and a media host.

It follows the source of MediaWiki's `imageinfo` module, CirrusSearch and CommonsMetadata, with
`formatversion=2`. It has not been compared with the live service.
"""

import io
import json
import re
import threading
from collections import defaultdict, deque
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple, override
from urllib.parse import parse_qsl, urlsplit

import pytest
from PIL import Image

from stagefx.backgrounds.commons import http_client

_STANDARD_WIDTHS = (20, 40, 60, 120, 250, 330, 500, 960, 1280, 1920, 3840)
_MAX_QUERY_LENGTH = 300
_MAX_CATEGORY_COUNT = 500
_MAX_THUMBNAIL_COUNT = 50


@dataclass
class FakeCommonsFile:
    """A file page. `metadata` is merged into that of a CC BY-SA 4.0 photo, and None removes a key."""

    page_id: int
    title: str
    metadata: dict = field(default_factory=dict)
    categories: tuple = ()
    hidden_categories: tuple = ("Quality images", "CC-BY-SA-4.0", "Pages with maps")
    size: tuple = (1500, 1000)
    content: bytes | None = None
    """Served at every width, instead of a generated JPEG."""
    url: str | None = None
    """Reported instead of the stand-in's own URLs."""

    def get_metadata(self):
        """Return the fields of `extmetadata`, whose values are HTML."""
        user_name = f"Author {self.page_id}"
        metadata = {
            "Artist": f'<a href="//commons.wikimedia.org/wiki/User:{user_name}">{user_name}</a>',
            "Credit": '<span class="int-own-work" lang="en">Own work</span>',
            "LicenseShortName": "CC BY-SA 4.0",
            "LicenseUrl": "https://creativecommons.org/licenses/by-sa/4.0",
            "Restrictions": "",
        }
        return {key: value for key, value in (metadata | self.metadata).items() if value is not None}

    def matches_term(self, term):
        """Return whether the file matches the CirrusSearch `term`."""
        categories = [*self.categories, *self.hidden_categories]
        if term.startswith("-"):
            return not self.matches_term(term[1:])
        match term.split(":", 1):
            case ["filemime", "image/jpeg"]:
                return self.title.endswith(".jpg")
            case ["filew" | "fileh" as keyword, bound] if bound.startswith(">"):
                return self.size[keyword == "fileh"] >= int(bound[1:])
            case ["incategory", names]:
                return any(name.replace("_", " ") in categories for name in names.split("|"))
            case ["intitle", word]:
                return word in _split_words(self.title)
        return term in _split_words(" ".join((self.title, *categories)))


class FakeResponse(NamedTuple):
    """An HTTP response. A Content-Length in `headers` replaces the correct one."""

    status: int = 200
    body: bytes = b""
    headers: dict = {}  # noqa: RUF012


class RecordedRequest(NamedTuple):
    """A request, and the virtual time at which it arrived."""

    time_s: float
    path: str
    parameters: dict
    headers: dict


def create_api_error(code, headers=None):
    """Return the API's response for the error `code`, with `headers`. Its status is 200."""
    body = json.dumps({"error": {"code": code, "info": f"Details of {code}."}}).encode()
    return FakeResponse(200, body, {"MediaWiki-API-Error": code, **(headers or {})})


def encode_solid_jpeg(size, seed=0):
    """Return a JPEG of `size` whose content differs for each `seed`."""
    content = io.BytesIO()
    Image.new("RGB", size, (seed * 37 % 256, 120, 160)).save(content, "JPEG", comment=str(seed))
    return content.getvalue()


class FakeCommons(ThreadingHTTPServer):
    """Serves `files`, in order of relevance, and records each request.

    `scripted_responses["api"]` and `["media"]` are queues that replace the next responses; None in one
    leaves that response unchanged. `time_s` is the virtual clock, which each API response advances by
    `api_latency_s`.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests = [], []
        self.scripted_responses = defaultdict(deque)
        self.time_s = self.api_latency_s = 0

    def add_file(self, title, **field_values):
        """Add and return a `FakeCommonsFile` with `title`, `field_values` and the next page ID."""
        self.files.append(FakeCommonsFile(len(self.files) + 1, title, **field_values))
        return self.files[-1]

    def list_requests(self, endpoint):
        """Return the recorded requests to `endpoint`, which is "api" or "media"."""
        return [request for request in self.requests if _get_endpoint(request) == endpoint]

    def advance_clock(self, duration_s):
        """Add `duration_s` to the virtual clock."""
        self.time_s += duration_s

    def create_response(self, request):
        """Record `request`, and return its `FakeResponse`."""
        self.requests.append(request)
        endpoint = _get_endpoint(request)
        if (queue := self.scripted_responses[endpoint]) and (response := queue.popleft()):
            return response
        if request.headers.get("User-Agent", "python").lower().startswith("python"):
            return FakeResponse(403, b"Please set a user-agent and respect our robot policy")
        if endpoint == "media":
            return self._serve_media(request.path)
        self.advance_clock(self.api_latency_s)
        return self._serve_query(request.parameters)

    def _serve_media(self, path):
        page_id, width = re.fullmatch(r"/media/(\d+)/(?:(\d+)px-)?file\.jpg", path).groups()
        file = self.files[int(page_id) - 1]
        if width and int(width) not in _STANDARD_WIDTHS:
            return FakeResponse(400, b"Use thumbnail steps")
        size = (int(width), round(file.size[1] * int(width) / file.size[0])) if width else file.size
        return FakeResponse(200, file.content or encode_solid_jpeg(size, file.page_id))

    def _serve_query(self, parameters):
        required = {"action": "query", "format": "json", "formatversion": "2", "gsrnamespace": "6"}
        if not required.items() <= parameters.items() or parameters.get("generator") != "search":
            return create_api_error("badvalue")
        terms = parameters["gsrsearch"].split()
        if len(" ".join(term for term in terms if "incategory:" not in term)) > _MAX_QUERY_LENGTH:
            return create_api_error("cirrussearch-query-too-long")
        matches = [file for file in self.files if all(map(file.matches_term, terms))]
        offset = int(parameters.get("gsroffset", 0))
        end = offset + min(int(parameters.get("gsrlimit", 10)), _MAX_THUMBNAIL_COUNT)
        # The order of the pages is unrelated to relevance, which only `index` gives.
        batch = list(enumerate(matches[offset:end], offset + 1))[::-1]
        pages = {
            file.page_id: {"pageid": file.page_id, "ns": 6, "title": f"File:{file.title}", "index": index}
            for index, file in batch
        }
        if "clcontinue" not in parameters:
            for _, file in batch:
                pages[file.page_id]["imageinfo"] = [self._create_image_info(file, parameters)]
        links = sorted(
            (file.page_id, name, name in file.hidden_categories)
            for _, file in batch
            for name in (*file.categories, *file.hidden_categories)
        )
        first_page_id, _, first_name = parameters.get("clcontinue", "0|").partition("|")
        links = [link for link in links if link[:2] >= (int(first_page_id), first_name)]
        for page_id, name, is_hidden in links[:_MAX_CATEGORY_COUNT]:
            category = {"ns": 14, "title": f"Category:{name}", "hidden": is_hidden}
            pages[page_id].setdefault("categories", []).append(category)
        document = {"query": {"pages": list(pages.values())}} if pages else {}
        if len(links) > _MAX_CATEGORY_COUNT:
            page_id, name, _ = links[_MAX_CATEGORY_COUNT]
            document["continue"] = {"clcontinue": f"{page_id}|{name}", "continue": "||imageinfo"}
            if offset:
                document["continue"] |= {"gsroffset": offset, "continue": "gsroffset||imageinfo"}
        else:
            document["batchcomplete"] = True
            if end < len(matches):
                document["continue"] = {"gsroffset": end, "continue": "gsroffset||"}
        return FakeResponse(200, json.dumps(document).encode())

    def _create_image_info(self, file, parameters):
        url = file.url or f"{self.origin}/media/{file.page_id}/file.jpg?utm_campaign=imageinfo"
        keys = parameters["iiextmetadatafilter"].split("|")
        metadata = {
            key: {"value": value, "source": "commons-desc-page"}
            for key, value in file.get_metadata().items()
            if key in keys
        }
        info = {"width": file.size[0], "height": file.size[1], "url": url, "extmetadata": metadata or []}
        if width := int(parameters.get("iiurlwidth", 0)):
            # An original is never enlarged.
            info["thumburl"] = url.replace("/file.", f"/{width}px-file.") if width < file.size[0] else url
        return info


def _get_endpoint(request):
    return "api" if request.path == "/w/api.php" else "media"


def _split_words(text):
    return re.split(r"[\s.,()-]+", text.lower())


class _RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        request = RecordedRequest(
            self.server.time_s, url.path, dict(parse_qsl(url.query)), dict(self.headers)
        )
        status, body, headers = self.server.create_response(request)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    @override
    def log_message(self, *arguments):
        pass


@contextmanager
def start_fake_commons():
    """Yield a running `FakeCommons` that stagefx uses instead of the live service.

    A client in this process runs on its virtual clock. One in a child process inherits only its URL.
    """
    with FakeCommons() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv(http_client.API_URL_VARIABLE, f"{server.origin}/w/api.php")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.delenv("STAGEFX_CONTACT", raising=False)
        patch.setattr(http_client, "sleep", server.advance_clock)
        patch.setattr(http_client, "get_time_s", lambda: server.time_s)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
