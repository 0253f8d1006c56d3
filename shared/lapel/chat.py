"""MIRIX's chat agent: questions that follow on from each other, and orders to change the memory."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from lapel.memory import Memory
from lapel.privacy.drafts import checked_text
from lapel.privacy.redaction import is_summary
from lapel.reasoning.local import cues
from lapel.recall.answers import AnswerOutcome, ChatExchange
from lapel.recall.answers.questions import content, names_in, thing_in
from lapel.recall.answers.trim import NEGATION
from lapel.text.dates import SPELLED_OUT, Prefer, find_dates
from lapel.text.spans import sentences
from lapel.types.display import shown
from lapel.types.inputs import ME
from lapel.types.kinds import Fact, Kind
from lapel.types.records import Answer, Hit, Record

__all__ = ["Action", "Chat", "Reply"]

# Tells from the user's own words whether they want the memory changed. No model has a say.

_POLITE = r"\s*(?:(?:ok(?:ay)?|oh|and|also|now|actually|please|lapel|(?:can|could) you)\b[\s,]*)*"
_REMEMBER = re.compile(
    rf"{_POLITE}(?:remember|note|keep in mind|don['’]?t forget|do not forget)"
    r"(?: that\b| this:|[:,]|(?= (?!wh(?:at|en|ere|o|y|ich)\b|how\b|if\b)))[\s:,]*(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
# "Forget it" and "forget about it" mean "never mind", and erase nothing.
_FORGET = re.compile(
    rf"{_POLITE}(?:no[\s,]+)?(?:forget that(?P<rest> \w.*?)??|(?:forget|erase|delete) th(?:at|is))"
    r"(?:[\s,]*\bplease)?[\s.!?]*",
    re.IGNORECASE | re.DOTALL,
)
_WRONG = re.compile(
    r"\s*(?:no(?:pe)?\b[\s,.!]*)?(?:actually[\s,]*)?(?:(?:that|this|it)(?:['’]?s| is) )?"
    r"(?:wrong|incorrect|not (?:right|true|correct)|out of date)"
    r"(?:[\s.!]*$|\s*[,.:;!—–-]+\s*|\s+(?=it(?:['’]?s| is)\b))(?:actually[\s,]*)?(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_IT_IS = r"(?:it(?:['’]?s| is| was| should be)|they(?:['’]re| are))(?: actually| now)? "
_NO_IT_IS = re.compile(rf"\s*(?:no(?:pe)?|actually)[\s,.!]+(?P<rest>{_IT_IS}.+)", re.IGNORECASE)
_STATEMENT = re.compile(r"(?:(?i:i|we|my|our|she|he|they|the)|[A-Z]\w+)\b(?:['’]\w+)? \w+ \w+")
_ABOUT_THE_CHAT = re.compile(
    r"\b(?:again|you|your|said|say|asked|asking|meant|told|answer|question|different|else|another)\b",
    re.IGNORECASE,
)
_NOT_A_VALUE = re.compile(r"(?:not|fine|ok|okay|alright|all right|nothing|good|wrong)\b", re.I)


@dataclass(frozen=True, slots=True)
class Remember:
    text: str


@dataclass(frozen=True, slots=True)
class Correct:
    text: str
    """Empty if the user only said that the answer is wrong."""
    whole: bool
    """It is a sentence, rather than the words that take the place of the answer."""


@dataclass(frozen=True, slots=True)
class Forget:
    statement: str
    """Empty for the last answer."""


Order = Remember | Correct | Forget


def order_in(message: str, *, disputed: bool = False) -> Order | None:
    """`disputed` means that the message before said no more than "that's wrong"."""
    polite = re.match(r"\s*(?:can|could) you\b", message, re.IGNORECASE)
    if message.rstrip().endswith("?") and not polite:
        return None
    if match := _FORGET.fullmatch(message):
        return Forget((match["rest"] or "").strip())
    if (match := _REMEMBER.fullmatch(message)) and (not polite or " that " in message):
        text = re.sub(r"^to ", "I need to ", match["rest"].strip().rstrip("?"))
        # A first word that is a password keeps its case.
        return Remember(re.sub(r"^(?:my|the|i|we|our)\b", lambda word: word[0].title(), text))
    if match := _WRONG.fullmatch(message) or _NO_IT_IS.fullmatch(message):
        return _correction(match["rest"].strip())
    if disputed and re.match(_IT_IS, message, re.IGNORECASE):
        return _correction(message)
    return None


def _correction(rest: str) -> Correct:
    """Only "it's …", a place or a statement gives new words. Anything else is just a complaint."""
    complaint = Correct("", whole=False)
    if _ABOUT_THE_CHAT.search(rest):
        return complaint
    if lead := re.match(_IT_IS, rest, re.IGNORECASE):
        value = rest[lead.end() :]
        return complaint if _NOT_A_VALUE.match(value) else Correct(value, whole=False)
    if _place(rest):
        return Correct(rest, whole=False)
    return Correct(rest, whole=True) if _STATEMENT.match(rest) else complaint


def _place(words: str) -> bool:
    return bool(re.match(r"(?:in|on|at|under|behind|near|by|next|inside)\b", words, re.IGNORECASE))


# Rewords a follow-up so that it stands alone, from the question before it and its answer.

_ASKS = r"(?:what|which|who|where|when|why|how(?: long| often| many| much)?)"
_BARE = re.compile(rf"(?:and |but |so )?({_ASKS})(?: (?:was|is) that| exactly)?\W*", re.IGNORECASE)
_INSTEAD = re.compile(
    rf"(?:(?:and )?(?:what|how) about|and(?! (?:{_ASKS}|is|are|do|does|did|was)\b)) (.+?)\W*",
    re.IGNORECASE,
)
_PERSON = re.compile(
    r"\b(?:(?P<owns>his|their|her(?= (?!(?:to|on|in|at|for|about)\b)\w))"
    r"|she|he|they|him|her|them)\b",
    re.IGNORECASE,
)
_THING = re.compile(r"\b(?:it|that(?=\W*$))\b", re.IGNORECASE)


def standalone(message: str, asked: str, answered: str) -> str:
    """`answered` is empty if there was no answer."""
    if bare := _BARE.fullmatch(message.strip()):
        rest = re.sub(rf"^{_ASKS}\b", "", asked, flags=re.IGNORECASE)
        return f"{bare[1].capitalize()} {rest.strip()}"
    person, thing = _person(asked, answered), thing_in(asked)
    if instead := _INSTEAD.fullmatch(message.strip()):
        new = _with_person(instead[1], person)
        named = next(iter(names_in(asked)), "")
        old = (named or thing) if new[0].isupper() else (thing or named)
        return asked.replace(old, new, 1) if old else f"{asked.rstrip('?')} {new}?"
    message = re.sub(r"^and ", "", message, flags=re.IGNORECASE)
    if not names_in(message):
        message = _with_person(message, person)
    if answered and re.match(r"where\b", asked, re.IGNORECASE):
        message = re.sub(r"(?<!is )(?<!are )\bthere\b", lambda _: answered, message, count=1)
    meant = thing or answered
    return _THING.sub(lambda _: meant, message, count=1) if meant else message


def _with_person(text: str, person: str) -> str:
    if not person:
        return text
    return _PERSON.sub(lambda match: person + "'s" * bool(match["owns"]), text, count=1)


def _person(asked: str, answered: str) -> str:
    if re.match(r"who\b", asked, re.IGNORECASE) and 0 < len(answered.split()) <= 4:
        return answered
    return next(iter(names_in(asked)), "") or thing_in(asked)


# Works out which record an order is about, and its new text.

_PREPOSITION = r"(?:in|on|at|under|behind|near|by|inside|next to|to|with|from)"


def records_stating(memory: Memory, statement: str) -> list[Record]:
    """The records that hold every word of the statement. A fact is given, not its turn."""
    wanted, negated = content(statement), bool(NEGATION.search(statement))
    found = [
        hit
        for hit in memory.search(statement, packs=False)
        if len(wanted) > 1 and wanted <= content(hit.text) and not is_summary(hit)
    ]
    records: dict[str, Record] = {}
    for hit in found:
        derived = [each for each in memory.store.dependents(hit.id) if not is_summary(each)]
        for each in [each for each in derived if wanted <= content(each.text)] or [hit]:
            records[each.id] = each
    return [each for each in records.values() if bool(NEGATION.search(each.text)) == negated]


def corrected(record: Record, words: str, order: Correct, now: datetime) -> str | None:
    """The record's text with `words` put right, or None if it is unclear what to change."""
    text, start = record.text, record.text.find(words) if words else -1
    new = _with_full_dates(order.text, record, now)
    if order.whole:
        if isinstance(record.fields, Fact) and record.subject != ME:
            new = re.sub(r"(?i)^(?:she|he)\b", lambda _: record.subject, new)
        return _with_sentence(record, start, new)
    if start < 0:
        return None
    new, end = new.rstrip(".!"), start + len(words)
    if spelled := SPELLED_OUT.match(text, end):
        end = spelled.end()
    # One preposition and one article must be left: the user's, or else the ones that were there.
    lead = re.search(rf"(?:\b({_PREPOSITION}) )?(?:\b(?:the|an?|my) )?$", text[:start], re.I)
    assert lead
    own = re.match(rf"{_PREPOSITION} ", words, re.IGNORECASE)
    preposition = own[0] if own else f"{lead[1]} " if lead[1] else ""
    if re.match(rf"{_PREPOSITION} ", new, re.IGNORECASE):
        preposition = ""
    return text[: start if own else lead.start()] + preposition + new + text[end:]


