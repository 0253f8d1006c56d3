"""Reads a scene by asking the model to route it, then each manager's question side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from lapel.reasoning.llm.client import Llm
from lapel.reasoning.llm.facts import extract_facts
from lapel.reasoning.llm.routing import route
from lapel.reasoning.llm.tasks import extract_commitments, extract_how_tos
from lapel.reasoning.reading import Reading, Scene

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
