"""Kill the hub, broker, worker and database in mid-sync, and check that every record is there once.

    python -m benchmarks.kills [--kills N] [--setup embedded|spread] [--seed N]

The hub is `lapel sync`. Before each kill, both sides are given a backlog of new records, edits and
erasures. A kill counts only if that run of `lapel sync` had just had a batch acknowledged, was
still going, and had changes left both to send and to receive. A hub that was spared has to go on
by itself: it may give up only if the cloud was away for much of its 30 seconds of patience.
"""

import argparse
import json
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.deployment import WAIT, Command, Deployment, embedded, spread
from lapel import Memory, Record
from lapel.memory import STORE_NAME
from lapel.store import HUB_SCHEMA, Selection, Store
from lapel.store.history import Cause
from lapel.store.keys import KeyFile
from lapel.store.sqlite import SqliteDatabase
from lapel.sync import Outbox
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Author, Operation
from lapel_edge import uplink

SETUPS = {"embedded": embedded, "spread": spread}

_ACCOUNT = "wearer"
# Long turns fill a batch with few records, so a backlog of several batches is quick to write.
_PADDING = " " + "-" * 8000
_BACKLOG = 200
_EDITED = Cause(Operation.UPDATE, "edited", Author.USER)
_LOOK_SECONDS = 0.01
_SHORT_ABSENCE = 15  # seconds


@dataclass(slots=True)
class Outcome:
    kills: Counter[str] = field(default_factory=Counter)
    uncounted: int = 0
    """Kills that came too late to be in mid-sync."""
    recoveries: list[float] = field(default_factory=list)
    """Seconds from the cloud's return until a hub that was spared had a batch acknowledged."""
    gave_up: int = 0
    """Syncs that ended because the cloud was too slow to start again."""
    changes: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)


class Sides:
    """Writes to the hub and the cloud, and remembers what both must hold in the end.

    It holds no store open across a kill, which would spare the store its recovery.
    """

    def __init__(self, home: Path, cloud: Deployment, outcome: Outcome, seed: int) -> None:
        self._home = home
        self._cloud = cloud
        self._outcome = outcome
        self._chance = np.random.default_rng(seed)
        self._texts: dict[str, str] = {}
        self._made: dict[str, list[str]] = {"hub": [], "cloud": []}
        with cloud.directory() as directory, Memory.open(home) as memory:
            directory.add_account(_ACCOUNT)
            uplink.pair(memory, cloud.url, directory.invite(_ACCOUNT))
        self._key = KeyFile.for_home(home).load().database

    @contextmanager
    def hub(self) -> Iterator[Store]:
        store = Store(SqliteDatabase(self._home / STORE_NAME, self._key, HUB_SCHEMA))
        try:
            store.use_vector_model(store.vector_model)
            yield store
        finally:
            store.database.close()

    def pending(self) -> tuple[int, int]:
        """At least so many changes have yet to go up, and down."""
        with self.hub() as store:
            recent = self._made["cloud"][-_BACKLOG:]
            return len(Outbox(store)), sum(not store.has_known(id) for id in recent)

    def top_up(self) -> None:
        up, down = self.pending()
        with self.hub() as store:
            self._write("hub", store, _BACKLOG - up)
        with self._cloud.directory() as directory:
            self._write("cloud", directory.memory(_ACCOUNT).store, _BACKLOG - down)

    def check(self) -> None:
        with self.hub() as store:
            self._compare("hub", store)
        with self._cloud.directory() as directory:
            self._compare("cloud", directory.memory(_ACCOUNT).store)

    def _write(self, side: str, store: Store, count: int) -> None:
        if count <= 0:
            return
        with store.transaction():
            if self._made[side]:
                self._revise(side, store)
            for _ in range(count):
                id = f"{side}-{len(self._made[side])}"
                said = Episode(EventType.UTTERANCE)
                turn = Record(id=id, kind=Kind.EPISODIC, text=id, fields=said, at=store.clock())
                self._put(store, turn, f"{id} as said")
                self._made[side].append(id)
        self._outcome.changes[f"added on the {side}"] += count

    def _revise(self, side: str, store: Store) -> None:
        """Each side changes only its own records, so that the outcome is known.

        A hub would read an edit from the cloud with its models, so edits only go up.
        """
        edited, erased = (store.get(str(id)) for id in self._chance.choice(self._made[side], 2))
        if edited and side == "hub":
            self._put(store, edited, f"{edited.id} as edit {edited.version}", _EDITED)
            self._outcome.changes["edited on the hub"] += 1
        if erased:
            store.remove(erased.id)
            del self._texts[erased.id]
            self._outcome.changes[f"erased on the {side}"] += 1

    def _put(self, store: Store, record: Record, words: str, cause: Cause | None = None) -> None:
        vector = self._chance.standard_normal(384, dtype=np.float32)
        store.put(replace(record, text=words + _PADDING, author=Author.USER), cause, vector=vector)
        self._texts[record.id] = words + _PADDING

    def _compare(self, side: str, store: Store) -> None:
        records = store.select(Selection(outdated=True))
        held = {record.id: record.text for record in records}
        self._outcome.faults += {
            f"lost on the {side}": sum(held.get(id) != text for id, text in self._texts.items()),
            f"doubled on the {side}": len(records) - len(set(held.values())),
            f"revived or unknown on the {side}": len(held.keys() - self._texts.keys()),
            # Taking a change twice would leave one record, with a step too many in its history.
            f"applied twice on the {side}": sum(map(partial(_repeats, store), records)),
        }


