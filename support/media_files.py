"""Encoders for the media files that the decoding tests need."""

from fractions import Fraction

import av
import numpy as np


def encode_video(path, frames, codec="libx264", options=None, rotation=0, hflip=False, **codec_settings):
    """Encode `frames` at 25 fps with `codec` and its `options`, and write them to `path`.

    `rotation` and `hflip` set the display matrix. `codec_settings` are attributes of the codec context.
    """
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, options or {})
        stream.cctx.width, stream.cctx.height = frames[0].width, frames[0].height
        for name, value in {"pix_fmt": "yuv420p", "thread_count": 1, **codec_settings}.items():
            setattr(stream.cctx, name, value)
        if rotation or hflip:
            stream.set_display_rotation(rotation, hflip=hflip)
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base = index, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def create_rgb_frame(image):
    """Return a video frame of `image`, an RGB or RGBA array."""
    image = np.ascontiguousarray(image, np.uint8)
    return av.VideoFrame.from_ndarray(image, "rgba" if image.shape[2] == 4 else "rgb24")


def create_yuv_frame(rgb_signal, luma_weights, size=(64, 48), bit_depth=8):
    """Return a limited-range 4:2:0 frame of `size` and `bit_depth`, filled with the colour `rgb_signal`.

    `rgb_signal` is non-linear, from 0 to 1, and is converted with `luma_weights`.
    """
    red, _, blue = rgb_signal
    luma = np.dot(luma_weights, rgb_signal)
    chroma = (blue - luma) / (2 - 2 * luma_weights[2]), (red - luma) / (2 - 2 * luma_weights[0])
    levels = np.array([16 + 219 * luma, *(128 + 224 * value for value in chroma)]) * 2 ** (bit_depth - 8)
    pixel_format, sample_type = ("yuv420p", np.uint8) if bit_depth == 8 else ("yuv420p10le", np.uint16)
    frame = av.VideoFrame(*size, pixel_format)
    for plane, level in zip(frame.planes, levels.round(), strict=True):
        plane.update(np.full(plane.buffer_size // sample_type().nbytes, level, sample_type))
    return frame


def zero_bytes(path, start_fraction, length_fraction=0.05):
    """Overwrite `length_fraction` of the file `path` with zeros from `start_fraction`, and return `path`."""
    content = bytearray(path.read_bytes())
    offset, length = int(start_fraction * len(content)), int(length_fraction * len(content))
    content[offset : offset + length] = bytes(length)
    path.write_bytes(content)
    return path


def encode_audio(path, samples, codec, container_format=None, sample_rate=48_000):
    """Write the mono `samples` (-1 to 1) at `sample_rate` to `path`, with `codec` and `container_format`."""
    with av.open(str(path), "w", container_format) as container:
        stream = container.add_stream(codec, sample_rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.asarray(samples, np.float32)[None], "flt", "mono")
        frame.sample_rate, frame.pts = sample_rate, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
