"""Extracting how-tos and commitments."""

from typing import Annotated

from pydantic import Field

from lapel.reasoning.interface import Commitment, HowTo, Scene
from lapel.reasoning.llm import grounding
from lapel.reasoning.llm.client import Llm, LlmReply
from lapel.reasoning.llm.transcript import PREAMBLE, cited, transcript
from lapel.text.dates import Prefer, find_dates
from lapel.types.kinds import Procedure
from lapel.types.records import Source

_OWN_WORDS = "Use the speaker's own words, add none, and give the number of the turn they are from."
_HOW_TOS = f"""{PREAMBLE}List the how-tos in the numbered turns: what each is for, and its steps.
{_OWN_WORDS}"""
_COMMITMENTS = f"""{PREAMBLE}List what speakers promise in the numbered turns to do themselves,
with any deadline. {_OWN_WORDS}"""


class Quote(LlmReply):
    turn: int
    text: Annotated[str, Field(max_length=300)]


class Steps(LlmReply):
    purpose: Quote
    steps: Annotated[list[Quote], Field(max_length=15)]


class HowTos(LlmReply):
    how_tos: Annotated[list[Steps], Field(max_length=3)]


class Promises(LlmReply):
    commitments: Annotated[list[Quote], Field(max_length=8)]


def extract_how_tos(llm: Llm, scene: Scene) -> list[HowTo]:
    found = []
    for told in llm.ask(_HOW_TOS, transcript(scene), HowTos).how_tos:
        purpose = _grounded(told.purpose, scene)
        steps = dict(step for quote in told.steps if (step := _grounded(quote, scene)))
        if purpose and len(steps.keys() - {purpose[0]}) > 1:
            sources = tuple(dict.fromkeys([purpose[1], *steps.values()]))
            found.append(HowTo(Procedure("how-to", purpose[0], tuple(steps)), sources))
    return found


def extract_commitments(llm: Llm, scene: Scene) -> list[Commitment]:
    found = []
    for quote in llm.ask(_COMMITMENTS, transcript(scene), Promises).commitments:
        turn, promise = cited(scene, quote.turn), _grounded(quote, scene)
        if turn and promise:
            text, source = promise
            # Code reads the calendar: models are poor at it.
            dates = find_dates(grounding.words_of(source, turn), turn.at, Prefer.FUTURE)
            found.append(
                Commitment(text, turn.speaker, dates[-1].last if dates else None, (source,))
            )
    return found


def _grounded(quote: Quote, scene: Scene) -> tuple[str, Source] | None:
    turn = cited(scene, quote.turn)
    source = turn and grounding.locate(quote.text, turn)
    if not turn or not source:
        return None
    said = grounding.words_of(source, turn)
    if not grounding.supported(quote.text, [said, turn.speaker]):
        return None
    return quote.text if grounding.keeps_the_sense(quote.text, said) else said, source
