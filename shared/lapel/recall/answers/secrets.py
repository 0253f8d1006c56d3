"""Lists vault entries, and answers questions with them. No value is ever read here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lapel.privacy.secrets import Label
from lapel.reasoning.local.terms import Terms, terms
from lapel.recall.answers.pronouns import FIRST_PERSON
from lapel.recall.answers.questions import Form, Question, content
from lapel.store import Selection, Store
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Answer, Hit, Record

PLACEHOLDER = re.compile(rf"\[vault: ({'|'.join(Label)})\]")
CODE_TERMS = terms("code pin combination passcode password passphrase")
ASKING_TERMS = terms("show give need use remind again new current secret please open unlock vault")

_CHANGING = terms("change changed set reset update updated switch switched make made today number")
_ONE_OF_MANY = (Label.CODE, Label.NUMBER, Label.PASSWORD, Label.ADDRESS, Label.PHONE_NUMBER)
"""Labels that many things can have, so an undescribed one never replaces an earlier one.

By contrast, a new wifi password is taken to replace the last.
"""
_SHOWN_AROUND = 80  # characters


_NAMES_A_SECRET = re.compile(
    r"\b(?:pass(?:word|phrase|code)|pin|code|combination|number|address|iban|cvv|account"
    r"|(?:api|private) key|recovery phrase)s?\b",
    re.IGNORECASE,
)
_SHOWN = 5


@dataclass(frozen=True, slots=True)
class SecretMention:
    label: str
    entry: Record | None
    """None on a replica, which has no vault."""
    turn: Record
    """The turn that holds the placeholder, or the entry itself if it was added by hand."""
    words: str = ""
    """What was said around it, which tells one door's code from another's."""
    sentence: str = ""
    """The sentence for display, with the placeholder in it."""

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
    """A vault entry as it is listed: with its context, and without its value."""

    record: Record
    sentence: str
    """The masked sentence in which it was first given.

    Empty if it was added to the vault by hand.
    """
    replaced_by: str | None
    """The id of the entry that was last given for the same thing, unless that is this one."""

    @property
    def current(self) -> bool:
        return self.replaced_by is None

    def to_json(self) -> dict[str, Any]:
        more = {"sentence": self.sentence, "current": self.current, "replaced_by": self.replaced_by}
        return self.record.to_json() | more


def vault_entries(store: Store) -> list[VaultEntry]:
    """Every vault entry, oldest first, with the entry that replaced it, if any."""
    entries = store.select(Selection(kinds=[Kind.VAULT]))
    turns = store.get_all(source.id for entry in entries for source in entry.sources)
    first: dict[str, SecretMention] = {}
    latest: dict[object, str] = {}
    things: dict[str, set[object]] = {entry.id: set() for entry in entries}
    for mention in (each for turn in turns for each in mentions_in(store, turn)):
        if mention.entry and mention.entry.id in things:
            first.setdefault(mention.entry.id, mention)
            if thing := _thing(mention):
                latest[thing] = mention.entry.id
                things[mention.entry.id].add(thing)

    def successor(id: str) -> str | None:
        """The entry that replaced this one. None while it is the latest for any one thing."""
        last = sorted({latest[thing] for thing in things[id]})
        return None if id in last else next(iter(last), None)

    return [
        VaultEntry(
            entry, first[entry.id].sentence if entry.id in first else "", successor(entry.id)
        )
        for entry in entries
    ]


def mentions_in(store: Store, turn: Record) -> Iterator[SecretMention]:
    placeholders = list(PLACEHOLDER.finditer(turn.text))
    entries = [each for each in store.dependents(turn.id) if each.kind is Kind.VAULT]
    noted = {mask.start: mask.entry for mask in store.masks.in_record(turn.id)} if entries else {}
    for at, placeholder in enumerate(placeholders):
        before = turn.text[placeholders[at - 1].end() if at else 0 : placeholder.start()]
        words, lead = re.split(r"[.!?]\s+(?=\S)", before)[-1], ""
        if at == len(placeholders) - 1:
            words += re.split(r"[.!?]", turn.text[placeholder.end() :])[0]
        if not content(words) - ASKING_TERMS:
            lead = _asked_before(store, turn)
            words += " " + PLACEHOLDER.sub("", f"{before} {lead}")
        if turn.event_type is EventType.EVENT:  # a bare "Passcode:" is that of this meeting
            title, line = turn.text.partition("\n")[0], words.strip().rpartition("\n")[2]
            words = PLACEHOLDER.sub("", f"{title} meeting, {line}")
        entry = next((each for each in entries if each.id == noted.get(placeholder.start())), None)
        entry = entry or _in_order(entries, placeholders, at)
        yield SecretMention(
            placeholder[1], entry, turn, words, _around(lead, turn.text, placeholder)
        )


def asks_for_one(question: Question) -> bool:
    where = re.match(r"\W*where\b", question.text, re.IGNORECASE)
    fits = question.form in (Form.THING, Form.YES_OR_NO) and not where
    return fits and bool(_NAMES_A_SECRET.search(question.text))


def secret_answer(store: Store, question: Question, hits: Sequence[Hit]) -> Answer | None:
    """The entries that fit every word of the question, if there are any."""
    others = " ".join(person for person in question.people if person != ME)
    wanted = (question.terms | terms(others)) - ASKING_TERMS
    mentions = [each for each in _mentions(store, hits) if _may_be_theirs(each, question)]
    fitting = [each for each in mentions if wanted <= each.terms]
    # "The front door code" may be the one that was given as just "the door code".
    fitting = fitting or [
        each
        for each in mentions
        if terms(each.label) <= wanted and not (each.details or question.names or others)
    ]
    return _answer(fitting, wanted) if fitting else None


def answer_in(store: Store, question: Question, turn: Record, label: str) -> Answer | None:
    """The vault entry to answer with when the reader has picked a placeholder.

    That happens for "Where does Ana live?", since addresses are masked.
    """
    if asks_for_one(question):
        return None  # `secret_answer`, which matches more strictly, has already found nothing
    found = [each for each in mentions_in(store, turn) if each.label == label]
    best = max(found, key=lambda each: len(question.terms & each.terms), default=None)
    return _answer([best], question.terms) if best else None


def _in_order(
    entries: Sequence[Record], placeholders: Sequence[re.Match[str]], at: int
) -> Record | None:
    labelled = [entry for entry in entries if entry.text == placeholders[at][1]]
    nth = sum(each[1] == placeholders[at][1] for each in placeholders[:at])
    return labelled[min(nth, len(labelled) - 1)] if labelled else None


def _asked_before(store: Store, turn: Record) -> str:
    """The text of the previous turn, from which a bare "it's 4821" takes its meaning."""
    if turn.event_type is not EventType.UTTERANCE:
        return ""
    talk = store.select(Selection(conversation=turn.conversation, event_type=turn.event_type))
    ids = [each.id for each in talk]
    return talk[ids.index(turn.id) - 1].text if turn.id in ids[1:] else ""


def _around(lead: str, text: str, placeholder: re.Match[str]) -> str:
    """The placeholder's sentence, after the `lead` that explains it. Other secrets are left out."""
    before, after = (
        text[: placeholder.start()],
        re.split(r"(?<=[.!?])\s", text[placeholder.end() :])[0],
    )
    before = f"{lead} — {before}" if lead else re.split(r"[.!?]\s+(?=\S)", before)[-1]
    if len(before) > _SHOWN_AROUND:
        before = "… " + before[-_SHOWN_AROUND:].partition(" ")[2]
    if len(after) > _SHOWN_AROUND:
        after = after[:_SHOWN_AROUND].rpartition(" ")[0] + " …"
    before, after = PLACEHOLDER.sub("…", before), PLACEHOLDER.sub("…", after)
    return " ".join(f"{before}{placeholder[0]}{after}".split())


