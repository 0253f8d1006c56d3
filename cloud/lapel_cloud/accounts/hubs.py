"""The hubs that are paired with this cloud, and pairing a new one."""

import hmac
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from lapel.errors import NotFoundError, SyncError
from lapel.memory import Clock, micros, moment
from lapel.store.database import Database
from lapel.store.keys import KEY_BYTES
from lapel.sync import Channel, Grant
from lapel.types.records import new_id
from lapel_cloud.storage import Sealer
from lapel_cloud.storage.revocations import note_revoked
from lapel_web.auth.session_tokens import Purpose, SessionTokens, hash_secret

WRONG_CODES = 10
WRONG_CODE_WINDOW = timedelta(minutes=1)


class WrongCodeError(SyncError):
    pass


class TooManyCodesError(SyncError):
    pass


@dataclass(frozen=True, slots=True)
class PairedHub:
    account: str
    channel: Channel
    paired: datetime
    last_sync: datetime | None
    rejected: int
    """How many batches on its topic were not taken."""


class Hubs:
    def __init__(
        self, database: Database, session_tokens: SessionTokens, sealer: Sealer, clock: Clock
    ) -> None:
        self._database = database
        self._session_tokens = session_tokens
        self._sealer = sealer
        self._clock = clock

    def pair(self, code: str, address: str, mqtt_port: int) -> Grant:
        now = self._clock()
        with self._database.transaction():
            self._check_rate(address, now)
            if account := self._session_tokens.spend(Purpose.PAIRING, code):
                return self._enrol(account, mqtt_port)
            sql = "INSERT INTO wrong_codes (address, at) VALUES (?, ?)"
            self._database.run(sql, address, micros(now))
        raise WrongCodeError(
            "That pairing code is wrong, used or expired: get another with `lapel cloud invite`"
        )

    def get(self, id: str) -> PairedHub | None:
        return next(iter(self._where("id = ?", id)), None)

    def of(self, account: str) -> list[PairedHub]:
        return self._where("account = ?", account)

    def ids(self) -> set[str]:
        return set(self._database.column("SELECT id FROM hubs"))

    def revoke(self, id: str) -> None:
        """Delete a hub's login and key. What it has sent stays in the account."""
        if id not in self.ids():
            raise NotFoundError(f"No hub has the id {id!r}: see `lapel cloud hubs`")
        with self._database.transaction():
            self._database.run("DELETE FROM hubs WHERE id = ?", id)
            note_revoked(self._database, id)

    def has_password(self, id: str, password: str) -> bool:
        stored = self._database.value("SELECT password_hash FROM hubs WHERE id = ?", id)
        return hmac.compare_digest(stored or b"", hash_secret(password))

    def note_sync(self, id: str) -> None:
        self._database.run("UPDATE hubs SET last_sync = ? WHERE id = ?", micros(self._clock()), id)

    def note_rejection(self, id: str) -> None:
        self._database.run("UPDATE hubs SET rejected = rejected + 1 WHERE id = ?", id)

    def _where(self, condition: str, value: str) -> list[PairedHub]:
        rows = self._database.rows(
            "SELECT account, id, key, paired, last_sync, rejected FROM hubs "
            f"WHERE {condition} ORDER BY paired",
            value,
        )
        return [
            PairedHub(
                account,
                Channel(id, self._sealer.unseal(key, id)),
                moment(paired),
                synced and moment(synced),
                rejected,
            )
            for account, id, key, paired, synced, rejected in rows
        ]

    def _check_rate(self, address: str, now: datetime) -> None:
        window = (micros(now - WRONG_CODE_WINDOW), micros(now))
        self._database.run("DELETE FROM wrong_codes WHERE at NOT BETWEEN ? AND ?", *window)
        wrong = self._database.value("SELECT count(*) FROM wrong_codes WHERE address = ?", address)
        if wrong >= WRONG_CODES:
            raise TooManyCodesError("Too many wrong pairing codes: wait a minute and try again")

    def _enrol(self, account: str, mqtt_port: int) -> Grant:
        grant = Grant(
            account=account,
            hub=new_id(),
            password=secrets.token_hex(24),
            key=secrets.token_bytes(KEY_BYTES),
            mqtt_port=mqtt_port,
        )
        key = self._sealer.seal(grant.key, grant.hub)
        self._database.run(
            "INSERT INTO hubs (id, account, password_hash, key, paired) VALUES (?, ?, ?, ?, ?)",
            *(grant.hub, account, hash_secret(grant.password), key, micros(self._clock())),
        )
        return grant
