"""Lays out titles with Typst, which shapes, orders and wraps any script, and falls back between fonts.

Listing the installed fonts holds the interpreter lock, so the projector runs this module in a subprocess.
"""

import io
import json
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import typst
from PIL import Image

from stagefx.core.errors import ErrorCode, StagefxError
from stagefx.core.projector_state import Title
from stagefx.show.suggestions import find_closest_match

_DEFAULT_FAMILIES = ("Noto Serif", "Libertinus Serif")
"""Typst contains the last one. For another script, it prefers a family that resembles the first."""
_MISSING_GLYPH_DIAGNOSTIC = "could not be displayed"
"""Typst reports a missing glyph only as a violation of PDF/A, and its errors have no code."""
_MAX_LISTED_CHARACTERS = 5
_POINTS_PER_INCH = 72
_REGULAR_WEIGHT = 400

# One point is one pixel. The strings in `spec` are inserted as text, and are never parsed as markup.
_TEMPLATE = b"""
#let spec = json(bytes(sys.inputs.title))
#let (width, height) = spec.screen.map(side => side * 1pt)
#let margin = 0.06 * calc.min(width, height)
#let box-width = width - 2 * margin
#set page(width: width, height: height, margin: margin, fill: none)
#set text(font: spec.families, fill: white, top-edge: 0.95em, bottom-edge: -0.35em, hyphenate: false)
#set text(weight: spec.weight, style: spec.style)
#set par(leading: 0.1em, spacing: 0.1em, linebreaks: "optimized")

#let create-body(size) = block(width: box-width, {
  set text(size: size)
  set align(center)
  for line in spec.lines {
    set text(dir: if line.is_right_to_left { rtl } else { ltr })
    par(if line.text == "" { sym.space.nobreak } else { line.text })
  }
})

#let fits-page(size) = (
  measure(create-body(size)).height <= height - 2 * margin
    and spec.words.all(word => measure(text(size: size, word), width: box-width).width < box-width)
)

#context {
  let size = spec.size * height
  while size > 1pt and not fits-page(size) { size *= 0.92 }
  place((top: top, centre: horizon, bottom: bottom).at(spec.position), create-body(size))
}
"""


class Typesetter:
    """Sets text in the first of `families` that has each character, or else in any other of `fonts`.

    `weight` is from 100 to 900, and `style` is normal, italic or oblique.
    """

    def __init__(
        self,
        fonts: typst.Fonts,
        families: tuple[str, ...],
        weight: int = _REGULAR_WEIGHT,
        style: str = "normal",
    ) -> None:
        self._fonts, self._families, self._weight, self._style = fonts, families, weight, style

    def require_glyphs(self, text: str) -> None:
        """Raise `StagefxError`, naming the characters, if `text` has any that no font contains."""
        if self._has_glyphs(text):
            return
        missing = [character for character in dict.fromkeys(text) if not self._has_glyphs(character)]
        names = [
            f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
            for character in missing[:_MAX_LISTED_CHARACTERS]
        ]
        omitted_count = len(missing) - len(names)
        listing = ", ".join(names) + (f" and {omitted_count} more" if omitted_count else "")
        raise StagefxError(
            f"no font has {listing or 'a combination of characters'} for the title {text!r}",
            code=ErrorCode.MISSING_DEPENDENCY,
            remedy="install a font for that script, such as Noto, or name a font file with `font`",
        )

    def render_title(self, title: Title, screen_size: tuple[int, int]) -> Image.Image:
        """Return the coverage of the text of `title`, as a greyscale image of `screen_size`."""
        self.require_glyphs(title.text)
        inputs = self._build_inputs(title, screen_size)
        png = typst.compile(
            _TEMPLATE, font_paths=self._fonts, format="png", ppi=_POINTS_PER_INCH, sys_inputs=inputs
        )
        return Image.open(io.BytesIO(png)).getchannel("A")

    def _has_glyphs(self, text: str) -> bool:
        inputs = self._build_inputs(Title(text, size=0.02), (1920, 1080))
        try:
            typst.compile(
                _TEMPLATE, font_paths=self._fonts, format="pdf", pdf_standards="a-2b", sys_inputs=inputs
            )
        except typst.TypstError as error:
            return _MISSING_GLYPH_DIAGNOSTIC not in error.diagnostic
        return True

    def _build_inputs(self, title: Title, screen_size: tuple[int, int]) -> dict[str, str]:
        lines = title.text.splitlines()
        spec = {
            "screen": screen_size,
            "families": self._families,
            "weight": self._weight,
            "style": self._style,
            "lines": [{"text": line, "is_right_to_left": _is_right_to_left(line)} for line in lines],
            "words": title.text.split(),
            "size": title.size,
            "position": title.position,
        }
        return {"title": json.dumps(spec)}


@contextmanager
def open_typesetter(font: str | Path | None) -> Iterator[Typesetter]:
    """Yield a typesetter that prefers the family or file `font`. Raises `StagefxError` if it is unusable."""
    if not isinstance(font, Path):
        fonts = typst.Fonts()
        if font and font.casefold() not in map(str.casefold, fonts.families()):
            closest_match = find_closest_match(font, fonts.families())
            raise StagefxError(
                f'the font "{font}" is not installed',
                code=ErrorCode.UNKNOWN_NAME,
                remedy=f'did you mean "{closest_match}"?'
                if closest_match
                else "install it, or name its file",
            )
        yield Typesetter(fonts, (font, *_DEFAULT_FAMILIES) if font else _DEFAULT_FAMILIES)
        return
    # Typst takes only directories, which it searches recursively.
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        try:
            shutil.copy(font, directory)
        except OSError as error:
            raise StagefxError(
                f"the font {font} cannot be read ({error.strerror})",
                code=ErrorCode.FILE_UNREADABLE,
                remedy="restore the file, or check its permissions",
            ) from None
        own_fonts = typst.Fonts(
            include_system_fonts=False, include_embedded_fonts=False, font_paths=[directory]
        )
        if not (faces := own_fonts.fonts()):
            raise StagefxError(
                f"{font} is damaged, or is not a font",
                code=ErrorCode.UNSUPPORTED_FORMAT,
                remedy="use a TrueType or OpenType file",
            )
        face = min(faces, key=lambda face: (face.style != "normal", abs(face.weight - _REGULAR_WEIGHT)))
        families = (face.family, *_DEFAULT_FAMILIES)
        yield Typesetter(typst.Fonts(font_paths=[directory]), families, face.weight, face.style)


def _is_right_to_left(line: str) -> bool:
    """Return whether the first strongly directional character of `line` is right-to-left."""
    classes = map(unicodedata.bidirectional, line)
    return next((name != "L" for name in classes if name in ("L", "R", "AL")), False)
