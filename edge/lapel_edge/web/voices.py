"""Naming the voices that the hub has heard."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import RedirectResponse

from lapel import InputError, NotFoundError, Record
from lapel.types.inputs import UNKNOWN
from lapel_edge.voices.print_store import is_unnamed
from lapel_edge.voices.roster import NamingResult, Roster, UnlikeWearerError, Voice
from lapel_edge.voices.suggestions import Suggestion
from lapel_edge.voices.undo import Naming, Undone, namings, undo
from lapel_web.logins import Bearer
from lapel_web.pages import filters
from lapel_web.pages.csrf import FormText
from lapel_web.pages.memories import render_memory
from lapel_web.pages.render import render
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, WebUser
from lapel_web.rest.inputs import Name, RequestModel, body

PAGE_SIZE = 10
_QUOTES = 3
_NAMINGS_SHOWN = 10
_NOTICES = {
    "learned": "Named. Its turns were filed again, and the voice is known from now on.",
    "named": "Named, and its turns were filed again. That was too little speech to know it by.",
    "erased": "The voice print was erased. What was said stays.",
    "undone": "Undone. Its turns have their speakers back, and were filed again.",
}

Ticked = Annotated[bool, Form()]

router = APIRouter()


@dataclass(frozen=True, slots=True)
class _UnnamedVoice:
    who: str
    """What `Roster.name` takes."""
    label: str
    count: int
    turns: list[Record]
    suggestion: Suggestion | None = None


@router.get("/voices")
def voices_page(
    user: LoggedIn, page: Annotated[int, Query(ge=0)] = 0, did: str = "", person: str = ""
) -> Response:
    return _render_voices(user, page, did=did, person=person)


def _render_voices(
    user: WebUser,
    page: int = 0,
    *,
    did: str = "",
    problem: str = "",
    tried: str = "",
    typed: str = "",
    person: str = "",
) -> Response:
    memory = user.account.memory
    roster = Roster(memory)
    voices = roster.voices()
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
        unnamed=[each for voice in shown for each in _cards_for(roster, voice)],
        namings=namings(memory, _NAMINGS_SHOWN),
        person=person,
        page=page,
        has_more=len(unnamed) > (page + 1) * PAGE_SIZE,
        notice=_NOTICES.get(did, ""),
        just_named=did in ("learned", "named"),
        problem=problem,
        tried=tried,
        typed=typed,
    )


def _cards_for(roster: Roster, voice: Voice) -> list[_UnnamedVoice]:
    """A card with quotes for the voice. `unknown` may be anybody, so it gets one for each turn."""
    turns = roster.samples(voice, _QUOTES)
    if voice.name == UNKNOWN:
        return [_UnnamedVoice(turn.id, "Someone", 1, [turn]) for turn in turns]
    label = filters.who(voice.name)
    return [_UnnamedVoice(voice.name, label, voice.turns, turns, roster.suggestion(voice))]


@router.post("/voices/name")
def name_form(
    user: CsrfChecked, who: FormText = "", name: FormText = "", anyway: Ticked = False
) -> Response:
    try:
        naming = Roster(user.account.memory).name(who, _speaker(name), anyway=anyway)
    except UnlikeWearerError:
        return _warning(user, "/voices/name", "/voices", who=who)
    except InputError as error:
        return _render_voices(user, problem=str(error), tried=who, typed=name)
    except NotFoundError:
        return _render_voices(user, problem="That voice has been named or forgotten meanwhile.")
    return RedirectResponse(f"/voices?did={'learned' if naming.seconds else 'named'}", 303)


@router.post("/voices/turn")
def speaker_form(
    user: CsrfChecked,
    who: FormText = "",
    name: FormText = "",
    whole: Ticked = False,
    anyway: Ticked = False,
) -> Response:
    """From a turn's own page. It corrects that turn alone, or names its `whole` voice."""
    back = f"/memories/{quote(who, safe='')}"
    try:
        Roster(user.account.memory).name(who, _speaker(name), anyway=anyway, only=not whole)
    except UnlikeWearerError:
        return _warning(user, "/voices/turn", back, who=who, whole=whole)
    except InputError as error:
        return render_memory(user, who, problem=str(error))
    return RedirectResponse(f"{back}?did=relabelled", 303)


def _speaker(typed: str) -> str:
    return filters.speaker_shown_as(typed.strip())


def _warning(user: WebUser, action: str, back: str, **fields: object) -> Response:
    return render("voice_warning", user=user, action=action, back=back, fields=fields)


@router.post("/voices/undo")
def undo_form(user: CsrfChecked, number: Annotated[int, Form()]) -> Response:
    try:
        undo(user.account.memory, number)
    except NotFoundError:
        return _render_voices(user, problem="That naming has been undone or forgotten meanwhile.")
    return RedirectResponse("/voices?did=undone", 303)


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
    person: str | None
    """The id of the person whose voice it is."""
    suggestion: Suggestion | None


@dataclass(frozen=True, slots=True)
class HeardVoices:
    items: list[HeardVoice]


class NewName(RequestModel):
    who: Name
    """A speaker, such as voice-3, or a turn's id."""
    name: Name
    """A person's name, `me` or `unknown`."""
    only: bool = False
    """Correct that turn alone, and learn nothing from it."""
    anyway: bool = False
    """Take it as `me` even if it is unlike the enrolment."""


@dataclass(frozen=True, slots=True)
class Namings:
    items: list[Naming]


@dataclass(frozen=True, slots=True)
class ErasedPrints:
    deleted: int


@router.get("/api/v1/voices", tags=["hub"])
def list_voices(account: Bearer) -> HeardVoices:
    """The voices that have prints: the wearer, the named ones, then the rest, latest first."""
    roster = Roster(account.memory)
    return HeardVoices([_heard(each, roster.suggestion(each)) for each in roster.voices()])


def _heard(voice: Voice, suggestion: Suggestion | None) -> HeardVoice:
    id, at = (voice.last.id, voice.last.at) if voice.last else (None, None)
    person = voice.person.id if voice.person else None
    return HeardVoice(voice.name, voice.recognised, voice.turns, id, at, person, suggestion)


@router.post("/api/v1/voices/name", tags=["hub"], responses={404: {}})
def name_voice(account: Bearer, new: Annotated[NewName, body(NewName)]) -> NamingResult:
    """Name a voice. Its turns are relabelled and filed again, and it is known from now on."""
    return Roster(account.memory).name(new.who, new.name, anyway=new.anyway, only=new.only)


@router.get("/api/v1/voices/namings", tags=["hub"])
def list_namings(account: Bearer) -> Namings:
    """The namings that can be undone, latest first."""
    return Namings(namings(account.memory))


@router.delete("/api/v1/voices/namings/{number}", tags=["hub"], responses={404: {}})
def undo_naming(account: Bearer, number: int) -> Undone:
    """Undo a naming: its turns get their speakers back, and what it taught is dropped."""
    return undo(account.memory, number)


@router.delete("/api/v1/voices", tags=["hub"], responses={404: {}})
def delete_voice(account: Bearer, who: Name) -> ErasedPrints:
    """Erase a speaker's voice prints. What they said stays."""
    return ErasedPrints(Roster(account.memory).delete(who))
