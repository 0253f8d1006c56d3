"""From a question to the query that answers it."""

import re
from datetime import datetime

from lapel.errors import ModelError
from lapel.models.embedder import Embedder
from lapel.recall.answers.record.conversations import about_conversations
from lapel.recall.answers.record.events import about_events, titled_meeting
from lapel.recall.answers.record.query import query_for
from lapel.recall.answers.record.router import Intent, route
from lapel.recall.answers.record.to_dos import about_to_dos, briefing
from lapel.recall.answers.record.wording import phrase
from lapel.store import Selection, Store
from lapel.store.public import public_view
from lapel.types.kinds import Kind
from lapel.types.records import Answer

_LONGEST = 300  # characters
_OF_ONE_MEETING = (Intent.ABOUT, Intent.DECIDED, Intent.WHO)
_NO_APOSTROPHE = re.compile(r"\b(what|when|where|who|how|today|tomorrow)s\b", re.IGNORECASE)
_MY_AGENDA = re.compile(
    r"^\s*(?:what(?:['’]s| is)(?: on)? |show (?:me )?)?(?:my |(to(?:day|morrow))['’]s )?"
    r"(?:agenda|schedule|calendar|diary)"
    r"(?=\W*$| (?:(?:for|on) )?(?:(?:this|next) week|today|tomorrow|[a-z]+day)\b)",
    re.IGNORECASE,
)


def from_record(
    store: Store, embedder: Embedder, question: str, now: datetime, within: Selection
) -> Answer | None:
    """The answer from the records `within`, or None if it is for a search to find."""
    if len(question) > _LONGEST or not (within.kinds is None or Kind.EPISODIC in within.kinds):
        return None
    question = _NO_APOSTROPHE.sub(r"\1's", question)
    question = _MY_AGENDA.sub(lambda m: phrase("What's on my calendar", m[1]), question)
    now = now if now.tzinfo else now.astimezone()
    store = store if within.private else public_view(store)
    if planned := about_events(store, question, now, within):
        return planned
    try:
        intent = route(question, embedder)
        if intent is Intent.NONE and (title := titled_meeting(store, question, now, within)):
            before, after = question[: title.start(1)], question[title.end(1) :]
            if (meant := route(f"{before}meeting{after}", embedder)) in _OF_ONE_MEETING:
                intent, question = meant, f"{before}{title[1].lower()} meeting{after}"
    except ModelError:
        return None
    if intent is Intent.NONE:
        return None
    # One speaker's turns show neither whom they were with nor a conversation's summary.
    if within.speaker and not intent.is_of_tasks:
        return None
    query = query_for(store, intent, question, now, within)
    if query is None:
        return None
    if intent is Intent.BRIEF:
        return briefing(query)
    return about_to_dos(query) if intent.is_of_tasks else about_conversations(query)
