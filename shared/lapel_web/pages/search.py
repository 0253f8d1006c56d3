"""Asking and searching."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from lapel.errors import InputError
from lapel.memory import Memory, Selection
from lapel.recall.browse import begins_words_of
from lapel.recall.filters import checked_selection
from lapel.types.inputs import ME
from lapel.types.kinds import EventType
from lapel.types.records import Answer, Record
from lapel_web.pages.filters import speaker_shown_as
from lapel_web.pages.render import render
from lapel_web.pages.sessions import LoggedIn
from lapel_web.views.calendar import Calendar, parse_day
from lapel_web.views.timeline import pictured

_HITS = 10
_LAST_PAGE = 10
_LISTED = 50
_LAST_LISTED_PAGE = 10**6
_TURNS_FOR_SUGGESTIONS = 5000
_ALL_TURNS = 10**9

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


@dataclass(frozen=True, slots=True)
class _Found:
    records: Sequence[Record] = ()
    has_more: bool = False
    answer: Answer | None = None
    namesakes: Sequence[str] = ()
    """The other speakers whom the typed name may mean."""


@router.get("/search")
def search(user: LoggedIn, form: Annotated[SearchForm, Depends()], page: int = 1) -> Response:
    memory = user.account.memory
    page = min(max(page, 1), _LAST_PAGE if form.q.strip() else _LAST_LISTED_PAGE)
    try:
        found, problem = _look_up(memory, form, page), ""
    except InputError as error:
        found, problem = _Found(), str(error)
    sources = found.answer.sources if found.answer else ()
    return render(
        "search",
        400 if problem else 200,
        user=user,
        form=form,
        problem=problem,
        answer=found.answer,
        hits=found.records,
        namesakes=found.namesakes,
        speakers=memory.timeline.speakers(Selection(), _TURNS_FOR_SUGGESTIONS),
        pictured=pictured(memory, [*found.records, *sources]),
        page=page,
        more=found.has_more,
    )


def _look_up(memory: Memory, form: SearchForm, page: int) -> _Found:
    if not form.given:
        return _Found()
    selection = _selection(memory, form)
    namesakes: list[str] = []
    if selection.speaker:
        speaker, namesakes = _meant(memory, selection.speaker)
        selection = replace(selection, speaker=speaker)
    words = form.q.strip()
    found = _searched(memory, words, selection, page) if words else _listed(memory, selection, page)
    return replace(found, namesakes=namesakes)


def _selection(memory: Memory, form: SearchForm) -> Selection:
    calendar = Calendar(memory)
    since = calendar.day(parse_day(form.since)).since if form.since else None
    until = calendar.day(parse_day(form.until)).until if form.until else None
    if since and until and since >= until:
        raise InputError("The last day is before the first")
    speaker = speaker_shown_as(form.speaker.strip()) or None
    return checked_selection(form.kind or None, speaker, since, until, private=True)


def _meant(memory: Memory, name: str) -> tuple[str, list[str]]:
    """The speaker whom a name or a part of one means, and the others who fit it."""
    everyone = memory.timeline.speakers(Selection(), _ALL_TURNS)
    fitting = [each for each in everyone if begins_words_of(name, each)]
    exact = [each for each in everyone if each.casefold() == name.casefold()]
    speaker = exact[0] if exact else fitting[0] if len(fitting) == 1 else name
    return speaker, [] if speaker == ME else [each for each in fitting if each != speaker]


def _searched(memory: Memory, words: str, within: Selection, page: int) -> _Found:
    kinds, speaker, since, until = within.kinds, within.speaker, within.since, within.until
    end = page * _HITS
    hits = memory.search(words, end + 1, kinds, speaker=speaker, since=since, until=until)
    found = _Found(hits[end - _HITS : end], len(hits) > end and page < _LAST_PAGE)
    if page > 1:
        return found
    answer = memory.ask(words, kinds=kinds, speaker=speaker, since=since, until=until)
    return replace(found, answer=answer)


def _listed(memory: Memory, selection: Selection, page: int) -> _Found:
    """Filters with no words list the turns, or the memories of a kind, from the oldest."""
    if selection.kinds is None:
        selection = replace(selection, event_type=EventType.UTTERANCE)
    records = memory.timeline.in_order(selection, (page - 1) * _LISTED, _LISTED + 1)
    return _Found(records[:_LISTED], len(records) > _LISTED)
