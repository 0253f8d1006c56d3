"""Image files and camera frames, decoded upright and no larger than is worth reading."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import BinaryIO

import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from lapel.errors import InputError
from lapel_bridge import Frame

MAX_PIXELS = 64_000_000
LONGEST_SIDE = 2000
"""Pictures are scaled down to this, which is as much as OCR looks at."""

THUMBNAIL_BYTES = 7000

_FEWEST_BYTES = 1950  # two thumbnails of this size share a page of the store
_BYTES_A_CHARACTER = 8  # a text is stored twice, and indexed
_THUMBNAILS = (
    (400, 50),
    (320, 50),
    (320, 30),
    (256, 35),
    (224, 25),
    (176, 25),
    (128, 25),
    (64, 25),
)
_BAND = 128  # rows of the reduced picture
_ORIENTATION = ExifTags.Base.Orientation
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")
_TOO_LARGE = f"the picture has more than {MAX_PIXELS // 10**6} megapixels; scale it down"

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Picture:
    """An upright frame, as rows of RGB."""

    at: datetime
    pixels: Pixels = field(repr=False)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(_TOO_LARGE)


def open_image(file: BinaryIO) -> Image.Image | None:
    """Read only the header. None if the file is not an image."""
    with pillow_errors():
        try:
            image = Image.open(file, formats=_FORMATS)
        except UnidentifiedImageError:
            return None
    check_size(*image.size)
    return image


def upright_pixels(image: Image.Image, quarter_turns: int = 0) -> Pixels:
    """Decode, apply the EXIF orientation, then turn clockwise."""
    with pillow_errors():
        scale = min(1.0, LONGEST_SIDE / max(image.size))
        # JPEG can decode at a fraction of its size, in a fraction of the memory.
        image.draft("RGB", (max(1, int(image.width * scale)), max(1, int(image.height * scale))))
        if (factor := max(image.size) // LONGEST_SIDE) > 1:
            image = _reduced(image, factor)
        ImageOps.exif_transpose(image, in_place=True)
        image = _rgb(image)
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return np.ascontiguousarray(np.rot90(np.asarray(image), -quarter_turns))


def decode(file: BinaryIO, quarter_turns: int = 0) -> Pixels:
    if (image := open_image(file)) is None:
        raise InputError("the frame is not a picture")
    return upright_pixels(image, quarter_turns)


def decode_frame(frame: Frame) -> Picture:
    return Picture(frame.at, decode(io.BytesIO(frame.jpeg), frame.quarter_turns))


def resized(pixels: Pixels, width: int, height: int) -> Pixels:
    import cv2  # 16 MB, which a hub without a camera never needs

    method = cv2.INTER_AREA if height < len(pixels) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (max(1, width), max(1, height)), interpolation=method))


def thumbnail(pixels: Pixels, text: str = "") -> bytes:
    """The best WebP that fits the byte budget.

    The frame's `text` is taken out of that budget, since it says more than the picture.
    """
    room = max(_FEWEST_BYTES, THUMBNAIL_BYTES - _BYTES_A_CHARACTER * len(text))
    image = Image.fromarray(pixels)
    for side, quality in _THUMBNAILS:
        scale = min(1.0, side / max(image.size))
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        image = image.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)
        file = io.BytesIO()
        image.save(file, "WEBP", quality=quality)
        if file.tell() <= room:
            break
    return file.getvalue()


@contextmanager
def pillow_errors() -> Iterator[None]:
    """Pillow reports damage through several built-in errors, and through warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError:
        raise InputError(_TOO_LARGE) from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error) as error:
        raise InputError("the picture is damaged or cut short") from error


def _reduced(image: Image.Image, factor: int) -> Image.Image:
    """Shrink it a band at a time, since each rotation or change of mode copies its whole input."""
    image.load()  # which turns a TIFF upright
    mode = "RGBA" if image.has_transparency_data else "RGB"
    small = Image.new(mode, (-(-image.width // factor), -(-image.height // factor)))
    for row in range(0, small.height, _BAND):
        bottom = min((row + _BAND) * factor, image.height)
        band = _eight_bit(image.crop((0, row * factor, image.width, bottom)))
        small.paste(band.convert(mode).reduce(factor), (0, row))
    small.getexif()[_ORIENTATION] = image.getexif().get(_ORIENTATION, 1)
    return small


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # converting would clip it to white
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image


def _rgb(image: Image.Image) -> Image.Image:
    image = _eight_bit(image)
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    # Dropping the alpha would leave dark text on black.
    image = image.convert("RGBA")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
