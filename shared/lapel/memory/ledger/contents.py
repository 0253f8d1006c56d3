"""The ledger: what a store has erased, made private or revoked, and a restore must not undo.

It holds ids, times, hashes and a sealed pairing, and no word of any memory.
"""

import hashlib
import hmac
import json
import zlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from cryptography.exceptions import InvalidTag
from pydantic import BaseModel, ValidationError

from lapel.errors import BackupError
from lapel.memory.ledger.notifications import Notified
from lapel.memory.ledger.outline import Outline, outline_of, parts_of, short_hash
from lapel.memory.ledger.pairings import Pairings
from lapel.memory.ledger.verdicts import DISMISSED_NAMES, Judged, dismissed_names, verdicts_in
from lapel.privacy.private_phrases import PHRASES
from lapel.privacy.release import RELEASED
from lapel.store import Database, Store
from lapel.store.database import is_hub
from lapel.store.intervals import IntervalKind
from lapel.store.keys import seal, unseal
from lapel.store.ledger_queries import LedgerQueries, edited_or_later_facts
from lapel.store.masks import SPEAKER
from lapel.store.metadata import MASKINGS
from lapel.store.outbox import BACKED_UP_THROUGH
from lapel.sync import forget_holds, forget_requests
from lapel.sync.hub_apply import WITHDRAWN_NOT_HELD
from lapel.sync.messages import Mute
from lapel.sync.mutes import RANGE, all_mutes, in_order, mutes_digest
from lapel.system.files import write_private
from lapel.types.records import Author, Record, Source
from lapel.write.review import LAST_VERDICT

SUFFIX = ".lapel-ledger"
UNAPPLIED = "unapplied_ledger"
"""In `meta`: what a restore's ledger said of records that the backup did not have."""
_DELETED_PRINTS = "deleted_prints"

_CONTEXT = b"lapel ledger 1"


class Redaction(BaseModel):
    """A record that has lost words."""

    count: int
    marks: list[str]
    parts: dict[str, Outline]
    vaulted: list[int] = []
    """Where its text has a placeholder whose value is still in the vault."""
    metadata: str = ""
    """The hash of what a client said about it."""


class MaskedMetadata(BaseModel):
    """A record's metadata, in which a forgotten name was blanked."""

    count: int
    outline: Outline
    """The outline of the metadata as JSON."""
    hash: str


class LiveFact(BaseModel):
    """A fact that still holds, perhaps through a turn that was said after the backup."""

    hash: str
    at: datetime
    sources: list[Source]


class DeletedPrints(BaseModel):
    """Voice prints that the user has deleted."""

    turns: set[str] = set()
    wearer: int = 0
    """How many times all of the wearer's prints were deleted."""

    @classmethod
    def load(cls, store: Store) -> "DeletedPrints":
        return cls.model_validate_json(store.meta(_DELETED_PRINTS) or "{}")

    @classmethod
    def note(cls, store: Store, turns: Iterable[str], wearer: bool) -> None:
        cls(turns={*turns}, wearer=cls.load(store).wearer + wearer).add_to(store)

    def add_to(self, store: Store) -> None:
        if (whole := self.joined(own := self.load(store))) != own:
            store.set_meta(_DELETED_PRINTS, whole.model_dump_json())

    def joined(self, other: "DeletedPrints") -> "DeletedPrints":
        return DeletedPrints(turns=self.turns | other.turns, wearer=max(self.wearer, other.wearer))


