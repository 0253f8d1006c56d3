import os
import random
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import av
import numpy as np
import pytest
from faster_whisper import decode_audio
from PIL import ExifTags, Image

from lapel import InputError, Memory
from lapel_bridge import Audio, Frame
from lapel_edge.ingest import ingest
from lapel_edge.intake import Intake
from lapel_edge.media.capture_time import time_in_name
from lapel_edge.media.recordings import Recording
from lapel_sim.pictures import notice, room, shaken
from lapel_sim.scenario import DAY

TOKYO = ZoneInfo("Asia/Tokyo")
T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)
SPEECH = decode_audio(str(DAY / "evening.opus"))
SOUNDS = [
    ("a.wav", "pcm_u8", 8_000, "mono"),
    ("a.wav", "pcm_f32le", 96_000, "5.1"),
    ("a.wav", "pcm_s24le", 48_000, "7.1"),
    ("a.flac", "flac", 44_100, "stereo"),
    ("a.mp3", "libmp3lame", 22_050, "stereo"),
    ("a.m4a", "aac", 44_100, "stereo"),
    ("a.opus", "libopus", 48_000, "stereo"),
    ("a.aiff", "pcm_s16be", 11_025, "mono"),
    ("a.webm", "libopus", 48_000, "mono"),
]


@pytest.fixture
def memory(home):
    home.mkdir()
    (home / "settings.toml").write_text('timezone = "Asia/Tokyo"\n[models]\nimage = "none"')
    with Memory.open(home) as memory:
        yield memory


def record(path, codec, rate=16_000, layout="mono", *, film=(), cover=None, tags=()):
    with av.open(str(path), "w") as container:
        container.metadata.update(tags)
        sound = container.add_stream(codec, rate=rate, layout=layout)
        if film or cover:
            video = container.add_stream("png" if cover else "mpeg4", rate=1, width=640, height=480)
            if cover:
                video.pix_fmt, video.disposition = "rgb24", av.stream.Disposition.attached_pic
            for image in [*map(av.VideoFrame.from_image, film or [cover]), None]:
                container.mux(video.encode(image))
        frame = av.AudioFrame.from_ndarray(SPEECH[np.newaxis], "flt", "mono")
        frame.sample_rate, frame.pts = 16_000, 0
        container.mux(sound.encode(frame) + sound.encode(None))
    return path


def events_in(path):
    with path.open("rb") as file:
        recording = Recording.open(file)
        if recording is None:
            raise InputError("not a recording")
        return list(recording.events(T0))


@pytest.mark.parametrize(("name", "codec", "rate", "layout"), SOUNDS)
def test_each_format_gives_the_same_sound_and_shows_a_cut(tmp_path, name, codec, rate, layout):
    path = record(tmp_path / name, codec, rate, layout).rename(tmp_path / "misnamed.txt")
    samples = np.frombuffer(b"".join(event.pcm for event in events_in(path)), "<i2")
    assert len(samples) == pytest.approx(len(SPEECH), abs=1600)
    assert np.corrcoef(samples[:80_000], SPEECH[:80_000])[0, 1] > 0.8
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(InputError):
        events_in(path)


def test_cover_art_is_not_video(tmp_path):
    path = record(tmp_path / "song.mp3", "libmp3lame", cover=room("a"))
    assert {type(event) for event in events_in(path)} == {Audio}


def test_a_video_gives_turns_and_sightings_once(memory, tmp_path):
    film = [notice(["Platform 9"])] * 4 + [room("a")] * 2
    tags = {"creation_time": "2025-03-01T09:00:00Z"}
    path = record(tmp_path / "2020-01-01.mp4", "aac", film=film, tags=tags)
    (outcome,) = ingest(memory, [path])
    assert (outcome.error, outcome.at.isoformat()) == (None, "2025-03-01T18:00:00+09:00")
    assert (outcome.tally.frames_seen, outcome.tally.frames_kept) == (3, 2)
    *_, turn, sign, _ = outcome.records
    assert "Platform 9" in sign.text
    assert ("Chicago" in turn.text, turn.speaker, turn.refs) == (True, "unknown", (path.name,))
    assert 2 < (turn.at - T0).total_seconds() < 5
    count = len(memory.records())
    list(ingest(memory, [path]))
    assert len(memory.records()) == count


def test_a_cut_recording_keeps_its_beginning(memory, tmp_path):
    path = record(tmp_path / "talk.wav", "pcm_s16le")
    path.write_bytes(path.read_bytes()[:100_000])
    (outcome,) = ingest(memory, [path], speaker="Ana")
    assert "cut short" in outcome.error
    assert [("long day" in turn.text, turn.speaker) for turn in outcome.records] == [(True, "Ana")]


def test_a_folder_is_a_frame_sequence_in_name_order(memory, tmp_path):
    folder, chance = tmp_path / "walk", random.Random(0)
    (folder / "notes").mkdir(parents=True)
    for number, seed in ((1, "a"), (2, "a"), (10, "b")):
        shaken(room(seed), chance).save(folder / f"frame{number}.jpg")
    (folder / ".DS_Store").write_bytes(b"\0")
    (folder / "notes" / "route.md").write_text("Turn left at the mill.")
    (folder / "notes" / "up").symlink_to(folder)
    Image.new("RGB", (640, 480)).save(folder / "frame3.jpg")
    one, two, dark, other, note = outcomes = list(ingest(memory, [folder]))
    assert [o.path.stem for o in outcomes] == ["frame1", "frame2", "frame3", "frame10", "route"]
    dropped, kept = sorted([one, two], key=lambda outcome: len(outcome.records))
    for outcome in (kept, other, note):
        assert [record.refs for record in outcome.records] == [(outcome.path.name,)]
    assert (dropped.records, dropped.notes) == ([], ["another frame of the same view is kept"])
    assert (dark.records, dark.notes) == ([], ["too dark or blurred to keep"])
    assert len(next(ingest(memory, [dropped.path])).records) == 1


