"""Converting decoded frames to progressive, upright RGB images with square pixels."""

import struct
from collections.abc import Callable, Generator, Iterable, Iterator

import av
import av.filter
import numpy as np

from stagefx.core.arrays import ImageArray
from stagefx.storage.media.video import DecodedFrame
from stagefx.storage.media.video_color import FilterSpec, build_color_filters, infer_color_matrix

GeometryBuilder = Callable[[float, float], list[FilterSpec]]
"""Takes the width and height of the upright image in square pixels, and returns filters that resize it."""

_ALL_CORES = 0
_TRANSPOSE_DIRECTIONS = {
    (False, False): "cclock_flip",
    (True, False): "clock",
    (False, True): "cclock",
    (True, True): "clock_flip",
}
"""By whether the transposed image is then flipped horizontally and vertically."""


def build_native_geometry(width: float, height: float) -> list[FilterSpec]:
    """Return the filters that scale to `width` by `height`, which only makes the pixels square."""
    return [("scale", f"{max(1, round(width))}:{max(1, round(height))}:flags=bilinear")]


def convert_frames(
    frames: Iterable[DecodedFrame],
    pixel_format: str = "bgr24",
    build_geometry: GeometryBuilder = build_native_geometry,
    thread_count: int = 1,
) -> Generator[tuple[DecodedFrame, ImageArray]]:
    """Yield each of `frames` with its image in `pixel_format`, resized by `build_geometry`.

    The filters run on `thread_count` threads. Deinterlacing delays the output by one frame.
    """
    graph: _ConversionGraph | None = None
    is_interlaced = False
    for decoded in frames:
        frame = decoded.frame
        # The flag can alternate within a stream, and the deinterlacer passes progressive frames through.
        is_interlaced |= frame.interlaced_frame
        frame.colorspace = infer_color_matrix(frame)
        color_tags = frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
        properties = frame.width, frame.height, frame.format.name, color_tags, is_interlaced
        if graph is None or properties != graph.input_properties:
            yield from graph.convert_frame(None) if graph else ()
            filters = _build_geometry_filters(decoded, is_interlaced, build_geometry)
            color_filters = build_color_filters(frame)
            filters += [*color_filters, ("format", pixel_format)]
            # Colour conversion costs several times as much as decoding, so it uses every core.
            graph = _ConversionGraph(
                frame, properties, filters, _ALL_CORES if color_filters else thread_count
            )
        yield from graph.convert_frame(decoded)
    yield from graph.convert_frame(None) if graph else ()


class _ConversionGraph:
    """A chain of `filters`, each of which outputs one frame for each input frame."""

    def __init__(
        self, frame: av.VideoFrame, input_properties: object, filters: list[FilterSpec], thread_count: int
    ) -> None:
        self.input_properties = input_properties
        self._pending: list[DecodedFrame] = []
        self._graph = av.filter.Graph()
        self._graph.threads = thread_count
        source = (
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000"
            f":pixel_aspect=1/1:colorspace={frame.colorspace}:range={frame.color_range}"
        )
        chain = [("buffer", source), *filters, ("buffersink", "")]
        self._graph.link_nodes(*(self._graph.add(name, arguments or None) for name, arguments in chain))
        self._graph.configure()

    def convert_frame(self, decoded: DecodedFrame | None) -> Iterator[tuple[DecodedFrame, ImageArray]]:
        """Push `decoded`, or flush the graph if it is None, and yield the frames that are ready."""
        if decoded:
            # The deinterlacer discards a frame that has no timestamp.
            decoded.frame.pts = round(1000 * decoded.at_s)
            self._pending.append(decoded)
        self._graph.vpush(decoded.frame if decoded else None)
        while self._pending:
            try:
                image = self._graph.vpull().to_ndarray()
            except av.BlockingIOError, av.EOFError:
                return
            yield self._pending.pop(0), np.ascontiguousarray(image, np.uint8)


def _build_geometry_filters(
    decoded: DecodedFrame, is_interlaced: bool, build_geometry: GeometryBuilder
) -> list[FilterSpec]:
    """Return the filters that rotate frames like `decoded`, and resize them with `build_geometry`.

    If `is_interlaced`, a deinterlacer precedes them.
    """
    frame = decoded.frame
    width, height = float(frame.width * decoded.sample_aspect_ratio), float(frame.height)
    filters = [("bwdif", "mode=send_frame:deint=interlaced")] if is_interlaced else []
    # Phones store the sensor's orientation, with a matrix that rotates or mirrors it for display.
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        x_from_x, y_from_x, _, x_from_y, y_from_y = struct.unpack_from("5i", bytes(matrix))
        if abs(y_from_x) > abs(x_from_x):
            filters.append(("transpose", _TRANSPOSE_DIRECTIONS[x_from_y < 0, y_from_x < 0]))
            width, height = height, width
        else:
            filters += [(name, "") for name, scale in (("hflip", x_from_x), ("vflip", y_from_y)) if scale < 0]
    return [*filters, *build_geometry(width, height)]
