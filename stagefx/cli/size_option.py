"""Parsing the `--size` option."""

from stagefx.core.errors import ErrorCode, StagefxError


def parse_size(text: str) -> tuple[int, int]:
    """Return the width and height in `text`, which has the form WIDTHxHEIGHT."""
    width, _, height = text.lower().partition("x")
    if not (width.strip().isdecimal() and height.strip().isdecimal()):
        raise StagefxError(
            f"--size {text} is not a width and a height",
            code=ErrorCode.INVALID_ARGUMENT,
            remedy="give both in pixels, such as 1920x1080",
        )
    return int(width), int(height)
