"""A twin is a record that the cloud merged into another, the survivor: two hubs heard the same.
A record that was set aside, so that its turns can be read again, is a twin too.

It is retired rather than erased, because an erasure would win against an edit that the user is
making on an offline hub. Its turns become `STATES` sources of the survivor, and `EXPLAINS` sources
of the twin. So the twin stands for none of their words, yet is erased when any of them are
forgotten.

A suggestion that the user dismissed counts as a twin, so that nothing lists it. It keeps the roles
of its sources, which stops any reading from filing those words again.
"""

from dataclasses import replace

from lapel.types.records import Record, Role


def as_twin(record: Record) -> Record:
    sources = tuple(replace(source, role=Role.EXPLAINS) for source in record.sources)
    return replace(record, sources=sources, valid_until=record.at, replaced_by=None)


def is_twin(record: Record) -> bool:
    if not record.outdated:
        return False
    return record.is_dismissed or {source.role for source in record.sources} == {Role.EXPLAINS}
