import io
import random
import struct
import subprocess
import sys
import zlib
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from lapel import InputError
from lapel.settings import ModelSettings, Settings
from lapel.types.sightings import THUMBNAIL_TYPE
from lapel_bridge import Frame
from lapel_edge.seeing.dedup import RecentViews
from lapel_edge.seeing.ocr import read_codes, read_text
from lapel_edge.seeing.pictures import (
    THUMBNAIL_BYTES,
    Picture,
    decode_frame,
    open_image,
    thumbnail,
    upright_pixels,
)
from lapel_edge.seeing.watcher import FrameWatcher
from lapel_sim.pictures import notice, room, shaken

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)


def pictures(images, apart=2):
    return [
        Picture(T0 + timedelta(seconds=n * apart), np.asarray(each))
        for n, each in enumerate(images)
    ]


def kept(images, read=lambda pixels, where: "", apart=2):
    """The numbers of the frames that are kept."""
    views = RecentViews(read)
    ended = [views.look(picture, str(n))[1] for n, picture in enumerate(pictures(images, apart))]
    return [int(each.ref) for each in (*ended, views.close()) if each]


def blurred(image, radius):
    return image.filter(ImageFilter.GaussianBlur(radius))


def with_code(text):
    code = Image.fromarray(cv2.QRCodeEncoder.create().encode(text))
    image = notice([])
    image.paste(code.resize((code.width * 4,) * 2, Image.Resampling.NEAREST), (230, 150))
    return image


@pytest.fixture
def watcher():
    return FrameWatcher(Settings(models=ModelSettings(image="none")))


