"""Decoding of image orientations, formats and bit depths, and the palette of the result."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from stagefx.backgrounds.imaging.palette import extract_hex_palette
from stagefx.storage.media.images import ImageDecodeError, find_media_files, open_image, read_image

RED = (200, 30, 40)
EXIF_ORIENTATION_TAG = 0x0112


def create_test_image():
    image = Image.new("RGB", (96, 64), RED)
    image.paste((20, 40, 160), (0, 0, 24, 16))
    return image


def read_dominant_color(path):
    return np.frombuffer(bytes.fromhex(extract_hex_palette(open_image(path))[0][1:]), np.uint8).astype(int)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_decodes_upright(tmp_path, orientation):
    inverse_oriented = create_test_image()
    inverse_oriented.getexif()[EXIF_ORIENTATION_TAG] = {6: 8, 8: 6}.get(orientation, orientation)
    exif = Image.Exif()
    exif[EXIF_ORIENTATION_TAG] = orientation
    ImageOps.exif_transpose(inverse_oriented).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_image(tmp_path / "a.png"), create_test_image())


@pytest.mark.parametrize(
    ("mode", "image_format"), [("RGB", "HEIF"), ("CMYK", "JPEG"), ("P", "PNG"), ("RGB", "WEBP")]
)
def test_format_is_detected_from_content_regardless_of_suffix(tmp_path, mode, image_format):
    path = tmp_path / "नृत्य" / "pose é.JPG"
    path.parent.mkdir()
    create_test_image().convert(mode, palette=Image.Palette.ADAPTIVE).save(path, image_format)
    assert find_media_files(tmp_path) == [path]
    assert np.abs(read_dominant_color(path) - RED).max() < 12


def test_16_bit_image_is_scaled_to_8_bits(tmp_path):
    Image.fromarray(np.full((32, 32), 30000, np.uint16)).save(tmp_path / "gray16.png")
    assert read_image(tmp_path / "gray16.png")[0, 0].tolist() == [117] * 3


def test_palette_ignores_transparent_pixels(tmp_path):
    transparent = Image.new("RGBA", (96, 64), (0, 255, 0, 0))
    transparent.paste((*RED, 255), (30, 20, 60, 50))
    transparent.save(tmp_path / "transparent.png")
    assert np.abs(read_dominant_color(tmp_path / "transparent.png") - RED).max() < 12


def test_image_above_pixel_limit_is_rejected_from_its_header(tmp_path):
    create_test_image().save(tmp_path / "oversized.png")
    content = bytearray((tmp_path / "oversized.png").read_bytes())
    content[16:24] = struct.pack(">II", 12000, 11000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "oversized.png").write_bytes(content)
    with pytest.raises(ImageDecodeError, match="more than 120 megapixels"):
        read_image(tmp_path / "oversized.png")
