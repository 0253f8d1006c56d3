"""The hub's part of the review: the names that are suggested for voices."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from lapel import InputError, Memory, NotFoundError
from lapel.types.inputs import UNKNOWN
from lapel_edge.voices.print_store import is_unnamed
from lapel_edge.voices.roster import Roster, UnlikeWearerError
from lapel_web.pages import filters
from lapel_web.pages.csrf import FormText
from lapel_web.pages.render import render
from lapel_web.pages.review import SuggestedName, render_review
from lapel_web.pages.sessions import CsrfChecked, LoggedIn, WebUser

_VOICES = 10  # the latest; the Voices page has all

router = APIRouter()


@router.get("/review")
def review_with_names(user: LoggedIn, last: str = "", did: str = "") -> Response:
    """It comes before the page that the hub shares with the cloud, which has no voices."""
    return render_review(user, _suggested(user.account.memory), last=last, did=did)


def _suggested(memory: Memory) -> list[SuggestedName]:
    roster = Roster(memory)
    unnamed = [each for each in roster.voices() if is_unnamed(each.name) and each.name != UNKNOWN]
    return [
        SuggestedName(
            voice.name,
            likely.name,
            likely.reason,
            memory.find(likely.turn) if likely.turn else None,
            next(iter(roster.samples(voice, 1)), None),
        )
        for voice in unnamed[:_VOICES]
        if (likely := roster.suggestion(voice))
    ]


@router.post("/review/voices/name")
def keep_name(user: CsrfChecked, who: FormText = "", name: FormText = "") -> Response:
    try:
        Roster(user.account.memory).name(who, filters.speaker_shown_as(name.strip()))
    except UnlikeWearerError:
        fields = {"who": who}
        return render(
            "voice_warning", user=user, action="/voices/name", back="/review", fields=fields
        )
    except (InputError, NotFoundError) as error:
        return _refused(user, error)
    return RedirectResponse("/review?did=named", 303)


@router.post("/review/voices/dismiss")
def dismiss_name(user: CsrfChecked, who: FormText = "", name: FormText = "") -> Response:
    try:
        Roster(user.account.memory).dismiss_name(who, name)
    except (InputError, NotFoundError) as error:
        return _refused(user, error)
    return RedirectResponse("/review?did=unnamed", 303)


def _refused(user: WebUser, error: InputError | NotFoundError) -> Response:
    is_gone = isinstance(error, NotFoundError)
    problem = "That voice has been named or forgotten meanwhile." if is_gone else str(error)
    return render_review(user, _suggested(user.account.memory), problem=problem)
