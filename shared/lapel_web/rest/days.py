"""What happened when: the timeline, conversations and commitments."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from lapel.errors import NotFoundError
from lapel.memory import Selection
from lapel.types.kinds import EventType
from lapel_web.logins import Bearer
from lapel_web.rest.capture import Gap
from lapel_web.rest.inputs import Count, Cursor, Day, Name, RequestModel, Since, Until, body
from lapel_web.rest.records import (
    AnyRecord,
    RecordPage,
    ResponseModel,
    Stamp,
    record_model,
    record_models,
)
from lapel_web.views.calendar import PARTS, Calendar
from lapel_web.views.timeline import day_page

router = APIRouter(tags=["days"])

AnyDay = Annotated[Day | None, Query(description="In the wearer's zone. Without it, today.")]


class LikelyEvent(ResponseModel):
    id: str
    title: str
    people: list[str]


class Happening(ResponseModel):
    record: AnyRecord
    """A conversation's summary, or a note, lone turn, sighting, mark, commitment or decision."""
    turns: list[AnyRecord]
    """Those of the conversation's turns that fall on this page, oldest first."""
    has_thumbnail: bool
    likely: LikelyEvent | None
    """The calendar event that a conversation probably was."""


class Timeline(ResponseModel):
    day: date
    since: Stamp
    until: Stamp
    items: list[Happening]
    gaps: list[Gap]
    """Those that began within this page's time. A hub counts its quiet hours as muted."""
    next: str | None


class ActiveDay(ResponseModel):
    day: date
    parts: list[Annotated[str, Field(json_schema_extra={"enum": [*PARTS]})]]
    """Those in which anything was remembered."""


class Activity(ResponseModel):
    items: list[ActiveDay]


class Conversation(ResponseModel):
    summary: AnyRecord | None
    """Null for notes, and if it was too private to get one."""
    decisions: list[AnyRecord]
    commitments: list[AnyRecord]
    turns: list[AnyRecord]


class Tick(RequestModel):
    done: bool


@router.get("/timeline")
def get_timeline(
    account: Bearer, day: AnyDay = None, event_type: EventType | None = None, cursor: Cursor = ""
) -> Timeline:
    """One day's conversations, sightings, marks, commitments and gaps, newest first."""
    calendar = Calendar(account.memory)
    span = calendar.day(day or calendar.today)
    page = day_page(account.memory, span, cursor, event_type)
    moments = [each for each in page.entries if not isinstance(each, list)]
    gaps = [gap for each in page.entries if isinstance(each, list) for gap in each]
    return Timeline(
        day=span.date,
        since=span.since.isoformat(),
        until=span.until.isoformat(),
        items=[
            Happening(
                record=record_model(each.record),
                turns=record_models(each.turns),
                has_thumbnail=each.record.id in page.pictured,
                likely=LikelyEvent(id=event.record.id, title=event.title, people=list(event.people))
                if (event := each.likely)
                else None,
            )
            for each in moments
        ],
        gaps=[Gap.model_validate(gap.to_json()) for gap in gaps],
        next=page.earlier,
    )


@router.get("/activity")
def get_activity(account: Bearer, day: AnyDay = None) -> Activity:
    """The calendar of the month that holds a day."""
    calendar = Calendar(account.memory)
    month = calendar.month(day or calendar.today)
    return Activity(items=[ActiveDay(day=d, parts=parts) for d, parts in month.activity.items()])


@router.get("/conversations")
def list_conversations(
    account: Bearer,
    since: Since = None,
    until: Until = None,
    limit: Count = 50,
    cursor: Cursor = "",
) -> RecordPage:
    """The summaries of conversations, newest first. Each has its id in `conversation`."""
    selection = Selection(event_type=EventType.CONVERSATION, since=since, until=until)
    return RecordPage.of(account.memory.page(selection, limit, cursor))


@router.get("/conversations/{id}")
def get_conversation(account: Bearer, id: str) -> Conversation:
    """A transcript, oldest first, by the `conversation` of any of its records."""
    found = account.memory.select(Selection(conversation=id)) if id.isprintable() else []
    if not found:
        raise NotFoundError("No conversation has that id: use a record's `conversation`")
    summaries = (each for each in found if each.event_type is EventType.CONVERSATION)
    return Conversation(
        summary=next(map(record_model, summaries), None),
        decisions=record_models(r for r in found if r.event_type is EventType.DECISION),
        commitments=record_models(r for r in found if r.event_type is EventType.COMMITMENT),
        turns=record_models(each for each in found if each.event_type is EventType.UTTERANCE),
    )


@router.get("/commitments")
def list_commitments(
    account: Bearer,
    done: Annotated[bool, Query(description="Those that are done, not the open ones.")] = False,
    owner: Annotated[Name | None, Query(description="Who is to do them: `me` or a name.")] = None,
    limit: Count = 50,
    cursor: Cursor = "",
) -> RecordPage:
    """Who is to do what, newest first."""
    selection = Selection(event_type=EventType.COMMITMENT, done=done, owner=owner)
    return RecordPage.of(account.memory.page(selection, limit, cursor))


@router.patch("/commitments/{id}")
def tick_commitment(account: Bearer, id: str, tick: Annotated[Tick, body(Tick)]) -> AnyRecord:
    """Tick off a commitment, or open it again."""
    if account.view.get(id).event_type is not EventType.COMMITMENT:
        raise NotFoundError("That memory is not a commitment")
    return record_model(account.memory.complete(id, tick.done))
