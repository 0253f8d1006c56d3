"""The hubs that are paired with this cloud: pairing, naming, copying and revoking them."""

import hmac
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, count

from lapel.errors import InputError, NotFoundError, SyncError
from lapel.memory import Clock, micros, moment
from lapel.store.database import Database
from lapel.store.keys import KEY_BYTES
from lapel.sync import Channel, Grant
from lapel.sync.health import HealthReport
from lapel.sync.pairing import LONGEST_NAME, REVOKED, Proof, checked_hub_name, replacing
from lapel.types.records import new_id
from lapel_cloud.storage import Sealer
from lapel_cloud.storage.revocations import note_revoked, was_revoked
from lapel_web.auth.session_tokens import Purpose, SessionTokens, hash_secret

WRONG_CODES = 10
WRONG_CODE_WINDOW = timedelta(minutes=1)
MOST_COPIES = 5
"""In one account, that its owner has not confirmed."""
_SILENT_AFTER = timedelta(hours=1)


class WrongCodeError(SyncError):
    pass


class TooManyCodesError(SyncError):
    pass


class UnknownHubError(SyncError):
    pass


class NoCopyError(SyncError):
    pass


@dataclass(frozen=True, slots=True)
class PairedHub:
    account: str
    channel: Channel
    paired: datetime
    last_sync: datetime | None
    rejected: int
    """How many batches on its topic were not taken."""
    name: str
    copy_of: str | None
    """The hub whose card it was copied from, until the owner confirms the copy."""

    def last_seen(self, report: HealthReport | None) -> datetime | None:
        return max(filter(None, [self.last_sync, report.at if report else None]), default=None)

    def state(self, report: HealthReport | None, now: datetime) -> str:
        if (seen := self.last_seen(report)) is None:
            return "waiting"
        if now - seen > _SILENT_AFTER:
            return "silent"
        if report and report.muted:
            return "muted"
        return "running" if report and report.running else "stopped"


