"""Limits on guessing. They are counted in the database, so they hold across processes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Self

from lapel import LapelError
from lapel.memory import Clock, micros, moment
from lapel.store.database import Database
from lapel.types.records import new_id
from lapel_web.auth.session_tokens import hash_secret

WINDOW = timedelta(minutes=15)


class ThrottledError(LapelError):
    def __init__(self, reason: str, seconds: float) -> None:
        self.seconds = max(1, math.ceil(seconds))
        wait = f"{self.seconds} s" if self.seconds < 90 else f"{math.ceil(seconds / 60)} minutes"
        super().__init__(f"{reason}: try again in {wait}")


@dataclass(frozen=True, slots=True)
class Guesser:
    """An address, account or cookie that is `allowed` so many wrong guesses in each `WINDOW`."""

    name: str = field(repr=False)
    allowed: int

    @classmethod
    def at(cls, address: str) -> Self:
        return cls(f"address {network_of(address)}", 10)

    @classmethod
    def of_account(cls, account: str) -> Self:
        """An account allows more than an address, so that one client cannot lock it."""
        return cls(f"account {account}", 30)

    @classmethod
    def with_cookie(cls, cookie: str) -> Self:
        return cls(f"cookie {cookie}", 5)


def network_of(address: str) -> str:
    """What to throttle an address by: itself, or for IPv6 its /64, which one client may hold."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return address
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or ip_network((int(parsed), 64), strict=False))
    return address


class Throttle:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def charge(self, guessers: Sequence[Guesser]) -> str:
        """Count a guess against each guesser, and return an id for `refund`.

        Call it before the password is checked, or many guesses at once would all get through. It
        raises `ThrottledError` if a guesser has none left. That guess does not count, so a wait
        never grows.
        """
        id = new_id()
        with self._database.transaction():
            now = self._clock()
            window = micros(now - WINDOW), micros(now + WINDOW)  # a clock may have been set back
            if waits := [
                until for each in guessers if (until := self._blocking_guess(each, *window))
            ]:
                left = moment(max(waits)) + WINDOW - now
                raise ThrottledError("Too many wrong passwords", left.total_seconds())
            self._database.run("DELETE FROM guesses WHERE at NOT BETWEEN ? AND ?", *window)
            self._database.run_many(
                "INSERT INTO guesses (id, guesser, at) VALUES (?, ?, ?)",
                [(id, hash_secret(each.name), micros(now)) for each in guessers],
            )
        return id

    def refund(self, id: str) -> None:
        self._database.run("DELETE FROM guesses WHERE id = ?", id)

    def pardon(self, guesser: Guesser) -> None:
        self._database.run("DELETE FROM guesses WHERE guesser = ?", hash_secret(guesser.name))

    def _blocking_guess(self, guesser: Guesser, since: int, until: int) -> int | None:
        """If `guesser` has no guess left, the time of the one that must expire first. Else None."""
        times: list[int] = self._database.column(
            "SELECT at FROM guesses WHERE guesser = ? AND at > ? AND at <= ? ORDER BY at",
            *(hash_secret(guesser.name), since, until),
        )
        return times[-guesser.allowed] if len(times) >= guesser.allowed else None
