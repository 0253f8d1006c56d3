"""Showing what has left the hub."""

from fastapi import APIRouter, Response

from lapel.recall.sent_log import SentState
from lapel.settings import Settings
from lapel.sync import what_leaves
from lapel_edge import uplink
from lapel_edge.notifications.addresses import Notifications
from lapel_edge.notifications.feed import ToDoFeed
from lapel_web.logins import Bearer
from lapel_web.pages.render import render
from lapel_web.pages.sessions import LoggedIn
from lapel_web.rest.inputs import Count, Cursor
from lapel_web.rest.records import AnyRecord, ResponseModel, record_model

PAGE_SIZE = 50

router = APIRouter()


class SharedRecord(ResponseModel):
    id: str
    record: AnyRecord | None
    """As it stands on the hub. Null for an erasure."""
    waiting: bool
    """Whether the cloud has yet to hear of its latest change."""


class SharedPage(ResponseModel):
    cloud: str | None
    """The address of the cloud with which the hub is paired."""
    link: uplink.LinkState | None
    """Null if it has never been paired."""
    policy: str
    """What leaves and what stays, in words."""
    items: list[SharedRecord]
    next: str | None
    """The `cursor` of the following page. A page may be short and still have one."""


@router.get("/shared")
def shared_page(user: LoggedIn, state: SentState = SentState.SENT, cursor: str = "") -> Response:
    memory = user.account.memory
    pairing, settings = uplink.pairing(memory), Settings.load(memory.home)
    listed, llm = pairing or memory.sync.has_sent(), settings.llm
    return render(
        "shared",
        user=user,
        cloud=pairing and pairing.url,
        link=uplink.link_state(memory),
        llm=llm if llm.url and (llm.remote or not (llm.on_loopback and llm.trusted)) else None,
        notified=Notifications(memory).addresses(),
        has_feed=ToDoFeed(memory).is_on,
        policy=what_leaves(settings),
        held_back=uplink.held_back(memory),
        state=state,
        cursor=cursor,
        page=memory.sync.sent_log(state, PAGE_SIZE, cursor) if listed else None,
    )


@router.get("/api/v1/shared", tags=["hub"])
def list_shared(
    account: Bearer,
    state: SentState = SentState.SENT,
    limit: Count = PAGE_SIZE,
    cursor: Cursor = "",
) -> SharedPage:
    """The records that the cloud has, that wait to go, or that were withdrawn; newest first."""
    memory = account.memory
    pairing, page = uplink.pairing(memory), memory.sync.sent_log(state, limit, cursor)
    return SharedPage(
        cloud=pairing.url if pairing else None,
        link=uplink.link_state(memory),
        policy=what_leaves(Settings.load(memory.home)),
        items=[
            SharedRecord(
                id=each.id,
                record=record_model(each.record) if each.record else None,
                waiting=each.waiting,
            )
            for each in page.items
        ],
        next=page.next,
    )
