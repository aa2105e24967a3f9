"""Renders the Jinja templates in `templates/` to self-contained HTML pages, with autoescaping."""

import base64
import io
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from markupsafe import Markup

from stagefx.storage.output_files import OutputFileType, write_output

if TYPE_CHECKING:
    from jinja2 import Environment

    from stagefx.core.arrays import ImageArray

Tone = Literal["plain", "good", "warn", "bad"]
"""A CSS class that sets a component's colour."""

_SIGNATURE = b"</head><body><header><span>stagefx</span><h1>"
"""The reports of every release contain this after the style sheet, so `base.html` must keep it."""
_SIGNATURE_SEARCH_BYTES = 2**16
_JPEG_QUALITY = 85

REPORT_FILE = OutputFileType(
    "a stagefx report", lambda file: _SIGNATURE in file.read(_SIGNATURE_SEARCH_BYTES), (".html", ".htm")
)


@dataclass(frozen=True, slots=True)
class HeadlineMetric:
    """A prominent value at the top of a report."""

    value: str
    label: str
    detail: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True, slots=True)
class StatusBadge:
    """A short coloured label, which may be a table cell."""

    text: str
    tone: Tone = "plain"


def encode_data_uri(content: bytes, media_type: str) -> str:
    """Return a data URI that embeds `content` as `media_type`."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def encode_thumbnail_uri(bgr_image: ImageArray, max_side_px: int = 360) -> str:
    """Return a JPEG data URI of `bgr_image`, reduced to at most `max_side_px`."""
    from PIL import Image

    image, content = Image.fromarray(bgr_image[..., ::-1]), io.BytesIO()
    image.thumbnail((max_side_px, max_side_px))
    image.save(content, "JPEG", quality=_JPEG_QUALITY)
    return encode_data_uri(content.getvalue(), "image/jpeg")


def render_template(template_name: str, **context: object) -> Markup:
    """Return the template `template_name` rendered with `context`. Values other than `Markup` are escaped."""
    return Markup(_create_environment().get_template(template_name).render(context))


def write_page(
    path: Path, title: str, template_name: str = "base.html", *, subtitle: str = "", **context: object
) -> None:
    """Write the page `template_name` to `path`, rendered with `title`, `subtitle` and `context`."""
    page = render_template(template_name, title=title, subtitle=subtitle, **context)
    # A file name that is not valid UTF-8 must not make the whole report fail.
    write_output(path, REPORT_FILE, page.encode(errors="replace"))


@cache
def _create_environment() -> Environment:
    # Imported lazily, because commands that write no page still import `REPORT_FILE`.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("stagefx.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["badge"] = lambda value: isinstance(value, StatusBadge)
    return environment
