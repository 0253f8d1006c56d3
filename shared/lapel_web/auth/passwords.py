"""Setting a password with a one-time link, logging in with it, and asking for it again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lapel import InputError
from lapel.memory import Clock
from lapel.store.database import Database
from lapel_web.auth.hashes import hash_password, is_password, place_in_line
from lapel_web.auth.session_tokens import Purpose, SessionTokens
from lapel_web.auth.throttle import Guesser, Throttle

SHORTEST = 10
LONGEST = 1000
_FEWEST_DIFFERENT = 4
_OF_BROWSERS = (Purpose.SESSION, Purpose.BROWSER, Purpose.LINK, Purpose.PASSWORD)


class WrongPasswordError(InputError):
    pass


@dataclass(frozen=True, slots=True)
class Welcome:
    """The cookies of a browser that has logged in."""

    session: str = field(repr=False)
    browser: str = field(repr=False)
    """It outlasts the session and opens nothing. Strangers' guesses do not count against it."""


class Passwords:
    """Accounts are given by their ids."""

    def __init__(self, database: Database, passes: SessionTokens, clock: Clock) -> None:
        self._database = database
        self._passes = passes
        self._throttle = Throttle(database, clock)

    def is_set(self, account: str) -> bool:
        return self._kept(account) is not None

    def invited(self, link_code: str) -> str | None:
        """The account whose password a link sets. Asking does not spend it."""
        return self._passes.holder(Purpose.PASSWORD, link_code)

    def accept(self, link_code: str, password: str) -> Welcome | None:
        """Set the password and spend the link. None if the link no longer works."""
        if self.invited(link_code) is None:
            return None
        new = _hashed(password)
        with self._database.transaction():
            account = self._passes.spend(Purpose.PASSWORD, link_code)
            return self._keep(account, new) if account else None

    def set(self, account: str, password: str) -> Welcome:
        """Ends the account's sessions and links."""
        new = _hashed(password)
        with self._database.transaction():
            return self._keep(account, new)

    def log_in(
        self, account: str | None, name: str, password: str, address: str, browser: str
    ) -> Welcome | None:
        """`account` is None if none has that `name`, which is then refused and throttled alike."""
        known = self._passes.holder(Purpose.BROWSER, browser) == account and account is not None
        guessers = [Guesser.at(address), Guesser.of_account(account or f"named {name}")]
        kept = self._kept(account or "")
        right = self._guess(password, kept, [Guesser.with_cookie(browser)] if known else guessers)
        if not (account and right):
            return None
        with self._database.transaction():
            if self._kept(account) != kept:  # it was reset while this one was checked
                return None
            return self._welcome(account, browser if known else None)

    def confirm(self, account: str, password: str, session: str) -> None:
        """For what a session alone may not do."""
        kept = self._kept(account)
        if kept is None:
            raise WrongPasswordError("This needs a password, and none is set: use a login link")
        if not password:
            raise WrongPasswordError("Type your password to do that")
        if not self._guess(password, kept, [Guesser.with_cookie(session)]):
            raise WrongPasswordError("That is not your password")

    def _guess(self, password: str, kept: str | None, guessers: Sequence[Guesser]) -> bool:
        with place_in_line():
            guess = self._throttle.charge(guessers)
            if right := is_password(password, kept):
                self._throttle.refund(guess)
        return right

    def _kept(self, account: str) -> str | None:
        sql = "SELECT hash FROM passwords WHERE account = ?"
        kept: str | None = self._database.value(sql, account)
        return kept

    def _keep(self, account: str, new: str) -> Welcome:
        self._database.run(
            "INSERT INTO passwords (account, hash) VALUES (?, ?) "
            "ON CONFLICT (account) DO UPDATE SET hash = excluded.hash",
            *(account, new),
        )
        self._passes.revoke(account, _OF_BROWSERS)
        self._throttle.pardon(Guesser.of_account(account))
        return self._welcome(account, None)

    def _welcome(self, account: str, browser: str | None) -> Welcome:
        session = self._passes.issue(Purpose.SESSION, account)
        return Welcome(session, browser or self._passes.issue(Purpose.BROWSER, account))


def _hashed(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise InputError(f"A password has from {SHORTEST} to {LONGEST:,} characters")
    if len(set(password)) < _FEWEST_DIFFERENT:
        raise InputError("That password is too easy to guess: try a few unrelated words")
    return hash_password(password)
