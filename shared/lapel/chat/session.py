"""One chat with the memory. Only what the user asks to have remembered is stored."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from lapel.chat import changes, followups
from lapel.chat.orders import Correct, Forget, Remember, order_in
from lapel.drafts import checked_text
from lapel.kinds import Kind
from lapel.memory import Memory
from lapel.reasoning.local import cues
from lapel.recall.answers import Exchange, Outcome
from lapel.records import Answer, Hit, Record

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
        self._exchanges: list[Exchange] = []
        self._topic = Exchange("", "")
        """What a follow-up goes on from. It stays on the hub."""
        self._last: Outcome | None = None
        """What "that" means."""
        self._disputed = False
        self._to_forget: Record | None = None
        """What it has asked whether to erase."""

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
            self._exchanges = [*self._exchanges, Exchange(screened.for_llm, answer.text)][
                -_EARLIER:
            ]
        self._topic, self._last = Exchange(question, answer.text * answer.found), outcome
        if not answer.found and not cues.QUESTION.search(question):
            return Reply(
                Action.NOTHING, f'{answer.text} To have me keep it, say "Remember that …".'
            )
        return Reply(Action.ANSWERED, answer.text, answer.sources, answer.found)

    def _standalone(self, message: str) -> str:
        topic = self._topic
        return (
            followups.standalone(message, topic.asked, topic.answered) if topic.asked else message
        )

    def _remember(self, text: str) -> Reply:
        if not text.strip(" .!"):
            return Reply(Action.NOTHING, 'Say what to keep: "Remember that the bins go on Monday".')
        stored = _hits(self._memory.add(text))
        derived = self._memory.store.dependents(*(turn.id for turn in stored))
        values = [each.object for each in derived if each.kind in (Kind.SEMANTIC, Kind.CORE)]
        self._last = Outcome(Answer(True, "", stored), values[0] if len(values) == 1 else "")
        if stored:
            self._topic = Exchange(f"About {stored[0].text}", "")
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
        now = self._memory.store.clock().astimezone(self._memory.settings.zone)
        text = changes.corrected(record, words, order, now)
        if text is None or record.kind is Kind.VAULT:
            return Reply(Action.NOTHING, "I can't tell which words to change.", _hits(meant))
        edited = _hits([self._memory.edit(record.id, text)])
        self._last = Outcome(
            Answer(True, "", edited), "" if order.whole else order.text.rstrip(".")
        )
        return Reply(Action.CORRECTED, f"Corrected: {edited[0].text}", edited)

    def _forget(self, statement: str) -> Reply:
        meant = changes.stating(self._memory, statement) if statement else self._meant()[0]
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
        self._topic, self._last = Exchange("", ""), None
        return Reply(Action.FORGOT, f"Forgotten: {record.text}")

    def _meant(self) -> tuple[list[Record], str]:
        """What "that" refers to, as it is now, and the words that were the answer."""
        last = self._last
        if last is None:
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
