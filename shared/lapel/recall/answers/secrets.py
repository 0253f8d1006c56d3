"""Answers a question about a secret with its vault entry. No value is ever read here."""

import re
from collections.abc import Iterator, Sequence

from lapel.inputs import ME, UNKNOWN
from lapel.kinds import Kind
from lapel.reasoning.local.terms import Terms, terms
from lapel.recall.answers.questions import Form, Question, content
from lapel.recall.answers.secret_mentions import ASKING_TERMS, Mention, mentions_in
from lapel.recall.answers.voice import FIRST_PERSON
from lapel.records import Answer, Hit, Record
from lapel.store import Selection, Store

_NAMES_A_SECRET = re.compile(
    r"\b(?:pass(?:word|phrase|code)|pin|code|combination|number|address|iban|cvv|account"
    r"|(?:api|private) key|recovery phrase)s?\b",
    re.IGNORECASE,
)
_SHOWN = 5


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
    """For when the reader's answer is a placeholder, as with "Where does Ana live?"."""
    if asks_for_one(question):
        return None  # then `secret_answer` has been tried, and it is the better judge
    found = [each for each in mentions_in(store, turn) if each.label == label]
    best = max(found, key=lambda each: len(question.terms & each.terms), default=None)
    return _answer([best], question.terms) if best else None


def _mentions(store: Store, hits: Sequence[Hit]) -> Iterator[Mention]:
    entries = store.select(Selection(kinds=[Kind.VAULT]))
    turns = {t.id: t for t in store.get_all(s.id for entry in entries for s in entry.sources)}
    turns |= {hit.id: hit for hit in hits if not hit.sources and hit.kind is not Kind.VAULT}
    for turn in turns.values():
        yield from mentions_in(store, turn)
    yield from (Mention(entry.text, entry, entry) for entry in entries if not entry.sources)


def _may_be_theirs(mention: Mention, question: Question) -> bool:
    if question.people != (ME,) or question.names:
        return True
    owners = re.findall(r"(\w+)['’]s\b", mention.words)
    if content(" ".join(owners)) - question.terms:
        return False
    return mention.turn.speaker in (ME, UNKNOWN) or not FIRST_PERSON.search(mention.words)


def _answer(fitting: Sequence[Mention], wanted: Terms) -> Answer:
    """Of those that were described alike, the latest holds: a code gets changed."""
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


def _how_to_reveal(mention: Mention) -> str:
    if mention.entry is None:
        return f"The {mention.label} is not here. To look on the hub: lapel vault list"
    return f"The {mention.label} is in the vault. To see it: lapel vault reveal {mention.entry.id}"
