"""What the user asks to forget: a record, a conversation, a person or a stretch of time."""

import re
from dataclasses import dataclass
from datetime import datetime

from lapel.drafts import MAX_NAME_LENGTH, checked_text
from lapel.editing import existing
from lapel.errors import InputError
from lapel.gate.names import whole_words
from lapel.records import Record
from lapel.redaction import BLANK, Redactor, is_summary
from lapel.store import Selection, Store
from lapel.store.mentions import Part


@dataclass(frozen=True, slots=True)
class Erasure:
    erased: list[Record]
    blanked: list[Record]
    """Records that stay, as they read once the forgotten words are gone."""


@dataclass(frozen=True, slots=True)
class Target:
    id: str | None = None
    conversation: str | None = None
    person: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def __post_init__(self) -> None:
        given = (self.id, self.conversation, self.person, self.since or self.until)
        if sum(each is not None for each in given) != 1:
            raise InputError("Name one thing to forget: an id, a conversation, a person or a time")
        if any(moment and moment.utcoffset() is None for moment in (self.since, self.until)):
            raise InputError("`since` and `until` need a time zone")
        if self.since and self.until and self.since >= self.until:
            raise InputError("The time to forget ends before it starts")


def forget(store: Store, target: Target, *, dry_run: bool) -> Erasure:
    redactor = Redactor(store)
    with store.transaction(keep=not dry_run):
        if target.person is not None:
            _forget_person(store, redactor, checked_text(target.person, "name", MAX_NAME_LENGTH))
        elif target.id is None:
            _forget_all(store, redactor, target)
        elif is_summary(record := existing(store, target.id)):
            _forget_all(store, redactor, Target(conversation=record.conversation))
        else:
            redactor.forget(record.id)
        return Erasure(redactor.erased, store.get_all(each.id for each in redactor.rewritten))


def _forget_all(store: Store, redactor: Redactor, target: Target) -> None:
    selection = Selection(
        conversation=target.conversation, since=target.since, until=target.until, outdated=True
    )
    # What derives from them follows; a fact that was also said at another time is made again.
    for record in store.select(selection):
        if not record.sources:
            redactor.erase(record.id)


def _forget_person(store: Store, redactor: Redactor, name: str) -> None:
    """What they said, what is known of them, and every turn that names them."""
    pattern = re.compile(whole_words(r"\s+".join(map(re.escape, name.split()))), re.IGNORECASE)
    about = [n for part in Part for n in store.mentions.of(name, part)]
    for fact in store.numbered(about).values():
        redactor.forget(fact.id)
    for record in store.containing(pattern):
        if pattern.search(record.speaker) or pattern.search(record.text):
            redactor.erase(record.id)
    redactor.mask(store.containing(pattern), pattern, BLANK)
