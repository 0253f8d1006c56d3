import json
import secrets
import struct
import zlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapel.store.keys import seal
from lapel.sync import (
    FORMAT,
    MAX_SEALED_BYTES,
    BatchError,
    Channel,
    CloudSide,
    Direction,
    FormatError,
    Stamp,
)
from lapel.sync.envelope import MAX_PLAIN_BYTES
from lapel.text.spans import apply_edits, edits_between
from tests.support.replicas import Hub, Replica, turn

STAMP = Stamp(b"12345678", 7)
RECORD = {
    "id": "a1",
    "kind": "semantic",
    "text": "Ana likes tea",
    "speaker": "me",
    "at": 0,
    "author": "local",
    "fields": {"subject": "Ana", "predicate": "likes"},
}


@pytest.fixture
def hub(tmp_path):
    hub = Hub(tmp_path / "hub.db", Replica(tmp_path / "cloud.db"))
    yield hub
    hub.close()
    hub.cloud.close()


def answer(hub, payload):
    return CloudSide(hub.cloud.store, hub.pairing.channel).answer(payload)


def batch(hub, *records, **more):
    changes = [{"op": "put", "record": record, **more} for record in records]
    request = {"changes": changes, "vector_model": "model"}
    return hub.pairing.channel.seal(Direction.UP, STAMP, json.dumps(request).encode())


def test_format_1_is_read(hub):
    assert answer(hub, batch(hub, RECORD, vector="fwA=")).refusal is None
    assert hub.cloud.store.get("a1").subject == "Ana"
    assert list(hub.cloud.store.vectors.of(["a1"])["a1"]) == [1, 0]


@pytest.mark.parametrize("vector", ["AAA=", "fwAB", ""])
def test_an_empty_vector_or_one_of_another_width_is_left_out(hub, vector):
    answer(hub, batch(hub, RECORD, vector="fwA="))
    answer(hub, batch(hub, {**RECORD, "id": "a2"}, vector=vector))
    assert len(hub.cloud.store.vectors.missing(10)) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"kind": "core"},
        {"kind": "vault"},
        {"private": True},
        {"scope": "agent"},
        {"replaced_by": "../a"},
        {"fields": {**RECORD["fields"], "block": "human"}},
        {"kind": "episodic"},
        {"id": "../a"},
        {"at": 2**63},
        {"redactions": -1},
        {"text": "\ud800"},
    ],
)
def test_a_batch_with_one_unsound_record_is_rejected_whole(hub, change):
    with pytest.raises(BatchError) as caught:
        answer(hub, batch(hub, {**RECORD, "id": "a0"}, {**RECORD, **change}))
    assert "tea" not in str(caught.value)
    assert not hub.cloud.shared()


def test_a_batch_opens_only_unaltered_and_for_its_hub_and_direction():
    channel = Channel("a", secrets.token_bytes(32))
    sealed = channel.seal(Direction.UP, STAMP, b"{}")
    assert channel.open(Direction.UP, sealed) == (STAMP, b"{}")
    assert sealed != channel.seal(Direction.UP, STAMP, b"{}")
    attempts = [
        (channel, Direction.DOWN, sealed),
        (replace(channel, hub="b"), Direction.UP, sealed),
        (replace(channel, key=bytes(32)), Direction.UP, sealed),
        (channel, Direction.UP, bytes(MAX_SEALED_BYTES + 1)),
    ]
    for at in range(len(sealed)):
        flipped = sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :]
        attempts += [(channel, Direction.UP, flipped), (channel, Direction.UP, sealed[:at])]
    for opener, direction, payload in attempts:
        with pytest.raises(BatchError):
            opener.open(direction, payload)


@pytest.mark.parametrize(
    "compressed",
    [zlib.compress(b"{}" + b" " * MAX_PLAIN_BYTES), zlib.compress(b"{}")[:-2], b"not zlib"],
    ids=["too long", "cut short", "not compressed"],
)
def test_what_does_not_decompress_within_the_cap_is_rejected(compressed):
    channel, header = Channel("a", bytes(32)), struct.pack(">H8sQ", FORMAT, b"12345678", 1)
    with pytest.raises(BatchError, match="decompress"):
        channel.open(Direction.UP, header + seal(channel.key, compressed, header + b"lapel/a/up"))


def test_replays_change_nothing_on_either_side(hub):
    said, side = hub.put(turn("First")), hub.begin()
    request = side.request()
    reply = answer(hub, request)
    assert answer(hub, request).refusal is None
    assert hub.cloud.store.get(said.id).version == 1
    assert side.receive(reply.payload)

    hub.edit(said.id, "Second")
    hub.sync()
    assert answer(hub, request).refusal
    assert hub.cloud.history(said.id) == ["First", "Second"]
    later = hub.begin()
    later.request()
    assert not later.receive(reply.payload)


def test_the_cloud_answers_a_newer_format_in_its_own(hub):
    channel = hub.pairing.channel
    response = answer(hub, channel.seal(Direction.UP, replace(STAMP, format=FORMAT + 1), b"?"))
    assert response.refusal
    assert channel.open(Direction.DOWN, response.payload)[0] == STAMP


@pytest.mark.parametrize(("format", "side"), [(FORMAT + 1, "this hub"), (FORMAT - 1, "the cloud")])
def test_the_hub_says_which_side_to_upgrade(hub, format, side):
    channel, run = hub.pairing.channel, hub.begin()
    stamp, _ = channel.open(Direction.UP, run.request())
    with pytest.raises(FormatError, match=f"upgrade Lapel on {side}"):
        run.receive(channel.seal(Direction.DOWN, replace(stamp, format=format), b""))


@given(*[st.lists(st.sampled_from(["tea", " ", "\n", "[me]", "[", "茶", "."])).map("".join)] * 2)
def test_the_edits_between_two_texts_lead_from_one_to_the_other(old, new):
    assert apply_edits(old, edits_between(old, new)) == new
