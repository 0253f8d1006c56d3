"""Decides whether a turn gives away the wearer's identity or health."""

from collections.abc import Sequence

from lapel.inputs import ME, UNKNOWN
from lapel.reasoning.local import cues
from lapel.reasoning.local.claims import SURE, is_asserted
from lapel.reasoning.local.clauses import Clause
from lapel.reasoning.local.labels import FACTS, PERSONAL, About, Label, Role, Stance
from lapel.reasoning.local.wording import as_name
from lapel.reasoning.reading import Disclosure

RISK = 0.25
"""Well under a half: a miss is a leak, while a false alarm only keeps a turn on the hub."""
SURE_OF_NAME = 0.7
"""The name is masked wherever it is heard afterwards, so a wrong one does harm."""


def disclose(clauses: Sequence[Clause], speaker: str) -> Disclosure:
    name = next(filter(None, map(_own_name, clauses)), None)
    return Disclosure(any(_exposes(clause, speaker) for clause in clauses), name)


def _exposes(clause: Clause, speaker: str) -> bool:
    risk = 0.0
    if speaker in {ME, UNKNOWN}:
        risk += clause.exposes_speaker
        # Whatever would be filed in core is private, even if the two heads disagree.
        likeliest = max(FACTS, key=lambda each: (clause.chances[each], each))
        stated = sum(clause.chances[each] for each in FACTS) >= SURE
        if stated and likeliest in PERSONAL and clause.about is About.SPEAKER:
            return True
    if speaker != ME:
        risk += clause.exposes_listener
    if "[me]" in clause.text:
        risk = max(risk, sum(clause.chances[each] for each in (*PERSONAL, Label.SENSITIVE)))
    return risk >= RISK


def _own_name(clause: Clause) -> str | None:
    name = clause.part(Role.OBJECT)
    if (
        clause.chances[Label.NAME] < SURE_OF_NAME
        or clause.about is not About.SPEAKER
        or clause.stance is not Stance.HOLDS
        or Role.ASPECT in clause.roles
        or not name[:1].isalpha()
        or cues.FIRST_PERSON.search(name)
        or not is_asserted(clause, firmly=True)
    ):
        return None
    return as_name(name)
