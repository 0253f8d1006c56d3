"""Text that a hub would keep private is stored in the cloud only if its sender says so."""

from collections.abc import Iterable, Sequence
from functools import partial

from lapel.errors import LapelError
from lapel.privacy.masks import mask_secrets
from lapel.privacy.metadata_statements import Pair, statements_in
from lapel.privacy.secrets import Background, Line
from lapel.reasoning.local import LocalReasoner
from lapel.store.metadata import Metadata
from lapel.types.inputs import ME, Origin, Turn

_OF_HEALTH = 0.2
"""A low threshold: it only picks the error's wording, for text already judged private."""
_BY_ITSELF = 0.5


class ConsentError(LapelError):
    def __init__(self, topic: str) -> None:
        super().__init__(
            f"Nothing was stored: this seems to be about your {topic}, and whoever runs the cloud "
            "could read it. Add it on your hub, where it stays, "
            "or send it again with `keep_in_cloud` set to true"
        )
        self.topic = topic


def require_consent(reasoner: LocalReasoner, turns: Sequence[Turn], metadata: Metadata) -> None:
    stated = statements_in(metadata, partial(_names_health, reasoner))
    said = [*_without_secrets(turns), *((each, ME) for each in stated)]
    if any(_is_health(reasoner, *each) for each in said):
        raise ConsentError("health")
    if any(reasoner.disclosure(*each).private for each in said):
        raise ConsentError("identity or health")


def _without_secrets(turns: Sequence[Turn]) -> Iterable[tuple[str, str]]:
    """Each turn's masked text and its speaker. Secrets need no consent: they are dropped anyway."""
    lines = [Line(turn.text, turn.speaker, Origin.TYPED) for turn in turns]
    masked = mask_secrets(lines, 0, Background()) if lines else []
    return ((each.text, turn.speaker) for each, turn in zip(masked, turns, strict=True))


def _names_health(reasoner: LocalReasoner, pair: Pair) -> bool:
    """Whether the key or the value by itself is about health.

    The whole statement is not used: "My severity is high" sounds ill only because of its "my".
    """
    chances = (reasoner.health(f"I have {words}.") for words in pair)
    return any(max(each.speaker, each.listener) >= _BY_ITSELF for each in chances)


def _is_health(reasoner: LocalReasoner, text: str, speaker: str) -> bool:
    if not reasoner.disclosure(text, speaker).private:
        return False
    chances = reasoner.health(text)
    return chances.speaker + chances.listener >= _OF_HEALTH