@pytest.mark.parametrize(
    ("encoding", "ending"),
    [("utf-8", "\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n"), ("cp1252", "\r\n")],
)
def test_text_in_any_encoding(memory, tmp_path, encoding, ending):
    text = "The café opens at nine.\nAsk Renée for the soufflé, which isn’t on the menu."
    (tmp_path / "notes").write_bytes(text.replace("\n", ending).encode(encoding))
    (outcome,) = ingest(memory, [tmp_path / "notes"])
    assert [(record.kind, record.text) for record in outcome.records] == [("resource", text)]


def test_bad_files_are_named_and_the_rest_is_taken_in(memory, tmp_path, capfd):
    junk, voice = random.Random(0).randbytes(20_000), record(tmp_path / "a.wav", "pcm_s16le")
    contents = {
        "empty.txt": b"",
        "blank.txt": b" \n",
        "junk": junk,
        "junk.wav": junk,
        "zeros.txt": bytes(5000),
        "words.mp3": b"404 Not Found",
        "header.wav": voice.read_bytes()[:30],
        "list.m3u8": b"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\na.wav\n#EXT-X-ENDLIST\n",
        "concat": b"ffconcat version 1.0\nfile a.wav\n",
        "two\nlines.png": junk,
    }
    for form in ("jpeg", "png", "webp", "tiff"):
        room("a").save(tmp_path / "whole", form, compression="tiff_lzw")
        contents[f"half.{form}"] = (tmp_path / "whole").read_bytes()[:2000]
    room("a").save(tmp_path / "whole", "png")
    png = (tmp_path / "whole").read_bytes()
    contents["holed.png"] = png[:1000] + b"\xff" * 400 + png[1400:]
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("note.txt", "The train leaves at noon. " * 20)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "bare").mkdir()
    (tmp_path / "good.txt").write_text("The train leaves at noon.")
    names = [*contents, "a.zip", "pipe", "bare", "missing.wav", "good.txt"]

    *bad, good = ingest(memory, [tmp_path / name for name in names])

    for outcome in bad:
        assert outcome.error.startswith(str(outcome.path).replace("\n", "\ufffd") + ": ")
        assert "\n" not in outcome.error
        assert not outcome.records
    assert (good.error, len(good.records)) == (None, 1)
    assert capfd.readouterr().err == ""


def test_capture_time_comes_from_the_best_source(memory, tmp_path):
    def time_of(path, **options):
        return next(ingest(memory, [path], **options)).at.isoformat()

    exif, photo, note = Image.Exif(), tmp_path / "IMG_20240102_030405.jpg", tmp_path / "note.txt"
    exif.get_ifd(ExifTags.IFD.Exif).update({0x9003: "2023:05:06 07:08:09", 0x9011: "-04:00"})
    Image.new("RGB", (64, 64)).save(photo, exif=exif)
    assert time_of(photo) == "2023-05-06T07:08:09-04:00"
    note.write_text("The train leaves at noon.")
    os.utime(note, (T0.timestamp(), T0.timestamp()))
    assert time_of(note) == "2025-03-01T18:00:00+09:00"
    note = note.rename(tmp_path / "note 2024-01-02.txt")
    assert time_of(note) == "2024-01-02T00:00:00+09:00"
    assert time_of(note, at=T0.replace(tzinfo=None)) == "2025-03-01T09:00:00+09:00"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("PXL_20240102_150405123", "2024-01-02 15:04:05"),
        ("20240102150405", "2024-01-02 15:04:05"),
        ("Screenshot 2024-01-02 at 3.04.05\u202fPM", "2024-01-02 15:04:05"),
        ("2024-01-02T06-04-05Z", "2024-01-02 15:04:05"),
        ("memo 2024_01_02 15h04", "2024-01-02 15:04:00"),
        ("IMG-20240102-WA0007", "2024-01-02 00:00:00"),
        ("scan_20240102_9999", "2024-01-02 00:00:00"),
        ("01-02-2024", None),
        ("2033-164914-0001", None),
        ("20241340", None),
    ],
)
def test_dates_in_names(name, expected):
    at = time_in_name(name, TOKYO)
    assert (at and f"{at:%F %T}") == expected


def test_a_damaged_frame_from_a_device_is_only_counted(memory):
    intake = Intake(memory)
    assert intake.take(Frame(T0, b"\xff\xd8junk\xff\xd9")) == []
    assert intake.tally.frames_damaged == 1


def test_importing_loads_no_model_runtime():
    code = "import sys, lapel_edge.ingest; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"onnxruntime", "ctranslate2", "faster_whisper", "rapidocr"} & set(loaded)


def test_speech_is_refused_while_only_the_wearers_is_kept_and_nobody_is_enrolled(home):
    home.mkdir()
    (home / "settings.toml").write_text("[hearing]\nonly_wearer = true\n")
    with Memory.open(home) as memory:
        (outcome,) = ingest(memory, [DAY / "evening.opus"])
        (anothers,) = ingest(memory, [DAY / "evening.opus"], speaker="Ana")
    assert "lapel voices enroll" in outcome.error
    assert "hearing.only_wearer" in anothers.error
