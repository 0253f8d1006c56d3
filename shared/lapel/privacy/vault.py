"""The vault manager. A value is sealed under its own key, and only `reveal` opens it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cryptography.exceptions import InvalidTag

from lapel.errors import DamagedError, InputError, NotFoundError
from lapel.privacy.drafts import checked_text
from lapel.privacy.masks import written
from lapel.privacy.secrets import Finding, Known, Label, RecentSecret, canonical
from lapel.store import Database, Store
from lapel.store.history import Cause
from lapel.store.jobs import Stage
from lapel.store.keys import Keys, seal, unseal
from lapel.store.masks import Mask, Masks
from lapel.store.vault import Reveal, VaultTables
from lapel.types.inputs import ME, Origin
from lapel.types.kinds import Kind, Secret
from lapel.types.records import WEARER_SCOPE, Author, Operation, Record, Role, Source

LOST = "[lost]"
"""Stands in for a value that was lost to damage to the store."""

_LONGEST_REPEATED = 500
_MASK = b"mask"
_VAGUE = (Label.CODE, Label.NUMBER)
_WHOLE_AT = {
    **dict.fromkeys((Label.PIN, Label.DOOR_CODE, Label.ALARM_CODE, Label.LOCK_CODE), 4),
    **dict.fromkeys((Label.ONE_TIME_CODE, Label.SAFE_CODE, Label.CODE), 6),
    Label.CARD_SECURITY_CODE: 3,
    Label.PHONE_NUMBER: 10,
    Label.CARD_NUMBER: 15,
}
"""How many digits make a value of that sort complete."""


def label_named(name: str) -> Label:
    for label in Label:
        if label.casefold() == name.casefold():
            return label
    raise InputError(f"Unknown label {name!r}: use one of {', '.join(Label)}")


class Vault:
    def __init__(self, store: Store, keys: Keys) -> None:
        self._store = store
        self._tables = VaultTables(store.database)
        self._keys = keys

    def reveal(self, id: str) -> str:
        """The entry's value. The reveal is on record before the value is returned."""
        with self._store.transaction():
            value = self._value(id)
            self._tables.note_reveal(id, self._store.clock())
        return value

    def reveals(self) -> list[Reveal]:
        return self._tables.reveals()

    def correct(self, id: str, value: str) -> Record:
        """Replace a value, such as one that was misheard. The entry then counts as verified."""
        value = checked_text(value, "value")
        with self._store.transaction():
            entry = self._entry(id)
            self.reconsider(value)
            self._seal(id, value)
            return self._verify(entry, Cause(Operation.UPDATE, "value corrected", Author.USER))

    def known(self) -> Known | None:
        """A lookup from a canonical value to its label, for the gate.

        None if the vault is empty.
        """
        labels = {fingerprint: Label(text) for fingerprint, text in self._tables.labels().items()}
        return (lambda value: labels.get(self.fingerprint(value))) if labels else None

    def is_verified(self, value: str) -> bool:
        """Whether the vault has this value as typed or corrected by the user."""
        return any(entry.verified for entry in self._entries_of(value))

    def dismiss(self, value: str, label: str) -> None:
        """Remember that the value is not what it was taken for: a secret's label, or a name."""
        self._tables.dismiss(*self._as_dismissed(value), label)

    def reconsider(self, value: str) -> None:
        """Undoes `dismiss`: the user now says that it is a secret, or their name, after all."""
        self._tables.drop_dismissals(self.fingerprint(canonical(value)))

    def is_dismissed(self, value: str, label: str) -> bool:
        """Whether the user unmasked the value under this label, or under any if the label is vague.

        So a price that was mistaken for a code is still masked when it is given as a PIN.
        """
        labels = self._tables.dismissed_labels(*self._as_dismissed(value))
        return label in labels or (bool(labels) and label in _VAGUE)

    def note_masks(self, id: str, hidden: Iterable[tuple[int, str | None, str]]) -> None:
        """Keep the words under a record's placeholders: each one's start, entry and words."""
        self._store.masks.put(
            Mask(id, start, entry, seal(self._keys.vault, words.encode(), _MASK))
            for start, entry, words in hidden
        )

    def words_under(self, mask: Mask) -> str | None:
        """The masked words, or None if they were lost to damage to the store."""
        return _words_under(self._keys, mask)

    def twins_of(self, entry: Record) -> list[Record]:
        """The entry, and other unverified ones with its label whose value differs only in case."""
        value = self._value(entry.id)
        return [entry] + [
            each
            for each in self._entries_of(value)
            if (each.text, each.scope) == (entry.text, entry.scope)
            and each.id != entry.id
            and not (entry.verified or each.verified)
            and self._value(each.id).casefold() == value.casefold()
        ]

    def values_of(self, entries: Iterable[Record]) -> dict[str, str]:
        """The values by id, without logging a reveal. Only for unmasking, which shows just one."""
        return {entry.id: self._value(entry.id) for entry in entries}

    def given_in(self, turns: Sequence[Record]) -> list[RecentSecret]:
        """For the gate alone: the values that were taken out of these turns."""
        derived = self._store.dependents(*(turn.id for turn in turns)) if turns else []
        entries = [each for each in derived if each.kind is Kind.VAULT]
        return [RecentSecret(Label(entry.text), self._value(entry.id)) for entry in entries]

    def keep(
        self, finding: Finding, origin: Origin, source: Record | None, previous: Record | None
    ) -> Record:
        """File a secret that the gate took out of `source`. `previous` is the entry before it."""
        if finding.continues and previous and self._is_unfinished(previous, finding):
            before = self._value(previous.id)
            gap = "" if before[-1:].isdigit() and finding.value[:1].isdigit() else " "
            self._seal(previous.id, before + gap + finding.value)
            return self._cite(previous, source, Role.STATES)
        scope = source.scope if source else WEARER_SCOPE
        if entry := self._same(finding, origin, scope):
            if origin is Origin.TYPED and not entry.verified:
                self._seal(entry.id, finding.value)
                entry = self._verify(entry, Cause(Operation.UPDATE, "typed, and so verified"))
            return self._cite(entry, source, Role.REPEATS)

        label = finding.label
        entry = Record(
            kind=Kind.VAULT,
            text=label.value,
            fields=Secret(label.value, label.sensitivity, origin, origin is Origin.TYPED),
            at=source.at if source else self._store.clock(),
            speaker=source.speaker if source else ME,
            private=True,
            conversation=source.conversation if source else None,
            sources=(Source(source.id),) if source else (),
            scope=scope,
        )
        self._store.put(
            entry, Cause(Operation.ADD, "a secret", source=source.id if source else None)
        )
        self._seal(entry.id, finding.value)
        return entry

    def _is_unfinished(self, entry: Record, rest: Finding) -> bool:
        """Whether `rest` may be appended to the entry's value.

        The gate saw only a placeholder, so it could not tell that a number was already complete.
        """
        digits = sum(map(str.isdigit, self._value(entry.id)))
        whole = _WHOLE_AT.get(Label(entry.text))
        return whole is None or not rest.value[:1].isdigit() or digits < whole

    def _same(self, finding: Finding, origin: Origin, scope: str) -> Record | None:
        for entry in self._entries_of(finding.value):
            # Typed passwords that differ only in case or punctuation are two passwords.
            exact = origin is Origin.TYPED and entry.verified and not finding.value.isdigit()
            if (entry.text, entry.scope) == (finding.label, scope) and not (
                exact and self._value(entry.id) != finding.value
            ):
                return entry
        return None

    def _entries_of(self, value: str) -> list[Record]:
        return self._store.get_all(self._tables.ids_with(self.fingerprint(canonical(value))))

    def _cite(self, entry: Record, source: Record | None, role: Role) -> Record:
        entry = self._entry(entry.id)
        if source is None or any(each.id == source.id for each in entry.sources):
            return entry
        cause = Cause(Operation.UPDATE, "its next part was given", source=source.id)
        if role is Role.REPEATS:
            cause = Cause(Operation.NOOP, "said again", source=source.id)
        cited = replace(entry, sources=(*entry.sources, Source(source.id, role=role)))
        return self._store.put(cited, cause)

    def _verify(self, entry: Record, cause: Cause) -> Record:
        assert isinstance(entry.fields, Secret)
        return self._store.put(replace(entry, fields=replace(entry.fields, verified=True)), cause)

    def _entry(self, id: str) -> Record:
        entry = self._store.get(id) if str(id).isascii() else None
        if entry is None or entry.kind is not Kind.VAULT:
            raise NotFoundError(f"The vault has no entry {id!r}: see `lapel vault list`")
        return entry

    def _value(self, id: str) -> str:
        return _unsealed(self._tables, self._keys, self._entry(id).id)

    def _seal(self, id: str, value: str) -> None:
        _put(self._tables, self._keys, id, value)
        self._tables.add_fingerprint(id, self.fingerprint(canonical(value)))
        # Screen again the records that already hold the value, unless it may be an ordinary word.
        if len(value) <= _LONGEST_REPEATED and not value.isalpha():
            holding = self._store.containing(written(value))
            self._store.jobs.add((record.id for record in holding), Stage.GATE)

    def _as_dismissed(self, value: str) -> tuple[bytes, bytes]:
        """The fingerprints of a value's canonical form and of its spelling.

        A number is the same however it is said, but "Sun.Set!" and "sunset" are two passwords.
        """
        form = canonical(value)
        spelling = form if form.isdigit() else value[:1].lower() + value[1:]
        return self.fingerprint(form), self.fingerprint(spelling)

    def fingerprint(self, canonical_value: str) -> bytes:
        # Stored fingerprints depend on `canonical`: a change to it needs them made again.
        key = self._keys.fingerprint
        return hashlib.blake2b(canonical_value.encode(), key=key, digest_size=16).digest()


