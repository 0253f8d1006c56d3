"""Keeps each finding once, the last word on each decision, and only the best few facts."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lapel.models.embedder import Embedder
from lapel.reasoning.local import cues
from lapel.reasoning.local.terms import Terms, terms
from lapel.reasoning.talk.findings import Finding
from lapel.reasoning.talk.prompts import Excerpts, Item
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.reasoning.talk.verify import VALUE
from lapel.reasoning.talk.vocabulary import content
from lapel.reasoning.talk.wording import UNDERTAKES

_FACTS_OF_A_WORD, _FEWEST_FACTS = 0.004, 4
_REVERSAL = cues.any_of(
    "^(?:\\w+,? ){0,2}actually|instead|after all|second thoughts?|scratch that"
    "|forget (?:that|it|the)|change[ds]? (?:of plan|(?:my|our) minds?)"
)
_NEGATION = cues.any_of(r"not|no|\w+n't")
_DAY = cues.any_of("(?:mon|tues|wednes|thurs|fri|satur|sun)day")
_ANOTHER_DAY = re.compile(
    r"(?i)\b(?:let['’]s|we['’]ll|we will|make|move) (?:(?:just|do|say|make|move|have|hold|go|it"
    rf"|that|with|for|to|on) )*(?P<day>{_DAY.pattern})(?: instead| then)?(?=[,.!]|$)"
)
_NEAR = 8  # sentences
_SIMILAR, _RELATED = 0.7, 0.45


def distinct(found: Sequence[Finding], words: int, embedder: Embedder) -> list[Finding]:
    """In the order in which they were said. `words` is the length of the conversation."""
    best = {each.at: each for each in sorted(found, key=lambda each: each.score)}
    todos, decisions, facts = ([e for e in best.values() if e.item is item] for item in Item)
    few = max(int(_FACTS_OF_A_WORD * words), _FEWEST_FACTS)
    kept = (*_once(todos, embedder), *_last_words(decisions, embedder))
    return sorted([*kept, *_once(facts, embedder)[:few]], key=lambda each: each.at)


def with_days_moved(found: Sequence[Finding], sentences: Sequence[TalkSentence]) -> list[Finding]:
    """The writer turns down "actually, make it Saturday", which would leave Friday standing."""
    excerpts = Excerpts(sentences)

    def moved(finding: Finding) -> Finding:
        for at in range(finding.at + 1, min(finding.at + 1 + _NEAR, len(sentences))):
            days, text = _DAY.findall(finding.text), sentences[at].text
            if len(days) != 1:
                break
            offer = _ANOTHER_DAY.search(text)
            if offer and any(_REVERSAL.search(each.text) for each in sentences[at - 1 : at + 1]):
                worded = _DAY.sub(offer["day"].capitalize(), finding.text)
                finding = replace(finding, text=worded, repeats=(*finding.repeats, excerpts[at]))
            elif terms(" ".join(_DAY.findall(text))) - terms(days[0]):
                break  # "it" may now be what happens on that other day
        return finding

    return [moved(each) if each.item is Item.DECISION else each for each in found]


def _once(found: Sequence[Finding], embedder: Embedder) -> list[Finding]:
    """The best wording of each, best first."""
    kept: list[Finding] = []
    for new in sorted(found, key=lambda each: -each.score):
        same = next((at for at, old in enumerate(kept) if _is_same(old, new, embedder)), None)
        if same is None:
            kept.append(new)
        else:
            kept[same] = _with_repeat(kept[same], new)
    return kept


def _takes_on(answer: Finding, asked: Finding) -> bool:
    """Whether its speaker says "I'll do it" to what somebody has just asked for."""
    undertakes = [bool(UNDERTAKES.search(each.shown.line.text)) for each in (answer, asked)]
    return answer.item is Item.TODO and undertakes == [True, False] and 0 < answer.at - asked.at < 3


def _with_repeat(best: Finding, other: Finding) -> Finding:
    """The other stands if it says all that the best says and more, or takes the to-do on."""
    is_fuller = _substance(best) < _substance(other)
    if is_fuller if best.owner == other.owner else _takes_on(other, best):
        return replace(other, score=best.score, repeats=(*best.repeats, best.shown))
    return replace(best, repeats=(*best.repeats, other.shown))


def _is_same(one: Finding, other: Finding, embedder: Embedder) -> bool:
    if one.owner != other.owner and abs(one.at - other.at) > _NEAR:
        return False
    smaller, larger = sorted((_substance(one), _substance(other)), key=len)
    if one.owner != other.owner:
        is_answered = _takes_on(one, other) or _takes_on(other, one)
        return smaller <= larger or (is_answered and 2 * len(smaller & larger) > len(smaller))
    if one.item is Item.FACT:
        return smaller <= larger and not _are_opposed(one, other)
    is_close = len(smaller - larger) <= len(smaller) // 3
    return smaller <= larger or (is_close and _likeness(one, other, embedder) >= _SIMILAR)


def _last_words(decisions: Sequence[Finding], embedder: Embedder) -> list[Finding]:
    """A decision takes the place of the earlier ones on the same matter."""
    kept: list[Finding] = []
    for new in sorted(decisions, key=lambda each: each.at):
        for old in [each for each in kept if _replaces(new, each, embedder)]:
            kept.remove(old)
            if _substance(new) < _substance(old) and not _is_reversal(new, old):
                new = replace(old, repeats=(*old.repeats, new.shown))  # only said in fewer words
        kept.append(new)
    return kept


def _replaces(new: Finding, old: Finding, embedder: Embedder) -> bool:
    """Having the conversation's subjects in common does not make two decisions one matter."""
    subjects = frozenset().union(*(each.terms for each in new.shown.subjects))
    smaller, larger = sorted((_substance(each) for each in (new, old)), key=len)
    ours, theirs = (content(VALUE.sub(" ", each.text)) for each in (new, old))
    if not ours & theirs or _likeness(new, old, embedder) < _RELATED:
        return False
    is_restated = smaller <= larger and bool(smaller - subjects)
    is_taken_back = _takes_back(new) and bool((ours & theirs) - subjects)
    has_another_value = all(VALUE.search(each.text) for each in (new, old)) and (
        ours <= theirs or theirs <= ours
    )
    return ours == theirs or is_restated or is_taken_back or has_another_value


def _is_reversal(new: Finding, old: Finding) -> bool:
    return _takes_back(new) or _are_opposed(new, old)


def _takes_back(finding: Finding) -> bool:
    return any(_REVERSAL.search(e.text) for e in (*finding.shown.before[-1:], finding.shown.line))


def _are_opposed(one: Finding, other: Finding) -> bool:
    return bool(_NEGATION.search(one.text)) != bool(_NEGATION.search(other.text))


def _substance(finding: Finding) -> Terms:
    """Small numbers are too common to count as content, but "two" is not "five"."""
    return content(finding.text) | terms(" ".join(VALUE.findall(finding.text)))


def _likeness(one: Finding, other: Finding, embedder: Embedder) -> float:
    return float(embedder.embed(one.text) @ embedder.embed(other.text))