class Ledger(BaseModel):
    erased: set[str] = set()
    redacted: dict[str, Redaction] = {}
    forget_requests: dict[str, str] = {}
    """Those from the cloud that are still unanswered, by id."""
    metadata: dict[str, MaskedMetadata] = {}

    withdrawn: dict[str, str] = {}
    """In the cloud: for each withdrawn record, the hub that keeps it."""

    private: set[str] = set()
    released: dict[str, tuple[int, int]] = {}
    """Each one's row and time. A release may change the id, and the old one then looks erased."""
    facts: dict[str, LiveFact] = {}
    """Those that the user has edited, or that were made since the last backup."""
    dismissed: set[str] = set()
    """Fingerprints of what was unmasked. Its entry is erased because the words were put back."""
    verdicts: dict[str, Judged] = {}
    dismissed_names: set[str] = set()
    phrases: dict[str, int] = {}
    prints: DeletedPrints = DeletedPrints()
    forgotten_times: list[tuple[datetime, datetime]] = []
    muted_times: list[tuple[datetime, datetime]] = []
    """Those of the hub alone, which were not given as a range."""
    muted_ranges: list[Mute] = []
    unnamed_people: set[str] = set()
    """The choices about people whose name was forgotten, or must stay on the hub."""
    pairings: Pairings = Pairings()
    logins: set[str] | None = None
    """The tokens and the password that still hold. None if that is not known."""
    notified: Notified | None = None

    def followed_by(self, later: "Ledger") -> "Ledger":
        known = [each for each in (self.logins, later.logins) if each is not None]
        further = {
            id: mine
            for id, mine in self.redacted.items()
            if id not in later.redacted or {*mine.marks} > {*later.redacted[id].marks}
        }
        masked_more = {
            id: mine
            for id, mine in self.metadata.items()
            if id not in later.metadata or mine.count > later.metadata[id].count
        }
        return later.model_copy(
            update={
                "erased": self.erased | later.erased,
                "redacted": later.redacted | further,
                "metadata": later.metadata | masked_more,
                "withdrawn": self.withdrawn | later.withdrawn,
                "private": self.private | later.private,
                "released": self.released | later.released,
                "verdicts": self.verdicts | later.verdicts,
                "dismissed_names": self.dismissed_names | later.dismissed_names,
                "prints": self.prints.joined(later.prints),
                "phrases": self.phrases | later.phrases,
                "forgotten_times": [*self.forgotten_times, *later.forgotten_times],
                "muted_ranges": [*in_order({*self.muted_ranges, *later.muted_ranges})],
                "unnamed_people": self.unnamed_people | later.unnamed_people,
                "pairings": self.pairings.followed_by(later.pairings),
                "logins": set.intersection(*known) if known else None,
                "notified": later.notified or self.notified,
            }
        )

    def beyond(self, store: Store) -> "Ledger":
        """What it says of records that the store has never known, and another backup may have."""
        ids = [*self.erased, *self.private, *self.redacted, *self.metadata, *self.released]
        absent = LedgerQueries(store.database).never_known([*ids, *self.verdicts])
        return Ledger(
            erased=self.erased & absent,
            private=self.private & absent,
            redacted={id: each for id, each in self.redacted.items() if id in absent},
            metadata={id: each for id, each in self.metadata.items() if id in absent},
            released={id: each for id, each in self.released.items() if id in absent},
            verdicts={id: each for id, each in self.verdicts.items() if id in absent},
        )


def merged(ledgers: Iterable[Ledger]) -> Ledger:
    """One ledger from several, which are given oldest first."""
    whole = Ledger()
    for each in ledgers:
        whole = whole.followed_by(each)
    return whole


def ledger_of(store: Store, key: bytes) -> Ledger:
    """`key` is one that all of the store's backups hold, and that is never changed."""
    database = store.database
    with store.transaction(keep=False):  # or an erasure could be read without its reason
        ledger = Ledger(
            erased=LedgerQueries(database).tombstones(),
            redacted=_redactions(store.with_hidden, key),
            metadata=_masked_metadata(store, key),
            muted_ranges=[*in_order(all_mutes(store))],
            unnamed_people=store.person_choices.unnamed(),
        )
        if not is_hub(database):
            ledger.withdrawn = LedgerQueries(database).withdrawals()
            ledger.forget_requests = forget_requests.for_ledger(store)
            return ledger
        _add_what_only_a_hub_has(ledger, store)
        ledger.facts = _live_facts(store.with_hidden, key)
        return unapplied(store).followed_by(ledger)


def unapplied(store: Store) -> Ledger:
    return Ledger.model_validate_json(store.meta(UNAPPLIED) or "{}")


def backed_up_through(store: Store) -> int:
    """The last row that a backup holds."""
    return int(store.meta(BACKED_UP_THROUGH) or 0)


def state_of(store: Store) -> str:
    """A cheap value that changes when the ledger does."""
    database = store.database
    state = LedgerQueries(database).erasure_totals(forget_requests.META, MASKINGS)
    state += [mutes_digest(store), len(store.person_choices.unnamed())]
    if is_hub(database):
        state += [store.meta(LAST_VERDICT), store.meta(DISMISSED_NAMES)]
        state += LedgerQueries(database).privacy_totals((_DELETED_PRINTS,), (PHRASES, UNAPPLIED))
        state += [
            sorted(logins_in(database)),
            Pairings.state_of(store),
            Notified.of(store),
            store.intervals.summary(IntervalKind.FORGOTTEN, IntervalKind.MUTED),
        ]
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


