import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapel_bridge import AUDIO_UUID, PHOTO_UUID, Codec, OmiLink
from lapel_bridge.audio import Reassembler

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)


def frames_of(*notifications):
    reassembler = Reassembler()
    data = [bytes.fromhex(n) if isinstance(n, str) else n for n in notifications]
    frames = [*(reassembler.feed(each, T0) for each in data), reassembler.flush()]
    return [frame.data.hex() for frame in frames if frame], reassembler.losses


def play(codec, timed):
    link, events = OmiLink(codec), []
    for seconds, counter, payload in timed:
        data = struct.pack("<HB", counter, 0) + payload
        events += link.receive(AUDIO_UUID, data, T0 + timedelta(seconds=seconds))
    return events + link.close()


def starts(events):
    return [round((event.at - T0).total_seconds(), 3) for event in events]


@pytest.mark.parametrize(
    ("notifications", "frames", "losses"),
    [
        (["feff00 aa", "ffff00 bb", "000000 cc"], ["aa", "bb", "cc"], 0),
        (["ffff00 aabb", "000001 cc", "010000 dd"], ["aabbcc", "dd"], 0),
        (["050000 aabb", "050001 cc", "060000 dd"], ["aabbcc", "dd"], 0),
        (["010000 aa", "010000 aa", "020000 bb", "010000 aa"], ["aa", "bb"], 0),
        (["010000 aa", "040000 dd"], ["aa", "dd"], 1),
        (["010000 aabb", "030002 ee", "040000 ff"], ["ff"], 1),
        (["010000 aabb", "040001 ee", "050000 ff"], ["ff"], 1),
        (["010000 aabb", "020001 cc", "030000 ddee", "050000 ff"], ["aabbcc", "ff"], 1),
        (["010000 aabb", "010001 cc", "020000 ddee", "030000 ff"], ["aabbcc", "ff"], 1),
        (["010000 aabb", "010001 cc", "020000 ddee", "030001 ff"], ["aabbcc"], 1),
        (["001000 aa", "000000 bb", "010000 cc"], ["aa", "bb", "cc"], 1),
        (["", "01", "010000"], [], 0),
    ],
    ids=[
        "wrap",
        "a counter for each fragment",
        "a counter for each frame",
        "repeats",
        "lost frames",
        "lost middle",
        "tail of another frame",
        "lost tail",
        "lost tail under a shared counter",
        "tail of another frame under a shared counter",
        "restart",
        "too short",
    ],
)
def test_reassembly(notifications, frames, losses):
    assert frames_of(*notifications) == (frames, losses)


def test_pcm_is_passed_through():
    assert play(0, [(0, 0, bytes.fromhex("0100ff7f"))])[0].pcm == bytes.fromhex("0100ff7f")


def test_mu_law_follows_g711():
    (audio,) = play(10, [(0, 0, bytes.fromhex("ff8000"))])
    assert struct.unpack("<3h", audio.pcm) == (0, 32124, -32124)


@pytest.mark.parametrize(
    ("codec", "frame", "seconds"),
    [
        (1, bytes(160), 0.01),
        (11, b"\xff" * 80, 0.01),
        (20, b"\xb0\xff\xfe", 0.01),
        (21, b"\xb8\xff\xfe", 0.02),
    ],
)
def test_silence_in_each_codec_keeps_its_length(codec, frame, seconds):
    events = play(codec, [(n * seconds, n, frame) for n in range(100)])
    assert sum(event.seconds for event in events) == pytest.approx(100 * seconds, abs=0.005)
    assert not np.frombuffer(b"".join(event.pcm for event in events), "<i2").any()


def test_a_bad_opus_frame_does_not_end_the_stream():
    assert len(play(21, [(0, 0, b"\xff"), (0.02, 1, b"\xb8\xff\xfe")])) == 1


def test_jitter_is_smoothed_but_pauses_and_losses_keep_their_time():
    arrivals = [(0.01, 0), (0.2, 1), (0.2, 2), (60.01, 3), (60.11, 13)]
    events = play(0, [(at, counter, bytes(320)) for at, counter in arrivals])
    assert starts(events) == [0, 0.01, 0.02, 60, 60.1]


def test_an_unknown_codec_is_refused():
    with pytest.raises(ValueError, match="7"):
        OmiLink(7)


@given(st.integers(0, 65535), st.booleans(), st.lists(st.integers(0, 2), min_size=60, max_size=60))
def test_loss_and_repeats_never_splice_or_reorder_frames(first, shared, copies):
    sent = [bytes([number]) * 10 for number in range(21)]
    packets = [
        struct.pack("<HB", (first + (number if shared else 3 * number + part)) % 65536, part)
        + frame[4 * part : 4 * part + 4]
        for number, frame in enumerate(sent)
        for part in range(3)
    ]
    copies = [1, 1, 1, *copies]
    frames, _ = frames_of(
        *(p for p, count in zip(packets, copies, strict=True) for _ in range(count))
    )
    received = [bytes.fromhex(frame) for frame in frames]
    assert all(len(set(frame)) == 1 for frame in received)
    assert received == sorted(set(received))
    assert {f for n, f in enumerate(sent) if all(copies[3 * n : 3 * n + 3])} <= set(received)


@given(st.booleans(), st.lists(st.integers(-4, 4), min_size=57, max_size=57), st.integers(3, 59))
def test_reordered_and_cut_packets_never_splice_or_reorder_frames(shared, delays, cut):
    packets = [
        struct.pack("<HB", number if shared else 3 * number + part, part) + bytes([number]) * size
        for number in range(20)
        for part, size in enumerate((4, 4, 2))
    ]
    packets[cut] = packets[cut][: cut % 7]
    order = sorted(range(3, 60), key=lambda index: index + delays[index - 3])
    frames, _ = frames_of(*packets[:3], *(packets[index] for index in order))
    received = [set(bytes.fromhex(frame)) for frame in frames]
    assert all(len(frame) == 1 for frame in received)
    numbers = [frame.pop() for frame in received]
    assert numbers == sorted(set(numbers))


def test_a_frame_that_never_ends_does_not_pile_up():
    endless = [struct.pack("<HB", part, part) + bytes(200) for part in range(256)]
    assert frames_of(*endless) == ([], 1)


@given(
    st.sampled_from(Codec),
    st.lists(st.tuples(st.sampled_from([AUDIO_UUID, PHOTO_UUID, "2a19"]), st.binary(max_size=250))),
)
def test_random_bytes_never_raise(codec, notifications):
    link = OmiLink(codec)
    for characteristic, data in notifications:
        link.receive(characteristic, data, T0)
        link.receive(characteristic, data[:2] + b"\0" + data, T0)
    link.close()
