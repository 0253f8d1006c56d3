"""Which notes a Markdown export has. A link can only be made to one of these, so all resolve."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from datetime import date, datetime

from lapel.exports.markdown_text import Paths, inline, plain_name
from lapel.exports.source import ExportSource
from lapel.store.intervals import IntervalKind
from lapel.store.mentions import entity_key
from lapel.store.people import Directory, Identity
from lapel.types.display import readable
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import EntityType, EventType, Fact, Kind
from lapel.types.records import WEARER_SCOPE, Record
from lapel.types.references import is_label, reference_to, speaker_reference
from lapel.types.scopes import Scope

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
    person: Identity | None = None


class NoteIndex:
    """It holds a name for each note, and none of their text."""

    def __init__(self, source: ExportSource) -> None:
        self.people = Directory.of(source.audience.view(source.store))
        self.paths = Paths()
        self.days: set[date] = set()
        self.conversations: dict[str, NoteFile] = {}
        self._not_notes: set[str] = set()
        self.entities: dict[str, EntityNote] = {}
        """By a person's id, or another entity's key."""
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

    def speaker_link(self, name: str, record: Record) -> str:
        person = self.people.meant(speaker_reference(name), record)
        note = self.entities.get(self.people.id_of(person) if person else entity_key(name))
        return note.link if note else inline("Someone" if name == UNKNOWN else readable(name))

    def keys_of(self, fact: Record) -> set[str]:
        """The keys in `entities` of those whom a fact is about."""
        people = {self.people.id_of(each) for each in self.people.referred_to(fact)}
        return people | {entity_key(name) for name, _ in self._other_entities(fact)}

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
            self._add_fact(record)
        elif record.kind is Kind.PROCEDURAL and not record.outdated:
            self.how_tos[record.id] = NoteFile(record.description, record.at)
        elif record.kind is Kind.RESOURCE:
            self.resources.setdefault(resource_key(record), NoteFile(record.title, record.at))
        elif record.event_type is EventType.COMMITMENT:
            for person in self.people.referred_to(record):
                self._person(person, record.at)
        elif record.event_type in (EventType.UTTERANCE, EventType.CONVERSATION):
            self._add_conversation(record, str(record.conversation))

    def _add_fact(self, fact: Record) -> None:
        for person in sorted(self.people.referred_to(fact), key=self.people.sort_key):
            self._person(person, fact.at)
        for name, type in self._other_entities(fact):
            note = self._entity(name, type, fact.at)
            if note and fact.alias and name == fact.subject:
                note.aliases.add(plain_name(readable(fact.alias)))

    def _other_entities(self, fact: Record) -> Iterator[tuple[str, EntityType]]:
        """Its subject and its object, unless they are among the people."""
        assert isinstance(fact.fields, Fact)
        if not self.people.subject_of(fact.fields, fact):
            yield fact.subject, fact.subject_type
        is_person = fact.object_type is EntityType.PERSON
        if fact.object_type and not (
            is_person and self.people.meant(reference_to(fact.object), fact)
        ):
            yield fact.object, fact.object_type

    def _add_conversation(self, record: Record, conversation: str) -> None:
        note = self.conversations.setdefault(conversation, NoteFile("Conversation", record.at))
        if record.event_type is EventType.CONVERSATION or record.speaker != ME:
            self._not_notes.add(conversation)
        note.at = min(note.at, record.at)
        if record.event_type is EventType.CONVERSATION:
            note.title = record.title or note.title
        else:
            speakers = [self._person(each, record.at) for each in self.people.referred_to(record)]
            if entity_key(record.speaker) == ME:
                speakers += filter(None, [self._entity(ME, EntityType.PERSON, record.at)])
            for speaker in speakers:
                speaker.conversations[conversation] = None

    def _person(self, identity: Identity, at: datetime) -> EntityNote:
        if (id := self.people.id_of(identity)) not in self.entities:
            person = self.people.person(identity)
            aliases = set(map(plain_name, person.aliases))
            self.entities[id] = EntityNote(person.label, at, "", EntityType.PERSON, aliases)
            self.entities[id].person = identity
        return self.entities[id]

    def _entity(self, name: str, type: EntityType, at: datetime) -> EntityNote | None:
        if (key := entity_key(name)) != ME and is_label(key):
            return None
        note = self.entities.setdefault(key, EntityNote("Me" if key == ME else readable(name), at))
        if key == ME:
            note.type = EntityType.PERSON
        elif note.type is EntityType.THING and type is not EntityType.PERSON:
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
