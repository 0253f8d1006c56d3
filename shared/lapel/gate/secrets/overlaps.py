"""Turns the finders' overlapping claims into findings that lie apart."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace

from lapel.gate.secrets.findings import Finding, Label
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.tokens import Shape


def settle(reading: Reading, claims: Iterable[Finding]) -> list[Finding]:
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
    masks = [token for token in reading.tokens if token.shape in (Shape.MASK, Shape.ME)]
    ends = [mask.end for mask in masks]
    settled = []
    for _, found in merged:
        following = bisect_right(ends, found.start)
        if following < len(masks) and masks[following].start < found.end:
            found = replace(found, end=masks[following].start, value="")
        if found.start < found.end:
            settled.append(
                replace(found, value=found.value or reading.text[found.start : found.end])
            )
    return settled
