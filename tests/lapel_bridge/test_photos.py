from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapel_bridge.photos import PhotoStream

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)


def photos_of(*chunks, apart=0.01):
    stream = PhotoStream()
    frames = [
        stream.feed(bytes.fromhex(chunk), T0 + timedelta(seconds=number * apart))
        for number, chunk in enumerate(chunks)
    ]
    return [(frame.jpeg.hex(), frame.quarter_turns) for frame in frames if frame]


@pytest.mark.parametrize(
    ("chunks", "photos"),
    [
        (["0000 01 ffd8aa", "0100 bbffd9", "ffff"], [("ffd8aabbffd9", 1)]),
        (["0000 ffd8aa", "0100 bbffd9", "ffff"], [("ffd8aabbffd9", 2)]),
        (["0000 00 ffd8", "0100 aa", "0100 aa", "0200 ffd9", "ffff", "ffff"], [("ffd8aaffd9", 0)]),
        (["0000 00 ffd8", "0200 ffd9", "ffff"], []),
        (["0000 00 ffd8", "0100 aa", "ffff"], []),
        (["0100 aa", "0200 ffd9", "ffff"], []),
        (["0000 00 ffd8aa", "0000 03 ffd8bb", "0100 ffd9", "ffff"], [("ffd8bbffd9", 3)]),
        (["0000 09 ffd8ffd9", "ffff"], []),
    ],
    ids=["turned", "old firmware", "repeats", "hole", "no tail", "no head", "no end", "bad turn"],
)
def test_reassembly(chunks, photos):
    assert photos_of(*chunks) == photos


def test_the_head_of_one_photo_is_not_joined_to_the_tail_of_a_later_one():
    assert photos_of("0000 00 ffd8aa", "0100 bbffd9", "ffff", apart=30) == []


@pytest.mark.parametrize(("count", "kept"), [(1000, 1), (1100, 0)])
def test_a_photo_past_200_kib_is_dropped(count, kept):
    body = [n.to_bytes(2, "little").hex() + "00" * 198 + "ffd9" for n in range(1, count)]
    assert len(photos_of("0000 00 ffd8", *body, "ffff")) == kept


@given(st.lists(st.integers(0, 2), min_size=5, max_size=5))
def test_a_photo_arrives_whole_or_not_at_all(copies):
    chunks = ["0000 00 ffd8", "0100 aa", "0200 bb", "0300 ffd9", "ffff"]
    received = [chunk for chunk, count in zip(chunks, copies, strict=True) for _ in range(count)]
    assert photos_of(*received) == ([("ffd8aabbffd9", 0)] if all(copies) else [])


@given(st.lists(st.integers(-2, 2), min_size=10, max_size=10))
def test_reordered_chunks_never_make_one_photo_of_two(delays):
    bodies = {"ffd8" + mark * 3 + "ffd9": mark for mark in ("aa", "bb")}
    chunks = [
        chunk
        for m in bodies.values()
        for chunk in (f"0000 00 ffd8{m}", f"0100 {m}", f"0200 {m}", "0300 ffd9", "ffff")
    ]
    order = sorted(range(10), key=lambda index: index + delays[index])
    assert all(jpeg in bodies for jpeg, _ in photos_of(*(chunks[index] for index in order)))
