"""A conversation's title and summary, built from keyphrases, verified findings and quotations."""

from collections.abc import Iterator, Sequence

from lapel.models.embedder import Embedder
from lapel.reasoning.interface import Cited
from lapel.reasoning.talk import verify
from lapel.reasoning.talk.findings import Finding
from lapel.reasoning.talk.prompts import Item
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.reasoning.talk.topics import Topic, name_of
from lapel.reasoning.talk.vocabulary import content
from lapel.reasoning.talk.wording import capitalised, name_for, quotation
from lapel.text.spans import opening
from lapel.types.inputs import ME

_OF_A_SHORT_TALK, _OF_A_TOPIC = 4, 2
"""How many sentences a summary has."""
_FORGOTTEN = "[forgotten]"
_FEWEST = 2
_QUOTABLE = 25
"""How many sentences of a topic are compared with it."""
_TITLE_LENGTH = 60
_WEIGHTS = {Item.DECISION: 1.5, Item.TODO: 1.0, Item.FACT: 1.0}


def title(
    whole: Topic, sentences: Sequence[TalkSentence], embedder: Embedder, *, english: bool
) -> Cited | None:
    if english and (name := name_of(whole, sentences, embedder)):
        return Cited(capitalised(name.text), name.sources)
    for best in _most_typical(whole, sentences, embedder, english=False)[:1]:
        text = best.text.rstrip(".。")
        line = text[slice(*opening(text, _TITLE_LENGTH))].rstrip(",;:")
        return Cited(line + "…" * (line != text), (best.source,))
    return None


def summary(
    topics: Sequence[Topic],
    sentences: Sequence[TalkSentence],
    findings: Sequence[Finding],
    embedder: Embedder,
    *,
    english: bool,
) -> Iterator[Cited]:
    """A long conversation's topics are each named, and followed by what was found in them."""
    is_long = len(topics) > 1
    most, fewest = (_OF_A_TOPIC, 1) if is_long else (_OF_A_SHORT_TALK, _FEWEST)
    for number, topic in enumerate(topics):
        if is_long and english and (name := name_of(topic, sentences, embedder, most=2)):
            lead = "Then came" if number else "The talk began with"
            yield Cited(f"{lead} {name.text}.", name.sources)
        found = _best(
            [e for e in findings if topic.start <= e.at < topic.end], topic, embedder, most
        )
        yield from (Cited(_sentence(each), each.sources) for each in found)
        if len(found) < fewest:
            told = [each.shown.line for each in found]
            typical = _most_typical(topic, sentences, embedder, english=english)
            quoted = [each for each in typical if each not in told][: fewest - len(found)]
            for each in sorted(quoted, key=sentences.index):
                yield Cited(f"{quotation(each)}.", (each.source,))


def _best(found: Sequence[Finding], topic: Topic, embedder: Embedder, most: int) -> list[Finding]:
    def worth(each: Finding) -> float:
        return (
            each.score * _WEIGHTS[each.item] * (1 + float(embedder.embed(each.text) @ topic.vector))
        )

    by_sentence = {each.at: each for each in sorted(found, key=worth)}
    best = sorted(by_sentence.values(), key=worth, reverse=True)[:most]
    return sorted(best, key=lambda each: each.at)


def _sentence(finding: Finding) -> str:
    if finding.item is not Item.TODO:
        return f"{finding.text}."
    who = "I am" if finding.owner == ME else f"{name_for(finding.owner) or 'Someone'} is"
    return f"{who} to {finding.text[0].lower()}{finding.text[1:]}."


def _most_typical(
    topic: Topic, sentences: Sequence[TalkSentence], embedder: Embedder, *, english: bool
) -> list[TalkSentence]:
    """Best first. In English, those that are clear by themselves come before the rest."""
    whole = [each for each in sentences[topic.start : topic.end] if _FORGOTTEN not in each.text]

    def substance(each: TalkSentence) -> tuple[bool, int]:
        return english and verify.is_clear(each.text), min(len(content(each.text)), 6)

    def worth(each: TalkSentence) -> float:
        clear, words = substance(each)
        return (0.2 + float(embedder.embed(each.text) @ topic.vector)) * words * (1 + clear)

    return sorted(sorted(whole, key=substance, reverse=True)[:_QUOTABLE], key=worth, reverse=True)
