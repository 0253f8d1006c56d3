"""The read path of a question: screen it, search, then let an LLM or the reader answer."""

import logging
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from itertools import zip_longest
from typing import Protocol

from lapel.errors import InputError, LlmError, ModelError
from lapel.models.embedder import Embedder
from lapel.privacy.audiences import Audience
from lapel.privacy.drafts import checked_text
from lapel.privacy.gate import Gate
from lapel.privacy.names import mask_names, wearer_names
from lapel.recall import context
from lapel.recall.answers import packs, question_gate, secrets, subjects
from lapel.recall.answers.filters import FilteredSearch
from lapel.recall.answers.local import answer_locally
from lapel.recall.answers.outcome import AnswerOutcome, ChatExchange, unknown
from lapel.recall.answers.passages import Passage, passages, with_chain, with_filed
from lapel.recall.answers.pronouns import as_asked_by_the_wearer
from lapel.recall.answers.questions import Question, is_english, parse
from lapel.recall.answers.quote import quote
from lapel.recall.answers.record import from_record
from lapel.recall.answers.sightings import with_sighting
from lapel.recall.context import PromptLine
from lapel.settings import Settings
from lapel.store import Store
from lapel.types.display import readable
from lapel.types.records import Answer, Hit

_log = logging.getLogger(__name__)

_HITS, _STRETCHES, _FILED, _FROM_PACKS = 20, 10, 3, 10
_PROMPT_TOKENS = 2500
_TOKENS_PER_SEARCH = 400
_RETRY_AFTER = timedelta(minutes=10)


class AnswerWriter(Protocol):
    """Writes an answer from the lines that `Answerer` has found and may show it, as an LLM does."""

    @property
    def may_read_private(self) -> bool:
        """Otherwise it gets no private record, and no question that would be a private turn."""

    def write(
        self,
        question: str,
        now: datetime,
        shown: Sequence[PromptLine],
        earlier: Sequence[ChatExchange] = (),
        search: Callable[[str], list[PromptLine]] | None = None,
    ) -> Answer:
        """`earlier` and `search` are given in a chat. After an `LlmError`, the reader answers."""


@dataclass(slots=True)
class _ReaderHealth:
    failed: datetime | None = None


