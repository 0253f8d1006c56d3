"""How a record whose words a model wrote cites its turns.

A quotation holds only the words of its spans. Generated text may hold any word that the model saw,
so it also cites the whole of each such turn, as `EXPLAINS`. Any change to one then reaches it.
"""

from lapel.types.records import Record, Role


def is_generated(record: Record) -> bool:
    """Whether it cites, as `EXPLAINS`, all of the turn around the span that states it."""
    if not record.sources:
        return False
    stated, *rest = record.sources
    return any(
        each.id == stated.id and each.role is Role.EXPLAINS and each.start == 0
        for each in rest
        if each.end >= stated.end
    )
