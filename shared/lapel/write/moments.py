"""A moment that the wearer marked, with a tap or a word, in order to find it again."""

from datetime import datetime

from lapel.store import Store
from lapel.types.inputs import ME
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Author, Record


def mark(store: Store, at: datetime) -> Record:
    fields = Episode(EventType.MARK)
    text = "Marked this moment"
    return store.put(
        Record(kind=Kind.EPISODIC, text=text, fields=fields, at=at, speaker=ME, author=Author.USER)
    )
