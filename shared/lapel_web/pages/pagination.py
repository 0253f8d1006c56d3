"""Each list reads one page of records, however many there are."""

from lapel.memory import Selection
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Page
from lapel_web.pages.sessions import Visitor

PAGE_SIZE = 100


def page_of(
    visitor: Visitor,
    kind: Kind,
    cursor: str = "",
    *,
    event_type: EventType | None = None,
    outdated: bool = False,
) -> Page:
    selection = Selection(kinds=[kind], event_type=event_type, outdated=outdated)
    return visitor.account.memory.page(selection, PAGE_SIZE, cursor)