class Answerer:
    def __init__(
        self,
        store: Store,
        finder: FilteredSearch,
        embedder: Embedder,
        settings: Settings,
        zone: Callable[[], tzinfo],
        gate: Gate,
        writer: AnswerWriter | None = None,
    ) -> None:
        """Without a `writer`, the local reader gives every answer."""
        self._store = store
        self._finder = finder
        self._embedder = embedder
        self._settings = settings
        self._zone = zone
        self._gate = gate
        self._writer = writer
        self._llm_audience = Audience.model(bool(writer and writer.may_read_private))
        self._reader = _ReaderHealth()

    def within(self, store: Store, finder: FilteredSearch) -> "Answerer":
        """A copy that answers from only a part of the memory."""
        narrowed = copy(self)
        narrowed._store, narrowed._finder = store, finder
        return narrowed

    def ask(self, question: str, now: datetime | None = None) -> Answer:
        if isinstance(question, str) and not question.strip():
            return unknown().answer
        screened = self.screen(checked_text(question, "question"))
        return self._answer(screened.text, screened.for_llm, self._now(now)).answer

    def converse(
        self, question: str, for_llm: str | None, earlier: Sequence[ChatExchange]
    ) -> AnswerOutcome:
        """`question` is the message reworded to stand alone. The LLM gets only `for_llm`."""
        return self._answer(question, for_llm, self._now(), earlier)

    def read(self, question: str) -> AnswerOutcome:
        """Answer a screened question with no LLM, even if there is one."""
        return self._answer(question, None, self._now())

    def passages_for(self, text: str, now: datetime) -> tuple[Question, list[Passage]]:
        """What the local models would be given, for training."""
        question, hits = self._look_up(text, now)
        return question, self._passages(question, hits, now)

    def screen(self, message: str, earlier: Sequence[str] = ()) -> question_gate.ScreenedQuestion:
        audience = self._llm_audience if self._writer else None
        return question_gate.screen(message, self._gate, audience, self._now(), earlier)

    def may_show(self, answer: Answer) -> bool:
        """Whether the LLM may see this answer later in a chat, beside the memory's own records."""
        return all(self._llm_audience.sees(each) and not each.pack for each in answer.sources)

    def _answer(
        self,
        text: str,
        for_llm: str | None,
        now: datetime,
        earlier: Sequence[ChatExchange] | None = None,
    ) -> AnswerOutcome:
        in_words = self._answer_in_words(text, for_llm, now, earlier)
        outcome = with_sighting(text, in_words, self._finder.last_seen, now)
        outcome = self._from_packs(text, for_llm, now, outcome.answer) or outcome
        return replace(outcome, answer=replace(outcome.answer, text=readable(outcome.answer.text)))

    def _from_packs(
        self, text: str, for_llm: str | None, now: datetime, own: Answer
    ) -> AnswerOutcome | None:
        """The memory's own answer comes first. No prompt has both its records and a pack's."""
        hits = self._finder.in_packs(text, _FROM_PACKS)
        if not hits or (own.found and not packs.is_asked_for(text, hits)):
            return None
        text = as_asked_by_the_wearer(mask_names(text, wearer_names(self._store)))
        question = parse(text, {hit.speaker for hit in hits})
        if not (hits := packs.usable(question, hits)):
            return None
        outcome = None
        if self._writer and for_llm is not None:
            lines = context.prompt_lines(self._store, hits, self._llm_audience)
            try:
                answer = self._writer.write(
                    for_llm, now, context.within_budget(lines, _PROMPT_TOKENS)
                )
                outcome = AnswerOutcome(answer, by_llm=True)
            except LlmError as error:
                _log.warning("%s. Answering without it.", error)
        outcome = outcome or self._read(packs.impersonal(question), packs.pack_passages(hits), now)
        return packs.labelled(outcome) if outcome.answer.found else None

    def _answer_in_words(
        self, text: str, for_llm: str | None, now: datetime, earlier: Sequence[ChatExchange] | None
    ) -> AnswerOutcome:
        # The wearer's own name means the same as "I".
        text = as_asked_by_the_wearer(mask_names(text, wearer_names(self._store)))
        if is_english(text, self._settings.language) and (
            known := from_record(self._store, self._embedder, text, now, self._finder.part)
        ):
            return AnswerOutcome(known)
        question, hits = self._look_up(text, now)
        if secrets.asks_for_one(question) and (
            entry := secrets.secret_answer(self._store, question, hits)
        ):
            return AnswerOutcome(entry)
        if for_llm is None:
            return self._without_llm(question, hits, now)
        # What the LLM may not see can still hold the answer, and then the reader gives it.
        hidden = not self.may_show(Answer(True, "", hits))
        local = self._without_llm(question, hits, now) if hidden else None
        if local and not self.may_show(local.answer):
            return local
        try:
            return AnswerOutcome(self._with_llm(text, for_llm, hits, now, earlier), by_llm=True)
        except LlmError as error:
            _log.warning("%s. Answering without it.", error)
            return local or self._without_llm(question, hits, now)

    def _look_up(self, text: str, now: datetime) -> tuple[Question, list[Hit]]:
        hits = self._finder.search(text, _HITS, now=now)
        return parse(text, {hit.speaker for hit in hits}), hits

    def _passages(self, question: Question, hits: Sequence[Hit], now: datetime) -> list[Passage]:
        stretches = self._finder.stretches(question.text, _STRETCHES, now)
        in_turn = [hit for pair in zip_longest(hits, stretches) for hit in pair if hit]
        english = is_english(question.text, self._settings.language)
        part = self._finder.part
        found = passages(self._store, question, in_turn, part, english=english)
        if found and found[0].is_a_statement:
            links = self._finder.chain(question.text, found[0].hit, now)
            found = with_chain(found, passages(self._store, question, links, part, english=english))
        return with_filed(self._store, found, self._finder.filed(question.text, _FILED, now))

    def _without_llm(self, question: Question, hits: Sequence[Hit], now: datetime) -> AnswerOutcome:
        outcome = self._read_or_quote(question, hits, now)
        if not outcome.answer.found and (named := subjects.by_name(self._store, question)):
            return self._answer_in_words(named, None, now, None)
        for reworded in (
            () if outcome.answer.found else subjects.by_other_names(self._store, question)
        ):
            other = self._read_or_quote(*self._look_up(reworded, now), now)
            if other.answer.found:
                return other
        return outcome

    def _read_or_quote(
        self, question: Question, hits: Sequence[Hit], now: datetime
    ) -> AnswerOutcome:
        return self._read(question, self._passages(question, hits, now), now)

    def _read(self, question: Question, found: Sequence[Passage], now: datetime) -> AnswerOutcome:
        english = is_english(question.text, self._settings.language)
        failed, clock = self._reader.failed, self._store.clock()
        if found and english and not (failed and failed <= clock < failed + _RETRY_AFTER):
            try:
                return answer_locally(self._store, question, found, now)
            except ModelError as error:
                _log.warning("%s. Quoting instead.", error)
                self._reader.failed = clock
        return quote(question, found, self._embedder, english)

    def _with_llm(
        self,
        text: str,
        for_llm: str,
        hits: Sequence[Hit],
        now: datetime,
        earlier: Sequence[ChatExchange] | None,
    ) -> Answer:
        assert self._writer
        write, store, audience = self._writer.write, self._store, self._llm_audience

        def search(query: str) -> list[PromptLine]:
            found = self._finder.search(query, now=now, private=audience.private)
            return context.within_budget(
                context.prompt_lines(store, found, audience), _TOKENS_PER_SEARCH
            )

        if earlier is None:
            shown = context.within_budget(
                context.prompt_lines(store, hits, audience), _PROMPT_TOKENS
            )
            return write(for_llm, now, shown) if shown else unknown().answer
        shown = context.retrieve(store, self._finder.search, text, audience, _PROMPT_TOKENS, now)
        return write(for_llm, now, shown, earlier, search)

    def _now(self, given: datetime | None = None) -> datetime:
        if given is not None and not isinstance(given, datetime):
            raise InputError(f"`now` must be a datetime, not {type(given).__name__}")
        return given or self._store.clock().astimezone(self._zone())
