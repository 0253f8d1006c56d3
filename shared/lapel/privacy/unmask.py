"""Undoing a mask: "this is no secret", and "this is not my name". Sync carries the change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lapel.errors import InputError, NotFoundError
from lapel.privacy.drafts import Drafter
from lapel.privacy.hidden_words import HiddenWords, recover_words
from lapel.privacy.names import NAME_MASK, NAME_PREDICATE, name_facts, name_forms, name_pattern
from lapel.privacy.redaction import Redactor, with_text, with_words_replaced
from lapel.privacy.secrets import Label
from lapel.privacy.vault import LOST, Vault
from lapel.store import Selection, Store
from lapel.store.history import Cause
from lapel.store.jobs import Stage
from lapel.store.masks import SPEAKER
from lapel.text.spans import PLACEHOLDER, Edit, apply_edits
from lapel.types.kinds import Fact, Kind
from lapel.types.records import Author, Operation, Record

_UNMASKED = Cause(Operation.UPDATE, "its masked words were put back", Author.USER)
_FORMER_NAMES = Cause(Operation.UPDATE, "its former names were unmasked", Author.USER)


@dataclass(frozen=True, slots=True)
class Unmasked:
    words: str
    """What is no longer taken for a secret, or for the wearer's name."""
    records: list[Record]
    """The records in which the words were restored."""
    left: int = 0
    """How many records stay masked, since the words under a placeholder are in doubt."""


@dataclass(frozen=True, slots=True)
class _Wrong:
    """What was masked by mistake."""

    placeholder: str
    owners: frozenset[str]
    """The ids of the vault entries, or else the names."""
    words: str


