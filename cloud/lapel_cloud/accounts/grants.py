"""OAuth's state: the assistants that have registered, and what owners have allowed them.

Only hashes of codes, tokens and client secrets are kept. `web/oauth.py` speaks the protocol.
"""

import hmac
import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from pydantic import BaseModel

from lapel import InputError
from lapel.memory import Clock, micros, moment
from lapel.store.database import Database
from lapel.types.records import new_id
from lapel_web.auth.session_tokens import hash_secret
from lapel_web.auth.throttle import network_of

CODE_LIFETIME = timedelta(minutes=5)
ACCESS_LIFETIME = timedelta(hours=1)
GRANT_LIFETIME = timedelta(days=90)
"""From its last refresh."""
REFRESH_RACE = timedelta(minutes=5)
"""For so long, a refresh token that was just spent is taken for a retry rather than a theft."""
NEW_CLIENT_LIFETIME = timedelta(days=1)
ALLOWED_CLIENT_LIFETIME = timedelta(days=400)
"""An assistant keeps its registration, and uses it again after its grant has ended."""
MOST_GRANTS = 50
"""Of one account."""
MOST_UNUSED_CLIENTS = 50
"""Of one network, or of one account."""
MOST_NEW_CLIENTS = 5000

_UNUSED = "id NOT IN (SELECT client FROM oauth_grants)"


class Consent(BaseModel):
    """What the owner saw and allowed, with what the exchange of the code has to match."""

    name: str
    host: str
    may_write: bool
    resource: str
    redirect_uri: str
    redirect_uri_was_given: bool
    code_challenge: str


@dataclass(frozen=True, slots=True)
class Grant:
    id: str
    account: str
    client: str
    consent: Consent
    granted: datetime
    may_write: bool
    """Whether its access token may: a refresh can ask for less than the consent."""


@dataclass(frozen=True, slots=True)
class TokenPair:
    access: str = field(repr=False)
    refresh: str = field(repr=False)


class Clients:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def register(self, id: str, secret: str | None, metadata: str, address: str) -> None:
        """Old unused ones make room. Refusing would let a stranger keep every assistant out."""
        sponsor = hash_secret(f"network {network_of(address)}")
        expires = micros(self._clock() + NEW_CLIENT_LIFETIME)
        with self._database.transaction():
            sql = f"DELETE FROM oauth_clients WHERE expires <= ? AND {_UNUSED}"
            self._database.run(sql, micros(self._clock()))
            self._keep_newest(MOST_UNUSED_CLIENTS - 1, "sponsor = ?", sponsor)
            self._keep_newest(MOST_NEW_CLIENTS - 1, "expires <= ?", expires)
            self._database.run(
                "INSERT INTO oauth_clients (id, secret, metadata, sponsor, expires) "
                "VALUES (?, ?, ?, ?, ?)",
                *(id, hash_secret(secret) if secret else None, metadata, sponsor, expires),
            )

    def metadata(self, id: str) -> str | None:
        sql = "SELECT metadata FROM oauth_clients WHERE id = ?"
        found: str | None = self._database.value(sql, id) if id.isprintable() else None
        return found

    def has_secret(self, id: str, secret: str) -> bool:
        sql = "SELECT 1 FROM oauth_clients WHERE id = ? AND secret = ?"
        return bool(self._database.value(sql, id, hash_secret(secret)))

    def keep(self, id: str, account: str) -> None:
        """Count a client against the account that uses it, so that no stranger pushes it out."""
        sponsor = hash_secret(f"account {account}")
        sql = "UPDATE oauth_clients SET sponsor = ?, expires = ? WHERE id = ?"
        self._database.run(sql, sponsor, micros(self._clock() + ALLOWED_CLIENT_LIFETIME), id)
        self._keep_newest(MOST_UNUSED_CLIENTS, "sponsor = ?", sponsor)

    def _keep_newest(self, count: int, condition: str, value: object) -> None:
        self._database.run(
            "DELETE FROM oauth_clients WHERE id IN (SELECT id FROM oauth_clients "
            f"WHERE {condition} AND {_UNUSED} ORDER BY expires DESC LIMIT ? OFFSET ?)",
            *(value, MOST_NEW_CLIENTS, count),
        )


