"""The tools. Each is a class: its docstring describes it, and its fields are its arguments."""

import json
import re
from abc import abstractmethod
from datetime import date, datetime, time, timedelta, tzinfo
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from lapel.errors import InputError, NotFoundError
from lapel.memory import Memory, Selection
from lapel.privacy.audiences import Audience
from lapel.privacy.drafts import MAX_NAME_LENGTH, MAX_TURN_LENGTH
from lapel.reasoning.prompt_safety import without_sensitive_labels
from lapel.recall import context
from lapel.types.inputs import CAPTURE_YEARS, ME, Turn
from lapel.types.kinds import EventType
from lapel.types.records import Record
from lapel_web.logins import Account
from lapel_web.mcp.results import (
    AskResult,
    Mention,
    Remembered,
    ToolResult,
    ask_result,
    disclosed,
    mention,
    safe_text,
)

_MOST_HITS = 50
_MOST_TOKENS = 20_000
_MOST_IN_A_LIST = 100
_ID_IN_JSON = re.compile(r'"id": "([\w-]+)"')


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    title: ClassVar[str]
    writes: ClassVar[bool] = False

    @abstractmethod
    def run(self, account: Account) -> ToolResult: ...


class _Filtered(Tool):
    speaker: str | None = None
    """Only what this person said: a name, or `me` for the wearer."""
    since: str | None = None
    """The first day, as 2026-03-14, or a time in ISO 8601. Local unless it has an offset."""
    until: str | None = None
    """The last day, which is included, or a time."""

    def _period(self, zone: tzinfo) -> tuple[datetime | None, datetime | None]:
        return _parse_time(self.since, "since", zone), _parse_time(
            self.until, "until", zone, end=True
        )


class Hits(ToolResult):
    memories: list[Remembered]
    """Best first."""


class SearchTool(_Filtered):
    """Search the wearer's memory by words and by meaning: conversations, facts, how-tos,
    documents and what their camera saw. Use it to gather evidence or several items; for one
    short answer use `ask`. It gives the closest memories even when none is relevant, so judge
    each one."""

    title = "Search memory"

    query: str
    """A few words or a question. Names and dates in it, such as "last Friday", count."""
    limit: int = Field(10, ge=1, le=_MOST_HITS)
    kind: Literal["episodic", "semantic", "procedural", "resource"] | None = None
    """Only what was said or seen, only facts, only how-tos, or only documents."""

    def run(self, account: Account) -> Hits:
        since, until = self._period(account.memory.zone)
        hits = account.view.search(
            self.query,
            self.limit,
            self.kind,
            speaker=self.speaker or None,
            since=since,
            until=until,
        )
        return Hits(memories=disclosed(hits, account.private))


class AskTool(_Filtered):
    """Ask one factual question of the wearer's memory, and get a short answer with the memories
    that it rests on. If `found` is false, try `search` or say that it is not known: do not
    guess."""

    title = "Ask memory"

    question: str
    """Whole, and as the wearer would put it: "Where did I leave my passport?"."""

    def run(self, account: Account) -> AskResult:
        since, until = self._period(account.memory.zone)
        answer = account.view.ask(
            self.question,
            speaker=self.speaker or None,
            since=since,
            until=until,
        )
        return ask_result(answer, account.private)


class Briefing(ToolResult):
    text: str
    """A dated line for each memory, within tags such as <semantic_memory>."""
    sources: list[Mention]


class ContextTool(Tool):
    """Get background on a topic from every kind of the wearer's memory, within a budget of
    tokens. Use it before you plan, advise or write for them."""

    title = "Get context"

    topic: str
    """What the task is about: "a birthday dinner for Ana"."""
    tokens: int = Field(context.DEFAULT_TOKENS, ge=1, le=_MOST_TOKENS)
    """The most that the text may take."""

    def run(self, account: Account) -> Briefing:
        entries = account.view.context_lines(
            self.topic, Audience.model(account.private), self.tokens
        )
        return Briefing(text=context.tagged(entries), sources=[mention(e.hit) for e in entries])


class Day(ToolResult):
    day: date
    conversations: list[Remembered]
    """Each one's summary, or its first turn."""
    notes: list[Remembered]
    people: list[str]
    decisions: list[Remembered]
    commitments: list[Remembered]
    """Made on the day, or due on it."""
    facts: list[Remembered]
    """First stated on the day."""
    more: bool
    """True if a list was cut short. `search` with `since` and `until` reaches the rest."""