def _with_full_dates(text: str, record: Record, now: datetime) -> str:
    """Spell out dates: an edit keeps the record's time, from which "tomorrow" would be counted."""
    past = re.search(r"\b(?:was|were|had|went|\w+ed)\b", record.text)
    for mention in find_dates(text, now, Prefer.PAST if past else Prefer.FUTURE)[::-1]:
        day, words = mention.first, text[mention.start : mention.end]
        if day == mention.last and (mention.relative or words.isalpha()):
            text = f"{text[: mention.start]}{day.day} {day:%B %Y}{text[mention.end :]}"
    return text


def _with_sentence(record: Record, position: int, sentence: str) -> str | None:
    spans = sentences(record.text)
    if record.kind in (Kind.SEMANTIC, Kind.CORE) or len(spans) == 1:
        return sentence
    holding = [(start, end) for start, end in spans if start <= position < end]
    if not holding:
        return None
    start, end = holding[0]
    return f"{record.text[:start]}{sentence.rstrip('.')}.{record.text[end:]}"


# One chat with the memory. Only what the user asks to have remembered is stored.

_EARLIER = 6
_PLEASANTRY = re.compile(r"(?:(?:hi|hello|hey|thanks|thank you|ok|okay|great|help)\b\W*)+", re.I)
_YES = re.compile(r"(?:y|yes|yeah|yep)(?:\W+(?:please|erase it|forget it))?\W*", re.I)
_NO = re.compile(r"(?:n|no|nope|cancel)(?:\W+(?:thanks|keep it))?\W*", re.I)
_UNCLEAR = "I can't tell which memory you mean, so nothing was changed."


