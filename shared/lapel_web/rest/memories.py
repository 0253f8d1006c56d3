"""Records: listing, adding, changing and forgetting them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from lapel.memory import Selection, erasures
from lapel.memory.erasures import Erasure
from lapel.privacy.drafts import checked_text
from lapel.recall.filters import aware
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Author, Operation
from lapel.types.sightings import THUMBNAIL_TYPE
from lapel_web.logins import Account, Bearer
from lapel_web.rest.inputs import (
    Count,
    Cursor,
    KeepInCloud,
    KindName,
    Moment,
    Name,
    Private,
    RequestModel,
    Since,
    Speaker,
    Text,
    Until,
    body,
)
from lapel_web.rest.records import AnyRecord, RecordPage, ResponseModel, Stamp, record_model
from lapel_web.views.forget_requests import CLOUD_NOTICE, RequestState, request_statuses
from lapel_web.views.timeline import thumbnail

router = APIRouter(tags=["memories"])


class Change(RequestModel):
    text: Text
    keep_in_cloud: KeepInCloud = False


class Restoring(RequestModel):
    step: int | None = Field(None, ge=0, description="A place in the history, from 0.")
    both: bool = Field(False, description="The fact that replaced this one stays current too.")


class Step(ResponseModel):
    id: str
    operation: Operation
    text: str
    """The record's text after this step."""
    at: Stamp
    reason: str
    author: Author
    source: str | None
    """The id of the turn that caused the step."""


class History(ResponseModel):
    items: list[Step]


class Forgetting(BaseModel):
    """Unknown parameters are refused: a misspelt `dry_run` must not erase anything."""

    model_config = ConfigDict(extra="forbid")

    dry_run: bool = Field(False, description="Only say what would go.")


class Target(Forgetting):
    conversation: Name | None = Field(None, description="A conversation's id.")
    person: Name | None = Field(
        None, description="A name or an id: what they said, and all that has any of their names."
    )
    keep: list[Name] = Field([], description="With `person`: ids of records that are another's.")
    since: Moment | None = None
    until: Moment | None = None


class Erased(ResponseModel):
    erased: list[str]
    """The ids of the records that are gone for good."""
    blanked: list[str]
    """The ids of those that stay, and lost some words."""
    doubtful: list[str]
    """Those of `erased` that may be about someone else of the person's name."""
    request: str | None
    """In the cloud, for a conversation, a person or a time: its id in `/forget-requests`."""
    notice: str
    """In the cloud, what still waits for the hub, to show to the user. Empty on a hub."""


class ForgetRequest(ResponseModel):
    id: str
    what: Literal["record", "conversation", "person", "time"]
    state: RequestState
    """`undelivered` until a hub has synced, then `waiting` for its owner to confirm or decline."""
    asked: Stamp
    answered: Stamp | None


class ForgetRequests(ResponseModel):
    items: list[ForgetRequest]


@router.get("/memories")
def list_memories(
    account: Bearer,
    kind: KindName = "",
    limit: Count = 50,
    cursor: Cursor = "",
    event_type: EventType | None = None,
    speaker: Speaker = None,
    since: Since = None,
    until: Until = None,
    outdated: Annotated[bool, Query(description="Whether retired facts are included.")] = False,
    private: Private = True,
) -> RecordPage:
    """Current records, turns included, newest first."""
    selection = Selection(
        kinds=[Kind.named(kind)] if kind else None,
        event_type=event_type,
        speaker=None if speaker is None else checked_text(speaker, "speaker").strip(),
        since=since,
        until=until,
        outdated=outdated,
        private=private,
    )
    return RecordPage.of(account.memory.page(selection, limit, cursor or None))


@router.delete("/memories", responses={404: {}})
def forget_memories(account: Bearer, target: Annotated[Target, Query()]) -> Erased:
    """Erase for good one of these: a conversation, a person, or the time `since` and `until`."""
    asked = erasures.Target(
        conversation=target.conversation,
        person=target.person,
        since=aware(target.since, "since"),
        until=aware(target.until, "until"),
        keep=tuple(account.view.get(id).id for id in target.keep),
        asker=erasures.Asker.OWNER if account.private else erasures.Asker.TOKEN,
    )
    erasure = account.memory.erasures.forget(asked, dry_run=target.dry_run)
    account.memory.catch_up()
    return _erased(account, erasure)


@router.get("/forget-requests")
def list_forget_requests(account: Bearer) -> ForgetRequests:
    """What was forgotten in the cloud, and whether it has been answered on the hub."""
    items = [
        {
            "id": each.request.id,
            "what": each.request.what,
            "state": each.state,
            "asked": each.asked.isoformat(),
            "answered": each.answered and each.answered.isoformat(),
        }
        for each in request_statuses(account.memory)
        # A hub asks about a single record only if something private rests on it.
        if account.private or each.request.what != "record"
    ]
    return ForgetRequests.model_validate({"items": items})


@router.get("/memories/{id}")
def get_memory(account: Bearer, id: str) -> AnyRecord:
    """One record, even if it is retired."""
    return record_model(account.memory.get(id))


@router.patch("/memories/{id}", responses={409: {}, 507: {}})
def edit_memory(account: Bearer, id: str, change: Annotated[Change, body(Change)]) -> AnyRecord:
    """Change a record's text. The old text stays in its history."""
    record = account.view.get(id)
    if not change.keep_in_cloud:
        account.memory.check_edit_for_cloud(record, change.text)
    return record_model(account.memory.edit(record.id, change.text))


@router.delete("/memories/{id}")
def forget_memory(account: Bearer, id: str, how: Annotated[Forgetting, Query()]) -> Erased:
    """Erase a record for good, with all that derives from it."""
    return _erased(account, account.memory.forget(account.view.get(id).id, dry_run=how.dry_run))


@router.get("/memories/{id}/history")
def get_history(account: Bearer, id: str) -> History:
    """What changed and why, oldest first."""
    steps = account.memory.history(id)
    account.note_read(account.memory.get_all([id]))
    return History.model_validate({"items": [step.to_json() for step in steps]})


@router.post("/memories/{id}/restore")
def restore_memory(
    account: Bearer, id: str, to: Annotated[Restoring, body(Restoring)]
) -> AnyRecord:
    """Bring back a retired fact, or the text after a step, or else the text before this one."""
    return record_model(account.memory.restore(account.view.get(id).id, to.step, both=to.both))


@router.get(
    "/memories/{id}/thumbnail",
    response_class=Response,
    responses={200: {"content": {THUMBNAIL_TYPE: {}}}},
)
def get_thumbnail(account: Bearer, id: str) -> Response:
    """A sighting's picture. The cloud has those that were synced."""
    picture = thumbnail(account.memory, id)
    account.note_read(account.memory.get_all([id]))
    return picture


def _erased(account: Account, erasure: Erasure) -> Erased:
    """List only records that the token may see, or a dry run would reveal private words."""
    erased = [record.id for record in account.audience.filter(erasure.erased)]
    return Erased(
        erased=erased,
        doubtful=[id for id in erased if id in erasure.doubtful],
        blanked=[record.id for record in account.audience.filter(erasure.blanked)],
        request=erasure.request,
        notice="" if account.memory.has_vault else CLOUD_NOTICE,
    )