class Hubs:
    def __init__(
        self, database: Database, session_tokens: SessionTokens, sealer: Sealer, clock: Clock
    ) -> None:
        self._database = database
        self._session_tokens = session_tokens
        self._sealer = sealer
        self._clock = clock

    def pair(
        self,
        code: str,
        address: str,
        mqtt_port: int,
        name: str | None = None,
        former: Proof | None = None,
    ) -> Grant:
        """The new hub replaces the `former` one, if this cloud has that, and takes its name."""
        now = self._clock()
        with self._database.transaction():
            self._check_rate(address, now)
            if account := self._session_tokens.spend(Purpose.PAIRING, code):
                if former and (old := self._proven(former, replacing(code))):
                    self.revoke(old.channel.hub)
                    name = name or (old.name if old.account == account else None)
                numbered = (f"Hub {number}" for number in count(1))
                name = self._unused(account, name) if name else self._free(account, numbered)
                return self._enrol(account, new_id(), name, mqtt_port)
            sql = "INSERT INTO wrong_codes (address, at) VALUES (?, ?)"
            self._database.run(sql, address, micros(now))
        raise WrongCodeError(
            "That pairing code is wrong, used or expired: get another on the cloud's Devices page"
        )

    def proven(self, proof: Proof, purpose: str) -> PairedHub:
        if hub := self._proven(proof, purpose):
            return hub
        raise UnknownHubError(REVOKED)

    def copy(self, original: PairedHub, nonce: str, mqtt_port: int) -> Grant:
        """An identity for a clone of the hub's card. The same `nonce` gets it until it is used."""
        account, parent = original.account, original.channel.hub
        id = hash_secret(f"{parent} {nonce}").hex()[: len(parent)]
        with self._database.transaction():
            if self.get(parent) is None:
                raise UnknownHubError(REVOKED)
            made = self.get(id)
            if made and not made.last_sync:
                return _grant(account, made.channel, made.name, mqtt_port)
            if made or was_revoked(self._database, id):
                raise NoCopyError("That request for a copy has been used")
            if sum(bool(each.copy_of) for each in self.of(account)) >= MOST_COPIES:
                raise NoCopyError(
                    f"The account has {MOST_COPIES} copies that are not confirmed: confirm or "
                    "revoke them on the cloud's Devices page"
                )
            endings = chain([" (copy)"], (f" (copy {number})" for number in count(2)))
            names = (original.name[: LONGEST_NAME - len(end)].rstrip() + end for end in endings)
            return self._enrol(account, id, self._free(account, names), mqtt_port, parent)

    def confirm(self, id: str) -> None:
        """The owner says that a copy is theirs, so it no longer ends with its original."""
        self._existing(id)
        self._database.run("UPDATE hubs SET copy_of = NULL WHERE id = ?", id)

    def rename(self, id: str, name: str) -> str:
        """Returns the name as it is kept."""
        with self._database.transaction():
            name = self._unused(self._existing(id).account, name, but_for=id)
            self._database.run("UPDATE hubs SET name = ? WHERE id = ?", name, id)
        return name

    def get(self, id: str) -> PairedHub | None:
        return next(iter(self._where("id = ?", id)), None)

    def of(self, account: str) -> list[PairedHub]:
        return self._where("account = ?", account)

    def ids(self) -> set[str]:
        return set(self._database.column("SELECT id FROM hubs"))

    def revoke(self, id: str) -> list[PairedHub]:
        """Delete the login and key of a hub, and of its unconfirmed copies. Returns them all.

        However a hub ends, those copies end too: a thief could otherwise keep one by unpairing
        the original. What they have sent stays in the account.
        """
        with self._database.transaction():
            ended = [self._existing(id)]
            for hub in ended:
                self._database.run("DELETE FROM hubs WHERE id = ?", hub.channel.hub)
                note_revoked(self._database, hub.channel.hub)
                ended.extend(self._where("copy_of = ?", hub.channel.hub))
        return ended

    def has_password(self, id: str, password: str) -> bool:
        stored = self._database.value("SELECT password_hash FROM hubs WHERE id = ?", id)
        return hmac.compare_digest(stored or b"", hash_secret(password))

    def note_sync(self, id: str) -> None:
        self._database.run("UPDATE hubs SET last_sync = ? WHERE id = ?", micros(self._clock()), id)

    def note_rejection(self, id: str) -> None:
        self._database.run("UPDATE hubs SET rejected = rejected + 1 WHERE id = ?", id)

    def _proven(self, proof: Proof, purpose: str) -> PairedHub | None:
        hub = self.get(proof.hub)
        return hub if hub and proof.holds(hub.channel, purpose) else None

    def _existing(self, id: str) -> PairedHub:
        if id.isascii() and id.isalnum() and (hub := self.get(id)):
            return hub
        raise NotFoundError(f"No hub has the id {id!r}: see `lapel cloud hubs`")

    def _names(self, account: str, but_for: str = "") -> set[str]:
        sql = "SELECT name FROM hubs WHERE account = ? AND id != ?"
        return {name.casefold() for name in self._database.column(sql, account, but_for)}

    def _free(self, account: str, candidates: Iterable[str]) -> str:
        taken = self._names(account)
        return next(name for name in candidates if name.casefold() not in taken)

    def _unused(self, account: str, name: str, but_for: str = "") -> str:
        name = checked_hub_name(name)
        if name.casefold() in self._names(account, but_for):
            raise InputError(f"The account already has a hub named {name!r}: choose another name")
        return name

    def _where(self, condition: str, value: str) -> list[PairedHub]:
        rows = self._database.rows(
            "SELECT account, id, key, paired, last_sync, rejected, name, copy_of FROM hubs "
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
                name,
                copy_of,
            )
            for account, id, key, paired, synced, rejected, name, copy_of in rows
        ]

    def _check_rate(self, address: str, now: datetime) -> None:
        window = (micros(now - WRONG_CODE_WINDOW), micros(now))
        self._database.run("DELETE FROM wrong_codes WHERE at NOT BETWEEN ? AND ?", *window)
        wrong = self._database.value("SELECT count(*) FROM wrong_codes WHERE address = ?", address)
        if wrong >= WRONG_CODES:
            raise TooManyCodesError("Too many wrong pairing codes: wait a minute and try again")

    def _enrol(
        self, account: str, id: str, name: str, mqtt_port: int, copy_of: str | None = None
    ) -> Grant:
        grant = _grant(account, Channel(id, secrets.token_bytes(KEY_BYTES)), name, mqtt_port)
        self._database.run(
            "INSERT INTO hubs (id, account, password_hash, key, paired, name, copy_of) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(id, account, hash_secret(grant.password), self._sealer.seal(grant.key, id)),
            *(micros(self._clock()), name, copy_of),
        )
        return grant


def _grant(account: str, channel: Channel, name: str, mqtt_port: int) -> Grant:
    return Grant(
        account=account,
        hub=channel.hub,
        name=name,
        password=secrets.token_hex(24),
        key=channel.key,
        mqtt_port=mqtt_port,
    )
