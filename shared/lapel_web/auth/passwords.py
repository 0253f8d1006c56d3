"""Setting a password with a one-time link, logging in with it, and asking for it again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lapel import InputError
from lapel.memory import Clock
from lapel.store.database import Database
from lapel_web.auth.hashes import hash_password, hashing_slot, verify_password
from lapel_web.auth.session_tokens import Purpose, SessionTokens
from lapel_web.auth.throttle import Guesser, Throttle

MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 1000
_FEWEST_DIFFERENT = 4
_BROWSER_PURPOSES = (Purpose.SESSION, Purpose.BROWSER, Purpose.LINK, Purpose.PASSWORD)


class WrongPasswordError(InputError):
    pass


@dataclass(frozen=True, slots=True)
class LoginCookies:
    """The cookies of a browser that has logged in."""

    session: str = field(repr=False)
    browser: str = field(repr=False)
    """Marks a browser that has logged in before. It outlasts the session and grants no access.

    Such a browser has its own allowance of guesses, so that others cannot lock the owner out.
    """


class Passwords:
    """The stored password hashes. Each `account` parameter is an account's id."""

    def __init__(self, database: Database, session_tokens: SessionTokens, clock: Clock) -> None:
        self._database = database
        self._session_tokens = session_tokens
        self._throttle = Throttle(database, clock)

    def is_set(self, account: str) -> bool:
        return self._stored_hash(account) is not None

    def invited(self, link_code: str) -> str | None:
        """The account whose password a link sets, or None. This does not use the link up."""
        return self._session_tokens.holder(Purpose.PASSWORD, link_code)

    def accept(self, link_code: str, password: str) -> LoginCookies | None:
        """Set the password and spend the link. None if the link no longer works."""
        if self.invited(link_code) is None:
            return None
        new_hash = _checked_hash(password)
        with self._database.transaction():
            account = self._session_tokens.spend(Purpose.PASSWORD, link_code)
            return self._store(account, new_hash) if account else None

    def set(self, account: str, password: str) -> LoginCookies:
        """Set the password, and end the account's earlier sessions and links."""
        new_hash = _checked_hash(password)
        with self._database.transaction():
            return self._store(account, new_hash)

    def log_in(
        self, account: str | None, name: str, password: str, address: str, browser: str
    ) -> LoginCookies | None:
        """The cookies of a new session, or None if the password is wrong.

        `account` is None if none has that `name`. It is refused and throttled like a wrong
        password.
        """
        known = (
            self._session_tokens.holder(Purpose.BROWSER, browser) == account and account is not None
        )
        guessers = [Guesser.at(address), Guesser.of_account(account or f"named {name}")]
        stored = self._stored_hash(account or "")
        right = self._check_throttled(
            password, stored, [Guesser.with_cookie(browser)] if known else guessers
        )
        if not (account and right):
            return None
        with self._database.transaction():
            if self._stored_hash(account) != stored:  # it was reset while this one was checked
                return None
            return self._new_cookies(account, browser if known else None)

    def confirm(self, account: str, password: str, session: str) -> None:
        """Check the password again before a sensitive action. Raises `WrongPasswordError`."""
        stored = self._stored_hash(account)
        if stored is None:
            raise WrongPasswordError("This needs a password, and none is set: use a login link")
        if not password:
            raise WrongPasswordError("Type your password to do that")
        if not self._check_throttled(password, stored, [Guesser.with_cookie(session)]):
            raise WrongPasswordError("That is not your password")

    def _check_throttled(
        self, password: str, stored: str | None, guessers: Sequence[Guesser]
    ) -> bool:
        with hashing_slot():
            guess = self._throttle.charge(guessers)
            if right := verify_password(password, stored):
                self._throttle.refund(guess)
        return right

    def _stored_hash(self, account: str) -> str | None:
        sql = "SELECT hash FROM passwords WHERE account = ?"
        stored: str | None = self._database.value(sql, account)
        return stored

    def _store(self, account: str, new_hash: str) -> LoginCookies:
        self._database.run(
            "INSERT INTO passwords (account, hash) VALUES (?, ?) "
            "ON CONFLICT (account) DO UPDATE SET hash = excluded.hash",
            *(account, new_hash),
        )
        self._session_tokens.revoke(account, _BROWSER_PURPOSES)
        self._throttle.pardon(Guesser.of_account(account))
        return self._new_cookies(account, None)

    def _new_cookies(self, account: str, browser: str | None) -> LoginCookies:
        session = self._session_tokens.issue(Purpose.SESSION, account)
        return LoginCookies(
            session, browser or self._session_tokens.issue(Purpose.BROWSER, account)
        )


def _checked_hash(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InputError(
            f"A password has from {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,} characters"
        )
    if len(set(password)) < _FEWEST_DIFFERENT:
        raise InputError("That password is too easy to guess: try a few unrelated words")
    return hash_password(password)
