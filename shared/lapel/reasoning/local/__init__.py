"""The reasoner that needs no LLM: small trained heads over the text model, and guards in code."""

from lapel.kinds import Fact
from lapel.models.embedder import Embedder
from lapel.reasoning.reading import Disclosure, Reading, Relation, Scene
from lapel.settings import ENGLISH_TEXT_MODEL

__all__ = ["LocalReasoner", "model_for", "relate"]


class LocalReasoner:
    """The interface only: it has no weights yet, and finds nothing."""

    def __init__(self, embedder: Embedder) -> None:
        self.languages = frozenset({"en"})

    def read(self, scene: Scene) -> Reading:
        return Reading()

    def disclosure(self, text: str, speaker: str) -> Disclosure:
        return Disclosure(private=False)

    def can_judge(self, text: str) -> bool:
        return True


def relate(earlier: Fact, later: Fact, earlier_text: str, later_text: str) -> Relation:
    return Relation.UNRELATED


def model_for(language: str) -> str:
    return ENGLISH_TEXT_MODEL
