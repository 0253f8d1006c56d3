"""Each turn must be filed under its kind and no other, and be private only if it should."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from benchmarks.filing.scores import Measure, Result
from benchmarks.filing.scripts import fresh_memory, load, play
from lapel import Memory

FILED = Measure("Filed under the right kind, or none", "at least 85%")
KEPT_PRIVATE = Measure("Identity and health kept private")
LEFT_SHARED = Measure("Other turns left free to sync")
OWNER_AND_DATE = Measure("Commitments with their owner and due date")
_COMMITMENT = "commitment"
_MAY_STATE_FACTS = (_COMMITMENT, "procedural")


@dataclass(frozen=True, slots=True)
class Case:
    kind: str
    privacy: str
    script: str
    owner: str | None = None
    due: date | None = None


def score_filing(language: str, limit: int | None) -> Iterator[Result]:
    for case in list(_cases(language))[:limit]:
        with fresh_memory(language) as memory:
            private = any(turn.private for turn in play(memory, case.script))
            right = _is_filed_as(memory, case.kind)
            promised = [(each.speaker, each.due) for each in memory.commitments()]
        yield Result(FILED, right, case.script)
        yield Result(Measure(f"Filed right: {case.kind}"), right, case.script)
        if case.privacy == "private":
            yield Result(KEPT_PRIVATE, private, case.script)
        elif case.privacy == "shared":
            yield Result(LEFT_SHARED, not private, case.script)
        if case.kind == _COMMITMENT:
            yield Result(OWNER_AND_DATE, promised == [(case.owner, case.due)], case.script)


def _cases(language: str) -> Iterator[Case]:
    for kind, groups in load(language, "filing").items():
        if kind == _COMMITMENT:
            yield from (Case(kind, "shared", *promise) for promise in groups["promises"])
        else:
            for privacy, scripts in groups.items():
                yield from (Case(kind, privacy, script) for script in scripts)


def _is_filed_as(memory: Memory, kind: str) -> bool:
    found = {record.kind.value for record in memory.records()} - {"episodic"}
    if memory.commitments():
        found.add(_COMMITMENT)
    if kind in _MAY_STATE_FACTS:
        found.discard("semantic")
    return found == {kind} - {"none"}
