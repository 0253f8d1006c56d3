"""One schedule: three hubs, a cloud, and a network that does its worst."""

import random
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from types import SimpleNamespace
from unittest.mock import patch

from benchmarks.schedules.facts import FACT_ACTS, FactActs, check_facts, meaning
from benchmarks.schedules.ledger import Audit, BrokenPromiseError, Ledger, require
from benchmarks.schedules.meaning import Meaning, cloud_state
from benchmarks.schedules.nodes import Backup, DiedError, Disk, Node, traces
from benchmarks.schedules.wearer import SMALL_BATCH, VECTOR, Wearer
from lapel.maintenance.refinement import reconcile
from lapel.settings import SyncSettings
from lapel.store import Selection
from lapel.sync import (
    CloudSide,
    Direction,
    HubSide,
    Pairing,
    adopt,
    change_feed,
    chunks,
    messages,
    quota,
)
from lapel.sync import hub as hub_side
from lapel.sync.hub import choose
from lapel.sync.quota import Limits
from lapel.sync.stream_state import synced_last
from lapel.types.kinds import SYNCED_KINDS, Kind

STEPS = 30
# How often each comes, against the others.
ACTS = {"add": 2, "ramble": 0.5, "confide": 1, "derive": 2, "duplicate": 2, "refine": 2}
ACTS |= {"edit": 4, "blank": 3, "erase": 1, "withdraw": 1}
FAULTS = {"loss": 2, "repetition": 2, "reordering": 3, "hub crash": 2, "cloud crash": 1}
FAULTS |= {"hub restore": 2, "cloud restore": 2, "clone": 1, "clock skew": 1}
FAULTS |= {"choice of kinds": 1, "full account": 1, "refinement": 2}
_TRAFFIC = {"send": 7, "deliver": 10, "sync": 6}
_EMBEDDER = SimpleNamespace(embed=lambda text: VECTOR)
_SEALED = re.compile(rb'"(?:content|key)":"[^"]*"')  # random bytes may spell a word
_MOST_BATCHES = 60
_MOST_ROUNDS = 8


@dataclass(frozen=True, slots=True)
class Packet:
    direction: Direction
    pairing: Pairing
    payload: bytes
    told: frozenset
    """What its sender knew."""


