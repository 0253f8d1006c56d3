"""Choosing the records of a pack, and what leaves of each."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import cast

from lapel.errors import InputError
from lapel.packs.format import MAX_ENTRIES, TOO_LARGE
from lapel.privacy.audiences import PACK
from lapel.privacy.redaction import is_summary
from lapel.recall.answers.questions import content
from lapel.recall.filters import checked_kinds
from lapel.recall.scores import Signal
from lapel.recall.staleness import Sentence, current_sentences
from lapel.store import Selection, Store
from lapel.store.packs import unjudged_ids
from lapel.sync.serialize import Serializer
from lapel.types.display import shown
from lapel.types.duplicates import is_twin
from lapel.types.inputs import ME
from lapel.types.kinds import SYNCED_KINDS, Episode, EventType, Fact, Kind, Resource
from lapel.types.packs import LONGEST_TEXT, Entry, EntryType, without_vault_labels
from lapel.types.records import Hit, Record

_CLOSE = 0.4  # the cosine from which a search's hit is about its query
_NEVER = (EventType.MARK, EventType.EVENT)
_TYPES = {Kind.SEMANTIC: "fact", Kind.PROCEDURAL: "how-to", Kind.RESOURCE: "document"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    """A record must pass every filter that is given."""

    kinds: tuple[str, ...] = ()
    topic: str | None = None
    person: str | None = None
    conversation: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    search: str | None = None
    every_match: bool = False
    """Of `search`, rather than the best few."""
    outdated: bool = False
    others: bool = False
    """Whether other people's own words go too."""

    def over(self, earlier: "Choice") -> "Choice":
        """With what it leaves unsaid taken from an earlier one."""
        return replace(earlier, **{name: value for name, value in asdict(self).items() if value})


@dataclass(frozen=True, slots=True)
class Chosen:
    entries: list[Entry]
    redactions: dict[str, int]
    """How often each chosen record has lost words so far, by its id."""
    others_left_out: int


def choose(
    store: Store,
    choice: Choice,
    of_person: Callable[[str], list[Record]],
    search: Callable[[str], list[Hit]],
) -> Chosen:
    records = _allowed(store, choice)
    if choice.topic is not None:
        topic = choice.topic.strip().casefold()
        records = [r for r in records if isinstance(r.fields, Fact) and r.topic.casefold() == topic]
    if choice.person is not None:
        ids = {each.id for each in of_person(choice.person)}
        records = [each for each in records if each.id in ids]
    if choice.search is not None:
        ids = _matches(store, choice.search, search(choice.search))
        records = [each for each in records if each.id in ids]
    if len(records) > 4 * MAX_ENTRIES:
        raise InputError(f"{TOO_LARGE}: choose less")
    return _chosen(store, records, choice)


def count_gone(store: Store, redactions: dict[str, int]) -> int:
    """How many of an edition's records have since been erased, made private or lost words."""
    still = PACK.filter(store.get_all(redactions))
    return len(redactions) - sum(each.redactions == redactions[each.id] for each in still)


def _allowed(store: Store, choice: Choice) -> list[Record]:
    kinds = checked_kinds(choice.kinds or None) or SYNCED_KINDS
    if not {*kinds} <= {*SYNCED_KINDS}:
        raise InputError("Core and the vault never leave the hub, so no pack can hold them")
    conversation = choice.conversation
    if conversation is not None and (named := store.get(conversation)):
        conversation = named.conversation or conversation
    selection = Selection(
        kinds=kinds,
        conversation=conversation,
        since=choice.since,
        until=choice.until,
        outdated=choice.outdated,
    )
    unjudged = unjudged_ids(store)
    return [
        each
        for each in PACK.filter(store.select(selection))
        if each.event_type not in _NEVER and not is_twin(each)
        if unjudged.isdisjoint([each.id, *(source.id for source in each.sources)])
    ]


def _matches(store: Store, query: str, hits: Sequence[Hit]) -> set[str]:
    """A search also gives what is merely closest, and a turn in place of what was filed from it."""
    words = content(query)

    def has_the_words(record: Record) -> bool:
        return bool(words) and words <= content(f"{_title(record)} {record.text}")

    ids = {
        hit.id
        for hit in hits
        if has_the_words(hit)
        or any(each.signal == Signal.MEANING and each.points >= _CLOSE for each in hit.why)
    }
    filed = (each for each in store.dependents(*ids) if has_the_words(each) or not is_summary(each))
    return ids | {each.id for each in filed}


def _chosen(store: Store, records: Sequence[Record], choice: Choice) -> Chosen:
    sentences, masked = current_sentences(store, records, PACK), Serializer(store).masked
    sources = {r.id: r for r in store.get_all({s.id for each in records for s in each.sources})}
    entries: dict[tuple[str, str], Entry] = {}
    redactions, left_out = {}, set()
    # What was filed comes first, and stands in for a turn that says only the same.
    for record in sorted(records, key=lambda each: not each.sources):
        text = _current_text(record, sentences[record.id], choice.outdated)
        if not text.strip():
            continue
        if not choice.others and _has_others_words(record, text, sources):
            left_out.add(text)
            continue
        entries.setdefault((record.speaker, text), _entry(record, text, masked))
        redactions[record.id] = record.redactions
    if len(entries) > MAX_ENTRIES:
        raise InputError(f"{TOO_LARGE}: choose less")
    return Chosen(sorted(entries.values(), key=lambda each: each.at), redactions, len(left_out))


def _current_text(record: Record, sentences: Sequence[Sentence], outdated: bool) -> str:
    """A turn goes without what has been corrected or retired: its reader has no way to tell."""
    if record.outdated and outdated:
        return shown(record)
    current = " ".join(each.text for each in sentences if not each.outdated)
    return shown(record, record.text if current.split() == record.text.split() else current)


def _has_others_words(record: Record, text: str, sources: dict[str, Record]) -> bool:
    """Whether another said it, or it has a word that only others said in the turns behind it."""
    if record.kind is Kind.RESOURCE or record.event_type is EventType.SIGHTING:
        return False
    if record.speaker != ME and not is_summary(record):
        return True
    turns = [sources[each.id] for each in record.sources if each.id in sources]
    own = content(" ".join(each.text for each in turns if each.speaker == ME))
    theirs = content(" ".join(each.text for each in turns if each.speaker != ME))
    is_imported = is_summary(record) and (record.imported_text or record.imported_title)
    return bool(is_imported or content(f"{_title(record)} {text}") & (theirs - own))


def _entry(record: Record, text: str, masked: Callable[[str], str]) -> Entry:
    is_to_do = record.event_type is EventType.COMMITMENT
    is_spoken = not (
        is_summary(record)
        or record.kind is Kind.RESOURCE
        or record.event_type is EventType.SIGHTING
    )
    text = without_vault_labels(text)
    return Entry(
        type=cast(EntryType, str(record.event_type or _TYPES[record.kind])),
        text=text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 2]} …",
        at=record.at.replace(second=0, microsecond=0),
        speaker=masked(record.speaker) if is_spoken else ME,
        title=without_vault_labels(masked(_title(record)))[:500],
        owner=masked(record.owner) if record.owner != record.speaker else "",
        due=record.due if is_to_do else None,
        done=is_to_do and record.done,
        retired=record.valid_until,
    )


def _title(record: Record) -> str:
    return record.fields.title if isinstance(record.fields, Episode | Resource) else ""
