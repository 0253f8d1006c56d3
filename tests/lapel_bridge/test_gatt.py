from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapel_bridge.gatt import Button, Gesture, StorageProtocol, battery_percent, storage_protocol

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    ("notification", "gesture"),
    [
        ("01000000 00000000", Gesture.TAP),
        ("02000000 00000000", Gesture.DOUBLE_TAP),
        ("03000000 00000000", None),
        ("04000000 00000000", None),
        ("05000000 00000000", None),
        ("00000002 00000000", None),
        ("02", None),
    ],
)
def test_button_bytes(notification, gesture):
    assert Button().feed(bytes.fromhex(notification), T0) is gesture


def test_a_repeated_double_tap_does_not_undo_the_mute():
    button, packet = Button(), bytes.fromhex("0200000000000000")
    heard = [button.feed(packet, T0 + timedelta(seconds=at)) for at in (0, 0.03, 2)]
    assert heard == [Gesture.DOUBLE_TAP, None, Gesture.DOUBLE_TAP]


@pytest.mark.parametrize(
    ("version", "status", "protocol"),
    [
        (b"2.0.10", 8, StorageProtocol.SINGLE_FILE),
        (b"3.0.9", 8, StorageProtocol.SINGLE_FILE),
        (b"3.0.17", 16, StorageProtocol.MULTI_FILE),
        (b"3.0.19", 16, StorageProtocol.MULTI_FILE),
        (b"3.0.20", 16, StorageProtocol.RING),
        (b"v3.1.0-beta\0", 16, StorageProtocol.RING),
        (b"3.0.20", 8, StorageProtocol.UNKNOWN),
        (b"", 16, StorageProtocol.UNKNOWN),
    ],
)
def test_the_firmware_decides_the_storage_protocol(version, status, protocol):
    assert storage_protocol(version, bytes(status)) is protocol


def test_battery_bytes():
    assert list(map(battery_percent, [b"\x00", b"\x64", b"\xff", b""])) == [0, 100, None, None]


@given(st.binary(max_size=20))
def test_random_bytes_never_raise(value):
    assert Button().feed(value, T0) in (None, *Gesture)
    assert storage_protocol(value, value) in StorageProtocol
    assert battery_percent(value) in (None, *range(101))