class Action(StrEnum):
    ANSWERED = "answered"
    REMEMBERED = "remembered"
    CORRECTED = "corrected"
    FORGOT = "forgot"
    NOTHING = "nothing"


@dataclass(frozen=True, slots=True)
class Reply:
    action: Action
    text: str
    sources: list[Hit] = field(default_factory=list)
    """What an answer rests on, what was stored, or what an unclear order might have meant."""
    found: bool = False

    def to_json(self) -> dict[str, Any]:
        return {"action": self.action, **Answer(self.found, self.text, self.sources).to_json()}


class Chat:
    """Not for sharing between threads: each user has a chat of their own."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._messages: list[str] = []
        self._exchanges: list[ChatExchange] = []
        self._topic = ChatExchange("", "")
        """The last question and answer, from which a follow-up is reworded. No LLM sees it."""
        self._last: AnswerOutcome | None = None
        """The last answer or note, to which "that" refers."""
        self._disputed = False
        self._to_forget: Record | None = None
        """The record whose erasure waits for a "yes"."""

    def send(self, message: str) -> Reply:
        message = checked_text(message, "message").strip()
        disputed, self._disputed = self._disputed, False
        asked, self._to_forget = self._to_forget, None
        if asked and _YES.fullmatch(message) and self._memory.store.get(asked.id):
            return self._erase(asked)
        if asked and _NO.fullmatch(message):
            return Reply(Action.NOTHING, "Nothing was erased.")
        match order_in(message, disputed=disputed):
            case Remember(text):
                return self._remember(text)
            case Correct() as order:
                return self._correct(order)
            case Forget(statement):
                return self._forget(statement)
            case _ if _PLEASANTRY.fullmatch(message):
                return Reply(Action.NOTHING, 'Ask me anything, or say "Remember that …".')
            case _:
                return self._answer(message)

    def _answer(self, message: str) -> Reply:
        answerer = self._memory.answerer
        screened = answerer.screen(message, self._messages)
        question = self._standalone(screened.text)
        outcome = answerer.converse(question, screened.for_llm, self._exchanges)
        answer = outcome.answer
        self._messages = [*self._messages, screened.text][-_EARLIER:]
        if screened.for_llm and answerer.may_show(answer):
            self._exchanges = [*self._exchanges, ChatExchange(screened.for_llm, answer.text)][
                -_EARLIER:
            ]
        self._topic, self._last = ChatExchange(question, answer.text * answer.found), outcome
        if not answer.found and not cues.QUESTION.search(question):
            return Reply(
                Action.NOTHING, f'{answer.text} To have me keep it, say "Remember that …".'
            )
        return Reply(Action.ANSWERED, answer.text, answer.sources, answer.found)

    def _standalone(self, message: str) -> str:
        topic = self._topic
        return standalone(message, topic.asked, topic.answered) if topic.asked else message

    def _remember(self, text: str) -> Reply:
        if not text.strip(" .!"):
            return Reply(Action.NOTHING, 'Say what to keep: "Remember that the bins go on Monday".')
        stored = _hits(self._memory.add(text))
        derived = self._memory.store.dependents(*(turn.id for turn in stored))
        values = [each.object for each in derived if each.kind in (Kind.SEMANTIC, Kind.CORE)]
        self._last = AnswerOutcome(Answer(True, "", stored), values[0] if len(values) == 1 else "")
        if stored:
            self._topic = ChatExchange(f"About {stored[0].text}", "")
        return Reply(Action.REMEMBERED, "I'll remember that.", stored)

    def _correct(self, order: Correct) -> Reply:
        if not order.text:
            self._disputed = True
            return Reply(Action.NOTHING, "To put it right, say \"That's wrong, it's …\".")
        meant, words = self._meant()
        if len(meant) != 1:
            return self._unclear(meant, "lapel edit ID TEXT")
        (record,) = meant
        # The old value is not kept, so only one word or a number may take its place.
        if record.kind is Kind.VAULT and not re.search(r"[^\W\d]\W* +[^\W\d]", order.text):
            entry = self._memory.vault.correct(record.id, order.text.rstrip("."))
            return Reply(Action.CORRECTED, f"The {entry.text} is corrected.", _hits([entry]))
        now = self._memory.store.clock().astimezone(self._memory.zone)
        text = corrected(record, words, order, now)
        if text is None or record.kind is Kind.VAULT:
            return Reply(Action.NOTHING, "I can't tell which words to change.", _hits(meant))
        edited = _hits([self._memory.edit(record.id, text)])
        self._last = AnswerOutcome(
            Answer(True, "", edited), "" if order.whole else order.text.rstrip(".")
        )
        return Reply(Action.CORRECTED, f"Corrected: {shown(edited[0])}", edited)

    def _forget(self, statement: str) -> Reply:
        meant = records_stating(self._memory, statement) if statement else self._meant()[0]
        if len(meant) != 1:
            return self._unclear(meant, "lapel forget ID")
        going = self._memory.forget(meant[0].id, dry_run=True).erased
        if not any(each.kind is Kind.VAULT for each in going):
            return self._erase(meant[0])
        self._to_forget = meant[0]
        labels = " and the ".join(each.text for each in going if each.kind is Kind.VAULT)
        question = f'That would erase the {labels} from the vault, for good. Say "yes" to erase it.'
        return Reply(Action.NOTHING, question, _hits(going))

    def _erase(self, record: Record) -> Reply:
        self._memory.forget(record.id)
        # What was erased must not live on in this chat's prompts.
        self._messages, self._exchanges = [], []
        self._topic, self._last = ChatExchange("", ""), None
        return Reply(Action.FORGOT, f"Forgotten: {shown(record)}")

    def _meant(self) -> tuple[list[Record], str]:
        """What "that" refers to, as it is now, and the words that were the answer."""
        last = self._last
        if last is None or not last.answer.found:  # the closest moments are only guesses
            return [], ""
        if any(map(is_summary, last.answer.sources)):  # which stands for a whole conversation
            return [], ""
        ids = [source.id for source in last.answer.sources]
        if last.by_llm:
            # A remembered text could talk the LLM into citing something else, to get that erased.
            cited = {*ids, *(each.id for hit in last.answer.sources for each in hit.sources)}
            last = self._memory.answerer.read(self._topic.asked)
            ids = [
                hit.id
                for hit in last.answer.sources
                if cited & {hit.id, *(source.id for source in hit.sources)}
            ]
        records = self._memory.store.get_all(ids)
        return [each for each in records if each.kind is Kind.VAULT] or records, last.words

    def _unclear(self, candidates: Sequence[Record], command: str) -> Reply:
        return Reply(Action.NOTHING, f"{_UNCLEAR} You can name one: {command}", _hits(candidates))


def _hits(records: Sequence[Record]) -> list[Hit]:
    return [Hit.of(record, 1) for record in records]