class World:
    """Each seed leaves out some acts and faults, so that the others meet more often."""

    def __init__(
        self,
        disks: list[Disk],
        seed: int,
        *,
        without: Collection[str] = (),
        trace: Callable[[str], None] = lambda line: None,
    ) -> None:
        self.tally: Counter[str] = Counter()
        self._spare = disks[-1]
        self._chance = random.Random(seed)
        self._trace = trace
        self._without = without
        self._ledger = Ledger()
        self._wearer = Wearer(self._ledger, self._chance)
        # With chance of their own, so that a seed does the same as ever without them.
        self._fact_chance = random.Random(f"facts {seed}")
        self._facts = FactActs(self._ledger, self._fact_chance, VECTOR)
        self._fact_rate = self._fact_chance.choice([0, 0.3])
        self._meaning = Meaning(seed)
        self.cloud = Node("cloud", disks[0])
        self.hubs = [self._paired(*each) for each in zip("ABC", disks[1:-1], strict=True)]
        self._runs: dict[Node, HubSide] = {}
        self._packets: list[Packet] = []
        self._backups: dict[Node, list[Backup]] = {}
        chosen = {k: n for k, n in (ACTS | FAULTS).items() if self._chance.random() < 0.65}
        self._weights = _TRAFFIC | chosen
        self._refines = "refinement" in chosen and "refinement" not in without

    def run(self, steps: int = STEPS) -> None:
        """Raises `BrokenPromiseError`."""
        with _scaled_down(batches=self._chance.random() < 0.3):
            for hub in self.hubs[:2]:
                self._act("add", hub)
            for name in self._chance.choices([*self._weights], [*self._weights.values()], k=steps):
                self._step(name)
                self._act_on_facts()
                self._meaning_act()
            self._settle()
        audit = Audit(self._ledger, self.cloud, self.hubs)
        audit.run()
        check_facts(self.cloud, self.hubs)
        self._meaning.audit(self.cloud, self.hubs)
        self.tally["deeds that no replica knew after a restore"] += audit.lost_to_restores
        self.tally["records blanked whole, as their kind was off"] += len(self._ledger.wiped)

    def _paired(self, name: str, disk: Disk) -> Node:
        pairing = Pairing(
            account="account",
            hub=name,
            password="unused",
            key=self._chance.randbytes(32),
            url="http://127.0.0.1",
            mqtt_host="127.0.0.1",
            mqtt_port=1,
        )
        hub = Node(name, disk, pairing)
        adopt(hub.store, pairing)
        return hub

    def _happened(self, name: str, detail: object = "") -> None:
        self.tally[name] += 1
        self._trace(f"{name} {detail}")

    def _step(self, name: str) -> None:
        if name in ACTS:
            self._act(name, self._chance.choice([self.cloud, *self.hubs]))
        elif name == "clock skew" or name not in self._without:
            getattr(self, "_" + name.replace(" ", "_"))(self._chance.choice(self.hubs))

    def _act(self, name: str, node: Node) -> None:
        if name not in self._without and (done := getattr(self._wearer, name)(node)):
            self._happened(name, f"on {node}: {done}")

    def _act_on_facts(self) -> None:
        chance = self._fact_chance
        name, node = chance.choice(FACT_ACTS), chance.choice([self.cloud, *self.hubs])
        is_due = chance.random() < self._fact_rate and name not in self._without
        if is_due and (done := getattr(self._facts, name.replace(" ", "_"))(node)):
            self._happened(name, f"on {node}: {done}")

    def _meaning_act(self) -> None:
        name, node = self._meaning.next_act([self.cloud, *self.hubs]) or (None, None)
        if name and name not in self._without and (done := self._meaning.act(name, node)):
            self._happened(name, f"on {node}: {done}")

    # The network.

    def _send(self, hub: Node) -> None:
        self._packets.append(self._request(hub))

    def _deliver(self, _: Node) -> None:
        if self._packets:
            self._packets += self._arrive(self._packets.pop(0))

    def _loss(self, _: Node) -> None:
        if self._packets:
            self._packets.pop(self._chance.randrange(len(self._packets)))
            self._happened("loss")

    def _repetition(self, _: Node) -> None:
        if self._packets:
            self._happened("repetition")
            self._packets.append(self._packets[0])
            self._deliver(_)

    def _reordering(self, _: Node) -> None:
        if len(self._packets) > 1:
            self._happened("reordering")
            overtaker = self._packets.pop(self._chance.randrange(1, len(self._packets)))
            self._packets += self._arrive(overtaker)

    def _request(self, hub: Node) -> Packet:
        hub.store.database.run("DELETE FROM jobs")  # there is no reasoner to do them
        if hub not in self._runs:
            self._runs[hub] = HubSide(hub.store, hub.pairing)
        payload = self._runs[hub].request()
        stamp, plain = hub.pairing.channel.open(Direction.UP, payload)
        self._trace(f"  {hub} sends {stamp.sequence}: {plain!r}")
        unsealed = _SEALED.sub(b'"sealed":0', plain)
        self._ledger.check_sent(hub, unsealed, traces(unsealed))
        self._meaning.check_sent(hub, plain)
        self.tally["batches"] += 1
        self.tally["batches with part of a split record"] += b'"part":' in plain
        return Packet(Direction.UP, hub.pairing, payload, frozenset(hub.knows))

    def _arrive(self, packet: Packet) -> list[Packet]:
        """Returns the reply, if there is one. A hub's clone hears its replies too."""
        channel = packet.pairing.channel
        if packet.direction is Direction.UP:
            reply = CloudSide(self.cloud.store, channel).answer(packet.payload).payload
            self._ledger.learn(self.cloud, packet.told)
            stamp, plain = channel.open(Direction.DOWN, reply)
            self.tally["replies that a full account cut short"] += b'"limited":' in plain
            self._trace(f"  cloud answers {channel.hub}'s {stamp.sequence}: {plain!r}")
            return [Packet(Direction.DOWN, packet.pairing, reply, frozenset(self.cloud.knows))]
        for hub, run in self._runs.items():
            if hub.pairing == packet.pairing and run.receive(packet.payload):
                self._trace(f"  {hub} takes its reply")
                self._ledger.learn(hub, packet.told)
        return []

    def _sync(self, hub: Node) -> dict[str, tuple]:
        """As `lapel sync` on a sound network. Returns what both then hold, if that is all."""
        self._part_from_clone(hub)
        run = self._runs[hub] = HubSide(hub.store, hub.pairing)
        self._trace(f"sync {hub}")
        for _ in range(_MOST_BATCHES):
            if run.settled:
                if run.limited or hub.kinds != SYNCED_KINDS:
                    return {}
                ours, theirs = shared(hub), shared(self.cloud)
                odd = sorted(id for id in ours | theirs if ours.get(id) != theirs.get(id))
                detail = [(id, ours.get(id), theirs.get(id)) for id in odd[:1]]
                require(not odd, "diverged", f"{hub} and the cloud, after a sync: {detail}")
                return ours
            (reply,) = self._arrive(self._request(hub))
            self._arrive(reply)
            hub.store.database.run("DELETE FROM jobs")
        raise BrokenPromiseError("never settles", f"{hub} goes on sending")

    def _settle(self) -> None:
        """Until each hub in turn has synced and left the cloud as it was."""
        self._trace("the network is sound from here on")
        Limits().save(self.cloud.store)
        for hub in self.hubs:
            _choose(hub, SYNCED_KINDS)
        agreeing, state = 0, None
        for hub in self.hubs * _MOST_ROUNDS:
            before, state = (
                state,
                (self._sync(hub), self.cloud.held(), cloud_state(self.cloud), meaning(self.cloud)),
            )
            agreeing = agreeing + 1 if state == before else 1
            if self._refines and self._reconcile():
                agreeing, state = 0, None
            if agreeing == len(self.hubs):
                return
        raise BrokenPromiseError("never settles", "the hubs go on changing the cloud")

    # The machines.

    def _hub_crash(self, hub: Node) -> None:
        """It dies at some statement while it builds a batch or takes a reply, or just after."""
        request = self._request(hub)
        (reply,) = self._arrive(request)
        taken = False
        try:
            with hub.dying(self._chance.randint(1, 60)):
                taken = self._runs[hub].receive(reply.payload)
                self._runs[hub].request()
        except DiedError:
            self._happened("hub crash inside a write", hub)
        if taken:
            self._ledger.learn(hub, reply.told)
        self._happened("hub crash", hub)
        del self._runs[hub]

    def _cloud_crash(self, hub: Node) -> None:
        """It dies at some statement of a batch, or before the reply is out."""
        request = self._request(hub)
        try:
            with self.cloud.dying(self._chance.randint(1, 40)):
                CloudSide(self.cloud.store, hub.pairing.channel).answer(request.payload)
        except DiedError:
            self._happened("cloud crash inside a write")
        self._ledger.learn(self.cloud, request.told)
        self._happened("cloud crash")
        self._packets.append(request)  # the hub sends it again

    def _hub_restore(self, hub: Node) -> None:
        hub = self._chance.choice([hub, *(each for each in self._backups if each.pairing)])
        if self._back_up_or_restore(hub):
            self._runs.pop(hub, None)
            self._happened("hub restore", hub)

    def _cloud_restore(self, _: Node) -> None:
        knew = frozenset(self.cloud.knows)
        if self._back_up_or_restore(self.cloud):
            self._ledger.note_cloud_restore(knew - self.cloud.knows)
            self._happened("cloud restore")

    def _back_up_or_restore(self, node: Node) -> bool:
        backups = self._backups.setdefault(node, [])
        if not backups or self._chance.random() < 0.25:
            self._trace(f"backup {len(backups)} of {node}")
            backups.append(node.backup())
            return False
        number = self._chance.randrange(len(backups))
        self._trace(f"{node} goes back to backup {number}")
        node.restore(backups[number])
        return True

    def _clone(self, hub: Node) -> None:
        """Both cards go on being used, under one login until that is noticed."""
        if len(self.hubs) == 3:
            clone = Node(f"{hub}2", self._spare, hub.pairing)
            clone.restore(hub.backup())
            self.hubs.append(clone)
            for holders in self._ledger.secrets.values():
                holders |= {clone} if hub in holders else set()
            self._happened("clone", hub)

    def _part_from_clone(self, hub: Node) -> None:
        shared, position = hub.pairing, hub_side.position(hub.store)
        is_a_copy = not synced_last(self.cloud.store, shared.hub, position)
        if hub_side.seems_cloned(hub.store) and is_a_copy:
            id = f"{shared.hub}-{self.tally['a clone got its own id']}"
            key = sha256(shared.key + id.encode()).digest()
            hub.pairing = shared.model_copy(update={"hub": id, "key": key})
            adopt(hub.store, hub.pairing)
            self._happened("a clone got its own id", hub)

    def _clock_skew(self, hub: Node) -> None:
        """Without this fault a schedule is otherwise the same, so outcomes can be compared."""
        node = self._chance.choice([hub, hub, self.cloud])
        skew = timedelta(days=365 * self._chance.choice([-56, -3, 3, 40]))
        if "clock skew" not in self._without:
            node.skew = skew
            self._happened("clock skew", f"{node} by {skew.days} days")

    # The settings, and the cloud's own work.

    def _choice_of_kinds(self, hub: Node) -> None:
        off = self._chance.choice([Kind.EPISODIC, Kind.SEMANTIC])
        kinds = tuple(kind for kind in SYNCED_KINDS if kind is not off)
        _choose(hub, kinds if hub.kinds == SYNCED_KINDS else SYNCED_KINDS)
        self._happened("choice of kinds", f"{hub} syncs {' '.join(hub.kinds)}")

    def _full_account(self, _: Node) -> None:
        """Or has room again."""
        is_full = Limits.of(self.cloud.store) != Limits()
        (Limits() if is_full else Limits(megabytes=1)).save(self.cloud.store)
        self._happened("room again" if is_full else "full account")

    def _refinement(self, _: Node) -> None:
        self._reconcile()

    def _reconcile(self) -> bool:
        """Returns whether it changed a record."""
        store, count = self.cloud.store, "SELECT count(*) FROM merges"
        end, merges = store.replica.end_of_log(), store.database.value(count)
        with patch.object(reconcile, "load_embedder", lambda _: _EMBEDDER):
            while reconcile.reconcile_next(store, llm_follows=False):
                pass
        if store.database.value(count) > merges:
            self._happened("merge")
        self._trace("refinement")
        return store.replica.end_of_log() > end


def _choose(hub: Node, kinds: tuple[Kind, ...]) -> None:
    choose(hub.store, SyncSettings(kinds=kinds))
    hub.held_back.clear()


@contextmanager
def _scaled_down(*, batches: bool) -> Iterator[None]:
    """Two short records fill a "megabyte", and perhaps a batch."""
    with ExitStack() as stack:
        stack.enter_context(patch.object(quota, "MEGABYTE", 1500))
        for module in (messages, hub_side, change_feed, chunks) if batches else ():
            stack.enter_context(patch.object(module, "FULL_BYTES", SMALL_BATCH))
        yield


def shared(node: Node) -> dict[str, tuple]:
    """All that replicas must agree on."""
    records = node.store.select(Selection(outdated=True, private=False))
    return {r.id: (r.kind, r.text, r.fields, r.sources, r.valid_until) for r in records}