def saved(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file


def test_one_frame_of_each_shaky_view_is_kept():
    chance = random.Random(1)
    frames = [shaken(room(seed), chance) for seed in "abcd" for _ in range(6)]
    assert [n // 6 for n in kept(frames)] == [0, 1, 2, 3]


def test_the_sharpest_frame_of_a_run_is_kept():
    assert kept([blurred(room("a"), radius) for radius in (2.5, 1.5, 0, 1)]) == [2]


def test_dark_blurred_and_smeared_frames_are_dropped():
    dark = np.asarray(room("a")) // 10
    smeared = cv2.blur(np.asarray(room("c")), (31, 1))
    assert kept([dark, blurred(room("b"), 8), smeared, room("d")]) == [3]


def test_a_night_photo_and_a_soft_portrait_are_kept():
    night = Image.fromarray(np.asarray(room("a")) // 12)
    ImageDraw.Draw(night).ellipse((300, 100, 320, 120), "lightyellow")
    portrait = blurred(room("b"), 12)
    ImageDraw.Draw(portrait).ellipse((220, 100, 420, 360), "sienna")
    assert kept([night, blurred(portrait, 1.5)]) == [0, 1]


def test_a_change_that_stays_is_read_once():
    reads, shadowed = [], room("a")
    ImageDraw.Draw(shadowed).rectangle((20, 300, 60, 340), "black")
    frames = [room("a"), shadowed, shadowed, np.roll(np.asarray(shadowed), 5, axis=1)]
    assert kept(frames, lambda pixels, where: reads.append(where is None) or "") == [0]
    assert reads == [False, True]


def test_a_minute_of_frames_is_accounted_for_up_to_the_open_run(watcher):
    frames = pictures([room("a"), room("a"), blurred(room("b"), 2), room("b"), room("b")], 20)
    batches = [watcher.look(picture, str(n)) for n, picture in enumerate(frames)]
    batches += [watcher.flush(), watcher.look(frames[-1]), watcher.flush(), watcher.flush()]
    told = [[([s.ref for s in seen.sightings], seen.frames) for seen in each] for each in batches]
    assert told == [[], [], [], [(["0"], 2)], [], [(["3"], 3)], [], [([], 1)], []]


def test_a_hub_that_sees_nothing_does_not_load_opencv():
    code = (
        "import sys, lapel_edge.ingest, lapel_edge.service.hub;"
        "from lapel.settings import Settings;"
        "from lapel_edge.seeing.watcher import FrameWatcher;"
        "FrameWatcher(Settings()).flush();"
        "sys.exit('cv2' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_twenty_sightings_make_a_batch(watcher, monkeypatch):
    monkeypatch.setattr("lapel_edge.seeing.ocr.read_text", lambda pixels, where: "")
    frames = pictures((room(str(seed)) for seed in range(21)), apart=1)
    (seen,) = [seen for picture in frames for seen in watcher.look(picture)]
    assert (len(seen.sightings), seen.frames) == (20, 20)


def test_a_new_qr_code_on_the_same_sheet_is_read(watcher):
    codes = ["https://example.org/menu", "WIFI:T:WPA;S:Luna;P:latte2go;;"]
    for picture in pictures(map(with_code, codes)):
        watcher.look(picture)
    (seen,) = watcher.flush()
    assert [each.text for each in seen.sightings] == [f"QR code: {code}" for code in codes]


@pytest.mark.parametrize("space", ["\u00a0", "\u3000"])
def test_a_code_is_read_whatever_its_spaces(space):
    text = f"Table{space}4, by the window"
    assert read_codes(np.asarray(with_code(text))) == [text]
    assert read_codes(np.asarray(with_code("\x01\x02 bytes"))) == []


@pytest.mark.parametrize("shape", [(1500, 2000), (1, 900), (900, 1), (1, 1)])
def test_any_frame_gets_a_small_thumbnail(shape):
    noise = np.random.default_rng(0).integers(0, 256, (shape[0] // 8 + 1, shape[1] // 8 + 1, 3))
    image = thumbnail(cv2.resize(noise.astype(np.uint8), shape[::-1]))
    assert len(image) <= THUMBNAIL_BYTES
    assert Image.open(io.BytesIO(image)).get_format_mimetype() == THUMBNAIL_TYPE


@pytest.mark.parametrize("shape", [(1, 900), (900, 1), (1, 1), (30, 2000)])
def test_slivers_are_no_trouble(watcher, shape):
    noise = np.random.default_rng(0).integers(50, 256, (2, *shape, 3), np.uint8)
    for picture in pictures(noise):
        watcher.look(picture)
    assert watcher.flush()[0].frames == 2


def test_a_model_that_cannot_be_had_costs_one_warning(tmp_path, caplog):
    watcher = FrameWatcher(Settings(models=ModelSettings(image=str(tmp_path / "absent"))))
    for picture in pictures([notice(["Pool closed"]), room("a")]):
        watcher.look(picture)
    first, second = watcher.flush()[0].sightings
    assert first.text == "Pool closed" and second.thumbnail and second.vector is None
    assert len(caplog.records) == 1


def test_a_slide_that_differs_by_one_digit_is_kept():
    chance = random.Random(2)
    slides = [notice(["Plan", f"Budget for {year}", "Due in May"]) for year in (2025, 2025, 2026)]
    assert kept([shaken(slide, chance) for slide in slides], read_text) in ([0, 2], [1, 2])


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
    assert read_text(np.asarray(notice(["Pool closed"]).rotate(180))) == "Pool closed"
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


@pytest.mark.parametrize(
    ("form", "mode"), [("PNG", "RGBA"), ("PNG", "P"), ("PNG", "I;16"), ("TIFF", "RGB")]
)
def test_a_large_picture_is_reduced_in_bands_and_comes_out_upright(form, mode, monkeypatch):
    shades = np.repeat(np.array([[0, 255], [255, 255]], np.uint8), 300, 0).repeat(2003, 1)
    image = Image.fromarray(shades.astype(np.uint16) * 257 if mode == "I;16" else shades)
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn clockwise
    file, converted, convert = saved(image.convert(mode), form, exif=exif), [], Image.Image.convert
    monkeypatch.setattr(
        Image.Image, "convert", lambda own, *to: converted.append(own.size) or convert(own, *to)
    )
    pixels = upright_pixels(open_image(file))
    assert pixels.shape == (2000, 300, 3)
    assert pixels[:990, 160:].max() == 0 and pixels[1010:].min() == pixels[:, :140].min() == 255
    assert max(width * height for width, height in converted) < shades.size / 2


@pytest.mark.parametrize("side", [8_100, 10_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = bytearray(saved(Image.new("L", (1, 1)), "PNG").getvalue())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(InputError, match="64 megapixels"):
        open_image(io.BytesIO(png))
