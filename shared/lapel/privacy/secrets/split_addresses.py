"""Finds an address that a pause has cut in two: "I live at 384", and then "Lakeview Drive"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from lapel.privacy.secrets.addresses import asks_for_address, find_addresses
from lapel.privacy.secrets.parsed_line import ParsedLine, masked_as
from lapel.privacy.secrets.words import grammar, streets
from lapel.types.secret_labels import Finding, Label, Line

_CUE_REACH = 12
_STAND_IN = "1 Main Street"
"""Takes the place of a first part that is masked already."""
_PARTS = streets.STREETS | streets.MAYBE_STREETS | streets.FLATS


def find_split_addresses(readings: Sequence[ParsedLine]) -> Iterator[Finding]:
    asked = False
    for first, second in pairwise(readings):
        if first.size and second.size and second.may_be_by(first.speaker) and not first.seen:
            yield from _across(first, second, asked=asked)
        asked = asks_for_address(first)


def _across(first: ParsedLine, second: ParsedLine, *, asked: bool) -> Iterator[Finding]:
    last = first.tokens[first.size - 1]
    masked = masked_as(last) is Label.ADDRESS
    begun = masked or (bool(first.runs) and any(find_addresses(first, asked=asked)))
    if not (
        begun or asked or streets.CUES.within(first.tokens, first.size - _CUE_REACH, first.size)
    ):
        return
    if not (masked or first.runs or second.runs) or "?" in first.tokens[first.size].gap:
        return
    if not asked and _ends_with_an_hour_or_a_count(first):
        return
    head = _STAND_IN if masked else first.text[: last.end]
    opening = second.tokens[grammar.GOING_ON.skip(second.tokens, 0)]
    joined = ParsedLine.of(0, Line(f"{head} {second.text[opening.start :]}", "", first.origin))
    for found in find_addresses(joined, asked=True):
        end = found.end - len(head) - 1 + opening.start
        if found.start < len(head) < found.end and _adds_a_part(second, end):
            if not masked:
                yield replace(found, line=first.index, end=last.end, value="")
            yield Finding(second.index, opening.start, end, Label.ADDRESS, "", continues=True)


def _ends_with_an_hour_or_a_count(reading: ParsedLine) -> bool:
    """Such as "I'm home at 6" and "we're staying for 2", but not "I live at 6"."""
    if not reading.runs or (run := reading.runs[-1]).stop < reading.size:
        return False
    small = run.numeric and run.digits <= 2 and int(run.characters) <= 12
    after = reading.tokens[run.first - 1].word
    return after == "for" or (
        small and after == "at" and not streets.ANNOUNCING.before(reading.tokens, run.first)
    )


def _adds_a_part(reading: ParsedLine, end: int) -> bool:
    """Any word with a capital could be a town, and every heard line opens with one."""
    following = next(index for index, token in enumerate(reading.tokens) if token.start >= end)
    if grammar.COPULAS.at(reading.tokens, following) and not reading.tokens[following].after_pause:
        return False  # "Church Street is closed"
    return any(
        token.word in _PARTS or index in reading.numerals
        for index, token in enumerate(reading.tokens)
        if token.start < end
    )
