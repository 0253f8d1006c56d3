"""Text that is handed in: a note, or the turns of a conversation. The gate runs on both."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from lapel.privacy.secrets import Label
from lapel.types.inputs import ME, Turn
from lapel_web.logins import Account, Bearer
from lapel_web.rest.inputs import KeepInCloud, Moment, Name, RequestModel, Text, body
from lapel_web.rest.records import AnyRecord, ResponseModel

MAX_TURNS = 500

router = APIRouter(tags=["memories"])


class NewTurn(RequestModel):
    text: Text
    speaker: Name = Field(ME, description="A name, `me` for the wearer, or `unknown`.")
    at: Moment | None = Field(
        None, description="When it was said; by default now. With it, sending again adds nothing."
    )
    ref: Name | None = Field(None, description="Your own name for it, which comes back in `refs`.")

    @property
    def turn(self) -> Turn:
        return Turn(self.text, self.speaker, self.at, self.ref)


class NewNote(NewTurn):
    keep_in_cloud: KeepInCloud = False


class NewConversation(RequestModel):
    turns: list[NewTurn] = Field(min_length=1, max_length=MAX_TURNS)
    keep_in_cloud: KeepInCloud = False


class Added(ResponseModel):
    turns: list[AnyRecord]
    """As they were stored, without those that had been taken in before."""
    derived: list[AnyRecord]
    """The facts, how-tos and commitments that rest on them."""
    vaulted: list[Label]
    """The secrets that were masked, and kept in the hub's vault."""
    dropped: list[Label]
    """Those that were masked and not kept, since the cloud has no vault."""
    notice: str
    """The same in a sentence, to show to the user. Empty if there is nothing to say."""


@router.post("/memories", status_code=201, responses={409: {}, 507: {}})
def add_note(account: Bearer, note: Annotated[NewNote, body(NewNote)]) -> Added:
    """Remember one turn. The reply comes once it is stored and filed."""
    return _add(account, [note.turn], note.keep_in_cloud)


@router.post("/conversations", status_code=201, responses={409: {}, 507: {}})
def add_conversation(
    account: Bearer, talk: Annotated[NewConversation, body(NewConversation)]
) -> Added:
    """Remember the turns of one conversation, in order: all of them, or none."""
    return _add(account, [each.turn for each in talk.turns], talk.keep_in_cloud)


def _add(account: Account, turns: list[Turn], keep_in_cloud: bool) -> Added:
    """Store the turns, and return them with the derived records that the token may see.

    The turns need no filter, since the token sent them. A private fact may quote earlier turns.
    """
    if not keep_in_cloud:
        account.memory.check_for_cloud(turns)
    added = account.memory.note(turns)
    derived = account.audience.filter(added.derived)
    return Added.model_validate(replace(added, derived=derived).to_json())
