"""`sideways.heic` is a drawn sign, stored on its side as an iPhone stores a portrait."""

from datetime import UTC, datetime
from pathlib import Path

from lapel_edge.ingest import ingest
from lapel_edge.media.files import read_file

PHOTO = Path(__file__).with_name("sideways.heic")


def test_it_is_turned_upright_once_and_has_its_capture_time():
    with read_file(PHOTO, UTC) as file:
        picture = file.picture()
    assert picture.at == datetime(2025, 3, 1, 7, 30, tzinfo=UTC)
    assert picture.pixels.shape == (320, 640, 3)
    red, green, _ = picture.pixels[20, 20]
    assert red > 200 and green < 60


def test_it_becomes_a_sighting_unless_it_is_cut_short(memory, tmp_path):
    (cut := tmp_path / "cut.heic").write_bytes(PHOTO.read_bytes()[:-600])
    broken, whole = ingest(memory, [cut, PHOTO])
    assert "damaged" in broken.error and not broken.records
    assert "PLATFORM" in whole.records[0].text
