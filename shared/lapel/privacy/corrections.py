"""Lets the user mask a secret or mark a text as private where the gate missed it.

Replicas follow at the next sync.
"""

import re
from collections.abc import Iterable

from lapel.errors import NotFoundError
from lapel.privacy.drafts import MAX_NAME_LENGTH, checked_text
from lapel.privacy.masks import written
from lapel.privacy.placeholders import note_masked
from lapel.privacy.private_phrases import PrivatePhrases
from lapel.privacy.redaction import Redactor
from lapel.privacy.secrets import Finding, Label
from lapel.privacy.vault import Vault
from lapel.store import Store
from lapel.store.history import Cause
from lapel.types.inputs import Origin
from lapel.types.kinds import EventType
from lapel.types.records import Author, Operation, Record, Role

_MARKED = Cause(Operation.UPDATE, "marked as private", Author.USER)
_ID = re.compile("[0-9a-f]{16}")
_NOT_SAID_YET = "No memory holds that text: check its spelling. If it is said, it will be private"
_SHOWS_A_SECRET = Cause(Operation.UPDATE, "its picture shows a secret")


def move_to_vault(store: Store, vault: Vault, text: str, label: Label) -> Record:
    """Keep `text` as a secret, and mask it wherever it stands or has stood."""
    value = checked_text(text, "secret", MAX_NAME_LENGTH).strip()
    pattern = written(value)
    finding = Finding(0, 0, len(value), label, value)
    with store.transaction():
        vault.reconsider(value)
        holders = store.with_hidden.containing(pattern, refs=True)
        Redactor(store).mask(holders, pattern, label.placeholder, refs=True)
        withdraw_frames(store, holders)
        # An entry that rested on a hidden turn would be erased with it.
        shown = {record.id for record in store.get_all(each.id for each in holders)}
        sources: list[Record | None] = [r for r in holders if r.id in shown and not r.sources]
        entries = [vault.keep(finding, Origin.TYPED, source, None) for source in sources or [None]]
        note_masked(store.with_hidden, vault, holders, pattern, entries[-1])
    return entries[-1]


def withdraw_frames(store: Store, holders: Iterable[Record]) -> None:
    """Makes the sightings among `holders` private, since a picture cannot be masked as text can."""
    for record in holders:
        if record.event_type is EventType.SIGHTING:
            Redactor(store).withdraw(record.id, _SHOWS_A_SECRET)


def make_private(store: Store, phrases: PrivatePhrases, id_or_text: str) -> list[Record]:
    """Makes private one record, or every record that holds a text, with its sources and facts."""
    wanted = checked_text(id_or_text).strip()
    redactor = Redactor(store)
    is_id = bool(store.get(wanted) or _ID.fullmatch(wanted))
    if not is_id:
        phrases.add(wanted)  # even if no record holds it yet: it may be waiting in the spool
    with store.transaction():
        record = store.get(wanted)
        records = [record] if record else store.containing(written(wanted), refs=True)
        is_chosen_name = not is_id and store.person_choices.make_private(written(wanted))
        if not (records or is_chosen_name):
            raise NotFoundError("No memory has that id" if is_id else _NOT_SAID_YET)
        # Turns first: a summary that merely quotes one is then made again without it.
        for each in sorted(records, key=lambda each: bool(each.sources)):
            current = store.get(each.id)
            if current and not current.private:
                told = [source.id for source in current.sources if source.role is not Role.EXPLAINS]
                for id in (*told, current.id):
                    redactor.withdraw(id, _MARKED)
        return store.get_all(each.id for each in redactor.rewritten)