class RecapTool(Tool):
    """Look back on one of the wearer's days: its conversations and notes, the people in it, the
    decisions, the commitments made or due, and the facts that were learned."""

    title = "Recap a day"

    day: str = Field("today", max_length=100)
    """A date such as 2026-03-14, or words such as "yesterday" or "last Friday"."""

    def run(self, account: Account) -> Day:
        recap = account.view.recap(self.day or None)
        parts = recap.conversations, recap.notes, recap.decisions, recap.commitments, recap.facts
        lists = [disclosed(records, account.private) for records in parts]
        conversations, notes, decisions, commitments, facts = lists
        return Day(
            day=recap.day,
            conversations=conversations[:_MOST_IN_A_LIST],
            notes=notes[:_MOST_IN_A_LIST],
            people=[safe_text(name) for name in recap.people],
            decisions=decisions[:_MOST_IN_A_LIST],
            commitments=commitments[:_MOST_IN_A_LIST],
            facts=facts[:_MOST_IN_A_LIST],
            more=any(len(each) > _MOST_IN_A_LIST for each in lists),
        )


class Brief(ToolResult):
    name: str
    roles: list[str]
    last_met: str | None = None
    """ISO 8601, in the wearer's local time. Absent if they have spoken in no conversation."""
    conversations: list[Remembered]
    """The latest five in which they spoke, newest first: each one's summary, or else a turn."""
    their_commitments: list[Remembered]
    """The open ones that they are to do."""
    my_commitments: list[Remembered]
    """The wearer's open ones that concern them."""
    overdue: list[str]
    """The ids of those commitments whose day has passed."""
    decisions: list[Remembered]
    """The latest ten from conversations with them."""
    facts: list[Remembered]
    """The current ones, newest first."""
    more: bool
    """True if the commitments or the facts were cut short. `search` reaches the rest."""


class BriefTool(Tool):
    """Get a brief on one person: when the wearer last met them and what about, what is open
    between them, what they decided, and what is known of them. Use it before a meeting or a
    message. If the name fits several people, the error lists their ids: ask which is meant."""

    title = "Brief on a person"

    name: str = Field(max_length=MAX_NAME_LENGTH)
    """A first name, a full name, a role such as "my sister", or an id."""

    def run(self, account: Account) -> Brief:
        brief = account.view.brief(self.name)
        parts = brief.their_commitments, brief.my_commitments, brief.facts
        lists = [disclosed(records, account.private) for records in parts]
        theirs, mine, facts = (each[:_MOST_IN_A_LIST] for each in lists)
        return Brief(
            name=safe_text(brief.person.name),
            roles=[safe_text(role) for role in brief.person.roles],
            last_met=brief.last_met.isoformat(timespec="seconds") if brief.last_met else None,
            conversations=disclosed(brief.conversations, account.private),
            their_commitments=theirs,
            my_commitments=mine,
            overdue=[each.id for each in (*theirs, *mine) if each.id in brief.overdue],
            decisions=disclosed(brief.decisions, account.private),
            facts=facts,
            more=any(len(each) > _MOST_IN_A_LIST for each in lists),
        )


class Talk(ToolResult):
    summary: Remembered | None = None
    """With the title. Absent for notes, and for talk that was too short to get one."""
    decisions: list[Remembered]
    commitments: list[Remembered]
    turns: list[Remembered]
    """What was said, oldest first."""
    next_offset: int | None = None
    """If there are more turns, the `offset` that gives them."""


class ConversationTool(Tool):
    """Read one conversation: its title and summary, what was decided, who is to do what, and the
    turns word for word. Find it first with `search`, `recap` or `brief`."""

    title = "Read a conversation"

    id: str = Field(max_length=MAX_NAME_LENGTH)
    """The `conversation` of a memory, or that memory's `id`."""
    offset: int = Field(0, ge=0)
    """How many turns to skip."""

    def run(self, account: Account) -> Talk:
        found = disclosed(self._records(account.view), account.private)
        if not found:
            raise NotFoundError("No conversation has that id: use a memory's `conversation`")

        def of_type(event_type: EventType) -> list[Remembered]:
            return [each for each in found if each.event_type is event_type]

        turns, next_offset = _page(of_type(EventType.UTTERANCE), self.offset)
        return Talk(
            summary=next(iter(of_type(EventType.CONVERSATION)), None),
            decisions=of_type(EventType.DECISION),
            commitments=of_type(EventType.COMMITMENT),
            turns=turns,
            next_offset=next_offset,
        )

    def _records(self, memory: Memory) -> list[Record]:
        if not self.id.isprintable():
            return []
        named = memory.find(self.id)
        id = named.conversation if named else self.id
        return memory.select(Selection(conversation=id)) if id else []


