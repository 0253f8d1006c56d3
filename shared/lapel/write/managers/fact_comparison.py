"""How two facts about one subject stand to each other: by rule, or by an LLM that code checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lapel.reasoning.interface import Decision, Relation
from lapel.reasoning.llm.grounding import keeps_the_sense
from lapel.reasoning.local import relate
from lapel.reasoning.local.labels import ClauseLabel
from lapel.reasoning.local.slots import same_field
from lapel.reasoning.local.terms import terms
from lapel.types.kinds import Fact
from lapel.types.records import Operation, Record

Judge = Callable[[Record, Record], Relation]

_ONE_AT_A_TIME = frozenset(
    {
        *(
            ClauseLabel.NAME,
            ClauseLabel.AGE,
            ClauseLabel.BIRTHDAY,
            ClauseLabel.RELIGION,
            ClauseLabel.PARTNER,
            ClauseLabel.DRIVES,
        ),
        *(
            ClauseLabel.LIVES_IN,
            ClauseLabel.WORKS_AT,
            ClauseLabel.PARKED_AT,
            ClauseLabel.LOCATED_AT,
        ),
        *(ClauseLabel.SCHEDULED, ClauseLabel.COSTS),
    }
)
_ONE_PER_ASPECT = frozenset(
    {ClauseLabel.FAVOURITE, ClauseLabel.MEASURE, ClauseLabel.ATTRIBUTE, ClauseLabel.CONTACT}
)


def relation(earlier: Record, later: Record) -> Relation:
    # The caller knows that both are about one entity, though perhaps under two names.
    before = replace(_fact(earlier), subject=later.subject)
    how = relate(before, _fact(later), earlier.text, later.text)
    if how is Relation.REPEATS and _adds_a_surname(earlier, later):
        return Relation.REFINES
    return how


def _adds_a_surname(earlier: Record, later: Record) -> bool:
    """Keeping the full name is what tells this person from the next who shares the first."""
    return later.subject.startswith(f"{earlier.subject} ") and terms(earlier.text) < terms(
        later.text
    )


@dataclass(frozen=True, slots=True)
class Checked:
    """An LLM's decision about `new`, which counts only as far as the facts bear it out."""

    decision: Decision
    new: Record
    same_words: Sequence[Record]
    """What another reasoner made of the span that `new` comes from."""

    def relation(self, earlier: Record, later: Record) -> Relation:
        known = earlier if later is self.new else later
        ruled = relation(earlier, later)
        if ruled in (Relation.REPEATS, Relation.REFINES):
            return ruled
        if known.id != self.decision.target:
            return Relation.UNRELATED
        if self.decision.operation is Operation.NOOP:
            return Relation.REPEATS if _says_all(known, self.new) else Relation.UNRELATED
        if self.decision.operation is Operation.UPDATE and _says_all(self.new, known):
            return Relation.REFINES
        contradicts = ruled is Relation.REPLACES or _one_slot(_fact(earlier), _fact(later))
        return Relation.REPLACES if contradicts and self._trusted(known) else Relation.UNRELATED

    def _trusted(self, known: Record) -> bool:
        """A sentence does not contradict itself, and a mislabelled fact retires nothing."""
        twins = [each for each in self.same_words if terms(self.new.object) <= terms(each.text)]
        agreed = all(same_field(_fact(twin), _fact(self.new)) for twin in twins)
        return agreed and all(each.id != known.id for each in self.same_words)


def _fact(record: Record) -> Fact:
    assert isinstance(record.fields, Fact)
    return record.fields


def _says_all(record: Record, of: Record) -> bool:
    wanted = terms(f"{of.object} {of.condition}")
    related = same_field(_fact(record), _fact(of)) and keeps_the_sense(record.text, of.text)
    return related and bool(wanted) and wanted <= terms(record.text)


def _one_slot(earlier: Fact, later: Fact) -> bool:
    """Likes, hobbies, allergies and relatives coexist, whatever a model says."""
    if earlier.predicate != later.predicate or terms(earlier.aspect) != terms(later.aspect):
        return False
    if terms(earlier.object) == terms(later.object):
        return earlier.negated != later.negated
    single = later.predicate in _ONE_AT_A_TIME or (
        later.predicate in _ONE_PER_ASPECT and bool(later.aspect)
    )
    plain = not (earlier.negated or later.negated or earlier.condition or later.condition)
    return single and plain
