"""Whether a speaker stands behind a clause, or only asks, supposes or passes it on."""

from lapel.reasoning.local import cues
from lapel.reasoning.local.clauses import Clause
from lapel.reasoning.local.labels import Role

_RETELLING = cues.any_of("said|says|(?:he|she|they) (?:goes|go|went)|(?:'s|was|were|'re) like")
_RETOLD_WITHIN = 150  # characters


def is_asserted(clause: Clause, firmly: bool) -> bool:
    """Not asked or supposed; and, `firmly`, not quoted or put in someone else's mouth either."""
    text = clause.text
    if cues.QUESTION.search(text) or cues.UNREAL.search(text):
        return False
    if not firmly:
        return True
    value = clause.roles.get(Role.OBJECT, clause.span)
    reported = cues.REPORTING.search(clause.turn, clause.span.start, value.end)
    quoted = any(cues.FIRST_PERSON.search(each) for each in cues.QUOTATION.findall(text))
    return not reported and not quoted


def is_retold(clause: Clause) -> bool:
    """Speech has no quotation marks: after "she says", any "I" may be hers."""
    since = max(clause.span.start - _RETOLD_WITHIN, 0)
    return _RETELLING.search(clause.turn, since, clause.span.end) is not None
