"""Shortens what is stored for a digest. It only picks and cuts, and so adds no claim."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import zip_longest

from lapel.reasoning.local.terms import terms
from lapel.reasoning.talk.summary import FIRST_TOPIC, NEXT_TOPIC
from lapel.text.spans import opening, sentences
from lapel.types.display import shown
from lapel.types.records import Author, Record

_GIST_LENGTH = 110
_SAME = 0.6
"""The share of the shorter one's words that makes two decisions one."""
_TOPIC = re.compile(rf"(?:{FIRST_TOPIC}|{NEXT_TOPIC}) .+\.")
_QUOTATION = re.compile(r"[^.:“]{1,40}: “.*?”\.?")
_TO_DO = re.compile(r"(?:I am|.{1,40} is) to \w")


def cut(text: str, length: int) -> str:
    """One line. It ends in "…" if words were left out."""
    line = " ".join(text.split())
    if len(line) <= length:
        return line
    head = line[slice(*opening(line.replace(".", ","), length - 1))]
    return line[: len(head)].rstrip(",;:.") + "…"


def joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def gist(summary: Record) -> str:
    """Of long talk, the statement that best fits its title. Its topics are mere keywords."""
    text = " ".join(shown(summary).split())
    unquoted = _QUOTATION.sub("", text)
    said = [unquoted[start:end] for start, end in sentences(unquoted)]
    if summary.author is Author.USER or not any(map(_TOPIC.fullmatch, said)):
        return _opening(text, summary.title)
    known = terms(summary.title)
    statements = [each for each in said if not (_TOPIC.match(each) or _TO_DO.match(each))]
    quotations = [each.strip() for each in _QUOTATION.findall(text) if terms(each) & known]
    lead = max(statements or quotations, key=lambda each: len(terms(each) & known), default="")
    return cut(lead if lead or summary.title else text, _GIST_LENGTH)


def _opening(text: str, title: str) -> str:
    """Its first sentences, except one that is the title."""
    said = (text[start:end] for start, end in sentences(text))
    rest = " ".join(each for each in said if each.rpartition(": ")[2].rstrip(".") != title)
    lead = rest[slice(*opening(rest, _GIST_LENGTH))]
    return lead if lead.endswith((".", "!", "?", "。")) else cut(rest, _GIST_LENGTH)


def main_decisions(decisions: Sequence[Record], summaries: Sequence[Record]) -> list[Record]:
    """Without repeats, the best first, and from each conversation in turn.

    The best is in its summary, which holds only what the reader was sure of, and shares words with
    other decisions, as a stray remark does not. Of equals, the later one is likelier to stand.
    """
    summed_up = " ".join(each.text for each in summaries)
    uses = Counter((each.conversation, term) for each in decisions for term in terms(each.text))

    def worth(each: Record) -> tuple[bool, int, datetime]:
        shared = sum(uses[each.conversation, term] > 1 for term in terms(each.text))
        return each.author is Author.USER, min(shared, 2) + (each.text in summed_up), each.at

    ranked = sorted(decisions, key=worth, reverse=True)
    groups: dict[str | None, list[Record]] = {}
    for each in ranked:
        kept = groups.setdefault(each.conversation, [])
        if not any(_say_the_same(each.text, other.text) for other in kept):
            kept.append(each)
    return [each for turn in zip_longest(*groups.values()) for each in turn if each]


def _say_the_same(one: str, other: str) -> bool:
    ours, theirs = terms(one), terms(other)
    return len(ours & theirs) > _SAME * max(min(len(ours), len(theirs)), 3)
