"""Where each secret was given, and what was said around it. No value is ever read here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lapel.gate.secrets import Label
from lapel.inputs import ME
from lapel.kinds import EventType, Kind
from lapel.reasoning.local.terms import Terms, terms
from lapel.recall.answers.questions import content
from lapel.recall.answers.voice import FIRST_PERSON
from lapel.records import Record
from lapel.store import Selection, Store

PLACEHOLDER = re.compile(rf"\[vault: ({'|'.join(Label)})\]")
CODE_TERMS = terms("code pin combination passcode password passphrase")
ASKING_TERMS = terms("show give need use remind again new current secret please open unlock vault")

_CHANGING = terms("change changed set reset update updated switch switched make made today number")
_ONE_OF_MANY = (Label.CODE, Label.NUMBER, Label.PASSWORD, Label.ADDRESS, Label.PHONE_NUMBER)
"""Two of these that nothing describes are not the same thing's, as two wifi passwords are."""
_SHOWN_AROUND = 80  # characters


@dataclass(frozen=True, slots=True)
class Mention:
    label: str
    entry: Record | None
    """None on a replica, which has no vault."""
    turn: Record
    """The entry itself, if it was put in the vault by hand."""
    words: str = ""
    """What was said around it, which tells one door's code from another's."""
    sentence: str = ""
    """The same as a person reads it, with the placeholder."""

    @property
    def terms(self) -> Terms:
        said = content(f"{self.label} {self.words}")
        if FIRST_PERSON.search(self.words):
            said |= terms(self.turn.speaker)
        return said | CODE_TERMS if said & CODE_TERMS else said

    @property
    def details(self) -> Terms:
        return content(self.words) - terms(self.label) - CODE_TERMS - ASKING_TERMS


@dataclass(frozen=True, slots=True)
class VaultEntry:
    record: Record
    sentence: str
    """In which it was first given, masked. Empty if it was put in the vault by hand."""
    replaced_by: str | None
    """The id of the entry that was last given for the same thing, unless that is this one."""

    @property
    def current(self) -> bool:
        return self.replaced_by is None

    def to_json(self) -> dict[str, Any]:
        more = {"sentence": self.sentence, "current": self.current, "replaced_by": self.replaced_by}
        return self.record.to_json() | more


def vault_entries(store: Store) -> list[VaultEntry]:
    """Oldest first."""
    entries = store.select(Selection(kinds=[Kind.VAULT]))
    turns = store.get_all(source.id for entry in entries for source in entry.sources)
    first: dict[str, Mention] = {}
    latest: dict[object, str] = {}
    things: dict[str, set[object]] = {entry.id: set() for entry in entries}
    for mention in (each for turn in turns for each in mentions_in(store, turn)):
        if mention.entry and mention.entry.id in things:
            first.setdefault(mention.entry.id, mention)
            if thing := _thing(mention):
                latest[thing] = mention.entry.id
                things[mention.entry.id].add(thing)

    def successor(id: str) -> str | None:
        """It holds while it is the last word on anything."""
        last = sorted({latest[thing] for thing in things[id]})
        return None if id in last else next(iter(last), None)

    return [
        VaultEntry(
            entry, first[entry.id].sentence if entry.id in first else "", successor(entry.id)
        )
        for entry in entries
    ]


def mentions_in(store: Store, turn: Record) -> Iterator[Mention]:
    places = list(PLACEHOLDER.finditer(turn.text))
    entries = [each for each in store.dependents(turn.id) if each.kind is Kind.VAULT]
    noted = {mask.start: mask.entry for mask in store.masks.in_record(turn.id)} if entries else {}
    for at, place in enumerate(places):
        before = turn.text[places[at - 1].end() if at else 0 : place.start()]
        words, lead = re.split(r"[.!?]\s+(?=\S)", before)[-1], ""
        if at == len(places) - 1:
            words += re.split(r"[.!?]", turn.text[place.end() :])[0]
        if not content(words) - ASKING_TERMS:
            lead = _asked_before(store, turn)
            words += " " + PLACEHOLDER.sub("", f"{before} {lead}")
        entry = next((each for each in entries if each.id == noted.get(place.start())), None)
        entry = entry or _in_order(entries, places, at)
        yield Mention(place[1], entry, turn, words, _around(lead, turn.text, place))


def _in_order(entries: Sequence[Record], places: Sequence[re.Match[str]], at: int) -> Record | None:
    labelled = [entry for entry in entries if entry.text == places[at][1]]
    nth = sum(each[1] == places[at][1] for each in places[:at])
    return labelled[min(nth, len(labelled) - 1)] if labelled else None


def _asked_before(store: Store, turn: Record) -> str:
    """A bare "it's 4821" takes its meaning from the turn before."""
    if turn.event_type is not EventType.UTTERANCE:
        return ""
    talk = store.select(Selection(conversation=turn.conversation, event_type=turn.event_type))
    ids = [each.id for each in talk]
    return talk[ids.index(turn.id) - 1].text if turn.id in ids[1:] else ""


def _around(lead: str, text: str, place: re.Match[str]) -> str:
    """The placeholder's sentence, after the `lead` that explains it. Other secrets are left out."""
    before, after = text[: place.start()], re.split(r"(?<=[.!?])\s", text[place.end() :])[0]
    before = f"{lead} — {before}" if lead else re.split(r"[.!?]\s+(?=\S)", before)[-1]
    if len(before) > _SHOWN_AROUND:
        before = "… " + before[-_SHOWN_AROUND:].partition(" ")[2]
    if len(after) > _SHOWN_AROUND:
        after = after[:_SHOWN_AROUND].rpartition(" ")[0] + " …"
    before, after = PLACEHOLDER.sub("…", before), PLACEHOLDER.sub("…", after)
    return " ".join(f"{before}{place[0]}{after}".split())


def _thing(mention: Mention) -> tuple[str, Terms, str] | None:
    """What the secret is for. None if the words do not say."""
    details = mention.details - _CHANGING
    whose = mention.turn.speaker if re.search(r"(?i)\b(?:my|our)\b", mention.words) else ""
    if not details and not whose and mention.label in _ONE_OF_MANY:
        return None
    return mention.label, details, "" if whose == ME else whose
