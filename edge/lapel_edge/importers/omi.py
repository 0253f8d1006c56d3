"""Omi's "Export All Data", and its API's lists of conversations, memories and action items."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, tzinfo
from typing import Annotated, Any, TextIO

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lapel.errors import InputError
from lapel.types.inputs import ME, UNKNOWN
from lapel_edge.importers.items import (
    ImportedConversation,
    ImportedLine,
    ImportedNote,
    Item,
    Problem,
    Skipped,
    ToDo,
    speaker_named,
)
from lapel_edge.importers.json_items import EACH, Moment, Place, invalid, items_at, text_or_nothing

_PEOPLE, _ACTIONS, _MEMORIES = (("people", EACH), ("action_items", EACH), ("memories", EACH))
_CONVERSATIONS = (("conversations", EACH), (EACH,))
_CATEGORY = re.compile(r'"category"\s*:\s*"(?:interesting|system|manual)"')
_OF_A_MEMORY = {"manually_added", "user_review", "invalid_at", "superseded_by"}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class _Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Person(_Shape):
    id: str
    name: str


class _Segment(_Shape):
    text: str | None
    speaker: str | None = None
    speaker_id: str | None = None
    speaker_name: str | None = None
    is_user: bool | None = None
    person_id: str | None = None
    start: Annotated[float, Field(gt=-1e7, lt=1e7)] | None = None
    end: float | None = None


class _Action(_Shape):
    description: str
    id: str | None = None
    conversation_id: str | None = None
    completed: bool | None = None
    deleted: bool | None = None
    created_at: Moment = None
    due_at: Moment = None


class _Structured(_Shape):
    title: Any = None
    overview: Any = None
    action_items: list[Any] | None = None


class _Conversation(_Shape):
    id: str | None = None
    started_at: Moment = None
    created_at: Moment = None
    finished_at: Moment = None
    discarded: bool | None = None
    deleted: bool | None = None
    structured: _Structured | None = None
    transcript_segments: list[Any] | None = None


class _Memory(_Shape):
    content: str
    id: str | None = None
    created_at: Moment = None
    deleted: bool | None = None
    user_review: bool | None = None
    invalid_at: Moment = None
    superseded_by: str | None = None


def is_omi(keys: set[str], opening: str) -> bool:
    # `keys` come from the file's beginning only. Photos may push `transcript_segments` past that,
    # and an export may have none.
    others = (
        {"conversations", "structured", "started_at"},
        {"conversations", "memories", "content"},
        {"memories", "action_items"},
        {"structured", "started_at", "overview"},
        {"description", "completed", "due_at", "conversation_id"},
    )
    signs = ("content" in keys) + len(keys & _OF_A_MEMORY) + bool(_CATEGORY.search(opening))
    if signs > 1:
        return True
    return "transcript_segments" in keys or any(each <= keys for each in others)


def read_omi(open_text: Callable[[], TextIO], zone: tzinfo, *, alone: bool) -> Iterator[Item]:
    """With `alone`, the file is one conversation rather than lists."""
    places = [()] if alone else [*_CONVERSATIONS, _MEMORIES, _ACTIONS]
    export, numbers = _Export(zone), Counter[Place]()
    # People and to-dos come after the conversations that need them, so they are read first. The
    # second pass reports any damage.
    with open_text() as text, suppress(InputError):
        for place, value in items_at(text, (_PEOPLE, _ACTIONS)):
            export.preview(place, value)
    with open_text() as text:
        for place, value in items_at(text, places):
            numbers[place] += 1
            yield from export.read(place, value, numbers[place])


@dataclass(slots=True)
class _Export:
    zone: tzinfo
    people: dict[str, str] = field(default_factory=dict)
    listed: set[tuple[str | None, int]] = field(default_factory=set)
    """The to-dos of the export's own list, which is newer than a conversation's copy."""

    def preview(self, place: Place, value: Any) -> None:
        with suppress(ValidationError):
            if place == _PEOPLE:
                person = _Person.model_validate(value)
                self.people[person.id] = person.name
            else:
                action = _Action.model_validate(value)
                self.listed.add((action.conversation_id, hash(action.description)))

    def read(self, place: Place, value: Any, number: int) -> Iterator[Item]:
        noun = _noun(place, value)
        try:
            if noun == "conversation":
                yield from self._conversation(_Conversation.model_validate(value), number)
            elif noun == "memory":
                yield _note(_Memory.model_validate(value))
            else:
                yield self._to_do(_Action.model_validate(value), value)
        except ValidationError as error:
            yield invalid(f"{noun} {number}", error)

    def _conversation(self, talk: _Conversation, number: int) -> Iterator[Item]:
        if talk.discarded or talk.deleted:
            yield Skipped("discarded conversation")
            return
        if (start := talk.started_at or talk.created_at) is None:
            yield Problem(f"conversation {number}: `started_at` is missing")
            return
        lines, names_wearer = [], False
        for index, value in enumerate(talk.transcript_segments or (), 1):
            try:
                segment = _Segment.model_validate(value)
            except ValidationError as error:
                yield invalid(f"conversation {number}, segment {index}", error)
            else:
                names_wearer |= bool(segment.speaker_name) and segment.is_user is None
                lines.append(
                    ImportedLine(
                        segment.text or "", self._speaker(segment), segment.start, segment.end
                    )
                )
        key, about = f"omi/{talk.id or start.timestamp()}", talk.structured or _Structured()
        title, summary = text_or_nothing(about.title), text_or_nothing(about.overview)
        yield ImportedConversation(
            lines,
            key,
            start,
            talk.finished_at,
            title=title,
            summary=summary,
            names_wearer=names_wearer,
        )
        for index, value in enumerate(about.action_items or (), 1):
            given = {"description": value} if isinstance(value, str) else value
            try:
                action = _Action.model_validate(given)
            except ValidationError as error:
                yield invalid(f"conversation {number}, action item {index}", error)
                continue
            action.conversation_id, action.created_at = talk.id, action.created_at or start
            if not any((id, hash(action.description)) in self.listed for id in (talk.id, None)):
                yield self._to_do(action, given)

    def _speaker(self, segment: _Segment) -> str:
        # The API calls a wearer who has no profile name "User".
        if segment.is_user or (segment.is_user is None and segment.speaker_name == "User"):
            return ME
        name = self.people.get(segment.person_id or "") or segment.speaker_name
        return speaker_named(name or segment.speaker or segment.speaker_id or UNKNOWN)

    def _to_do(self, action: _Action, given: dict[str, Any]) -> ToDo | Skipped:
        if action.deleted:
            return Skipped("deleted to-do")
        due = action.due_at.astimezone(self.zone).date() if action.due_at else None
        if _DAY.fullmatch(written := str(given.get("due_at"))):
            due = date.fromisoformat(written)
        # A conversation's copy has no id, so both are known by the conversation and the words.
        own = None if action.conversation_id else action.id
        key = f"omi/to-do/{own or (action.conversation_id, action.description)}"
        return ToDo(key, action.description, action.created_at, due, bool(action.completed))


def _noun(place: Place, value: Any) -> str:
    """What an item is. The API's lists are bare, and Omi once called its conversations memories."""
    keys = value.keys() if isinstance(value, dict) else set()
    if keys & {"transcript_segments", "structured"}:
        return "conversation"
    if place == _ACTIONS or (place != _MEMORIES and "description" in keys):
        return "action item"
    is_memory = place == _MEMORIES or keys & {"content", *_OF_A_MEMORY}
    return "memory" if is_memory else "conversation"


def _note(memory: _Memory) -> ImportedNote | Skipped:
    if memory.deleted or memory.user_review is False:
        return Skipped("rejected fact")
    return ImportedNote(
        f"omi/fact/{memory.id or memory.content}",
        memory.content,
        memory.created_at,
        retracted=bool(memory.invalid_at or memory.superseded_by),
        until=memory.invalid_at,
    )
