"""The resource manager: text read from frames, and summaries of documents."""

import re

from lapel.privacy.redaction import BLANK, with_text
from lapel.store import Store
from lapel.text.spans import opening
from lapel.types.kinds import Kind, Resource
from lapel.types.records import Operation, Record, Source
from lapel.types.sightings import SIGHTING_PREFIX, words_read
from lapel.write.managers.record_builder import RecordBuilder
from lapel.write.managers.summaries import Summariser, SummarySubject

_READABLE = re.compile(r"\w{3}|[\u3040-\ud7af]{2}")
_TITLE_LENGTH = 60


def file_frame_text(builder: RecordBuilder, sighting: Record) -> None:
    text = words_read(sighting.text)
    source = Source(sighting.id, len(SIGHTING_PREFIX), len(SIGHTING_PREFIX) + len(text))
    if not _READABLE.search(text.replace(BLANK, "")) or builder.resting_on(source, Resource):
        return
    first_line = text.strip().splitlines()[0]
    fields = Resource(first_line[slice(*opening(first_line, _TITLE_LENGTH))], "frame")
    resource = with_text(builder.draft(Kind.RESOURCE, text, fields, [source]), text)
    builder.put(resource, Operation.ADD, "read from a frame", source)


def summarise_document(store: Store, summariser: Summariser, passage: Record) -> None:
    """A document of one passage needs no summary but that passage's own."""
    assert passage.conversation and isinstance(passage.fields, Resource)
    subject = SummarySubject.load(store, passage.conversation, passage.scope)
    if len(subject.parts) > 1:
        summary = subject.summarised(store, summariser)
        fields = Resource(subject.parts[0].title, "summary", summary=summary.text)
        subject.keep(store, Kind.RESOURCE, summary, fields)
