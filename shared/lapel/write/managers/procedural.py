"""The procedural manager: how-tos, which may go on over several turns and calls."""

from dataclasses import replace

from lapel.reasoning.interface import HowTo
from lapel.store.facts import same_how_tos
from lapel.types.duplicates import is_twin
from lapel.types.kinds import Kind, Procedure
from lapel.types.records import Author, Operation, Record
from lapel.write.managers.record_builder import RecordBuilder


def procedure_text(procedure: Procedure) -> str:
    steps = (f"{number}. {step}" for number, step in enumerate(procedure.steps, 1))
    return "\n".join([procedure.description, *steps])


def file_how_to(builder: RecordBuilder, how_to: HowTo) -> None:
    new = builder.draft(
        Kind.PROCEDURAL, procedure_text(how_to.procedure), how_to.procedure, how_to.sources
    )
    added = [source for source in how_to.sources if not builder.resting_on(source, Procedure)]
    if not added:
        return
    begun = [known for source in how_to.sources for known in builder.resting_on(source, Procedure)]
    known = builder.store.get(begun[-1].id) if begun else None
    if known and known.author is not Author.USER and (known.private or not new.private):
        assert isinstance(known.fields, Procedure)
        # The reasoner sees only the last few turns, so the first steps may be in the record alone.
        steps = tuple(dict.fromkeys([*known.fields.steps, *how_to.procedure.steps]))
        whole = replace(known.fields, steps=steps)
        sources = (*known.sources, *added)
        longer = replace(known, text=procedure_text(whole), fields=whole, sources=sources)
        builder.put(longer, Operation.UPDATE, "more steps followed", added[0])
    elif same := _same_text(builder, new):
        builder.repeat(same, new)
    else:
        builder.put(new, Operation.ADD, "a how-to", how_to.sources[0])


def _same_text(builder: RecordBuilder, new: Record) -> Record | None:
    return next((each for each in same_how_tos(builder.store, new) if not is_twin(each)), None)
