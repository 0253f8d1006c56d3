"""The fallback when the reader cannot be used: quotes the sentence closest to the question."""

from collections.abc import Sequence

from lapel.models.embedder import Embedder
from lapel.recall.answers import subjects
from lapel.recall.answers.outcome import AnswerOutcome, cite, unknown
from lapel.recall.answers.passages import Passage
from lapel.recall.answers.questions import Question, shared
from lapel.recall.answers.trim import quoted
from lapel.types.kinds import Kind
from lapel.types.records import Answer

_PASSAGES = 5
_ENOUGH = 0.55
_WORDS_WEIGHT = 0.3
_OUTDATED = 0.3
_STEPS = 0.3


def quote(
    question: Question, passages: Sequence[Passage], embedder: Embedder, english: bool
) -> AnswerOutcome:
    asked = embedder.embed(question.text)
    scored = [
        (
            float(asked @ embedder.embed(sentence.text))
            + _WORDS_WEIGHT * shared(question, sentence.text)
            + _STEPS
            * (passage.hit.kind is Kind.PROCEDURAL and shared(question, sentence.text) > 0.5)
            - _OUTDATED * (sentence.outdated and not question.about_the_past),
            passage,
            sentence,
        )
        for passage in passages[:_PASSAGES]
        # Capitals mark a name in English, and every noun in German.
        if not english or subjects.names_its_subject(question, passage)
        for sentence in passage.own
        if not sentence.text.endswith(("?", "？"))
        and not (english and subjects.is_someone_elses(question, sentence))
        and not (english and subjects.cannot_answer(question, sentence))
    ]
    if not scored:
        return unknown()
    score, passage, sentence = max(scored, key=lambda each: each[0])
    if score < _ENOUGH:
        return unknown()
    return AnswerOutcome(Answer(True, quoted(sentence), [cite(passage, sentence)]))
