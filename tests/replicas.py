"""Hubs and a cloud as bare stores, with the test as the network between them."""

import secrets
from dataclasses import replace
from datetime import UTC, datetime

from lapel.privacy.redaction import BLANK, Redactor
from lapel.store import HUB_SCHEMA, REPLICA_SCHEMA, Selection, Store
from lapel.store.history import Cause
from lapel.store.sqlite import SqliteDatabase
from lapel.sync import CloudSide, Direction, HubSide, Pairing, adopt
from lapel.text.spans import Edit
from lapel.types.kinds import Episode, EventType, Fact, Kind
from lapel.types.records import Author, Operation, Record, Source

KEY = bytes(range(32))
NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
BY_USER = Cause(Operation.UPDATE, "edited", Author.USER)


def turn(text, **more):
    fields = Episode(EventType.UTTERANCE)
    return Record(kind=Kind.EPISODIC, text=text, fields=fields, at=NOON, author=Author.USER, **more)


def fact(source, words, **more):
    start = source.text.index(words)
    sources = (Source(source.id, start, start + len(words)),)
    fields = Fact("Ana", "likes")
    return Record(kind=Kind.SEMANTIC, text=words, fields=fields, at=NOON, sources=sources, **more)


class Replica:
    schema = REPLICA_SCHEMA

    def __init__(self, path):
        self.path = path
        self._open()

    def _open(self):
        self.store = Store(SqliteDatabase(self.path, KEY, self.schema))
        self.store.database.run("PRAGMA synchronous = OFF")
        self.store.use_vector_model("model")

    def close(self):
        self.store.database.close()

    def backup(self):
        assert self.store.database.empty_log()
        return self.path.read_bytes()

    def restore(self, backup):
        self.close()
        self.path.write_bytes(backup)
        self._open()

    def put(self, record):
        return self.store.put(record)

    def edit(self, id, text):
        self.store.put(replace(self.store.get(id), text=text, author=Author.USER), BY_USER)

    def refine(self, id, **changes):
        self.store.put(replace(self.store.get(id), **changes), Cause(Operation.UPDATE, "refined"))

    def blank(self, id, words):
        record = self.store.get(id)
        start = record.text.index(words)
        with self.store.transaction():
            Redactor(self.store).rewrite(record, [Edit(start, start + len(words), BLANK)], BY_USER)

    def erase(self, id):
        with self.store.transaction():
            Redactor(self.store).erase(id)

    def text(self, id):
        record = self.store.get(id)
        return record and record.text

    def history(self, id):
        return [step.text for step in self.store.history.of(self.store.get(id))]

    def shared(self):
        records = self.store.select(Selection(outdated=True))
        return {r.id: (r.text, r.fields, r.sources, r.valid_until) for r in records if r.may_sync}


class Hub(Replica):
    schema = HUB_SCHEMA

    def __init__(self, path, cloud):
        super().__init__(path)
        self.cloud = cloud
        self.sent = []
        self.pair()

    def pair(self, account="account"):
        self.pairing = Pairing(
            account=account,
            hub=secrets.token_hex(8),
            password="unused",
            key=secrets.token_bytes(32),
            url="http://127.0.0.1",
            mqtt_host="127.0.0.1",
            mqtt_port=1,
        )
        adopt(self.store, self.pairing)

    def withdraw(self, id):
        with self.store.transaction():
            Redactor(self.store).withdraw(id, BY_USER)

    def begin(self):
        self.store.database.run("DELETE FROM jobs")  # there is no reasoner to do them
        return HubSide(self.store, self.pairing)

    def deliver(self, request):
        self.sent.append(self.pairing.channel.open(Direction.UP, request)[1].decode())
        return CloudSide(self.cloud.store, self.pairing.channel).answer(request)

    def sync(self):
        side = self.begin()
        for _ in range(50):
            assert side.receive(self.deliver(side.request()).payload)
            self.store.database.run("DELETE FROM jobs")
            if side.settled:
                return side
        raise AssertionError("the hub and the cloud never settle")

    def sync_and_lose_the_reply(self):
        self.deliver(self.begin().request())