class Unmasker:
    def __init__(self, store: Store, vault: Vault, drafter: Drafter) -> None:
        self._store = store
        self._vault = vault
        self._drafter = drafter

    def unmask(self, id: str) -> Unmasked:
        with self._store.transaction():
            record = self._store.get(id) if isinstance(id, str) and id.isascii() else None
            if record is None:
                raise NotFoundError(f"The vault has no entry {id!r}: see `lapel vault list`")
            if record.kind is Kind.VAULT:
                return self._unmask_secret(record)
            if record.id in {fact.id for fact in name_facts(self._store)}:
                return self._unmask_name(record)
        advice = f": to let it sync, run `lapel private --undo {id}`" * record.private
        raise InputError(f"{id} is neither a vault entry nor your name{advice}")

    def _unmask_secret(self, entry: Record) -> Unmasked:
        value = self._vault.reveal(entry.id)
        if value == LOST:
            raise InputError(f"Its value was lost: give it with `lapel vault set {entry.id}` first")
        entries = self._vault.twins_of(entry)
        wrong = _Wrong(Label(entry.text).placeholder, frozenset(e.id for e in entries), value)
        masks = [mask for each in entries for mask in self._store.masks.of_entry(each.id)]
        for words in {value, *filter(None, map(self._vault.words_under, masks))}:
            self._vault.dismiss(words, entry.text)
        cited = self._store.get_all(source.id for each in entries for source in each.sources)
        restored, left = self._restore_all([*(r.id for r in cited), *(m.id for m in masks)], wrong)
        for each in entries:
            Redactor(self._store).erase(each.id)
        return Unmasked(value, self._store.get_all(restored), left)

    def _unmask_name(self, fact: Record) -> Unmasked:
        """Unmasks a wrong name. If the fact was corrected by an edit, that is its alias."""
        name = fact.alias or fact.object
        same = [fact] if fact.alias else [f for f in name_facts(self._store) if _is(f, name)]
        holders = self._store.containing_text(NAME_MASK)
        wrong = _Wrong(NAME_MASK, frozenset({name}), name)
        restored, left = self._restore_all([record.id for record in holders], wrong)
        self._vault.dismiss(name.casefold(), NAME_PREDICATE)
        for each in self._store.get_all(each.id for each in same):
            if isinstance(each.fields, Fact) and each.alias:
                self._store.put(replace(each, fields=replace(each.fields, alias="")), _FORMER_NAMES)
            else:
                Redactor(self._store).erase(each.id)
        return Unmasked(name, self._store.get_all(restored), left)

    def _restore_all(self, ids: Sequence[str], wrong: _Wrong) -> tuple[list[str], int]:
        """Restores the words in turns, and then in derived records that the user has edited.

        Other derived records are made again. Returns the restored ids, and how many stay in doubt.
        """
        listed = self._store.get_all(ids)
        passages = (each for each in listed if each.kind is Kind.RESOURCE and each.conversation)
        for document, scope in {(each.conversation, each.scope) for each in passages}:
            listed += self._store.select(  # each passage has its document's title
                Selection(kinds=[Kind.RESOURCE], conversation=document, outdated=True, scope=scope)
            )
        listed += self._store.dependents(*(each.id for each in listed))
        ordered = {r.id: None for r in sorted(listed, key=lambda each: bool(each.sources))}
        restored: list[str] = []
        left = 0
        for record in (found for id in ordered if (found := self._store.get(id))):
            is_grounded = not record.sources or any(s.id in restored for s in record.sources)
            candidates = self._candidates(record) if is_grounded else []
            hidden = recover_words(record, self._noted(record), candidates, self._drafter)
            if record.kind is not Kind.VAULT and self._restore(record, wrong, candidates, hidden):
                restored.append(record.id)
            in_doubt = (m for m in PLACEHOLDER.finditer(record.text) if m.start() not in hidden)
            if not record.sources and any(each.owner in wrong.owners for each in candidates):
                left += any(found[0] == wrong.placeholder for found in in_doubt)
        return restored, left

    def _restore(
        self,
        record: Record,
        wrong: _Wrong,
        candidates: Sequence[HiddenWords],
        hidden: Mapping[int, HiddenWords],
    ) -> bool:
        edits = [
            Edit(found.start(), found.end(), each.words)
            for found in PLACEHOLDER.finditer(record.text)
            if (each := hidden.get(found.start())) and each.owner in wrong.owners
        ]
        new = replace(record, text="")
        owners = {each.owner for each in candidates if each.placeholder == wrong.placeholder}
        owners |= {each.owner for each in hidden.values() if each.placeholder == wrong.placeholder}
        # Every passage has its document's title, and only the first is cited for a secret in it.
        titled = record.kind is Kind.RESOURCE and wrong.placeholder != NAME_MASK
        if owners <= wrong.owners and (owners or titled):
            new = with_words_replaced(
                new, lambda each: each.replace(wrong.placeholder, wrong.words)
            )
            new = replace(new, ref=new.ref and new.ref.replace(wrong.placeholder, wrong.words))
        if speaker := hidden.get(SPEAKER):
            is_wrong = speaker.owner in wrong.owners
            new = replace(new, speaker=speaker.words if is_wrong else record.speaker)
        new = with_text(new, apply_edits(record.text, edits))
        if new == with_text(record, record.text):
            return False
        Redactor(self._store).follow_edits(record.id, edits, keep_edited=True)
        if new.speaker != record.speaker:
            Redactor(self._store).unfile(record.id)
        how = self._store.circumstances.of([record.id])[record.id]
        self._store.put(new, _UNMASKED, only_masks=True)
        self._store.circumstances.put(record.id, how)  # new words would otherwise be judged anew
        self._store.jobs.add([record.id], Stage.GATE)  # the words may be a name or an illness
        return True

    def _noted(self, record: Record) -> dict[int, HiddenWords]:
        noted = {}
        for mask in self._store.masks.in_record(record.id):
            if words := self._vault.words_under(mask):
                found = PLACEHOLDER.match(record.text, max(mask.start, 0))
                placeholder = found[0] if mask.entry and found else NAME_MASK
                noted[mask.start] = HiddenWords(
                    placeholder, mask.entry or self._name_in(words), words
                )
        return noted

    def _name_in(self, words: str) -> str:
        """The wearer's name of which these words are a part. If two fit, the likelier one."""
        names = _likeliest_first(name_facts(self._store))
        fitting = (n for n in names if (p := name_pattern([n])) and p.search(words))
        return next(fitting, "")

    def _unnoted_names(self, record: Record) -> list[str]:
        """The names that may be under a `[me]` with no mask row, the likeliest last.

        Imported records and those from before hub store 4 have no such rows. A record from another
        hub gets none, since its mask hides that hub's name.
        """
        facts = name_facts(self._store)
        how = self._store.circumstances.of([record.id, *(s.id for f in facts for s in f.sources)])
        old = [fact for fact in facts if any(how[s.id].overheard is None for s in fact.sources)]
        return [] if how[record.id].from_another_hub else _likeliest_first(old)[::-1]

    def _candidates(self, record: Record) -> list[HiddenWords]:
        """What its placeholders may stand for, the secrets in the order in which they were kept."""
        ids = {record.id, *(source.id for source in record.sources)}
        entries = [each for each in self._store.dependents(*ids) if each.kind is Kind.VAULT]

        def kept_at(entry: Record) -> float:
            steps = self._store.history.of(entry)
            return min((s.at.timestamp() for s in steps if s.source in ids), default=0)

        values = self._vault.values_of(entries)
        secrets = [
            HiddenWords(Label(entry.text).placeholder, entry.id, values[entry.id])
            for entry in sorted(entries, key=kept_at)
        ]
        forms = {form: name for name in self._unnoted_names(record) for form in name_forms([name])}
        return [*secrets, *(HiddenWords(NAME_MASK, name, form) for form, name in forms.items())]


def _likeliest_first(facts: Sequence[Record]) -> list[str]:
    ordered = sorted(facts, key=lambda fact: (fact.author is Author.USER, fact.at))[::-1]
    return [name for fact in ordered for name in (fact.object, fact.alias) if name]


def _is(fact: Record, name: str) -> bool:
    return not fact.alias and bool(fact.object.casefold() == name.casefold())
