"""Asking and searching."""

from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from lapel.errors import InputError
from lapel.memory import Memory
from lapel.types.records import Answer, Hit
from lapel_web.pages.filters import speaker_shown_as
from lapel_web.pages.render import render
from lapel_web.pages.sessions import LoggedIn
from lapel_web.views.calendar import Calendar, parse_day
from lapel_web.views.timeline import pictured

_HITS = 10
_LAST_PAGE = 10

router = APIRouter()


@dataclass(frozen=True, slots=True)
class SearchForm:
    """The form, as it was typed."""

    q: str = ""
    kind: str = ""
    speaker: str = ""
    since: str = ""
    until: str = ""
    """The last day that counts."""

    @property
    def given(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value.strip()}


@router.get("/search")
def search(user: LoggedIn, form: Annotated[SearchForm, Depends()], page: int = 1) -> Response:
    memory, page = user.account.memory, min(max(page, 1), _LAST_PAGE)
    try:
        answer, hits = _look_up(memory, form, page)
        problem = ""
    except InputError as error:
        answer, hits, problem = None, [], str(error)
    shown = hits[(page - 1) * _HITS : page * _HITS]
    return render(
        "search",
        400 if problem else 200,
        user=user,
        form=form,
        problem=problem,
        answer=answer,
        hits=shown,
        pictured=pictured(memory, [*shown, *(answer.sources if answer else ())]),
        page=page,
        more=len(hits) > page * _HITS and page < _LAST_PAGE,
    )


def _look_up(memory: Memory, form: SearchForm, page: int) -> tuple[Answer | None, list[Hit]]:
    if not (words := form.q.strip()):
        return None, []
    calendar, kinds = Calendar(memory), form.kind or None
    speaker = speaker_shown_as(form.speaker.strip()) or None
    since = calendar.day(parse_day(form.since)).since if form.since else None
    until = calendar.day(parse_day(form.until)).until if form.until else None
    if since and until and since >= until:
        raise InputError("The last day is before the first")
    count = page * _HITS + 1
    hits = memory.search(words, count, kinds, speaker=speaker, since=since, until=until)
    if page > 1:
        return None, hits
    return memory.ask(words, kinds=kinds, speaker=speaker, since=since, until=until), hits