class Grants:
    """Each `account` parameter is an account's id."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self.clients = Clients(database, clock)

    def allow(self, account: str, client: str, consent: Consent) -> str:
        """Returns the authorization code."""
        code, now = secrets.token_hex(24), self._clock()
        with self._database.transaction():
            self._database.run("DELETE FROM oauth_grants WHERE expires <= ?", micros(now))
            if len(self._where("account = ?", account)) >= MOST_GRANTS:
                raise InputError(
                    f"An account may have {MOST_GRANTS} assistants: revoke one under Settings"
                )
            self._database.run(
                "INSERT INTO oauth_grants (id, account, client, consent, granted, expires, code) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(new_id(), account, client, consent.model_dump_json()),
                *(micros(now), micros(now + CODE_LIFETIME), hash_secret(code)),
            )
        return code

    def of(self, account: str) -> list[Grant]:
        return self._where("account = ? AND issued IS NOT NULL", account)

    def by_code(self, code: str) -> Grant | None:
        """A spent code is found too, so that `exchange` sees it being used again."""
        since = micros(self._clock() - CODE_LIFETIME)
        return self._one("code = ? AND granted > ?", hash_secret(code), since)

    def by_access_token(self, token: str) -> Grant | None:
        since = micros(self._clock() - ACCESS_LIFETIME)
        return self._one("access = ? AND issued > ?", hash_secret(token), since)

    def by_refresh_token(self, token: str) -> Grant | None:
        """A spent token is found too, so that `refresh` sees it being used again."""
        return self._one("family = ?", hash_secret(_family(token)))

    def exchange(self, code: str) -> TokenPair | None:
        """Spend a code. Its second use ends the grant, since one of the users is a thief."""
        with self._database.transaction():
            if (grant := self.by_code(code)) is None:
                return None
            if self._one("id = ? AND issued IS NOT NULL", grant.id):
                self.revoke(grant.account, grant.id)
                return None
            self._database.run(
                "DELETE FROM oauth_grants WHERE account = ? AND client = ? AND id <> ?",
                *(grant.account, grant.client, grant.id),
            )
            pair = self._pair_after(grant, f"{secrets.token_hex(16)}.{secrets.token_hex(24)}")
            return self._issue(grant, pair, grant.consent.may_write)

    def refresh(self, token: str, *, may_write: bool) -> TokenPair | None:
        """Spend a refresh token. A retry gets the same pair, and a later use ends the grant."""
        hash, just_now = hash_secret(token), micros(self._clock() - REFRESH_RACE)
        with self._database.transaction():
            if (grant := self.by_refresh_token(token)) is None:
                return None
            pair, may_write = self._pair_after(grant, token), may_write and grant.consent.may_write
            if self._one("id = ? AND refresh = ?", grant.id, hash):
                return self._issue(grant, pair, may_write)
            if self._one("id = ? AND previous = ? AND issued > ?", grant.id, hash, just_now):
                return pair if may_write == grant.may_write else None
            self.revoke(grant.account, grant.id)
            return None

    def revoke(self, account: str, id: str) -> None:
        if id.isprintable():
            self._database.run("DELETE FROM oauth_grants WHERE account = ? AND id = ?", account, id)

    def _pair_after(self, grant: Grant, token: str) -> TokenPair:
        """Derived, so that a retry gets it again though no token is kept.

        The key is of the grant's id, which its assistant never sees, and of its code's hash.
        """
        code = self._database.value("SELECT code FROM oauth_grants WHERE id = ?", grant.id)
        digest = hmac.digest(grant.id.encode() + bytes(code), hash_secret(token), "sha384")
        return TokenPair(digest[:24].hex(), f"{_family(token)}.{digest[24:].hex()}")

    def _issue(self, grant: Grant, pair: TokenPair, may_write: bool) -> TokenPair:
        now = self._clock()
        self._database.run(
            "UPDATE oauth_grants SET family = ?, previous = refresh, refresh = ?, access = ?, "
            "access_writes = ?, issued = ?, expires = ? WHERE id = ?",
            *map(hash_secret, (_family(pair.refresh), pair.refresh, pair.access)),
            *(may_write, micros(now), micros(now + GRANT_LIFETIME), grant.id),
        )
        self.clients.keep(grant.client, grant.account)
        return pair

    def _one(self, condition: str, *values: object) -> Grant | None:
        return next(iter(self._where(condition, *values)), None)

    def _where(self, condition: str, *values: object) -> list[Grant]:
        rows = self._database.rows(
            "SELECT id, account, client, consent, granted, access_writes FROM oauth_grants "
            f"WHERE {condition} AND expires > ? ORDER BY granted",
            *(*values, micros(self._clock())),
        )
        return [
            Grant(id, account, client, Consent.model_validate_json(json), moment(at), bool(writes))
            for id, account, client, json, at, writes in rows
        ]


def _family(refresh_token: str) -> str:
    return refresh_token.partition(".")[0]
