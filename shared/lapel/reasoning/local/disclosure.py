"""Decides whether a turn gives away the wearer's identity or health."""

from collections.abc import Sequence

from lapel.reasoning.interface import Disclosure
from lapel.reasoning.local import cues
from lapel.reasoning.local.claims import RISK
from lapel.reasoning.local.clauses import Clause
from lapel.reasoning.local.introductions import own_name
from lapel.reasoning.local.labels import PERSONAL, ClauseLabel
from lapel.types.inputs import ME, may_be_wearer


def disclose(clauses: Sequence[Clause], speaker: str, *, overheard: bool) -> Disclosure:
    name = next(filter(None, (own_name(each, overheard=overheard) for each in clauses)), None)
    introduced = name is not None and may_be_wearer(speaker)
    return Disclosure(introduced or any(_exposes(clause, speaker) for clause in clauses), name)


def _exposes(clause: Clause, speaker: str) -> bool:
    risk = 0.0
    if may_be_wearer(speaker):
        risk += clause.exposes_speaker
    if speaker != ME:
        risk += clause.exposes_listener
    if "[me]" in clause.text or (speaker != ME and cues.SECOND_PERSON.match(clause.text)):
        risk = max(risk, sum(clause.chances[each] for each in (*PERSONAL, ClauseLabel.SENSITIVE)))
    return risk >= RISK
