"""A directory that works out only the people who are asked about, however many others there are.

Who a reference is depends only on the references that share its first name or its role, on those
that share theirs, and on the user's choices about any of them. Each such group gets its own
`Directory` when it is first needed.
"""

from collections.abc import Iterable

from lapel.store import Store
from lapel.store.facts import wearer_names
from lapel.store.listings import ListedReference, ListingKey, heading_of, headings_of
from lapel.store.people import PERSON_ID, Directory, Identity, references_of
from lapel.store.person_choices import Choice
from lapel.types.inputs import NAME_MASK
from lapel.types.records import Record
from lapel.types.references import Reference, phrase_of, plain_words, speaker_reference


class LazyDirectory:
    """Answers as `Directory.of(store, also)` does."""

    def __init__(
        self, store: Store, also: Iterable[Reference] = (), asked: Iterable[str] = ()
    ) -> None:
        """`asked` are the ids or words that will be given to `matching`."""
        self._store, self._also = store, list(map(ListedReference, also))
        self._choices = [(each, _headings_in(each)) for each in store.person_choices.all()]
        wearers = (word for name in wearer_names(store) for word in plain_words(name))
        self._wearers = {NAME_MASK, *wearers}
        self._groups: dict[str, Directory] = {}
        asked = list(asked)
        # Only the id of a reference is listed, and not that of a stand-in or of a split name.
        ids = filter(PERSON_ID.fullmatch, asked)
        self._is_whole = not all(map(store.listings.references_under, ids))
        headings = {heading for who in asked for heading in _headings_for(who)}
        headings.update(*(headings_of(each.reference) for each in self._also))
        self.asked = Directory.of(store, self._also) if self._is_whole else self._group(headings)
        """It has all who were asked for, with their namesakes."""

    def candidates(self, reference: Reference) -> list[Identity]:
        return self._directory(reference).candidates(reference)

    def meant(self, reference: Reference | None, record: Record) -> Identity | None:
        return None if reference is None else self._directory(reference).meant(reference, record)

    def referred_to(self, record: Record) -> set[Identity]:
        return set(filter(None, (self.meant(each, record) for each in references_of(record))))

    def places(self, identity: Identity) -> list[ListingKey]:
        directories = {self.asked, *self._groups.values()}
        return [place for each in directories for place in each.places(identity)]

    def _directory(self, reference: Reference) -> Directory:
        if self._is_whole:
            return self.asked
        heading = heading_of(reference)
        return self._groups.get(heading) or self._group({heading})

    def _group(self, start: set[str]) -> Directory:
        """A directory of the references under these headings, and of all that they lead to."""
        listed = set[ListedReference]()
        reached, waiting = set[str](), start
        while waiting:
            reached |= waiting
            found = {e for each in waiting for e in self._store.listings.references_under(each)}
            linked = [self._wearers, *(headings for _, headings in self._choices)]
            waiting = set[str]().union(
                *(headings_of(each.reference) for each in found - listed),
                *(each for each in linked if each & waiting),
            )
            waiting -= reached
            listed |= found
        choices = [choice for choice, headings in self._choices if headings & reached]
        also = (each for each in self._also if heading_of(each.reference) in reached)
        directory = Directory(self._store, [*sorted(listed), *also], choices)
        self._groups.update(dict.fromkeys(reached, directory))
        return directory


def _headings_for(who: str) -> set[str]:
    """Under which anybody with that id, or who goes by those words, is listed."""
    said = speaker_reference(who)
    return {who, *phrase_of(who)[:1], *(headings_of(said) if said else ())}


def _headings_in(choice: Choice) -> set[str]:
    chosen = filter(None, [speaker_reference(choice.name)] if choice.name else [])
    return set[str]().union(*map(headings_of, (*choice.references, *choice.shared, *chosen)))
