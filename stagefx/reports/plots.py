"""Matplotlib plots in the colours of the report pages."""

import io
import warnings
from collections.abc import Callable, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from numpy.typing import ArrayLike

from stagefx.reports.html import encode_data_uri

SERIES_COLORS = ("#5b3fd1", "#e0832b", "#12794f", "#c22f45", "#2b8cc4", "#b04fb0", "#7d6b2f", "#67637a")

_HEAT_COLORMAP = LinearSegmentedColormap.from_list("heat", ["#ffffff", SERIES_COLORS[0]])
_MAX_ANNOTATED_COLUMNS = 16
_WHITE_TEXT_THRESHOLD = 0.55
"""The normalised value above which a heat map's cell is too dark for black text."""
_RC_PARAMS = {
    "axes.edgecolor": "#b8b4c6",
    "axes.prop_cycle": cycler(color=SERIES_COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    # The browser renders the text, so names in any script are displayed.
    "svg.fonttype": "none",
    # A $ in a name must not start mathtext.
    "text.parse_math": False,
}


def render_plot(draw_axes: Callable[[Axes], object], size_inches: tuple[float, float] = (5.2, 3.2)) -> str:
    """Call `draw_axes` on a new figure of `size_inches`, and return the figure as an SVG data URI."""
    content = io.BytesIO()
    with mpl.rc_context(_RC_PARAMS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=size_inches, layout="constrained")
        draw_axes(figure.add_subplot())
        figure.savefig(content, format="svg", metadata={"Date": None})
    return encode_data_uri(content.getvalue(), "image/svg+xml")


def draw_heat_map(
    axes: Axes,
    values: ArrayLike,
    row_labels: Sequence[str],
    column_labels: Sequence[str],
    format_cell: Callable[[int, int], str],
) -> None:
    """Draw the matrix `values` on `axes`, with `row_labels` and `column_labels`.

    `format_cell` returns the text for a row and column index. It is omitted if the cells are too narrow.
    """
    image = axes.imshow(values, _HEAT_COLORMAP, aspect="auto")
    axes.set_xticks(range(len(column_labels)), column_labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(row_labels)), row_labels)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if len(column_labels) <= _MAX_ANNOTATED_COLUMNS:
        for (row, column), value in np.ndenumerate(image.norm(np.asarray(values))):
            color = "white" if value > _WHITE_TEXT_THRESHOLD else "black"
            axes.text(
                column, row, format_cell(row, column), ha="center", va="center", color=color, fontsize=8
            )
