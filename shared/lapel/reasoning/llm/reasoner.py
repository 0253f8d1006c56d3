"""Reads a scene by asking the model to route it, then each manager's question side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from lapel.reasoning.interface import Reading, Scene
from lapel.reasoning.llm.client import Llm, LlmReply
from lapel.reasoning.llm.facts import extract_facts
from lapel.reasoning.llm.tasks import extract_commitments, extract_how_tos
from lapel.reasoning.llm.transcript import PREAMBLE, transcript

_INSTRUCTIONS = f"""{PREAMBLE}Say what the numbered turns hold.
core: the wearer states their own name, identity or health, or gives you a standing instruction.
semantic: a lasting fact or preference about any person, place or thing.
procedural: the steps of how to do something.
commitments: someone promises to do something.
Small talk, questions and suppositions are none of these."""


class Routes(LlmReply):
    core: bool
    semantic: bool
    procedural: bool
    commitments: bool


def route(llm: Llm, scene: Scene) -> Routes:
    """Which managers the turns concern."""
    return llm.ask(_INSTRUCTIONS, transcript(scene), Routes)


T = TypeVar("T")

SIDE_BY_SIDE = 4


class LlmReasoner:
    def __init__(self, llm: Llm) -> None:
        self._llm = llm

    def read(self, scene: Scene) -> Reading:
        llm = self._llm
        routes = route(llm, scene)
        with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:

            def start(wanted: bool, extract: Callable[[], list[T]]) -> Callable[[], list[T]]:
                return pool.submit(extract).result if wanted else list

            core = start(routes.core, lambda: extract_facts(llm, scene, core=True))
            semantic = start(routes.semantic, lambda: extract_facts(llm, scene, core=False))
            how_tos = start(routes.procedural, lambda: extract_how_tos(llm, scene))
            commitments = start(routes.commitments, lambda: extract_commitments(llm, scene))
            return Reading(list(dict.fromkeys([*core(), *semantic()])), how_tos(), commitments())
