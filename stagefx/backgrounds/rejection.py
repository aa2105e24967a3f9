"""The reasons for which a source image is not offered as a background."""

from collections.abc import Iterator, Mapping
from enum import StrEnum

from stagefx.backgrounds.embedding.image_index import IndexedImage

_MAX_LISTED_IMAGES = 3


class RejectionReason(StrEnum):
    """Each value is shown to the user, and stored in the cache."""

    TOO_SMALL = "too few pixels for the screen (see --size)"
    BLURRED = "blurred at the screen's size"
    BARE = "a bare wall, floor or backdrop"
    NOT_SCENERY = "not scenery"
    TEXT = "text or a watermark that no crop avoids"
    CAMOUFLAGE = "too bright, too busy or too like the costume for the dancer to stand out"
    DUPLICATE = "nearly the same as another background"
    OFF_THEME = "the crop does not show the theme"
    UNCERTAIN_PERSON = "someone may be in it, too unclear to be outlined"
    NO_CROP = "too little backdrop beside the people and above the floor"
    ARTIFACT = "a smear would show where the people stood"
    RESIDUAL_PERSON = "a person still shows"


class ImageRejectedError(Exception):
    """A source image cannot become a background, because of `reason`."""

    def __init__(self, reason: RejectionReason) -> None:
        super().__init__(reason)
        self.reason = reason


def format_rejections(reasons_by_image: Mapping[IndexedImage, RejectionReason]) -> Iterator[str]:
    """Yield a line for each reason in `reasons_by_image`, with the number of images and the first few."""
    for reason in RejectionReason:
        if names := [str(image) for image, other in reasons_by_image.items() if other == reason]:
            ellipsis = ", ..." if len(names) > _MAX_LISTED_IMAGES else ""
            yield f"passed over {len(names)}, {reason}: {', '.join(names[:_MAX_LISTED_IMAGES])}{ellipsis}"