def unopened_values(database: Database, keys: Keys) -> list[str]:
    """The entries whose value is missing, or does not open."""
    tables, unopened = VaultTables(database), []
    for id in tables.entry_ids():
        try:
            _unsealed(tables, keys, id)
        except DamagedError:
            unopened.append(id)
    return unopened


def mark_lost_values(database: Database, keys: Keys) -> list[str]:
    """Sets each value that does not open to `LOST`, and returns the ids. Use only on a copy.

    Each entry keeps its label and its sources, and can be given a value again.
    """
    lost = unopened_values(database, keys)
    for id in lost:
        _put(VaultTables(database), keys, id, LOST)
    return lost


def reseal_values(database: Database, old: Keys, new: Keys) -> int:
    tables = VaultTables(database)
    with database.transaction():
        ids = tables.sealed_ids()
        for id in ids:
            _put(tables, new, id, _unsealed(tables, old, id))
        masks = Masks(database)
        for mask in masks.every():
            if words := _words_under(old, mask):
                masks.put([replace(mask, sealed=seal(new.vault, words.encode(), _MASK))])
    return len(ids)


def _words_under(keys: Keys, mask: Mask) -> str | None:
    try:
        return unseal(keys.vault, mask.sealed, _MASK).decode()
    except InvalidTag:
        return None


def _unsealed(tables: VaultTables, keys: Keys, id: str) -> str:
    try:
        return unseal(keys.vault, tables.sealed(id) or b"", id.encode()).decode()
    except InvalidTag:
        raise DamagedError(f"The vault key does not open entry {id}: run `lapel doctor`") from None


def _put(tables: VaultTables, keys: Keys, id: str, value: str) -> None:
    tables.put_sealed(id, seal(keys.vault, value.encode(), id.encode()))
