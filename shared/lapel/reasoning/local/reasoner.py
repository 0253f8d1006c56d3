"""Reads scenes on the hub, with no LLM."""

from functools import cached_property

from lapel.models.embedder import Embedder
from lapel.reasoning.interface import Disclosure, Reading, Scene
from lapel.reasoning.local.claims import claim
from lapel.reasoning.local.clauses import Parser
from lapel.reasoning.local.commitments import commitments
from lapel.reasoning.local.disclosure import disclose
from lapel.reasoning.local.health import HealthChances, HealthClassifier
from lapel.reasoning.local.how_tos import how_tos
from lapel.reasoning.local.languages import is_written_in, weight_set_for
from lapel.reasoning.local.network import Network
from lapel.reasoning.local.stance import meant
from lapel.reasoning.local.subjects import PlacedClause, resolve_subjects
from lapel.reasoning.local.to_dos import is_a_reminder, marked_to_dos

ASSISTANT = "assistant"


class LocalReasoner:
    """Takes the weights that match the embedder's model, and loads them on first use."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._edition = weight_set_for(embedder.model)
        self.languages = self._edition.languages

    def read(self, scene: Scene) -> Reading:
        turns = [turn for turn in (*scene.earlier, *scene.turns) if turn.speaker != ASSISTANT]
        statements = resolve_subjects([(turn, self._parser.parse(turn.text)) for turn in turns])
        new = {turn.id for turn in scene.turns}
        joined = marked_to_dos(statements)
        taught = list(how_tos([each for each in joined if not each.marked]))
        steps = {each.source for _, told in taught for each in told}
        rest = [each for each in meant(joined) if each.source not in steps]
        claims = (
            claim(each, self.health, overheard=each.turn.id in scene.overheard)
            for each in _may_state_facts(meant(statements), rest)
            if each.turn.id in new
        )
        return Reading(
            claims=tuple(filter(None, claims)),
            how_tos=tuple(how_to for how_to, _ in taught if how_to.sources[-1].id in new),
            commitments=tuple(each for each in commitments(rest) if each.sources[0].id in new),
        )

    def disclosure(self, text: str, speaker: str, overheard: bool = False) -> Disclosure:
        return disclose(self._parser.parse(text), speaker, overheard=overheard)

    def health(self, text: str) -> HealthChances:
        return self._health.classify(text, self._embedder.embed(text))

    def can_judge(self, text: str) -> bool:
        """False for a language that these weights were not trained on."""
        return is_written_in(text, self.languages, self._knows)

    def _knows(self, word: str) -> bool:
        # A multilingual text model also knows words of languages that the heads never saw.
        return self._network.knows(word) or (
            len(self.languages) == 1 and self._embedder.knows(word)
        )

    @cached_property
    def _health(self) -> HealthClassifier:
        return HealthClassifier(self._edition)

    @cached_property
    def _network(self) -> Network:
        return Network.load(self._edition.weights)

    @cached_property
    def _parser(self) -> Parser:
        return Parser(self._embedder, self._network)


def _may_state_facts(said: list[PlacedClause], rest: list[PlacedClause]) -> list[PlacedClause]:
    """The clauses as they were said that are among `rest`, or are part of a reminder in it."""
    plain = {each.source for each in rest if not each.marked}
    reminders = [each.source for each in rest if each.marked and is_a_reminder(each)]
    return [
        each
        for each in said
        if each.source in plain
        or any(r.id == each.turn.id and r.overlaps(*each.clause.span) for r in reminders)
    ]
