"""Runs a scenario with power cuts and failed writes, and checks the hub after each."""

import copy
import errno
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from benchmarks.power_cuts.disk import Disk
from benchmarks.power_cuts.hub import EITHER, GONE, HELD, BrokenPromiseError, Hub
from benchmarks.power_cuts.log import Event, Log
from benchmarks.power_cuts.scenarios import Scenario, Step
from lapel import LapelError

CUTS, IN_RECOVERY, AFTER_KILL, FAILURES = "cuts", "in recovery", "after a kill", "failed writes"

_ENDED = "the step that failed has ended"
_STOPS = ("mkdir", "rename", "remove")
_CUTS_IN_RECOVERY = 2
_AMONG_WRITES = 0.1  # the chance of a cut between two writes, which differs little from the next


@dataclass
class Machine:
    """A disk at one moment, and what the hub had promised by then."""

    disk: Disk
    promises: dict[str, str] = field(default_factory=dict)

    def after_cut(self, random: Random, chance: float | None = None) -> "Machine":
        return Machine(self.disk.after_cut(random, chance), dict(self.promises))

    def replay(self, events: Sequence[Event], random: Random) -> Iterator[int]:
        """Apply the events, and pause after each with its number."""
        for number, event in enumerate(events):
            if event.kind in (HELD, GONE, EITHER):
                self.promises[event.data.decode()] = event.kind
            self.disk.apply(event, random)
            yield number


class Trials:
    """With `most`, it tries a sample of that many moments of each sort."""

    def __init__(self, scenario: Scenario, root: Path, seed: int, most: int | None) -> None:
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self._scenario, self._root, self._most = scenario, root, most
        self._random = Random(seed)
        os.environ.pop("LAPEL_KEY_FILE", None)
        if scenario.key_file:
            os.environ["LAPEL_KEY_FILE"] = str(root / scenario.key_file)
        self._start = self._prepare()

    def cut_power(self) -> None:
        """Cut once losing all that was unsynced, and once losing a random part of it."""
        for where, machine in self._moments(self._start, self._scenario.steps, self._most):
            for chance in (0, None):
                self._check(CUTS, f"cut {where}", machine.after_cut(self._random, chance))

    def cut_recovery(self) -> None:
        """Stop by a power cut or by a kill, which leaves the cache. Then cut the recovery."""
        for first, machine in self._moments(self._start, self._scenario.steps, self._most, _STOPS):
            for sort, stopped in (
                (IN_RECOVERY, machine.after_cut(self._random)),
                (AFTER_KILL, machine),
            ):
                with self._noting_faults(f"recovery ({sort}) from {first}"):
                    self._cut_recovery(sort, f"stop {first}, then cut {sort}", stopped)

    def fail_writes(self) -> None:
        """Fail each call in turn. Cut the power after each try of its step, and at the end."""
        calls = self._run(self._start, self._scenario.steps)[1].calls
        for nth in self._sample(range(1, calls + 1), self._most):
            code = self._random.choice([errno.EIO, errno.ENOSPC])
            where = f"{errno.errorcode[code]} at call {nth}"
            self.counts[FAILURES] += 1
            with self._noting_faults(where):
                machine, log = self._run(self._start, self._scenario.steps, nth, code)
                ends = [at for at, event in enumerate(log.events) if event.kind == _ENDED]
                for number in machine.replay(log.events, self._random):
                    if number in ends:
                        chance = None if number == ends[0] else 0
                        self._verify(machine.after_cut(self._random, chance))
                self._verify(machine.after_cut(self._random))

    def _cut_recovery(self, sort: str, where: str, stopped: Machine) -> None:
        machine, log = self._run(stopped, self._scenario.recovery)
        chosen = self._sample(_moments_in(log.events, self._random), _CUTS_IN_RECOVERY)
        for number in machine.replay(log.events, self._random):
            if number in chosen:
                described = self._described(number, log.events[number])
                self._check(sort, f"{where} {described}", machine.after_cut(self._random))
        self._check(sort, f"{where} at the end", machine.after_cut(self._random, 0))

    def _prepare(self) -> Machine:
        shutil.rmtree(self._root, ignore_errors=True)
        (self._root / "usb").mkdir(parents=True)
        promised: dict[str, str] = {}
        with closing(Hub(self._root, lambda kind, item: promised.update({item: kind}))) as hub:
            for step in self._scenario.before:
                step(hub)
        disk, gone = Disk.of(self._root), {k: v for k, v in promised.items() if v == GONE}
        held = [item for item in hub.holdings() if not item.startswith("key ")]
        return Machine(disk, dict.fromkeys(held, HELD) | gone)

    def _run(
        self, start: Machine, steps: Sequence[Step], nth: int = 0, code: int = 0
    ) -> tuple[Machine, Log]:
        """Run the steps on a copy of `start`. A step that a failed write stops is tried again."""
        machine = copy.deepcopy(start)
        machine.disk.mount(self._root)
        with Log(self._root, nth, code) as log, closing(Hub(self._root, log.note)) as hub:
            for step in steps:
                had_failed, refused = log.has_failed, False
                try:
                    step(hub)
                except (LapelError, OSError):
                    if had_failed or not log.has_failed:
                        raise
                    refused = True
                if log.has_failed and not had_failed:
                    log.note(_ENDED, "")
                log.free_space()
                if refused:
                    step(hub)
                    log.note(_ENDED, "")
        return machine, log

    def _moments(
        self, start: Machine, steps: Sequence[Step], most: int | None, only: Sequence[str] = ()
    ) -> list[tuple[str, Machine]]:
        """The machine at moments of one run: with `only`, after events of those kinds."""
        machine, log = self._run(start, steps)
        numbers = _moments_in(log.events, self._random)
        numbers = [each for each in numbers if not only or log.events[each].kind in only]
        chosen = set(self._sample(numbers, most))
        moments = [
            (self._described(number, log.events[number]), copy.deepcopy(machine))
            for number in machine.replay(log.events, self._random)
            if number in chosen
        ]
        machine.disk.verify()
        return moments

    def _sample(self, numbers: Sequence[int], most: int | None) -> list[int]:
        return sorted(self._random.sample(numbers, min(most or len(numbers), len(numbers))))

    def _described(self, number: int, event: Event) -> str:
        path = event.path.removeprefix(f"{self._root}/")
        return f"after event {number} ({event.kind} {path}".rstrip() + ")"

    def _check(self, sort: str, where: str, machine: Machine) -> None:
        self.counts[sort] += 1
        with self._noting_faults(where):
            self._verify(machine)

    def _verify(self, machine: Machine) -> None:
        machine.disk.mount(self._root)
        found = Hub(self._root, lambda *_: None).holdings()
        promised = machine.promises.items()
        for fault, items in (
            ("lost", [item for item, kind in promised if kind == HELD and not found[item]]),
            ("revived", [item for item, kind in promised if kind == GONE and found[item]]),
            ("doubled", [item for item in found if found[item] > 1]),
        ):
            if items:
                raise BrokenPromiseError(f"{fault}: {items[0]}")

    @contextmanager
    def _noting_faults(self, where: str) -> Iterator[None]:
        try:
            yield
        except (BrokenPromiseError, LapelError, OSError) as error:
            self.faults.append(f"{where}: {error}")


def _moments_in(events: Sequence[Event], random: Random) -> list[int]:
    """The events after which to stop: all but most of those in the middle of a run of writes."""
    kinds = [event.kind for event in events]
    return [
        number
        for number in range(len(kinds))
        if kinds[number : number + 2] != ["write", "write"] or random.random() < _AMONG_WRITES
    ]