def logins_in(database: Database) -> dict[str, tuple[str, bytes | str]]:
    """The table and the `hash` of each token and password, by its name in a ledger."""
    return {login_name(hash): (table, hash) for table, hash in LedgerQueries(database).logins()}


def login_name(hash: bytes | str) -> str:
    """Of no use for guessing a password, since it hides the salt."""
    return hashlib.sha256(hash.encode() if isinstance(hash, str) else hash).hexdigest()[:32]


def metadata_hash(store: Store, id: str, key: bytes) -> str:
    metadata = store.metadata.of([id]).get(id)
    return short_hash(json.dumps(metadata, sort_keys=True), key) if metadata else ""


def fact_hash(fact: Record, key: bytes) -> str:
    """The same for two facts that have the same words in every part."""
    said = repr((fact.kind.value, fact.scope, sorted(parts_of(fact).items())))
    return hashlib.blake2b(said.encode(), key=key, digest_size=8, person=b"fact").hexdigest()


def write_ledger(path: Path, ledger: Ledger, key: bytes) -> None:
    plain = zlib.compress(ledger.model_dump_json(exclude_defaults=True).encode())
    write_private(path, seal(_file_key(key), plain, _CONTEXT))


def read_ledger(path: Path, key: bytes) -> Ledger | None:
    """None if there is none."""
    try:
        plain = unseal(_file_key(key), path.read_bytes(), _CONTEXT)
        return Ledger.model_validate_json(zlib.decompress(plain))
    except FileNotFoundError:
        return None
    except (OSError, InvalidTag, ValidationError):
        raise unreadable(path) from None


def unreadable(path: Path) -> BackupError:
    return BackupError(
        f"The ledger {path} cannot be read, so what was erased after the backup could come back: "
        "copy it again, or move it away to restore without it"
    )


def _file_key(key: bytes) -> bytes:
    return hmac.digest(key, _CONTEXT, "sha256")


def _redactions(store: Store, key: bytes) -> dict[str, Redaction]:
    marks = LedgerQueries(store.database).redaction_marks()
    return {
        record.id: Redaction(
            count=record.redactions,
            marks=marks[record.id].split(),
            parts={name: outline_of(words, key) for name, words in parts_of(record).items()},
            vaulted=_vaulted(store, record),
            metadata=metadata_hash(store, record.id, key),
        )
        for record in store.get_all(marks)
    }


def _masked_metadata(store: Store, key: bytes) -> dict[str, MaskedMetadata]:
    counts = store.metadata.maskings()
    kept = store.metadata.of(counts)
    return {
        id: MaskedMetadata(
            count=count,
            outline=outline_of(json.dumps(kept.get(id, {})), key),
            hash=metadata_hash(store, id, key),
        )
        for id, count in counts.items()
    }


def _live_facts(store: Store, key: bytes) -> dict[str, LiveFact]:
    facts = edited_or_later_facts(store, backed_up_through(store))
    return {
        fact.id: LiveFact(hash=fact_hash(fact, key), at=fact.at, sources=list(fact.sources))
        for fact in facts
        if fact.sources and (fact.author is Author.USER or not fact.replaced_by)
    }


def _vaulted(store: Store, record: Record) -> list[int]:
    if "[vault: " not in record.text or not is_hub(store.database):
        return []
    return [m.start for m in store.masks.in_record(record.id) if m.entry and m.start != SPEAKER]


def _add_what_only_a_hub_has(ledger: Ledger, store: Store) -> None:
    database, queries = store.database, LedgerQueries(store.database)
    withdrawn = {
        name.removeprefix(WITHDRAWN_NOT_HELD)
        for name in store.checkpoints.under(WITHDRAWN_NOT_HELD)
    }
    ledger.erased -= withdrawn
    ledger.private = {*queries.made_private(), *withdrawn}
    ledger.released = queries.changed_because(RELEASED.reason)
    ledger.dismissed = set(queries.dismissed())
    ledger.verdicts, ledger.dismissed_names = verdicts_in(store), dismissed_names(store)
    ledger.prints = DeletedPrints.load(store)
    ledger.phrases = json.loads(store.meta(PHRASES) or "{}")
    ledger.forgotten_times = [
        (s.since, s.until) for s in store.intervals.within(IntervalKind.FORGOTTEN)
    ]
    muted = store.intervals.within(IntervalKind.MUTED)
    ledger.muted_times = [(s.since, s.until) for s in muted if s.source != RANGE]
    ledger.forget_requests = forget_holds.for_ledger(store)
    ledger.pairings = Pairings.of(store)
    ledger.notified = Notified.of(store)
    ledger.logins = set(logins_in(database))
