import os
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest

from lapel import LapelError, LockedError
from lapel.errors import BackupError, NewerVersionError
from lapel.maintenance.backup import archive
from lapel.maintenance.backup.archive import PIECE_BYTES, reading, writing
from lapel.maintenance.backup.recovery_key import RecoveryKey
from lapel.maintenance.backup.retention import Series

KEY = RecoveryKey(bytes(range(20)))
HEADER = 52


def written(path, streams, origin="hub"):
    with writing(path, KEY.public, origin) as writer:
        for name, content in streams:
            writer.add(name, content)
    return path


def read(path, key=KEY):
    return [(name, b"".join(pieces)) for name, pieces in reading(path, key, "hub")]


def test_a_key_may_be_typed_loosely():
    loose = KEY.text.lower().replace("-", " ").replace("0", "O").replace("1", "l")
    assert {"O", "l"} <= set(loose) and RecoveryKey.parse(f" {loose}\n") == KEY


def test_each_single_slip_in_a_key_is_told_from_another_key():
    text = KEY.text.replace("-", "")
    for at, letter in enumerate(text):
        for slip in ("", letter * 2, "é", "7" if letter != "7" else "8"):
            with pytest.raises(LockedError, match="check it"):
                RecoveryKey.parse(text[:at] + slip + text[at + 1 :])


def test_streams_come_back_and_none_shows(usb):
    streams = [("secret name", b"secret words"), ("empty", b""), ("long", os.urandom(2**21 + 1))]
    path = written(usb / "a", streams)
    assert read(path) == streams
    assert b"secret" not in path.read_bytes() and KEY.public not in path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600


def test_no_byte_can_be_changed_cut_or_added(usb):
    whole = written(usb / "a", [("a", b"one"), ("b", b"two")]).read_bytes()
    flipped = [whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in range(len(whole))]
    first, second = whole[HEADER : HEADER + 22], whole[HEADER + 22 : HEADER + 46]
    swapped = whole[:HEADER] + second + first + whole[HEADER + 46 :]
    for spoilt in [*flipped, *(whole[:n] for n in range(len(whole))), whole + b"\0", swapped]:
        (usb / "a").write_bytes(spoilt)
        with pytest.raises(LapelError):
            read(usb / "a")


def test_each_refusal_says_why(usb, monkeypatch):
    with pytest.raises(LockedError, match="does not open"):
        read(written(usb / "a", []), RecoveryKey.new())
    with pytest.raises(BackupError, match="lapel cloud restore"):
        read(written(usb / "b", [], "cloud"))
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT", 2)
        written(usb / "c", [])
    with pytest.raises(NewerVersionError, match="upgrade"):
        read(usb / "c")


def test_a_disk_that_loses_what_it_is_given_is_found_out(usb, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda file: os.pwrite(file, b"\0" * 8, HEADER + 8))
    with pytest.raises(BackupError, match="did not give back"):
        written(usb / "a", [("a", b"one")])
    assert not list(usb.iterdir())


def test_memory_does_not_grow_with_the_archive(usb):
    tracemalloc.start()
    try:
        path = written(usb / "a", [("a", (bytes(PIECE_BYTES) for _ in range(32)))])
        size = sum(len(piece) for _, pieces in reading(path, KEY, "hub") for piece in pieces)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert size == 32 * PIECE_BYTES and peak < size / 4


def test_rotation_follows_the_order_of_writing_and_spares_others(usb):
    ours, theirs, now = Series(usb, "hub", "a"), Series(usb, "hub", "ab"), datetime.now(UTC)
    others = [theirs.next_path(now), usb / "notes.txt"]
    paths = []
    for days in range(4):  # a clock that runs backwards
        paths.append(ours.next_path(now - timedelta(days)))
        for path in [*paths, *others]:
            path.touch()
    assert ours.rotate(2).removed == paths[:2]
    assert set(usb.iterdir()) == {*paths[2:], *others}
