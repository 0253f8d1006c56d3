"""Runs the finders over each line, and settles what they disagree on."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, filterfalse

from lapel.privacy.secrets.addresses import asks_for_address, find_addresses, find_split_addresses
from lapel.privacy.secrets.codes import find_codes
from lapel.privacy.secrets.cues import Cue
from lapel.privacy.secrets.dialogue import (
    ANSWER_WITHIN_LINES,
    Unfinished,
    named_later,
    open_cues,
    public_digits_asked,
    public_digits_named,
    unfinished_after,
    with_run_ons,
)
from lapel.privacy.secrets.east_asian import find_east_asian_addresses, find_east_asian_passwords
from lapel.privacy.secrets.keys import find_keys
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.passwords import find_passwords
from lapel.privacy.secrets.repeats import canonical, find_garbled_repeats, find_repeats
from lapel.privacy.secrets.tokens import Shape
from lapel.types.secret_labels import Background, Finding, Label, Line, RecentSecret

_MOST_RECENT = 4
_NOTHING_KNOWN = Background()

Opinion = Callable[[Sequence[ParsedLine], int, list[list[Finding]]], list[list[Finding]]]
"""Revises the rules' findings of each line, given the lines and the index of the first new one."""


def merge_overlaps(line: ParsedLine, claims: Iterable[Finding]) -> list[Finding]:
    """Merges claims that overlap, so that no part of any is left showing.

    The claim that came first names the result, unless it only says "number".
    """
    ranked = sorted(enumerate(claims), key=lambda each: (each[1].start, -each[1].end, each[0]))
    if not ranked:
        return []
    merged: list[tuple[int, Finding]] = []
    for rank, claim in ranked:
        if not merged or claim.start >= merged[-1][1].end:
            merged.append((rank, claim))
            continue
        held_rank, held = merged[-1]
        if claim.end > held.end:
            held = replace(held, end=claim.end, value="")
        held = replace(held, tentative=held.tentative and claim.tentative)
        outranks = rank < held_rank and claim.label is not Label.NUMBER
        if outranks or held.label is Label.NUMBER:
            held = replace(held, label=claim.label)
        merged[-1] = min(rank, held_rank), held
    masks = [token for token in line.tokens if token.shape in (Shape.MASK, Shape.ME)]
    ends = [mask.end for mask in masks]
    settled = []
    for _, found in merged:
        following = bisect_right(ends, found.start)
        if following < len(masks) and masks[following].start < found.end:
            found = replace(found, end=masks[following].start, value="")
        if found.start < found.end:
            settled.append(replace(found, value=found.value or line.text[found.start : found.end]))
    return settled


def find_secrets(
    lines: Sequence[Line],
    *,
    first_new: int = 0,
    background: Background = _NOTHING_KNOWN,
    opinion: Opinion | None = None,
) -> list[Finding]:
    """The secrets in consecutive lines, in order and never overlapping.

    Lines before `first_new` are stored and masked already. They give context, and hold a finding
    only when a new line reveals it: "4821", then "that's my PIN".
    """
    parsed = [ParsedLine.of(index, each) for index, each in enumerate(lines)]
    by_line = _by_context(parsed)
    if opinion:
        by_line = opinion(parsed, first_new, by_line)
    if any(by_line[:first_new]):
        # What shows without the new lines was judged when it was stored, or has been unmasked.
        stored = parsed[:first_new]
        ruled = _by_context(stored)
        for index, judged in enumerate(opinion(stored, first_new, ruled) if opinion else ruled):
            by_line[index] = [f for f in by_line[index] if not any(_holds(j, f) for j in judged)]
    by_line = [list(filterfalse(background.is_dismissed, own)) for own in by_line]

    # A secret found in this call is not in the vault yet, but may be repeated in these lines.
    fresh = {canonical(f.value): f.label for f in chain.from_iterable(by_line) if not f.continues}

    def recognise(form: str) -> Label | None:
        return (background.known(form) if background.known else None) or fresh.get(form)

    for line in parsed:
        index, is_new = line.index, line.index >= first_new
        before = chain.from_iterable(by_line[max(index - ANSWER_WITHIN_LINES, 0) : index])
        given = [*background.recent] * (first_new <= index < first_new + ANSWER_WITHIN_LINES)
        given += [RecentSecret(each.label, each.value) for each in before]
        repeats: list[Finding] = []
        if fresh or (background.known and is_new):
            just_given = {canonical(each.value) for each in given}
            just_given |= {canonical(each.value) for each in by_line[index]}
            known = recognise if is_new else fresh.get
            repeats += find_repeats(line, known, just_given, background.is_common)
        if is_new:
            repeats += find_garbled_repeats(line, given[-_MOST_RECENT:])
        wanted = filterfalse(background.is_dismissed, repeats)
        by_line[index] = merge_overlaps(line, chain(by_line[index], wanted))
    return list(chain.from_iterable(by_line))


def _holds(outer: Finding, inner: Finding) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def _by_context(parsed: Sequence[ParsedLine]) -> list[list[Finding]]:
    """The findings of each line that rest on cues and shapes."""
    by_line = []
    questions: deque[list[Cue]] = deque(maxlen=ANSWER_WITHIN_LINES)
    unfinished: Unfinished | None = None
    parts: list[list[Finding]] = [[] for _ in parsed]
    for part in find_split_addresses(parsed):
        parts[part.line].append(part)
    for line in with_run_ons(parsed):
        awaited = sorted(chain.from_iterable(reversed(questions)), key=lambda cue: -cue.strength)
        next_part = unfinished.next_part(line) if unfinished else None
        own_parts = parts[line.index]
        candidates = _candidates(parsed, line, awaited)
        found = merge_overlaps(line, chain(filter(None, [next_part]), own_parts, candidates))
        by_line.append(found)

        if found or any(token.shape is Shape.MASK for token in line.tokens):
            questions.clear()
        questions.append(open_cues(line, found))
        unfinished = unfinished_after(line, found, unfinished)
    return by_line


def _candidates(
    parsed: Sequence[ParsedLine], line: ParsedLine, awaited: Sequence[Cue]
) -> Iterable[Finding]:
    """Every finder's findings, from the finder that is surest of its label to the least."""
    recent = parsed[max(line.index - 2, 0) : line.index]
    named_next = named_later(parsed, line.index)
    asked = any(map(asks_for_address, recent))
    public = max([*map(public_digits_asked, recent), public_digits_named(parsed, line.index)])
    yield from find_keys(line)
    yield from find_addresses(line, asked=asked)
    yield from find_east_asian_addresses(line, asked=asked)
    yield from find_passwords(line, awaited, named_next)
    yield from find_east_asian_passwords(line)
    yield from find_codes(line, awaited, named_next, public=public)
