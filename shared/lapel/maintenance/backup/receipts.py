"""Receipts, which tell a restored hub what became of its backup's private records and logins.

A receipt is a tombstone whose id is a keyed hash, and it syncs like any other. The cloud can
neither read one nor make one, so it still cannot erase anything private. Only a hub that has just
been restored acts on them.
"""

import hmac
from collections.abc import Callable, Iterator

from lapel.maintenance.backup.replay import maskable, replay_on_arrivals, replay_on_hub
from lapel.memory import Memory
from lapel.memory.ledger.backup_log import last_backup
from lapel.memory.ledger.contents import Ledger, backed_up_through, logins_in, state_of
from lapel.privacy.redaction import Redactor, is_summary
from lapel.store import Store
from lapel.store.keys import Keys
from lapel.store.ledger_queries import LedgerQueries
from lapel.store.outbox import BACKED_UP_THROUGH
from lapel.types.kinds import Kind
from lapel.types.records import Record, Role

_PREFIX = "-receipt-"
_RECORD, _LOGIN = "backed up/record/", "backed up/login/"
"""Prefixes of checkpoints that list what a backup holds, since an erasure leaves no other trace."""
_ISSUED = "receipts_issued"
_AWAITED = "receipts_awaited"
_ERASED, _LOST_WORDS, _REVOKED, _UNMASKED = "erased", "lost words", "revoked", "unmasked"


def note_backed_up(store: Store) -> None:
    """Note that all which the store now holds is, or is about to be, in a backup."""
    with store.transaction():
        store.set_meta(BACKED_UP_THROUGH, str(store.sketches.highest()))
        _note_private_rows(store)
        for name in logins_in(store.database):
            store.checkpoints.set(_LOGIN + name, 1)


def follow_backups(memory: Memory) -> None:
    """Replay the ledger on newly synced records, and issue receipts.

    Call it before and after each sync.
    """
    replay_on_arrivals(memory.store, memory.keys)
    _issue_receipts(memory.store, memory.keys)


def await_receipts(store: Store) -> None:
    store.set_meta(_AWAITED, "yes")


def follow_receipts(memory: Memory) -> None:
    """On a restored hub, redo what the receipts tell of. Call it once the cloud's log is read."""
    store, keys = memory.store, memory.keys

    def happened(what: str, subject: str) -> bool:
        return store.is_erased(_receipt(keys, what, subject))

    if not store.meta(_AWAITED):
        return
    with store.unhidden():
        private = LedgerQueries(store.database).private_ids()
        erased = {id for id in private if happened(_ERASED, id)}
        for record in [
            each for each in store.get_all(erased) if _was_forgotten_by_user(store, each, happened)
        ]:
            Redactor(store).forget(record.id)
        ledger = Ledger(
            erased=erased,
            dismissed={each for _, each in maskable(store, keys) if happened(_UNMASKED, each)},
            logins={name for name in logins_in(store.database) if not happened(_REVOKED, name)},
        )
        replay_on_hub(store, keys, ledger)
        store.set_meta(_AWAITED, "")


def _issue_receipts(store: Store, keys: Keys) -> None:
    """Add a tombstone for each event that has none. They go up with the next batch."""
    if last_backup(store) is None or store.meta(_ISSUED) == state_of(store):
        return
    with store.transaction():
        _note_private_rows(store)
        for receipt in [_receipt(keys, *event) for event in _events(store)]:
            if not store.is_erased(receipt):
                store.remove(receipt)
        store.set_meta(_ISSUED, state_of(store))


def _was_forgotten_by_user(
    store: Store, erased: Record, happened: Callable[[str, str], bool]
) -> bool:
    """Whether its turns lost words too, as they do when the user forgets a fact."""
    if erased.kind is Kind.VAULT or is_summary(erased):
        return False
    turns = store.get_all(source.id for source in erased.sources if source.role is Role.STATES)
    return bool(turns) and all(happened(_LOST_WORDS, f"{t.id} {t.redactions + 1}") for t in turns)


def _note_private_rows(store: Store) -> None:
    LedgerQueries(store.database).bookmark_private(_RECORD, backed_up_through(store))


def _events(store: Store) -> Iterator[tuple[str, str]]:
    """What has happened to backed-up records and logins, as pairs of an event and its subject.

    Unmaskings come first: without its own receipt, one would be taken for an erasure.
    """
    queries, logins = LedgerQueries(store.database), logins_in(store.database)
    for fingerprint in queries.dismissed():
        yield _UNMASKED, fingerprint
    for id, redactions in queries.private_redactions(backed_up_through(store)):
        yield from ((_LOST_WORDS, f"{id} {count + 1}") for count in range(redactions))
    # Found by row number: a record that is no longer private keeps its row, but may get a new id.
    for name in queries.bookmarks_of_gone_rows(_RECORD):
        store.checkpoints.drop(name)
        if store.is_erased(id := name.removeprefix(_RECORD)):  # rather than lost to damage
            yield _ERASED, id
    for name in store.checkpoints.under(_LOGIN):
        if name.removeprefix(_LOGIN) not in logins:
            store.checkpoints.drop(name)
            yield _REVOKED, name.removeprefix(_LOGIN)


def _receipt(keys: Keys, what: str, subject: str) -> str:
    message = f"lapel receipt: {what} {subject}".encode()
    return _PREFIX + hmac.digest(keys.fingerprint, message, "sha256").hex()[:32]
