"""Decides whether a turn gives away the wearer's identity or health."""

from collections.abc import Sequence

from lapel.inputs import ME, UNKNOWN, is_numbered
from lapel.reasoning.local import cues
from lapel.reasoning.local.claims import RISK, own_name
from lapel.reasoning.local.clauses import Clause
from lapel.reasoning.local.labels import PERSONAL, Label
from lapel.reasoning.reading import Disclosure


def disclose(clauses: Sequence[Clause], speaker: str) -> Disclosure:
    name = next(filter(None, map(own_name, clauses)), None)
    return Disclosure(any(_exposes(clause, speaker) for clause in clauses), name)


def _exposes(clause: Clause, speaker: str) -> bool:
    risk = 0.0
    if speaker in {ME, UNKNOWN} or is_numbered(speaker):
        risk += clause.exposes_speaker
    if speaker != ME:
        risk += clause.exposes_listener
    if "[me]" in clause.text or (speaker != ME and cues.SECOND_PERSON.match(clause.text)):
        risk = max(risk, sum(clause.chances[each] for each in (*PERSONAL, Label.SENSITIVE)))
    return risk >= RISK
