"""What a show projects, and where the camera sees it. Importing this module loads no OpenCV."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from stagefx.core.projector_state import UNIT_SQUARE, BackgroundImage, Corners
from stagefx.show.schema.root import Show


@dataclass(frozen=True, slots=True)
class ProjectedContent:
    """The background files of a show, and the position of the screen in the camera's frame."""

    files: tuple[Path, ...] = ()
    screen_corners: Corners | None = None
    """None until the show is calibrated."""


NO_PROJECTED_CONTENT = ProjectedContent()


def collect_projected_content(
    show: Show, backgrounds: Iterable[BackgroundImage], source: object
) -> ProjectedContent:
    """Return the content that `show` projects, given its compiled `backgrounds`.

    A file that is also the camera `source` is omitted, because every performer in it would match itself.
    """
    source_path = Path(source).resolve() if isinstance(source, str | Path) else None
    files = dict.fromkeys(background.file for background in backgrounds)
    corners = show.projector.seen_by_camera
    return ProjectedContent(
        tuple(file for file in files if file.resolve() != source_path),
        None if corners == UNIT_SQUARE else corners,
    )
