"""Formatting image credits for a printed programme."""

from collections.abc import Iterable

from stagefx.storage.formats.library_credits import ImageCredit

_PROGRAMME_HEADING = "Projected images"


def format_credit(credit: ImageCredit) -> str:
    """Return `credit` as one line with all that its licence requires, including the modification notice."""
    author = f" by {credit.author}" if credit.author else ""
    license_link = f" ({credit.license_url})" if credit.license_url else ""
    share_alike_notice = "; the altered image is under the same licence" if credit.is_share_alike else ""
    return (
        f"“{credit.title}”{author}, Wikimedia Commons ({credit.source_url}). "
        f"{credit.license_name}{license_link}. Cropped or altered for projection{share_alike_notice}."
    )


def format_programme_credits(credits: Iterable[ImageCredit | str]) -> str:
    """Return a heading and a paragraph for each distinct item of `credits`, or "" if there is none.

    An item that is a string, such as a stored result of `format_credit`, is used unchanged.
    """
    lines = dict.fromkeys(
        credit if isinstance(credit, str) else format_credit(credit) for credit in credits if credit
    )
    return "\n\n".join((_PROGRAMME_HEADING, *lines)) + "\n" if lines else ""
