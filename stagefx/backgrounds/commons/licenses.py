"""Deciding whether a file's licence allows a cropped copy to be shown in public, and building its credit.

Only the licences recognised here are accepted. `extmetadata` reports one licence for a file, the most
permissive on its page, even if that covers only the building or artwork shown. The file's categories reveal
the others.
"""

import re
from typing import NamedTuple

from stagefx.backgrounds.commons.search import CommonsFile
from stagefx.storage.formats.library_credits import ImageCredit

_MAX_CREDIT_FIELD_LENGTH = 250
_FILE_PAGE_URL = "https://commons.wikimedia.org/w/index.php?curid={page_id}"
_ATTRIBUTION_LICENSE_URL = re.compile(
    r"(?:https?:)?//creativecommons\.org/licenses/(?P<elements>by|by-sa)/(?P<version>[1-4]\.0|2\.[15])"
    r"(?:/(?P<jurisdiction>[a-z]{2}|igo|scotland))?(?:/(?:(?:deed|legalcode)[\w.-]*)?)?"
)
_DEDICATION_CATEGORY = re.compile(r"PD[- ](self|user|author)\b", re.IGNORECASE)
"""The author's own worldwide release. An expired or a government's copyright differs between countries."""
_CONDITIONAL_LICENSE_CATEGORY = re.compile(r"(CC[- ]BY|GFDL|FAL|L?GPL)\b", re.IGNORECASE)
_SHARE_ALIKE_CATEGORY = re.compile(r"CC[- ]BY[- ]SA\b", re.IGNORECASE)
_DISPUTE_CATEGORY = re.compile(
    r"deletion|copyright violation|(without an?|missing) (source|licen[sc]e|permission)|review needed",
    re.IGNORECASE,
)


class FileRejectedError(Exception):
    """A search result is unusable. The message is a short reason, by which rejections are counted."""


class _License(NamedTuple):
    name: str
    url: str
    requires_attribution: bool = False
    is_share_alike: bool = False


def create_credit(file: CommonsFile, allow_share_alike: bool) -> ImageCredit:
    """Return the credit for `file`, or raise `FileRejectedError` if its terms are unsuitable or uncertain.

    CC BY-SA is suitable only if `allow_share_alike`.
    """
    metadata = file.metadata
    if metadata.get("Restrictions"):
        raise FileRejectedError("personality, trademark or other restriction")
    if metadata.get("DeletionReason") or any(map(_DISPUTE_CATEGORY.search, file.categories)):
        raise FileRejectedError("disputed or unreviewed rights")
    file_license = _identify_license(file)
    if not file_license or metadata.get("NonFree", "").lower() not in ("", "false", "0"):
        raise FileRejectedError("unsuitable or unknown licence")
    if file_license.is_share_alike and not allow_share_alike:
        raise FileRejectedError("share-alike licence")
    author = _format_author(metadata.get("Artist", ""), metadata.get("Attribution", ""))
    if (
        (file_license.requires_attribution and not author)
        or max(len(author), len(file.title)) > _MAX_CREDIT_FIELD_LENGTH
        or "AuthorCount" in metadata  # The page describes several works, and only one author is reported.
    ):
        raise FileRejectedError("no complete, printable credit")
    return ImageCredit(
        title=file.title,
        author=author,
        source_url=_FILE_PAGE_URL.format(page_id=file.page_id),
        license_name=file_license.name,
        license_url=file_license.url,
        is_share_alike=file_license.is_share_alike,
    )


def _identify_license(file: CommonsFile) -> _License | None:
    """Return the licence of `file` if it is an accepted one, and its name, URL and categories agree."""
    short_name = file.metadata.get("LicenseShortName", "").lower().replace(" ", "-")
    if match := _ATTRIBUTION_LICENSE_URL.fullmatch(file.metadata.get("LicenseUrl", "")):
        elements, version, _ = match.groups()
        is_share_alike = elements == "by-sa"
        if not short_name.startswith(f"cc-{elements}-{version}"):
            return None
        if not is_share_alike and any(map(_SHARE_ALIKE_CATEGORY.match, file.categories)):
            return None
        parts = list(filter(None, match.groups()))
        url = f"https://creativecommons.org/licenses/{'/'.join(parts)}/"
        return _License(f"CC {' '.join(parts).upper()}", url, True, is_share_alike)
    if any(map(_CONDITIONAL_LICENSE_CATEGORY.match, file.categories)):
        return None
    if short_name == "cc0":
        return _License("CC0 1.0", "https://creativecommons.org/publicdomain/zero/1.0/")
    if short_name == "public-domain" and any(map(_DEDICATION_CATEGORY.match, file.categories)):
        return _License("Public domain", "")
    return None


def _format_author(artist: str, attribution: str) -> str:
    """Return the creator `artist` with the licensor's requested `attribution`, without repeating either."""
    if artist in attribution:
        return attribution
    return artist if attribution in artist else f"{artist} ({attribution})"
