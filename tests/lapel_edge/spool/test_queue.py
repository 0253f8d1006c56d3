import errno
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lapel import NewerVersionError
from lapel_edge.spool.queue import Spool, SpoolFolder, SpoolFullError, SpoolItem
from lapel_edge.spool.segments import MAGIC, CaptureChannel, Medium, SegmentHeader
from lapel_edge.spool.spans import Span
from tests.support.forensics import files_under
from tests.support.hubs import SECOND, hum, moment

KEY = bytes(range(32))
LIVE = CaptureChannel(source="kitchen-microphone")


def audio(at, content, channel=LIVE):
    return SpoolItem(Medium.AUDIO, SegmentHeader(channel=channel, at=moment(at)), content)


def contents(folder):
    return [b"".join(map(each.read, each.chunks())) for each in folder.segments()]


@pytest.fixture
def folder(tmp_path):
    return SpoolFolder(tmp_path / "spool", KEY)


def test_nothing_in_it_is_readable(folder):
    speech = b"plain as day " * 100
    Spool(folder, 10**9).append([audio(0, speech)])
    (stored,) = files_under(folder.path).values()
    assert b"plain as day" not in stored and b"kitchen" not in stored and b"2026" not in stored
    assert contents(folder) == [speech]
    assert contents(SpoolFolder(folder.path, bytes(32))) == []


def test_unbroken_audio_shares_a_file_of_half_a_minute(folder):
    spool = Spool(folder, 10**9)
    for second in [*range(40), 100]:
        spool.append([audio(second, hum(1))])
    found = [(each.header.at, each.seconds) for each in folder.segments()]
    assert found == [(moment(0), 30), (moment(30), 10), (moment(100), 1)]


def test_a_file_torn_at_any_byte_keeps_each_whole_chunk(folder):
    spool, sizes = Spool(folder, 10**9), []
    for index in range(3):
        spool.append([audio(index / 1600, bytes([index + 1]) * 20)])
        sizes.append(folder.files()[0].stat().st_size)
    ((path, whole),) = files_under(folder.path).items()
    for cut in range(len(whole) + 1):
        path.write_bytes(whole[:cut])
        Spool(folder, 10**9)
        kept = b"".join(bytes([i + 1]) * 20 for i, size in enumerate(sizes) if size <= cut)
        assert b"".join(contents(folder)) == kept
    assert folder.aside.files() == []


def test_a_file_with_a_damaged_label_is_set_aside_and_a_newer_one_refused(folder):
    Spool(folder, 10**9).append([audio(0, hum(1))])
    ((path, whole),) = files_under(folder.path).items()
    path.write_bytes(MAGIC[:-1] + b"\x02" + whole[len(MAGIC) :])
    with pytest.raises(NewerVersionError, match="upgrade"):
        Spool(folder, 10**9)
    path.write_bytes(whole[:30] + bytes(4) + whole[34:])
    assert Spool(folder, 10**9).lanes() == []
    assert [each.name for each in folder.aside.files()] == [path.name]


def test_pictures_and_recordings_leave_room_for_live_speech(folder):
    spool = Spool(folder, 100 * SECOND)
    spool.append([audio(0, hum(60))])
    with pytest.raises(SpoolFullError):
        spool.append([SpoolItem(Medium.FRAME, SegmentHeader(channel=LIVE, at=moment(0)), b"jpeg")])
    with pytest.raises(SpoolFullError):
        spool.append([audio(0, hum(20), CaptureChannel(source="pin", recorded=True))])
    spool.append([audio(60, hum(30))])
    with pytest.raises(SpoolFullError, match="spool is full"):
        spool.append([audio(90, hum(20))])
    spool.remove(spool.waiting((Medium.AUDIO, LIVE))[:1])
    spool.append([audio(90, hum(20))])


def test_it_leaves_room_on_the_disk_for_the_store(folder, monkeypatch):
    usage = shutil.disk_usage(folder.path.parent)._replace(total=32 * 10**9, free=10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(SpoolFullError, match="disk is full"):
        Spool(folder, 10**9).append([audio(0, hum(1))])


@pytest.mark.parametrize("failing_call", [1, 2, 3])
def test_a_write_that_fails_keeps_none_of_itself(folder, monkeypatch, failing_call):
    spool, calls = Spool(folder, 10**9), []
    spool.append([audio(0, hum(1, 1))])

    def fsync(_):
        calls.append(None)
        if len(calls) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(SpoolFullError, match="disk is full"):
        spool.append([audio(1, hum(35, 2))])
    spool.append([audio(1, hum(1, 3))])
    assert b"".join(contents(folder)) == hum(1, 1) + hum(1, 3)


@pytest.mark.parametrize("stopped_at", [1, 3], ids=["in the patch", "in the segment"])
def test_a_torn_overwrite_leaves_the_old_chunk_or_the_new(folder, monkeypatch, stopped_at):
    old, new, calls = hum(1), hum(1)[: SECOND // 2] + bytes(SECOND // 2), []
    Spool(folder, 10**9).append([audio(0, old)])
    (segment,) = folder.segments()

    def tear(file):
        calls.append(None)
        if len(calls) == stopped_at:
            os.pwrite(file, bytes(512), 1024)
            raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "fsync", tear)
    with pytest.raises(OSError, match="Input/output"):
        segment.overwrite(segment.chunks()[0], new)
    assert contents(folder) == [old if stopped_at == 1 else new]
    assert list(files_under(folder.path)) == [segment.path]


spans = st.tuples(st.integers(0, 30), st.integers(0, 30)).map(lambda ends: Span(*sorted(ends)))


@settings(max_examples=200)
@given(spans, st.lists(spans, max_size=5))
def test_cutting_a_span_leaves_exactly_the_rest(span, cuts):
    def seconds(some):
        return [second for each in some for second in range(*each)]

    assert seconds(span.without(cuts)) == sorted(set(seconds([span])) - set(seconds(cuts)))
