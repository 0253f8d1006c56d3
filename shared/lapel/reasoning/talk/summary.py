"""A conversation's title, and its summary: topics' names, verified findings and quotations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lapel.models.embedder import Embedder
from lapel.reasoning.interface import Cited
from lapel.reasoning.talk import verify
from lapel.reasoning.talk.findings import Finding
from lapel.reasoning.talk.prompts import Item
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.reasoning.talk.titles import Titler
from lapel.reasoning.talk.topics import Topic
from lapel.reasoning.talk.vocabulary import content
from lapel.reasoning.talk.wording import capitalised, name_for, quotation
from lapel.text.spans import opening
from lapel.types.inputs import ME

FIRST_TOPIC, NEXT_TOPIC = "The talk began with", "Then came"
_OF_A_SHORT_TALK, _OF_A_TOPIC = 4, 2
"""How many sentences a summary has."""
_FORGOTTEN = "[forgotten]"
_FEWEST = 2
_QUOTABLE = 25
"""How many sentences of a topic are compared with it."""
_TITLE_LENGTH = 60
_LONGEST_QUOTATION = 16  # words
_SURE = 0.62
"""The least trust in a finding of a summary, which is read without its turns."""
_WEIGHTS = {Item.DECISION: 1.2, Item.TODO: 1.0, Item.FACT: 1.0}


@dataclass(frozen=True, slots=True)
class Summariser:
    sentences: Sequence[TalkSentence]
    embedder: Embedder
    titler: Titler | None
    """None unless the talk is in English."""
    framed: frozenset[TalkSentence]
    """Jokes, stories and retold speech, which would pass for the speaker's own if quoted."""

    def title(self, whole: Topic) -> Cited | None:
        if self.titler and (name := self.titler.name(whole, most=3)):
            return Cited(capitalised(name.text), name.sources)
        for best in self._most_typical(whole)[:1]:
            text = best.text.rstrip(".。")
            line = text[slice(*opening(text, _TITLE_LENGTH))].rstrip(",;:")
            return Cited(line + "…" * (line != text), (best.source,))
        return None

    def summary(self, topics: Sequence[Topic], findings: Sequence[Finding]) -> Iterator[Cited]:
        """A long conversation's topics are each named, and followed by what was found in them."""
        is_long = len(topics) > 1
        most, fewest = (_OF_A_TOPIC, 1) if is_long else (_OF_A_SHORT_TALK, _FEWEST)
        for number, topic in enumerate(topics):
            if is_long and self.titler and (name := self.titler.name(topic, most=2)):
                lead = NEXT_TOPIC if number else FIRST_TOPIC
                yield Cited(f"{lead} {name.text}.", name.sources)
            found = self._best(
                [e for e in findings if topic.start <= e.at < topic.end], topic, most
            )
            yield from (Cited(_sentence(each), each.sources) for each in found)
            if len(found) < fewest:
                told = [each.shown.line for each in found]
                quoted = [each for each in self._most_typical(topic) if each not in told]
                if self.titler and (is_long or found):  # then no quotation is better than a ramble
                    quoted = [each for each in quoted if _is_quotable(each)]
                for each in sorted(quoted[: fewest - len(found)], key=self.sentences.index):
                    yield Cited(f"{quotation(each)}.", (each.source,))

    def _best(self, found: Sequence[Finding], topic: Topic, most: int) -> list[Finding]:
        def worth(each: Finding) -> float:
            closeness = float(self.embedder.embed(each.text) @ topic.vector)
            return each.score**2 * _WEIGHTS[each.item] * (1 + closeness)

        sure = (each for each in found if each.score >= _SURE)
        return sorted(sorted(sure, key=worth, reverse=True)[:most], key=lambda each: each.at)

    def _most_typical(self, topic: Topic) -> list[TalkSentence]:
        """Best first. In English, those that are clear by themselves come before the rest."""
        said = self.sentences[topic.start : topic.end]
        meant = (each for each in said if _FORGOTTEN not in each.text and each not in self.framed)
        whole = {each.text: each for each in meant}.values()

        def substance(each: TalkSentence) -> tuple[bool, int]:
            return bool(self.titler) and verify.is_clear(each.text), min(len(content(each.text)), 6)

        def worth(each: TalkSentence) -> float:
            clear, words = substance(each)
            return (
                (0.2 + float(self.embedder.embed(each.text) @ topic.vector)) * words * (1 + clear)
            )

        likeliest = sorted(whole, key=substance, reverse=True)[:_QUOTABLE]
        return sorted(likeliest, key=worth, reverse=True)


def _is_quotable(sentence: TalkSentence) -> bool:
    return len(sentence.text.split()) <= _LONGEST_QUOTATION and verify.is_clear(sentence.text)


def _sentence(finding: Finding) -> str:
    if finding.item is not Item.TODO:
        return f"{finding.text}."
    return to_do_sentence(finding.text, finding.owner)


def to_do_sentence(text: str, owner: str) -> str:
    if re.search(r"\b(?:I|[Ww]e)(?:['’]ll| will| need| have to| must)|^[Rr]emind me", text):
        said = f"{text.rstrip('.')}."  # it was filed in the speaker's words
        return said if owner == ME else f"{capitalised(name_for(owner) or 'someone')}: {said}"
    who = "I am" if owner == ME else f"{capitalised(name_for(owner) or 'someone')} is"
    return f"{who} to {text[:1].lower()}{text[1:]}."
