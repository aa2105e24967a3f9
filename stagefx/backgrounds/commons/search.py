"""Searching Commons for files, with their metadata, through the MediaWiki Action API."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from stagefx.backgrounds.commons.http_client import CommonsClient, RequestFailedError
from stagefx.backgrounds.commons.plain_text import convert_html_to_text, sanitize_text

_FILE_NAMESPACE = 6
_METADATA_KEYS = (
    "Artist",
    "Attribution",
    "AuthorCount",
    "DeletionReason",
    "LicenseShortName",
    "LicenseUrl",
    "NonFree",
    "Restrictions",
)


@dataclass(frozen=True)
class CommonsSearchConfig:
    """The paging limits of one query."""

    batch_size: int = 25
    """`imageinfo` gives at most 50 thumbnail URLs in a response, and `extmetadata` is slow to compute."""
    max_request_count: int = 16


_CONFIG = CommonsSearchConfig()


@dataclass(frozen=True)
class CommonsFile:
    """A search result. Its text is plain, and its size and URL are unverified."""

    page_id: int
    title: str
    """Without the namespace and the file extension."""
    size: tuple[int, int]
    """The size of the original."""
    download_url: str
    metadata: Mapping[str, str]
    categories: tuple[str, ...]
    """The names of all its categories, including the hidden ones for licences and maintenance."""
    subject_categories: tuple[str, ...]
    """The names of those that are not hidden."""


class _MetadataField(BaseModel):
    value: Any = ""


class _ImageInfo(BaseModel):
    width: int = 0
    height: int = 0
    url: str = ""
    thumburl: str = ""
    # PHP encodes an empty mapping as a list.
    extmetadata: dict[str, _MetadataField] | tuple[()] = ()


class _Category(BaseModel):
    title: str
    hidden: bool = False


class _Page(BaseModel):
    pageid: int = Field(default=0, ge=0, lt=2**63)
    title: str = ""
    index: int = 0
    imageinfo: list[_ImageInfo] = []
    categories: list[_Category] = []


class _QueryResult(BaseModel):
    pages: list[_Page] = []


class _QueryResponse(BaseModel):
    batchcomplete: bool = False
    continuation: dict[str, str | int] = Field(default={}, alias="continue")
    query: _QueryResult = _QueryResult()


def search_files(client: CommonsClient, query: str, thumbnail_width: int | None) -> Iterator[CommonsFile]:
    """Yield the files that match `query`, most relevant first, requesting each batch from `client` on demand.

    Their URLs are for thumbnails of `thumbnail_width`, or for the originals if that is None.
    """
    parameters: dict[str, str | int] = {
        "generator": "search",
        "gsrsearch": query,
        "gsrnamespace": _FILE_NAMESPACE,
        "gsrlimit": _CONFIG.batch_size,
        "prop": "imageinfo|categories",
        "iiprop": "url|size|extmetadata",
        "iiextmetadatafilter": "|".join(_METADATA_KEYS),
        "iiextmetadatalanguage": "en",
        "clprop": "hidden",
        "cllimit": "max",
    }
    if thumbnail_width:
        parameters["iiurlwidth"] = thumbnail_width
    continuation: dict[str, str | int] = {}
    pages: dict[int, _Page] = {}
    for _ in range(_CONFIG.max_request_count):
        try:
            response = _QueryResponse.model_validate(client.query_api(continuation | parameters))
        except ValidationError as error:
            raise RequestFailedError("the response does not have the API's documented structure") from error
        # Until `batchcomplete`, each response repeats the same pages with more of their properties.
        for page in response.query.pages:
            merged_page = pages.setdefault(page.pageid, _Page(pageid=page.pageid, title=page.title))
            merged_page.index = merged_page.index or page.index
            merged_page.imageinfo += page.imageinfo
            merged_page.categories += page.categories
        if response.batchcomplete or not response.continuation:
            for page in sorted(pages.values(), key=lambda page: page.index):
                if page.pageid and page.imageinfo:
                    yield _convert_page(page, is_thumbnail=bool(thumbnail_width))
            pages.clear()
        if not (continuation := response.continuation):
            return


def _convert_page(page: _Page, is_thumbnail: bool) -> CommonsFile:
    info = page.imageinfo[0]  # Any further items are older revisions.
    return CommonsFile(
        page_id=page.pageid,
        title=_remove_namespace(page.title).rsplit(".", 1)[0],
        size=(info.width, info.height),
        download_url=info.thumburl if is_thumbnail else info.url,
        metadata={
            key: convert_html_to_text(str(field.value)) for key, field in dict(info.extmetadata).items()
        },
        categories=tuple(_remove_namespace(category.title) for category in page.categories),
        subject_categories=tuple(
            _remove_namespace(category.title) for category in page.categories if not category.hidden
        ),
    )


def _remove_namespace(title: str) -> str:
    return sanitize_text(title.partition(":")[2])
