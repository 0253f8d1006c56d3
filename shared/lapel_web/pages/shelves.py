"""Arranging a page of facts or resources."""

from collections.abc import Iterable

from lapel.inputs import ME
from lapel.kinds import Fact, Resource
from lapel.records import Record
from lapel.redaction import is_summary


def by_subject(facts: Iterable[Record]) -> dict[str, list[Record]]:
    """The wearer comes first, then whoever and whatever came up last."""
    spellings = {ME: ME}
    groups: dict[str, list[Record]] = {ME: []}
    for record in facts:
        assert isinstance(record.fields, Fact)
        subject = spellings.setdefault(record.fields.subject.casefold(), record.fields.subject)
        groups.setdefault(subject, []).append(record)
    return {subject: records for subject, records in groups.items() if records}


def whole_resources(resources: Iterable[Record]) -> list[Record]:
    """One record for each document: its summary, if that is among them, or else a passage."""
    chosen: dict[str, Record] = {}
    for record in resources:
        assert isinstance(record.fields, Resource)
        document = None if record.fields.resource_type == "frame" else record.conversation
        key = document or record.id
        if key not in chosen or is_summary(record):
            chosen[key] = record
    return list(chosen.values())
