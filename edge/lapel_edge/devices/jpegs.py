"""Frames reach the spool as JPEG."""

import io

from PIL import Image

from lapel import InputError
from lapel_edge.seeing.pictures import LONGEST_SIDE, open_image, pillow_errors

_QUALITY = 88  # small print stays readable


def check_jpeg(jpeg: bytes) -> None:
    """Raises `InputError`. The size is checked from the header, before anything is decoded."""
    image = open_image(io.BytesIO(jpeg)) if jpeg.startswith(b"\xff\xd8") else None
    if image is None:
        raise InputError("the frame is not a JPEG picture")
    with pillow_errors():
        image.draft("L", (1, 1))  # an eighth of the size is enough to find damage
        image.load()


def to_jpeg(image: Image.Image) -> bytes:
    """`image` is RGB, and is scaled down in place if it is larger than is worth reading."""
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=_QUALITY)
    return jpeg.getvalue()
