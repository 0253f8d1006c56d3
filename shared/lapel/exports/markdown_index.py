"""Which notes a Markdown export has. A link can only be made to one of these, so all resolve."""

from dataclasses import astuple, dataclass, field
from datetime import date, datetime

from lapel.exports.markdown_text import Paths, inline, plain_name
from lapel.exports.source import ExportSource
from lapel.privacy.redaction import BLANK
from lapel.store.intervals import IntervalKind
from lapel.store.mentions import entity_key
from lapel.types.inputs import ASSISTANT, ME, UNKNOWN
from lapel.types.kinds import EntityType, EventType, Fact, Kind
from lapel.types.records import WEARER_SCOPE, Record
from lapel.types.scopes import Scope

_NOBODY = frozenset({UNKNOWN, ASSISTANT, BLANK, ""})
_FOLDERS = {
    EntityType.PERSON: "People",
    EntityType.PLACE: "Places",
    EntityType.ORGANISATION: "Organisations",
    EntityType.THING: "Things",
}


@dataclass(slots=True)
class NoteFile:
    title: str
    at: datetime
    path: str = ""

    @property
    def link(self) -> str:
        return f"[[{self.path}|{plain_name(self.title)}]]"


@dataclass(slots=True)
class EntityNote(NoteFile):
    type: EntityType = EntityType.THING
    aliases: set[str] = field(default_factory=set)
    conversations: dict[str, None] = field(default_factory=dict)


class NoteIndex:
    """It holds a name for each note, and none of their text."""

    def __init__(self, source: ExportSource) -> None:
        self.paths = Paths()
        self.days: set[date] = set()
        self.conversations: dict[str, NoteFile] = {}
        self._not_notes: set[str] = set()
        self.entities: dict[str, EntityNote] = {}
        self.how_tos: dict[str, NoteFile] = {}
        self.resources: dict[str, NoteFile] = {}
        """By `resource_key`."""
        self.scopes: dict[str, NoteFile] = {}
        for batch in source.everything():
            for record in batch:
                self._add(record)
        self.gaps = {
            kind: source.intervals(kind) for kind in (IntervalKind.MISSED, IntervalKind.MUTED)
        }
        self._drop_notes()
        self._name_files()

    def day_link(self, day: date) -> str:
        return f"[[Days/{day}|{day}]]" if day in self.days else str(day)

    def entity_link(self, name: str) -> str:
        note = self.entities.get(entity_key(name))
        return note.link if note else inline("Someone" if name == UNKNOWN else name)

    def origin_link(self, record: Record) -> str:
        """A link to the note of the conversation, document or day that a record comes from."""
        key = record.conversation or ""
        note = self.conversations.get(key) or self.resources.get(key)
        day = record.at.date()
        return f"[[{note.path}|{day}]]" if note else self.day_link(day)

    def _add(self, record: Record) -> None:
        if record.scope != WEARER_SCOPE:
            title = ", ".join(filter(None, astuple(Scope.keyed(record.scope))))
            self.scopes.setdefault(record.scope, NoteFile(title, record.at))
            return
        if record.kind is not Kind.VAULT:
            self.days.add(record.at.date())
        if isinstance(record.fields, Fact):
            self._add_fact(record.fields, record.at)
        elif record.kind is Kind.PROCEDURAL and not record.outdated:
            self.how_tos[record.id] = NoteFile(record.description, record.at)
        elif record.kind is Kind.RESOURCE:
            self.resources.setdefault(resource_key(record), NoteFile(record.title, record.at))
        elif record.event_type in (EventType.UTTERANCE, EventType.CONVERSATION):
            self._add_conversation(record, str(record.conversation))

    def _add_fact(self, fact: Fact, at: datetime) -> None:
        subject = self._entity(fact.subject, fact.subject_type, at)
        if subject and fact.alias:
            subject.aliases.add(plain_name(fact.alias))
        if fact.object_type:
            self._entity(fact.object, fact.object_type, at)

    def _add_conversation(self, record: Record, conversation: str) -> None:
        note = self.conversations.setdefault(conversation, NoteFile("Conversation", record.at))
        if record.event_type is EventType.CONVERSATION or record.speaker != ME:
            self._not_notes.add(conversation)
        note.at = min(note.at, record.at)
        if record.event_type is EventType.CONVERSATION:
            note.title = record.title or note.title
        elif speaker := self._entity(record.speaker, EntityType.PERSON, record.at):
            speaker.conversations[conversation] = None

    def _entity(self, name: str, type: EntityType, at: datetime) -> EntityNote | None:
        if (key := entity_key(name)) in _NOBODY:
            return None
        note = self.entities.setdefault(key, EntityNote("Me" if key == ME else name, at))
        if key == ME or type is EntityType.PERSON:
            note.type = EntityType.PERSON
        elif note.type is EntityType.THING:
            note.type = type
        return note

    def _drop_notes(self) -> None:
        """The wearer's notes stand in their days, and get no file."""
        for id in self.conversations.keys() - self._not_notes:
            del self.conversations[id]
            if wearer := self.entities.get(ME):
                wearer.conversations.pop(id, None)

    def _name_files(self) -> None:
        for note in self.conversations.values():
            note.path = self.paths.unique("Conversations", f"{note.at:%Y-%m-%d %H%M} {note.title}")
        for note in self.entities.values():
            note.path = self.paths.unique(_FOLDERS[note.type], note.title)
        named = {"How-tos": self.how_tos, "Resources": self.resources, "Agents": self.scopes}
        for folder, notes in named.items():
            for note in notes.values():
                note.path = self.paths.unique(folder, note.title)


def resource_key(record: Record) -> str:
    """A document's passages share a note. Text that was read from a frame has its own."""
    is_own = record.resource_type == "frame" or not record.conversation
    return record.id if is_own else str(record.conversation)