def _thing(mention: SecretMention) -> tuple[str, Terms, str] | None:
    """A key for what the secret belongs to: its label, details and owner. None if unknown."""
    details = mention.details - _CHANGING
    whose = mention.turn.speaker if re.search(r"(?i)\b(?:my|our)\b", mention.words) else ""
    if not details and not whose and mention.label in _ONE_OF_MANY:
        return None
    return mention.label, details, "" if whose == ME else whose


def _mentions(store: Store, hits: Sequence[Hit]) -> Iterator[SecretMention]:
    entries = store.select(Selection(kinds=[Kind.VAULT]))
    turns = {t.id: t for t in store.get_all(s.id for entry in entries for s in entry.sources)}
    turns |= {hit.id: hit for hit in hits if not hit.sources and hit.kind is not Kind.VAULT}
    for turn in turns.values():
        yield from mentions_in(store, turn)
    yield from (SecretMention(entry.text, entry, entry) for entry in entries if not entry.sources)


def _may_be_theirs(mention: SecretMention, question: Question) -> bool:
    if mention.turn.event_type is EventType.EVENT:  # "my PIN" is not a meeting's
        return bool(question.terms & mention.details)
    if question.people != (ME,) or question.names:
        return True
    owners = re.findall(r"(\w+)['’]s\b", mention.words)
    if content(" ".join(owners)) - question.terms:
        return False
    return mention.turn.speaker in (ME, UNKNOWN) or not FIRST_PERSON.search(mention.words)


def _answer(fitting: Sequence[SecretMention], wanted: Terms) -> Answer:
    """Says how to reveal each entry.

    Of those described alike only the latest: codes get changed.
    """
    labelled = [each for each in fitting if terms(each.label) & wanted] or fitting
    by_time = sorted(labelled, key=lambda each: each.turn.at)
    distinct = {(each.label, each.details - wanted): each for each in by_time}
    chosen = list({(m.entry or m.turn).id: m for m in distinct.values()}.values())
    chosen = chosen[::-1][:_SHOWN]
    lines = [_how_to_reveal(each) for each in chosen]
    if len(chosen) > 1:
        described = (" ".join(each.words.strip(" ,;").split()) for each in chosen)
        lines = [f'{line} ("{words} …")' for line, words in zip(lines, described, strict=True)]
    sources = {r.id: Hit.of(r, 1) for each in chosen for r in (each.entry, each.turn) if r}
    return Answer(True, "\n".join(lines), list(sources.values()))


def _how_to_reveal(mention: SecretMention) -> str:
    if mention.entry is None:
        return f"The {mention.label} is not here. To look on the hub: lapel vault list"
    return f"The {mention.label} is in the vault. To see it: lapel vault reveal {mention.entry.id}"
