"""Real hubs and a real cloud folder, with the test as the broker between them."""

from datetime import UTC, datetime, timedelta

import httpx

from lapel import Memory, Turn
from lapel.store import Selection
from lapel.sync import HubSide, Pairing, adopt
from lapel.types.records import Role
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.mqtt.batch import answer
from lapel_cloud.refinement import refine_now

MONDAY = datetime(2026, 3, 9, 12, tzinfo=UTC)


class Household:
    """One account with the hubs `a` and `b`."""

    def __init__(self, folder, database=None, endpoint=None):
        self.folder, self.database = folder, database
        self.transport = endpoint and httpx.MockTransport(endpoint)
        self.directory = self.another_process()
        self.directory.add_account("ana")
        self.id, self.cloud = self.directory.id_of("ana"), self.directory.memory("ana")
        self.hubs = []
        self.a, self.b = self.add_hub(), self.add_hub()

    def another_process(self):
        return Directory(self.folder / "cloud", database=self.database)

    def add_hub(self, account="ana"):
        hub = Memory.open(self.folder / f"hub-{len(self.hubs)}")
        hub.store.database.run("PRAGMA synchronous = OFF")
        grant = self.directory.hubs.pair(self.directory.invite(account), "127.0.0.1", 1)
        adopt(
            hub.store,
            Pairing(**dict(grant) | {"url": "http://127.0.0.1", "mqtt_host": "127.0.0.1"}),
        )
        self.hubs.append(hub)
        return hub

    def close(self):
        for each in (*self.hubs, self.directory):
            each.close()

    def sync(self, *hubs):
        """Returns how many changes moved."""
        moved = 0
        for hub in hubs:
            pairing = Pairing.load(hub.store)
            side = HubSide(hub.store, pairing)
            while not side.settled:
                assert side.receive(answer(self.directory, pairing.hub, side.request()).reply)
                hub.catch_up()
            moved += side.sent + side.received
        return moved

    def refine(self):
        refine_now(self.directory, self.id, self.transport)

    def settle(self):
        """Until all are quiet; then all must agree, and cite only words that are there."""
        for _ in range(8):
            self.refine()
            if not self.sync(*self.hubs):
                break
        else:
            raise AssertionError("the hubs and the cloud never go quiet")
        assert all(synced(hub) == synced(self.cloud) for hub in self.hubs)
        for record in self.cloud.records(outdated=True):
            for source in (s for s in record.sources if s.role is Role.REPEATS):
                turn = self.cloud.get(source.id).text
                assert source.end <= len(turn) and "[forg" not in turn[source.start : source.end]

    def holders(self, words):
        """The kinds of the records, on any replica, that hold the words or once did."""
        return {
            str(record.event_type or record.kind)
            for memory in (*self.hubs, self.cloud)
            for record in memory.records(outdated=True)
            if words in f"{record.fields} {[step.text for step in memory.history(record.id)]}"
        }


def say(hub, *texts, ref=None, speaker="me", **later):
    at = MONDAY + timedelta(**later)
    return hub.add([Turn(text, speaker=speaker, at=at, ref=ref) for text in texts])[0]


def facts(memory):
    return sorted(fact.text for fact in memory.records("semantic"))


def synced(memory):
    records = memory.store.select(Selection(outdated=True, private=False))
    by = {r.id: r.id for r in records}.get  # a private successor is not named
    return {r.id: (r.text, r.fields, r.sources, r.valid_until, by(r.replaced_by)) for r in records}
