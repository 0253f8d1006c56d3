"""Saying in fewer words the facts that had to leave core."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from lapel.reasoning.llm import grounding
from lapel.reasoning.llm.client import Llm, LlmReply
from lapel.reasoning.llm.transcript import PREAMBLE, numbered
from lapel.reasoning.local.terms import terms
from lapel.reasoning.prompt_safety import for_prompt
from lapel.types.records import Record

_INSTRUCTIONS = f"""{PREAMBLE}Merge the numbered facts into as few and as short lines as you can.
Use only their words, and keep every condition, negation and degree.
For each line, list the numbers of the facts that it covers."""


class Line(LlmReply):
    text: Annotated[str, Field(max_length=300)]
    covers: Annotated[list[int], Field(max_length=20)]


class Lines(LlmReply):
    lines: Annotated[list[Line], Field(max_length=10)]


@dataclass(frozen=True, slots=True)
class Digest:
    text: str
    facts: list[Record]


def condense(llm: Llm, facts: Sequence[Record]) -> list[Digest]:
    listed = numbered("facts", (for_prompt(fact.text) for fact in facts))
    digests = []
    for line in llm.ask(_INSTRUCTIONS, listed, Lines).lines:
        covered = [fact for number, fact in enumerate(facts, 1) if number in line.covers]
        texts = [fact.text for fact in covered]
        faithful = grounding.supported(line.text, texts) and all(
            terms(fact.object) <= terms(line.text)
            and grounding.keeps_the_sense(line.text, fact.text)
            for fact in covered
        )
        if faithful and len(line.text) < sum(map(len, texts)):
            digests.append(Digest(line.text, covered))
    return digests