def _acknowledged(store: Store) -> int:
    return json.loads(store.meta("sync_progress"))["acknowledged"]


def _repeats(store: Store, record: Record) -> bool:
    texts = [step.text for step in store.history.of(record)]
    return len(texts) > len(set(texts))


class Trial:
    def __init__(self, folder: Path, cloud: Deployment, seed: int) -> None:
        self._outcome = Outcome()
        self._cloud = cloud
        self._chance = random.Random(seed)
        self.sides = Sides(folder / "hub", cloud, self._outcome, seed)
        self._hub = Command(folder / "sync.log", "sync", LAPEL_HOME=folder / "hub")
        self.victims = ["hub", "broker, worker and database"]
        if cloud.workers:
            self.victims = ["hub", "broker", "worker", "database"]

    def run(self, kills: int) -> Outcome:
        victims = cycle(self.victims)
        try:
            while self._outcome.kills.total() < kills:
                victim = next(victims)
                while not self._strike(victim):
                    self._outcome.uncounted += 1
                    if self._outcome.uncounted > 10 + kills:
                        raise RuntimeError("Too few of the kills come in mid-sync")
                self._outcome.kills[victim] += 1
            self._finish()
        finally:
            self._hub.kill()
        self.sides.check()
        return self._outcome

    def _strike(self, victim: str) -> bool:
        """Kill it and start it again. Returns whether that was in mid-sync."""
        self.sides.top_up()
        pace = self._wait_for_progress()
        ticks = {worker: worker.cpu_ticks for worker in self._cloud.workers}
        time.sleep(self._chance.uniform(0, pace))
        process = {
            "hub": self._hub,
            "broker": self._cloud.broker,
            "worker": max(ticks, key=lambda each: each.cpu_ticks - ticks[each], default=None),
            "database": self._cloud.postgres,
        }.get(victim, self._cloud.web)
        syncing = self._hub.running
        process.kill()
        killed, pending = time.monotonic(), self.sides.pending()
        if process is not self._hub:
            process.start()
            for worker in self._cloud.workers:
                worker.wait_until_ready()
            if syncing:
                self._await_recovery(victim, time.monotonic() - killed)
        return syncing and all(pending)

    def _await_recovery(self, victim: str, absence: float) -> None:
        """Until the same run of `lapel sync` has gone on, or has ended."""
        began = time.monotonic()
        with self.sides.hub() as store:
            acknowledged = _acknowledged(store)
            while self._hub.running and _acknowledged(store) == acknowledged:
                if time.monotonic() - began > WAIT:
                    raise RuntimeError(f"Sync hangs after a kill of the {victim}")
                time.sleep(_LOOK_SECONDS)
        if self._hub.running or not self._hub.wait():
            self._outcome.recoveries.append(time.monotonic() - began)
        elif absence < _SHORT_ABSENCE:
            self._outcome.faults[f"stalled after a kill of the {victim}"] += 1
            print(self._hub.last_words, file=sys.stderr)
        else:
            self._outcome.gave_up += 1

    def _wait_for_progress(self) -> float:
        """Until two batches have been acknowledged. Returns the seconds between them."""
        began, moves = time.monotonic(), []
        with self.sides.hub() as store:
            pending = len(Outbox(store))
            while len(moves) < 2 and pending:
                if time.monotonic() - began > WAIT:
                    raise RuntimeError(f"Sync does not go on: {self._hub.last_words}")
                if not self._hub.running:
                    self._hub.launch()
                    moves = []
                time.sleep(_LOOK_SECONDS)
                before, pending = pending, len(Outbox(store))
                if pending < before:
                    moves.append(time.monotonic())
        return moves[-1] - moves[0] if moves else 0

    def _finish(self) -> None:
        self._hub.kill()
        self._hub.launch()
        if self._hub.wait():
            raise RuntimeError(f"The last sync failed: {self._hub.last_words}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--kills", type=int, default=100, help="for each set-up")
    parser.add_argument("--setup", choices=SETUPS, help="by default, both")
    parser.add_argument("--seed", type=int, default=0)
    given, failed = parser.parse_args(), False
    for name in [given.setup] if given.setup else SETUPS:
        began = time.monotonic()
        with TemporaryDirectory() as folder, SETUPS[name](Path(folder)) as cloud:
            outcome = Trial(Path(folder), cloud, given.seed).run(given.kills)
        seconds = time.monotonic() - began
        print(f"{name}: {outcome.kills.total()} kills in mid-sync, in {seconds:.0f} s")
        lines = {f"kills of the {victim}": times for victim, times in outcome.kills.items()}
        lines["more kills, too late to count"] = outcome.uncounted
        lines["syncs that gave up on a cloud that was slow to start"] = outcome.gave_up
        for what, times in (lines | outcome.changes | outcome.faults).items():
            print(f"{times:>8,}  {what}")
        if outcome.recoveries:
            median, worst = np.percentile(outcome.recoveries, [50, 100])
            print(f"A hub that was spared went on within {worst:.1f} s; median {median:.1f} s.")
        print("FAILED" if outcome.faults else "No record was lost, doubled or revived.", flush=True)
        failed |= bool(outcome.faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
