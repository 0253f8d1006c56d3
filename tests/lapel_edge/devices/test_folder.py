import io
import os
import random
import wave
from contextlib import contextmanager

import pytest
from PIL import Image

from lapel import InputError
from lapel_bridge import Audio
from lapel_edge.devices import DeviceError
from lapel_edge.devices.folder import Folder
from lapel_edge.media import files
from tests.support.feeds import RecordingFeed, eventually, running


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def wav(seconds, seed=0):
    content = io.BytesIO()
    with wave.open(content, "wb") as writer:
        writer.setparams((1, 2, 16_000, 0, "NONE", ""))
        writer.writeframes(random.Random(seed).randbytes(seconds * 32_000))
    return content.getvalue()


@contextmanager
def watching(inbox, feed, settle="0"):
    """Gives a function that returns once the folder has been gone through."""
    with running(Folder(str(inbox), {"settle": settle}), feed) as run:

        def looked():
            looks = feed.connections + 4
            eventually(lambda: feed.connections >= looks, run)

        yield looked
        looked()
    run.result()


def look(inbox, saved=None):
    with watching(inbox, feed := RecordingFeed(saved)):
        return feed


def refs(feed):
    return list(dict.fromkeys(ref for ref, _ in feed.recorded))


def seconds(feed):
    return round(sum(event.seconds for _, event in feed.recorded if isinstance(event, Audio)), 2)


def test_each_kind_of_file_is_taken_once_and_left_alone(inbox):
    (inbox / "2026-03-14 09.30.wav").write_bytes(wav(1))
    (inbox / "phone").mkdir()
    Image.new("RGB", (64, 48), "red").save(inbox / "phone/photo.png")
    (inbox / "tea.txt").write_text("Boil the water.")
    before = {path: path.read_bytes() for path in inbox.rglob("*.*")}
    feed = look(inbox)
    assert refs(feed) == ["2026-03-14 09.30.wav", "photo.png", "tea.txt"]
    (_, sound), *_, (_, frame), (_, document) = feed.recorded
    assert (sound.at.isoformat(), seconds(feed)) == ("2026-03-14T09:30:00+00:00", 1)
    assert Image.open(io.BytesIO(frame.jpeg), formats=["JPEG"]).size == (64, 48)
    assert document.text == "Boil the water."
    assert {path: path.read_bytes() for path in inbox.rglob("*.*")} == before
    assert "photo" not in str(feed.saved)

    (inbox / "tea.txt").rename(inbox / "phone/renamed.txt")
    assert look(inbox, feed.saved).recorded == []


def test_a_file_that_is_open_for_writing_waits_however_long_it_rests(inbox):
    content = wav(2)
    with watching(inbox, feed := RecordingFeed()) as looked, (inbox / "a.wav").open("wb") as file:
        file.write(content[:30_000])
        file.flush()
        looked()
        assert feed.recorded == []
        file.write(content[30_000:])
    assert (seconds(feed), feed.warnings) == (2, [])


def test_a_file_waits_until_it_has_settled(inbox):
    (inbox / "a.txt").write_text("Not yet")
    with running(Folder(str(inbox), {"settle": "600"}), feed := RecordingFeed()) as run:
        eventually(lambda: feed.connections >= 2, run)
    assert feed.recorded == []


def test_downloads_hidden_files_and_pipes_are_passed_over(inbox):
    for name in ("a.txt.part", "b.crdownload", ".syncthing.c.tmp", "d.txt~"):
        (inbox / name).write_text("Half a note")
    (inbox / "empty.wav").touch()
    os.mkfifo(inbox / "pipe")
    feed = look(inbox)
    assert (feed.recorded, feed.warnings) == ([], [])


def test_a_bad_file_is_reported_once_and_blocks_nothing(inbox):
    (inbox / "a.mp3").write_text("<html>Not found</html>")
    (inbox / "b.txt").write_text("A note")
    feed = look(inbox)
    (warning,) = feed.warnings
    assert warning.startswith("a.mp3: damaged") and refs(feed) == ["b.txt"]
    assert look(inbox, feed.saved).warnings == []

    with watching(inbox, feed := RecordingFeed(feed.saved)) as looked:
        (inbox / "a.mp3").write_text("<html>Still not found</html>")
        looked()
        (inbox / "a.mp3").write_bytes(wav(1))
    assert (feed.warnings, seconds(feed)) == ([warning, ""], 1)


def test_a_file_that_trips_a_parser_blocks_nothing(inbox, monkeypatch):
    monkeypatch.setattr(files, "read_pdf", lambda file: 1 / 0)
    (inbox / "a.pdf").write_text("%PDF-1.4")
    (inbox / "b.wav").write_bytes(wav(1))
    feed = look(inbox)
    assert (feed.warnings, refs(feed)) == (["a.pdf: cannot be read (ZeroDivisionError)"], ["b.wav"])


def test_a_copy_that_broke_off_and_was_finished_keeps_its_time_and_ref(inbox):
    content, path = wav(3), inbox / "talk.wav"
    path.write_bytes(content[:40_000])
    os.utime(path, (1.7e9, 1.7e9))
    first = look(inbox)
    assert "cut short" in first.warnings[0] and 1 < seconds(first) < 2
    path.write_bytes(content)
    second = look(inbox, first.saved)
    assert second.recorded[0] == first.recorded[0] and seconds(second) == 3


def test_another_recording_under_an_old_name_does_not_pass_for_a_copy(inbox):
    (inbox / "talk.wav").write_bytes(wav(1))
    first = look(inbox)
    (inbox / "talk.wav").write_bytes(wav(2, seed=1))
    assert refs(look(inbox, first.saved)) == ["talk.wav (2)"]


class Killed(BaseException):
    pass


class Mortal(RecordingFeed):
    """Dies just before its nth durable write."""

    def __init__(self, writes):
        super().__init__()
        self.writes = writes

    def write(self):
        self.writes -= 1
        if self.writes < 0:
            raise Killed

    def commit(self):
        self.write()
        super().commit()

    def save(self, key, value):
        self.write()
        super().save(key, value)


@pytest.mark.parametrize("writes", range(5))
def test_after_a_kill_nothing_is_lost_and_a_repeat_is_known_as_one(inbox, writes):
    (inbox / "talk.wav").write_bytes(wav(1))
    with pytest.raises(Killed):
        Folder(str(inbox), {"settle": "0"}).run(killed := Mortal(writes))
    again = look(inbox, killed.saved)
    distinct = set(killed.recorded + again.recorded)
    assert round(sum(event.seconds for _, event in distinct), 2) == 1
    assert {ref for ref, _ in distinct} == {"talk.wav"}


def test_a_missing_folder_fails_and_the_hubs_own_is_refused(tmp_path):
    with pytest.raises(DeviceError, match="No such file"):
        Folder(str(tmp_path / "unplugged"), {}).run(RecordingFeed())
    with pytest.raises(InputError, match="hub's own"):
        Folder(str(tmp_path), {})


def test_it_counts_as_collected_only_once_its_files_have_settled_and_been_taken(inbox):
    (inbox / "a.wav").write_bytes(wav(1))
    feed, taken = RecordingFeed(), []
    feed.collected = lambda until: taken.append(bool(feed.recorded))
    with watching(inbox, feed, settle="0.3"):
        eventually(lambda: taken)
    assert all(taken)