class ToDos(ToolResult):
    today: date
    """The wearer's, by which to tell what is overdue."""
    todos: list[Remembered]
    """The soonest due first, and those without a day last."""
    next_offset: int | None = None
    """If there are more, the `offset` that gives them."""


class ToDosTool(Tool):
    """List the commitments that are still open, the wearer's and other people's, each with who is
    to do it and when it is due."""

    title = "List to-dos"

    owner: str | None = Field(None, max_length=MAX_NAME_LENGTH)
    """Only what this person is to do: a name, or `me` for the wearer."""
    include_done: bool = False
    offset: int = Field(0, ge=0)
    """How many to skip."""

    def run(self, account: Account) -> ToDos:
        memory = account.view
        found = memory.commitments(done=self.include_done, owner=self.owner or None)
        todos, next_offset = _page(disclosed(found, account.private), self.offset)
        today = memory.now().astimezone(memory.zone).date()
        return ToDos(today=today, todos=todos, next_offset=next_offset)


class DigestText(ToolResult):
    text: str
    sources: list[Mention]


class DigestTool(Tool):
    """Get a short digest of what mattered on one of the wearer's days, or in a week, ready to be
    shown to them. For all of a day's records, use `recap`."""

    title = "Digest of a day or a week"

    day: str = Field("today", max_length=100)
    """A date such as 2026-03-14, or words such as "yesterday" or "last Friday"."""
    week: bool = False
    """Cover the seven days up to `day`."""

    def run(self, account: Account) -> DigestText:
        digest = account.view.digest(self.day or None, week=self.week)
        cited = account.view.get_all(set(_ID_IN_JSON.findall(json.dumps(digest.to_json()))))
        sources = map(mention, Audience.model(account.private).filter(cited))
        return DigestText(text=without_sensitive_labels(digest.text), sources=list(sources))


class Receipt(ToolResult):
    stored: list[Mention]
    secrets_vaulted: int
    """How many secrets were taken out of the text and kept in the hub's vault."""
    secrets_dropped: int
    """How many were taken out and not kept, since the cloud has no vault. Tell the user."""


class RememberTool(Tool):
    """Add a note to the wearer's memory. Use it when they ask you to remember something, and
    give their own words rather than your conclusions. A new fact retires the one that it
    contradicts into history; nothing is erased. Secrets in the text are masked, and cannot be
    read back through these tools."""

    title = "Remember"
    writes = True

    text: str = Field(max_length=MAX_TURN_LENGTH)
    """Sentences that stand alone, in the speaker's voice: "I keep my passport in the desk"."""
    speaker: str = Field(ME, max_length=MAX_NAME_LENGTH)
    """Whose words they are: `me` for the wearer, or a name."""
    keep_in_cloud: bool = False
    """The cloud refuses text about the wearer's health or identity, since its operator can read
    it. Tell the user, and set this only if they agree. A hub keeps such text private."""

    def run(self, account: Account) -> Receipt:
        if not self.keep_in_cloud:
            account.memory.check_for_cloud([Turn(self.text, self.speaker)])
        added = account.memory.note(self.text, speaker=self.speaker)
        return Receipt(
            stored=[mention(record) for record in added.turns],
            secrets_vaulted=len(added.vaulted),
            secrets_dropped=len(added.dropped),
        )


TOOLS: dict[str, type[Tool]] = {
    "search": SearchTool,
    "ask": AskTool,
    "context": ContextTool,
    "recap": RecapTool,
    "brief": BriefTool,
    "conversation": ConversationTool,
    "todos": ToDosTool,
    "digest": DigestTool,
    "remember": RememberTool,
}


def _page(items: list[Remembered], offset: int) -> tuple[list[Remembered], int | None]:
    end = offset + _MOST_IN_A_LIST
    return items[offset:end], end if end < len(items) else None


def _parse_time(text: str | None, name: str, zone: tzinfo, *, end: bool = False) -> datetime | None:
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if moment is None or moment.year not in CAPTURE_YEARS:
        raise InputError(f"{name}: write it as 2026-03-14 or as 2026-03-14T09:30")
    if end and moment.time() == time() and ":" not in text:
        moment += timedelta(days=1)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
