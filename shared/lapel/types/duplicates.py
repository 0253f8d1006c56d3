"""A twin is a record that the cloud merged into another, since two hubs had heard the same.

It is retired rather than erased, because an erasure would beat an edit that the user is making on
a hub that is offline. Its turns state the survivor, and only explain the twin: so it stands for
none of their words, yet goes when any of them are forgotten.
"""

from dataclasses import replace

from lapel.types.records import Record, Role


def as_twin(record: Record) -> Record:
    sources = tuple(replace(source, role=Role.EXPLAINS) for source in record.sources)
    return replace(record, sources=sources, valid_until=record.at, replaced_by=None)


def is_twin(record: Record) -> bool:
    return record.outdated and {source.role for source in record.sources} == {Role.EXPLAINS}
