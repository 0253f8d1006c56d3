"""What became of text that was handed in: what was stored, and which secrets were taken out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lapel.privacy.redaction import is_summary
from lapel.privacy.secrets import Label
from lapel.store import Store
from lapel.types.kinds import Kind
from lapel.types.records import Record


@dataclass(frozen=True, slots=True)
class Added:
    turns: list[Record]
    """As stored. Empty if they had been taken in before."""
    derived: list[Record]
    """The facts, commitments and how-tos that they state, or say again."""
    vaulted: tuple[str, ...] = ()
    """The label of each secret that was masked and moved to the vault."""
    dropped: tuple[str, ...] = ()
    """The label of each secret that was masked and not kept, as there is no vault here."""

    @property
    def notice(self) -> str:
        """What to tell whoever wrote it about its secrets; empty if it had none."""
        if self.dropped:
            return (
                f"Masked and dropped: {_listed(self.dropped)}. The cloud has no vault, so to keep "
                "a secret, add it on the hub."
            )
        return f"Masked and moved to the vault: {_listed(self.vaulted)}." if self.vaulted else ""

    def to_json(self) -> dict[str, Any]:
        return {
            "turns": [each.to_json() for each in self.turns],
            "derived": [each.to_json() for each in self.derived],
            "vaulted": list(self.vaulted),
            "dropped": list(self.dropped),
            "notice": self.notice,
        }


def added(store: Store, turns: list[Record], labels: tuple[str, ...], *, has_vault: bool) -> Added:
    resting = store.dependents(*(turn.id for turn in turns))
    derived = [each for each in resting if each.kind is not Kind.VAULT and not is_summary(each)]
    return Added(turns, derived, *((labels, ()) if has_vault else ((), labels)))


def labels_masked(before: Sequence[str], after: Sequence[str]) -> tuple[str, ...]:
    """The labels of the placeholders that the texts have gained."""

    def counted(texts: Sequence[str]) -> Counter[str]:
        return Counter({s.value: sum(text.count(s.placeholder) for text in texts) for s in Label})

    return tuple((counted(after) - counted(before)).elements())


def _listed(labels: Sequence[str]) -> str:
    return ", ".join(dict.fromkeys(labels))
