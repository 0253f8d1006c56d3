"""Syncing the user's merges, splits and renames.

Each replica offers its choices as far as they may leave, and merges the other's offer into its own.
Merging is idempotent, and takes offers in any order:

- The ids of choices that were replaced, or whose name was withdrawn, are sets that only grow.
- A choice's references are the union of both sides', less those that no record here has. So a
  name goes with its last record, and a replica that lacks some records takes nothing from others.
- Of two choices about one person, the cloud keeps the one with the higher id.

Every function runs in the caller's transaction.
"""

import hashlib
import secrets
from collections.abc import Collection, Iterable, Sequence

from lapel.privacy.audiences import CLOUD
from lapel.privacy.names import NAME_MASK, name_pattern, wearer_names
from lapel.store import Store
from lapel.store.people import Directory
from lapel.store.person_choices import Choice, reissued_id
from lapel.store.rows import micros, moment
from lapel.sync.base import LONGEST_LABEL, label
from lapel.sync.messages import People, PersonChoice
from lapel.sync.outbox import Outbox
from lapel.types.references import Reference, ReferenceKey


def digest_of(people: People) -> str:
    return hashlib.sha256(people.encode()).hexdigest()[:32]


def hub_offer(store: Store) -> People:
    """The choices, with only those names, roles and places that records in the cloud have."""
    return _offer(store, _sendable(store, _shown(store)))


def cloud_offer(store: Store) -> People:
    return _offer(store, store.person_choices.all())


def merge_on_hub(store: Store, theirs: People) -> None:
    shown = _shown(store)
    named = {each.id for each in shown if each.name}
    sent = {each.id: each for each in _sendable(store, shown)}
    before = store.person_choices.all()
    after = _merged(store, theirs)
    for old in before:
        if old.id in theirs.replaced:
            rest = _unsent_part(old, sent.get(old.id, Choice()), after, has_left=old.id in named)
            after = _handed_on(rest, old, after)
    _save(store, before, after)
    if names := name_pattern(wearer_names(store)):
        store.person_choices.mask(names, NAME_MASK)


def merge_in_cloud(store: Store, theirs: People) -> None:
    before = store.person_choices.all()
    kept: list[Choice] = []
    claimed: set[object] = set()
    for each in sorted(_merged(store, theirs), key=lambda each: each.id, reverse=True):
        if _keys(each.references) & claimed or each.claims <= claimed:
            store.person_choices.note_replaced([each.id])
        else:
            kept.append(each)
            claimed |= each.claims
    _save(store, before, kept)


def _offer(store: Store, choices: Iterable[Choice]) -> People:
    replaced = store.person_choices.replaced()
    return People(
        choices=tuple(sorted(map(_message, choices), key=lambda each: each.id)),
        replaced=tuple(sorted(replaced)),
        unnamed=tuple(sorted(store.person_choices.unnamed() - replaced)),
    )


def _message(choice: Choice) -> PersonChoice:
    def pairs(references: Iterable[Reference]) -> tuple[tuple[str, str], ...]:
        return tuple(sorted({(label(each.name), label(each.role)) for each in references}))

    return PersonChoice(
        id=choice.id,
        name=label(choice.name),
        references=pairs(choice.references),
        shared=pairs(choice.shared),
        places=tuple(sorted(id for id in choice.places if len(id) <= LONGEST_LABEL)),
        since=micros(choice.since) if choice.since else None,
    )


def _shown(store: Store) -> list[Choice]:
    """The choices as the cloud may see them. It first settles which names are withdrawn."""
    choices = store.person_choices
    if not choices.all():
        return []
    choices.drop_erased()
    shown = {each.id: each for each in Directory.of(CLOUD.view(store)).shown_choices()}
    unnamed = choices.unnamed()
    for each in choices.all():
        seen = shown.get(each.id)
        if each.name and (not seen.name if seen else each.private):
            choices.note_unnamed([each.id])
        elif seen and seen.name and each.id in unnamed:  # the name may leave again
            new = {"id": reissued_id(each.id)}
            choices.replace([each], [each.model_copy(update=new)])
            choices.note_replaced([each.id])
            shown[each.id] = seen.model_copy(update=new)
    return list(shown.values())


