"""Naming the voices that the hub has heard."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse

from lapel import InputError, Memory, NotFoundError, Record
from lapel.memory import Selection
from lapel.types.inputs import UNKNOWN
from lapel.types.kinds import EventType
from lapel_edge.voices.print_store import is_unnamed
from lapel_edge.voices.roster import NamingResult, Roster, Voice
from lapel_web.logins import Bearer
from lapel_web.pages import filters
from lapel_web.pages.csrf import FormText
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, WebUser
from lapel_web.rest.inputs import Name, RequestModel, body

PAGE_SIZE = 10
_QUOTES = 3
_QUOTED_FROM = timedelta(hours=6)  # before a voice's last turn
_NOTICES = {
    "learned": "Named. Its turns were filed again, and the voice is known from now on.",
    "named": "Named, and its turns were filed again. That was too little speech to know it by.",
    "erased": "The voice print was erased. What was said stays.",
}

router = APIRouter()


@dataclass(frozen=True, slots=True)
class _UnnamedVoice:
    who: str
    """What `Roster.name` takes."""
    label: str
    count: int
    turns: list[Record]


@router.get("/voices")
def voices_page(user: LoggedIn, page: Annotated[int, Query(ge=0)] = 0, did: str = "") -> Response:
    return _render_voices(user, page, notice=_NOTICES.get(did, ""))


def _render_voices(
    user: WebUser,
    page: int = 0,
    *,
    notice: str = "",
    problem: str = "",
    tried: str = "",
    typed: str = "",
) -> Response:
    memory = user.account.memory
    voices = Roster(memory).voices()
    unnamed = [voice for voice in voices if is_unnamed(voice.name)]
    if tried in (names := [voice.name for voice in unnamed]):
        page = names.index(tried) // PAGE_SIZE
    shown = unnamed[page * PAGE_SIZE :][:PAGE_SIZE]
    return render(
        "voices",
        400 if problem else 200,
        user=user,
        enrolled=memory.voices.has_wearer,
        named=[voice for voice in voices if not is_unnamed(voice.name)],
        unnamed=[each for voice in shown for each in _cards_for(memory, voice)],
        page=page,
        has_more=len(unnamed) > (page + 1) * PAGE_SIZE,
        notice=notice,
        problem=problem,
        tried=tried,
        typed=typed,
    )


def _cards_for(memory: Memory, voice: Voice) -> list[_UnnamedVoice]:
    """A card with quotes for the voice. `unknown` may be anybody, so it gets one for each turn."""
    if voice.last is None:
        return []
    selection = Selection(
        event_type=EventType.UTTERANCE,
        speaker=voice.name,
        since=voice.last.at - _QUOTED_FROM,
        until=voice.last.at + timedelta(seconds=1),
    )
    recent = memory.page(selection, 4 * _QUOTES).items
    fullest = sorted(recent, key=lambda turn: -len(turn.text))[:_QUOTES]
    turns = sorted(fullest, key=lambda turn: turn.at)
    if voice.name == UNKNOWN:
        return [_UnnamedVoice(turn.id, "Someone", 1, [turn]) for turn in turns]
    return [_UnnamedVoice(voice.name, filters.who(voice.name), voice.turns, turns)]


@router.post("/voices/name")
def name_form(user: CsrfChecked, who: FormText = "", name: FormText = "") -> Response:
    try:
        naming = Roster(user.account.memory).name(who, name)
    except InputError as error:
        return _render_voices(user, problem=str(error), tried=who, typed=name)
    except NotFoundError:
        return _render_voices(user, problem="That voice has been named or forgotten meanwhile.")
    return RedirectResponse(f"/voices?did={'learned' if naming.seconds else 'named'}", 303)


@router.post("/voices/delete")
def delete_form(user: CsrfChecked, who: FormText = "") -> Response:
    try:
        Roster(user.account.memory).delete(who)
    except NotFoundError:
        return _render_voices(user, problem="That voice has no print any more.")
    return RedirectResponse("/voices?did=erased", 303)


@dataclass(frozen=True, slots=True)
class HeardVoice:
    name: str
    recognised: bool
    turns: int
    last_turn: str | None
    last_heard: datetime | None


@dataclass(frozen=True, slots=True)
class HeardVoices:
    items: list[HeardVoice]


class NewName(RequestModel):
    who: Name
    """A speaker, such as voice-3, or a turn's id."""
    name: Name
    """A person's name, `me` or `unknown`."""


@dataclass(frozen=True, slots=True)
class ErasedPrints:
    deleted: int


@router.get("/api/v1/voices", tags=["hub"])
def list_voices(account: Bearer) -> HeardVoices:
    """The voices that have prints: the wearer, the named ones, then the rest, latest first."""
    return HeardVoices(list(map(_heard, Roster(account.memory).voices())))


def _heard(voice: Voice) -> HeardVoice:
    id, at = (voice.last.id, voice.last.at) if voice.last else (None, None)
    return HeardVoice(voice.name, voice.recognised, voice.turns, id, at)


@router.post("/api/v1/voices/name", tags=["hub"], responses={404: {}})
def name_voice(account: Bearer, new: Annotated[NewName, body(NewName)]) -> NamingResult:
    """Name a voice. Its turns are relabelled and filed again, and it is known from now on."""
    return Roster(account.memory).name(new.who, new.name)


@router.delete("/api/v1/voices", tags=["hub"], responses={404: {}})
def delete_voice(account: Bearer, who: Name) -> ErasedPrints:
    """Erase a speaker's voice prints. What they said stays."""
    return ErasedPrints(Roster(account.memory).delete(who))
