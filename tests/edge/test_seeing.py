import io
import random
import struct
import zlib
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from PIL import Image

from lapel import InputError
from lapel_bridge import Frame
from lapel_edge.seeing.ocr import read_text
from lapel_edge.seeing.pictures import Picture, decode_frame, open_image, upright_pixels
from lapel_edge.seeing.views import RecentViews
from lapel_sim.drawing import notice, room, shaken

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)


def kept(images, read=lambda pixels: "", apart=2):
    views = RecentViews()
    pictures = [
        Picture(T0 + timedelta(seconds=n * apart), np.asarray(each))
        for n, each in enumerate(images)
    ]
    return [n for n, picture in enumerate(pictures) if views.look(picture, read) is not None]


def saved(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file


def test_one_frame_of_each_shaky_view_is_kept():
    chance = random.Random(1)
    assert kept([shaken(room(seed), chance) for seed in "abcd" for _ in range(6)]) == [0, 6, 12, 18]


def test_a_slide_that_differs_by_one_digit_is_kept():
    chance = random.Random(2)
    slides = [notice(["Plan", f"Budget for {year}", "Due in May"]) for year in (2025, 2025, 2026)]
    assert kept([shaken(slide, chance) for slide in slides], read_text) == [0, 2]


def test_glancing_back_is_a_repeat_and_coming_back_is_not():
    assert kept(map(room, "aba")) == [0, 1]
    assert kept(map(room, "abaa"), apart=600) == [0, 1, 2]


def test_bare_frames_are_told_apart_by_colour():
    assert kept(Image.new("RGB", (64, 48), colour) for colour in ("red", "red", "blue")) == [0, 2]


def test_tilted_columns_are_read_as_lines(capfd):
    rows = [
        "Receipt",
        "Green tea                         3.50",
        "Lemon cake                      4.20",
    ]
    text = read_text(np.asarray(notice(rows).rotate(6, Image.Resampling.BICUBIC)))
    assert text.splitlines() == ["Receipt", "Green tea 3.50", "Lemon cake 4.20"]
    assert read_text(np.zeros((1, 900, 3), np.uint8)) == ""
    assert capfd.readouterr() == ("", "")


def test_exif_and_device_rotation_are_undone():
    upright, exif = room("a"), Image.Exif()
    exif[0x0112] = 6
    on_its_side = upright.rotate(90, expand=True)
    for pixels in (
        upright_pixels(open_image(saved(on_its_side, "JPEG", exif=exif))),
        decode_frame(Frame(T0, saved(on_its_side, "JPEG").getvalue(), 1)).pixels,
    ):
        assert np.abs(pixels.astype(int) - np.asarray(upright)).mean() < 8


def test_transparency_is_white_and_deep_grey_is_grey():
    assert upright_pixels(open_image(saved(Image.new("RGBA", (4, 4)), "PNG"))).min() == 255
    assert upright_pixels(open_image(saved(Image.new("I;16", (4, 4), 32768), "PNG"))).max() == 128


@pytest.mark.parametrize("side", [8_100, 10_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = bytearray(saved(Image.new("L", (1, 1)), "PNG").getvalue())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(InputError, match="64 megapixels"):
        open_image(io.BytesIO(png))
