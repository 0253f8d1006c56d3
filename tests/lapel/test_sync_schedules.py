"""Seeded schedules of edits, erasures, crashes, restores and an unreliable broker."""

import random
from itertools import count

import pytest

from tests.replicas import NOON, Hub, Replica, fact, turn


class World:
    def __init__(self, folder, seed):
        self.random = random.Random(seed)
        self.cloud = Replica(folder / "cloud.db")
        self.hubs = [Hub(folder / f"{number}.db", self.cloud) for number in range(3)]
        self.replicas = [self.cloud, *self.hubs]
        self.runs = {hub: hub.begin() for hub in self.hubs}
        self.requests, self.replies = [], []
        self.words = (f"w{number}x" for number in count())
        self.made, self.ended, self.blanked = set(), set(), set()
        self.blanking = True

    def text(self):
        return " ".join(next(self.words) for _ in range(4))

    def change(self):
        replica = self.random.choice(self.replicas)
        held = replica.shared()
        action = self.random.choice(["add", "derive", "edit", "refine", "blank", "blank", "end"])
        if not held or action == "add":
            said = self.random.choice(self.hubs).put(turn(self.text(), id=next(self.words)))
            self.made.add(said.id)
            return
        record = replica.store.get(self.random.choice(sorted(held)))
        word = self.random.choice(record.text.split())
        if action == "edit":
            replica.edit(record.id, self.text())
        elif action == "end":
            private = replica is not self.cloud and self.random.random() < 0.5
            (replica.withdraw if private else replica.erase)(record.id)
            self.ended.add(record.id)
        elif record.sources:
            replica.refine(record.id, valid_until=None if record.outdated else NOON)
        elif action == "derive":
            replica.put(fact(record, word, id=next(self.words)))
        elif word.startswith("w") and self.blanking:
            replica.blank(record.id, word)
            self.blanked.add((record.id, word))

    def network(self):
        hub = self.random.choice(self.hubs)
        action = self.random.choice(["crash", "send", "send", "up", "up", "down", "down", "sync"])
        if action == "send":
            self.requests.append((hub, self.runs[hub].request()))
        elif action == "up" and self.requests:
            hub, request = self.random.choice(self.requests[-3:])
            self.replies.append((hub, hub.deliver(request).payload))
        elif action == "down" and self.replies:
            hub, reply = self.random.choice(self.replies[-3:])
            self.runs[hub].receive(reply)
        elif action in ("crash", "sync"):
            self.runs[hub] = hub.begin() if action == "crash" else hub.sync()

    def run(self, steps):
        for _ in range(steps):
            (self.change if self.random.random() < 0.4 else self.network)()

    def settle(self):
        for hub in self.hubs * 3:
            self.runs[hub] = hub.sync()

    def restore(self, replica, backup):
        replica.restore(backup)
        self.runs = {hub: hub.begin() for hub in self.hubs}

    def check(self):
        self.settle()
        shared = self.cloud.shared()
        assert all(hub.shared() == shared for hub in self.hubs)
        assert self.made - self.ended <= shared.keys()
        assert not self.ended & shared.keys()
        for id, word in self.blanked:
            for replica in self.replicas if id in shared else ():
                assert word not in " ".join(replica.history(id))


@pytest.fixture
def world(tmp_path, seed):
    world = World(tmp_path, seed)
    yield world
    for replica in world.replicas:
        replica.close()


@pytest.mark.parametrize("seed", range(12))
def test_replicas_converge_with_nothing_lost_and_nothing_revived(world):
    world.run(150)
    world.check()


@pytest.mark.parametrize("seed", range(100, 108))
def test_a_restored_replica_catches_up(world, seed):
    replica = world.replicas[seed % 2]
    world.run(60)
    backup = replica.backup()
    world.run(60)
    world.settle()
    world.restore(replica, backup)
    # A restored cloud has lost count of its redactions until it is refilled: see docs/cloud.md.
    world.blanking = replica is not world.cloud
    world.run(40)
    world.check()
