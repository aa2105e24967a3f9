"""Printing results as aligned columns."""


def print_table(header: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
    """Print `header` and `rows`, with the first column aligned left and the others right."""
    cells = [
        header,
        *([f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for name, *values in cells:
        print(name.ljust(widths[0]), *map(str.rjust, values, widths[1:], strict=True), sep="  ")
