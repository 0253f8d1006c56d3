"""The review: keeping, editing or dismissing what was suggested from overheard talk."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from lapel import Memory
from lapel.errors import InputError, NotFoundError
from lapel.types.display import shown
from lapel.types.kinds import Verdict
from lapel.types.records import Author, Record
from lapel_web.pages import memories
from lapel_web.pages.csrf import FormText
from lapel_web.pages.memory_detail import Citation, citation
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, WebUser
from lapel_web.views.calendar import Calendar

PAGE_SIZE = 30
MOST_COUNTED = 100
_NOTICES = {
    "named": "Named. Its turns were filed again. The Voices page can undo it.",
    "unnamed": "Dismissed. That name is not suggested for this voice again.",
    "kept": "Kept.",
}
_CHANGED = "That suggestion has changed meanwhile. This is what waits now."

router = APIRouter()


@dataclass(frozen=True, slots=True)
class SuggestedName:
    voice: str
    name: str
    reason: str
    evidence: Record | None
    """The turn that has the name."""
    sample: Record | None
    """A turn in that voice."""


@dataclass(frozen=True, slots=True)
class _Item:
    record: Record
    said: Citation | None

    @property
    def is_waiting(self) -> bool:
        return self.record.author is not Author.USER


@dataclass(frozen=True, slots=True)
class _Group:
    """The suggestions of one conversation."""

    summary: Record | None
    items: list[_Item]


@router.get("/review")
def review(user: LoggedIn, last: str = "", did: str = "") -> Response:
    return render_review(user, last=last, did=did)


def render_review(
    user: WebUser,
    names: Sequence[SuggestedName] = (),
    *,
    last: str = "",
    did: str = "",
    problem: str = "",
) -> Response:
    """`last` was just dealt with. It keeps its place, so that a slip can be put right."""
    memory = user.account.memory
    ids = [each.id for each in memory.review.waiting(PAGE_SIZE)]
    judged = memory.find(last) if last.isalnum() else None
    if judged and judged.sources and judged.author is Author.USER:
        ids.append(judged.id)
    return render(
        "review",
        409 if problem else 200,
        user=user,
        today=Calendar(memory).today,
        groups=_groups(memory, memory.get_all(ids)),
        names=names,
        count=memory.review.count(MOST_COUNTED),
        page_size=PAGE_SIZE,
        notice=_NOTICES.get(did, ""),
        problem=problem,
    )


def _groups(memory: Memory, records: Sequence[Record]) -> list[_Group]:
    """The latest conversation first, and within it in the order in which they were said."""
    turns = {each.id: each for each in memory.get_all(each.sources[0].id for each in records)}
    groups: dict[str | None, _Group] = {}
    for record in records:
        if record.conversation not in groups:
            groups[record.conversation] = _Group(memory.timeline.summary_of(record), [])
        turn = turns.get(record.sources[0].id)
        said = citation(record, turn) if turn else None
        groups[record.conversation].items.append(_Item(record, said))
    return list(groups.values())[::-1]


@router.post("/review/keep")
def keep_all(user: CsrfChecked, ids: FormText = "") -> Response:
    memory = user.account.memory
    with memory.transaction():
        for record in memory.get_all(filter(str.isalnum, ids.split()[:PAGE_SIZE])):
            with suppress(InputError):  # it was dealt with meanwhile
                if not record.verdict:
                    memory.review.keep(record.id)
    return RedirectResponse("/review?did=kept", 303)


@router.post("/review/{id}")
def judge(user: CsrfChecked, id: str, verdict: Annotated[Verdict, Form()]) -> Response:
    review = user.account.memory.review
    try:
        (review.keep if verdict is Verdict.KEPT else review.dismiss)(id)
    except (InputError, NotFoundError):
        return render_review(user, problem=_CHANGED)
    return _back_to(id)


@router.post("/review/{id}/edit")
def edit(user: CsrfChecked, id: str, text: FormText = "", version: FormText = "") -> Response:
    """What needs a question or a notice is left to the memory's own form, with the text kept."""
    memory, text = user.account.memory, text.strip()
    old = memory.get(id)
    if text == shown(old):
        return judge(user, id, Verdict.KEPT)
    response = memories.edit(user, id, text=text, version=version)
    is_plain = response.headers.get("location", "").endswith("did=edited")
    return _back_to(id) if is_plain else response


def _back_to(id: str) -> Response:
    id = quote(id, safe="")
    return RedirectResponse(f"/review?last={id}#s-{id}", 303)
