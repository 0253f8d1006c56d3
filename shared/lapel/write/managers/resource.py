"""The resource manager: text read from frames, and summaries of documents."""

import re

from lapel.privacy.redaction import BLANK, with_text
from lapel.store import Store
from lapel.text.spans import opening
from lapel.types.kinds import Kind, Resource
from lapel.types.records import Operation, Record, Source
from lapel.types.sightings import SIGHTING_PREFIX, words_read
from lapel.write.managers.record_builder import RecordBuilder
from lapel.write.managers.summaries import SummarySubject

_READABLE = re.compile(r"\w{3}|[\u3040-\ud7af]{2}")
_TITLE_LENGTH = 60


def file_frame_text(desk: RecordBuilder, sighting: Record) -> None:
    text = words_read(sighting.text)
    source = Source(sighting.id, len(SIGHTING_PREFIX), len(SIGHTING_PREFIX) + len(text))
    if not _READABLE.search(text.replace(BLANK, "")) or desk.resting_on(source, Resource):
        return
    first_line = text.strip().splitlines()[0]
    fields = Resource(first_line[slice(*opening(first_line, _TITLE_LENGTH))], "frame")
    resource = with_text(desk.draft(Kind.RESOURCE, text, fields, [source]), text)
    desk.put(resource, Operation.ADD, "read from a frame", source)


def summarise_document(store: Store, passage: Record) -> None:
    """A document of one passage needs no summary but that passage's own."""
    assert passage.conversation and isinstance(passage.fields, Resource)
    group = SummarySubject.load(store, passage.conversation, passage.scope)
    if len(group.parts) > 1:
        quotes = group.quotes(store)
        text = " ".join(quote.text for quote in quotes)
        fields = Resource(group.parts[0].title, "summary", summary=text)
        group.keep(store, Kind.RESOURCE, text, fields, quotes)
