"""Write the sheet of generated scenery in the manual: `python -m tools.scenery_sheet`."""

import argparse
from pathlib import Path

from PIL import Image, ImageDraw

from stagefx.backgrounds.scenery.catalog import SCENERY_FAMILIES
from stagefx.backgrounds.scenery.renderer import SceneryRequest, render_still

SCREEN_SIZE = (1920, 1080)
TILE_WIDTH_PX, TILE_HEIGHT_PX = 640, 360
COLUMN_COUNT = 3
GAP_PX = 6
PALETTES = (
    ("#c2185b", "#f5c542"),
    ("#0f7a4a", "#d4301f"),
    ("#f1ead8", "#d9a520"),
    ("#1c3fb0", "#e8e8e8"),
    ("#e8751a", "#7a1560"),
)


def render_sheet(first_seed: int) -> Image.Image:
    """Return one labelled tile for each family. Seeds count from `first_seed`, and palettes alternate."""
    pitch_x, pitch_y = TILE_WIDTH_PX + GAP_PX, TILE_HEIGHT_PX + GAP_PX
    row_count = -(-len(SCENERY_FAMILIES) // COLUMN_COUNT)
    sheet = Image.new("RGB", (COLUMN_COUNT * pitch_x - GAP_PX, row_count * pitch_y - GAP_PX))
    for index, family in enumerate(SCENERY_FAMILIES):
        request = SceneryRequest(family, first_seed + index, PALETTES[index % len(PALETTES)])
        tile = Image.fromarray(render_still(request, SCREEN_SIZE)).resize((TILE_WIDTH_PX, TILE_HEIGHT_PX))
        ImageDraw.Draw(tile).text((10, 6), family, "white", font_size=20, stroke_width=1, stroke_fill="black")
        sheet.paste(tile, (index % COLUMN_COUNT * pitch_x, index // COLUMN_COUNT * pitch_y))
    return sheet


def main() -> None:
    """Parse the command line and write the sheet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("docs/images/scenery.webp"))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    render_sheet(arguments.seed).save(arguments.output, quality=75)


if __name__ == "__main__":
    main()
