"""Which managers the turns concern."""

from lapel.reasoning.llm.client import Llm, Reply
from lapel.reasoning.llm.transcript import PREAMBLE, transcript
from lapel.reasoning.reading import Scene

_INSTRUCTIONS = f"""{PREAMBLE}Say what the numbered turns hold.
core: the wearer states their own name, identity or health, or gives you a standing instruction.
semantic: a lasting fact or preference about any person, place or thing.
procedural: the steps of how to do something.
commitments: someone promises to do something.
Small talk, questions and suppositions are none of these."""


class Routes(Reply):
    core: bool
    semantic: bool
    procedural: bool
    commitments: bool


def route(llm: Llm, scene: Scene) -> Routes:
    return llm.ask(_INSTRUCTIONS, transcript(scene), Routes)
