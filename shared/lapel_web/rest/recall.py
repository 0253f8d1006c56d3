"""Finding things out: search, questions, context for a prompt, a recap and a brief."""

from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Query

from lapel.privacy.audiences import Audience
from lapel.recall.context import DEFAULT_TOKENS, tagged
from lapel_web.logins import Bearer
from lapel_web.rest.inputs import Count, KindName, Name, Private, Since, Speaker, Until
from lapel_web.rest.records import AnyHit, AnyRecord, ResponseModel

router = APIRouter(tags=["recall"])


class Hits(ResponseModel):
    items: list[AnyHit]


class Answer(ResponseModel):
    found: bool
    """False if the memory does not hold the answer."""
    text: str
    sources: list[AnyHit]


class Context(ResponseModel):
    text: str
    """A line for each memory, within tags such as `<semantic_memory>`."""


class Recap(ResponseModel):
    day: date
    conversations: list[AnyRecord]
    """Each one's summary, or its first turn if it has none."""
    notes: list[AnyRecord]
    """What the wearer typed or told Lapel outside any conversation."""
    people: list[str]
    decisions: list[AnyRecord]
    commitments: list[AnyRecord]
    """Those that were made on the day, or fall due on it."""
    facts: list[AnyRecord]


class BriefedPerson(ResponseModel):
    id: str
    name: str
    names: list[str]
    roles: list[str]
    could_be: list[str]
    """Empty, since a name that fits several people is refused."""


class Brief(ResponseModel):
    person: BriefedPerson
    last_met: datetime | None
    conversations: list[AnyRecord]
    """The latest five in which they spoke, newest first: each one's summary, or else a turn."""
    their_commitments: list[AnyRecord]
    """The open ones that they are to do, the soonest due first."""
    my_commitments: list[AnyRecord]
    """The wearer's open ones that concern them."""
    overdue: list[str]
    """The ids of those commitments whose day has passed."""
    decisions: list[AnyRecord]
    """The latest ten from conversations with them, newest first."""
    facts: list[AnyRecord]
    """The current ones, newest first."""


@router.get("/search")
def search(
    account: Bearer,
    q: str,
    k: Count = 10,
    kind: KindName = "",
    speaker: Speaker = None,
    since: Since = None,
    until: Until = None,
    private: Private = True,
    thorough: Annotated[bool, Query(description="Slower: it also reranks the best.")] = False,
) -> Hits:
    """The closest records by words and by meaning, best first. Retired facts are included."""
    hits = account.memory.search(
        q,
        k,
        kind or None,
        thorough=thorough,
        speaker=speaker,
        since=since,
        until=until,
        private=private,
    )
    return Hits.model_validate({"items": [hit.to_json() for hit in hits]})


@router.get("/ask")
def ask(
    account: Bearer,
    q: str,
    kind: KindName = "",
    speaker: Speaker = None,
    since: Since = None,
    until: Until = None,
    private: Private = True,
) -> Answer:
    """A short answer with its sources."""
    answer = account.memory.ask(
        q, kinds=kind or None, speaker=speaker, since=since, until=until, private=private
    )
    return Answer.model_validate(answer.to_json())


@router.get("/context", responses={403: {}})
def context(
    account: Bearer,
    q: Annotated[str, Query(description="The topic.")],
    tokens: Annotated[int, Query(ge=1, description="The most that it may take.")] = DEFAULT_TOKENS,
    private: Private = False,
) -> Context:
    """The memories that bear on a topic, as text for a prompt."""
    if private:
        account.require_private()
    lines = account.memory.context_lines(q, Audience.model(private and account.private), tokens)
    account.note_read(line.hit for line in lines)
    return Context(text=tagged(lines))


@router.get("/recap")
def recap(
    account: Bearer,
    day: Annotated[
        str, Query(description="A date, or words such as `yesterday`. Without it, today.")
    ] = "",
    private: Private = True,
) -> Recap:
    """One day in the wearer's time zone, looked back on."""
    return Recap.model_validate(account.memory.recap(day or None, private=private).to_json())


@router.get("/brief", responses={404: {}})
def brief(
    account: Bearer,
    name: Annotated[Name, Query(description="A name, a role such as `my sister`, or an id.")],
    private: Private = True,
) -> Brief:
    """When the wearer last met a person, what is open between them, and what is known of them."""
    return Brief.model_validate(account.memory.brief(name, private=private).to_json())