def _sendable(store: Store, shown: Sequence[Choice]) -> list[Choice]:
    if not shown:
        return []
    kinds = Outbox(store).choice.kinds
    wanted = {reference for each in shown for reference in (*each.references, *each.shared)}
    names = name_pattern(wearer_names(store))
    sent = {
        each.key
        for each in store.person_choices.synced_references(wanted, kinds)
        if not (names and names.search(f"{each.name}\n{each.role}"))
    }
    within = (
        each.within(sent, store.person_choices.synced_places(each.places, kinds)) for each in shown
    )
    return [
        each.model_copy(update={"name": names.sub(NAME_MASK, each.name)}) if names else each
        for each in within
        if not each.is_empty
    ]


def _merged(store: Store, theirs: People) -> list[Choice]:
    choices = store.person_choices
    withdrawn = set(theirs.unnamed) - choices.unnamed()
    choices.note_replaced(theirs.replaced)
    choices.note_unnamed(withdrawn)
    merged = {
        each.id: each.model_copy(update={"name": ""}) if each.id in withdrawn else each
        for each in choices.all()
    }
    listed = {each.reference.key for each in store.listings.references()}
    unnamed, replaced = choices.unnamed(), choices.replaced()
    for sent in theirs.choices:
        new = _choice(sent, named=sent.id not in unnamed)
        new = new.within(listed, choices.existing(new.places))
        merged[new.id] = _union(merged[new.id], new) if new.id in merged else new
    return [each for each in merged.values() if not (each.id in replaced or each.is_empty)]


def _choice(sent: PersonChoice, *, named: bool) -> Choice:
    return Choice(
        id=sent.id,
        name=sent.name if named else "",
        named_elsewhere=True,
        references=tuple(map(Reference._make, sent.references)),
        shared=tuple(map(Reference._make, sent.shared)),
        places=sent.places,
        since=None if sent.since is None else moment(sent.since),
    )


def _union(own: Choice, other: Choice) -> Choice:
    """Two names of one choice differ only by their masks, so the more masked one holds."""
    name = max(own.name, other.name, key=lambda each: (each.count("["), each))
    return own.model_copy(
        update={
            "name": name,
            "named_elsewhere": own.named_elsewhere if own.name else other.named_elsewhere,
            "references": tuple(dict.fromkeys((*own.references, *other.references))),
            "shared": tuple(dict.fromkeys((*own.shared, *other.shared))),
            "places": tuple(dict.fromkeys((*own.places, *other.places))),
        }
    )


def _unsent_part(old: Choice, sent: Choice, others: Iterable[Choice], *, has_left: bool) -> Choice:
    """What the replica that replaced a choice cannot have known. `has_left` is of its name."""
    known = _keys(reference for each in (sent, *others) for reference in each.references)
    places = tuple(id for id in old.places if id not in sent.places)
    return old.model_copy(
        update={
            "id": f"{old.id[:8]}-{secrets.token_hex(8)}",
            "name": "" if has_left else old.name,
            "references": tuple(each for each in old.references if each.key not in known),
            "shared": old.shared if places else (),
            "places": places,
        }
    )


def _handed_on(rest: Choice, old: Choice, choices: Sequence[Choice]) -> list[Choice]:
    """`rest` joins the choice that has taken the place of `old`, or else stands alone."""
    heirs = (each for each in choices if each.claims & old.claims)
    if (heir := max(heirs, key=lambda each: each.id, default=None)) is None:
        return [*choices, rest]
    new = _union(heir, rest.model_copy(update={"name": "" if heir.name else rest.name}))
    if new.name != heir.name:
        new = new.model_copy(update={"private": rest.private})
    return [new if each is heir else each for each in choices]


def _save(store: Store, before: Collection[Choice], after: Collection[Choice]) -> None:
    if set(before) != set(after):
        store.person_choices.replace(before, after)
        if {each.name for each in before} != {each.name for each in after}:
            store.note_erased_words()


def _keys(references: Iterable[Reference]) -> set[ReferenceKey]:
    return {each.key for each in references}
