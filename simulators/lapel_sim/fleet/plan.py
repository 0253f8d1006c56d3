"""What each hub of a fleet will say, which anyone can work out again to check it."""

import hashlib
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Self

_WORDS = """
    after again before bring call coffee dinner early friday garden keys kitchen late leave lunch
    market meet morning office paint parcel plan quiet river station ticket today train walk window
""".split()  # noqa: SIM905
_WORDS_IN_A_TURN = 14


@dataclass(frozen=True, slots=True)
class Faults:
    """Counts of records, over the cloud's replicas and the hubs."""

    lost: int = 0
    """Missing, or with other words."""
    doubled: int = 0
    crossed: int = 0
    """Found in an account that is not theirs."""

    def __add__(self, other: Self) -> "Faults":
        return Faults(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __bool__(self) -> bool:
        return any(astuple(self))


@dataclass(frozen=True, slots=True)
class FleetPlan:
    name: str
    """Random, so that no account of the fleet has the name of another."""
    hubs: int
    per_account: int
    records: int
    """How many turns each hub says."""
    seconds: float
    """The time over which they are said."""
    patience: float

    @property
    def accounts(self) -> list[str]:
        return [self.account(hub) for hub in range(0, self.hubs, self.per_account)]

    def account(self, hub: int) -> str:
        return f"{self.name}-{hub // self.per_account}"

    def turn(self, hub: int, number: int) -> tuple[str, str]:
        """A turn's id and text.

        Every account uses the same ids, so that a lookup by id alone shows up as a crossed record.
        """
        id = hashlib.sha256(f"{hub % self.per_account}/{number}".encode()).hexdigest()[:16]
        words = random.Random(f"{hub}/{number}").choices(_WORDS, k=_WORDS_IN_A_TURN)
        return id, f"{self.account(hub)} {hub}.{number} {' '.join(words)}"

    def faults(self, account: str, found: Iterable[tuple[str, str]]) -> Faults:
        """The faults in one copy of the account, given the id and text of each turn in it."""
        hubs = [hub for hub in range(self.hubs) if self.account(hub) == account]
        said = {self.turn(hub, number) for hub in hubs for number in range(self.records)}
        held = list(found)
        own = Counter(text for _, text in held if text.startswith(f"{account} "))
        return Faults(
            lost=len(said.difference(held)),
            doubled=own.total() - len(own),
            crossed=len(held) - own.total(),
        )
