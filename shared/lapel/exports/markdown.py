"""A folder of Markdown notes for Obsidian, or the same as a ZIP file."""

import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import chain, starmap
from time import localtime
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from lapel.errors import NotFoundError
from lapel.exports.markdown_index import EntityNote, NoteFile, NoteIndex, resource_key
from lapel.exports.markdown_text import escaped, fenced, front_matter, inline, plain_name
from lapel.exports.source import ExportSource
from lapel.privacy.redaction import is_summary
from lapel.store.intervals import IntervalKind
from lapel.types.display import readable, shown
from lapel.types.duplicates import is_twin
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import Block, EventType, Fact, Kind
from lapel.types.records import Record

Lines = Iterator[str]

_DAY = timedelta(days=1)
_IN_ITEM = "  "
_GAP_LABELS = {IntervalKind.MISSED: "Not captured", IntervalKind.MUTED: "Muted"}
_FOLDER = "Lapel"


def note_files(source: ExportSource) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each file's path within the folder, and its content, to be read before the next."""
    return _NoteWriter(source).files()


def zipped_notes(source: ExportSource) -> Iterator[bytes]:
    buffer = _ZipBuffer()
    with ZipFile(buffer, "w") as archive:
        for path, content in note_files(source):
            entry = ZipInfo(f"{_FOLDER}/{path}", max(localtime()[:6], (1980, 1, 1, 0, 0, 0)))
            entry.compress_type = ZIP_DEFLATED
            entry.external_attr = (stat.S_IFREG | 0o600) << 16
            with archive.open(entry, "w") as file:
                for piece in content:
                    file.write(piece)
                    yield from buffer.taken()
    yield from buffer.taken(1)


class _NoteWriter:
    """Writes the content of each note."""

    def __init__(self, source: ExportSource) -> None:
        self._source = source
        self._queries, self._load = source.queries, source.load
        self._index = NoteIndex(source)
        self._pictures: list[tuple[str, bytes]] = []
        """The pictures that the current note embeds, which are written after it."""

    def files(self) -> Iterator[tuple[str, Iterator[bytes]]]:
        for path, lines in self._notes():
            yield f"{path}.md", (line.encode() for line in lines)
            while self._pictures:
                picture, image = self._pictures.pop()
                yield picture, iter([image])

    def _notes(self) -> Iterator[tuple[str, Lines]]:
        index = self._index
        yield "Lapel", self._home_note()
        yield "Commitments", self._commitments()
        if self._source.private:
            yield "Core", self._core()
        if self._source.vault:
            yield "Vault", self._vault()
        yield from ((f"Days/{day}", self._day(day)) for day in sorted(index.days))
        yield from ((n.path, self._conversation(id, n)) for id, n in index.conversations.items())
        yield from ((n.path, self._entity(key, n)) for key, n in index.entities.items())
        yield from ((n.path, self._how_to(id, n)) for id, n in index.how_tos.items())
        yield from ((n.path, self._resource(key, n)) for key, n in index.resources.items())
        yield from ((n.path, self._agent(scope)) for scope, n in index.scopes.items())

    def _home_note(self) -> Lines:
        index = self._index
        yield front_matter(type="index")
        yield "- [[Commitments]]\n" + "- [[Core]]\n" * self._source.private
        yield "- [[Vault]]\n" * self._source.vault
        listed: dict[str, Iterable[NoteFile]] = {
            "People and things": index.entities.values(),
            "How-tos": index.how_tos.values(),
            "Resources": index.resources.values(),
            "Agents": index.scopes.values(),
        }
        for heading, notes in listed.items():
            ordered = sorted(notes, key=lambda note: note.path.casefold())
            yield from _section(heading, (f"- {note.link}\n" for note in ordered))
        days = sorted(index.days, reverse=True)
        yield from _section("Days", (f"- {index.day_link(day)}\n" for day in days))

    def _day(self, day: date) -> Lines:
        sections: dict[str, dict[str, str]] = {"Timeline": {}, "Commitments": {}, "Learned": {}}
        zone = self._source.memory.zone
        for record in self._load(self._queries.day(day)):
            zone = record.at.tzinfo or zone
            for heading, key, line in self._day_entries(record):
                sections[heading].setdefault(key, line)
        yield front_matter(type="day", date=day)
        for heading, entries in sections.items():
            yield from _section(heading, entries.values())
        yield from _section("Gaps", self._gaps(datetime.combine(day, time(), zone)))

    def _day_entries(self, record: Record) -> Iterator[tuple[str, str, str]]:
        """The heading, what the line is about, and the line."""
        index, when = self._index, f"- {record.at:%H:%M}"
        if record.event_type is EventType.UTTERANCE:
            if note := index.conversations.get(str(record.conversation)):
                yield "Timeline", note.path, f"{when} {note.link}\n"
            else:
                yield "Timeline", record.id, f"{when} {escaped(record.text, _IN_ITEM)}\n"
        elif record.event_type in (EventType.SIGHTING, EventType.MARK, EventType.EVENT):
            text = escaped(record.text, _IN_ITEM)
            yield "Timeline", record.id, f"{when} {text}\n{self._picture(record)}"
        elif record.event_type is EventType.COMMITMENT and not record.outdated:
            # Not a checkbox: with the one in Commitments, the task would be counted twice and
            # ticked off once.
            yield "Commitments", record.id, f"- {self._task_text(record)} ([[Commitments]])\n"
        elif record.kind is Kind.RESOURCE:
            # What was read from a frame stands there already, as the sighting.
            if not record.sources and (note := index.resources.get(resource_key(record))):
                yield "Timeline", note.path, f"{when} {note.link}\n"
        elif note := index.how_tos.get(record.id):
            yield "Learned", record.id, f"- {note.link}\n"
        elif isinstance(record.fields, Fact) and not is_twin(record):
            yield "Learned", record.id, self._fact(record)

    def _picture(self, sighting: Record) -> str:
        if (image := self._source.thumbnail(sighting)) is None:
            return ""
        path = self._index.paths.unique("Pictures", f"{sighting.at:%Y-%m-%d %H%M%S}") + ".webp"
        self._pictures.append((path, image))
        return f"{_IN_ITEM}![[{path}]]\n"

    def _gaps(self, midnight: datetime) -> Lines:
        for kind, intervals in self._index.gaps.items():
            for each in intervals:
                since, until = max(each.since, midnight), min(each.until, midnight + _DAY)
                if since < until:
                    times = (f"{t.astimezone(midnight.tzinfo):%H:%M}" for t in (since, until))
                    why = inline(", ".join(filter(None, (each.source, each.reason))))
                    yield f"- {_GAP_LABELS[kind]} from {' to '.join(times)}{why and f' ({why})'}\n"

    def _conversation(self, id: str, note: NoteFile) -> Lines:
        def records(event: EventType) -> Iterator[Record]:
            return self._load(self._queries.conversation(id, event))

        speakers = {turn.speaker: turn for turn in records(EventType.UTTERANCE)}
        yield front_matter(
            type="conversation",
            date=note.at.date(),
            started=note.at.isoformat(timespec="seconds"),
            participants=[plain_name(readable(name)) for name in speakers],
        )
        people = ", ".join(starmap(self._index.speaker_link, speakers.items()))
        yield f"{self._index.day_link(note.at.date())} · {people}\n"
        summaries = (f"{escaped(shown(each))}\n" for each in records(EventType.CONVERSATION))
        yield from _section("Summary", summaries)
        decisions = (f"- {inline(shown(each))}\n" for each in records(EventType.DECISION))
        yield from _section("Decisions", decisions)
        yield from _section("Transcript", map(_turn, records(EventType.UTTERANCE)))

    def _entity(self, key: str, note: EntityNote) -> Lines:
        def facts(outdated: bool) -> Lines:
            if note.person:
                listed = self._index.people.records(note.person)
                found = [e for e in listed if not e.event_type and e.outdated == outdated]
            else:
                listed = list(self._load(self._queries.facts_about(key, outdated=outdated)))
                found = [each for each in listed if key in self._index.keys_of(each)]
            return (self._fact(each, about=key) for each in found if not is_twin(each))

        yield front_matter(type=str(note.type), aliases=sorted(note.aliases))
        yield from _section("Facts", facts(outdated=False))
        yield from _section("No longer true", facts(outdated=True))
        talks = map(self._index.conversations.__getitem__, note.conversations)
        ordered = sorted(talks, key=lambda talk: talk.at, reverse=True)
        yield from _section("Conversations", (f"- {t.at.date()} {t.link}\n" for t in ordered))

    def _fact(self, fact: Record, about: str = "") -> str:
        index = self._index
        others = index.keys_of(fact) - {about}
        links = sorted(index.entities[key].link for key in others if key in index.entities)
        until = [f"until {fact.valid_until.date()}"] if fact.valid_until else []
        notes = ", ".join([*links, index.origin_link(fact), *until])
        said = "" if fact.speaker in (ME, UNKNOWN) else f"{inline(readable(fact.speaker))}: "
        return f"- {said}{inline(shown(fact))} ({notes})\n"

    def _how_to(self, id: str, note: NoteFile) -> Lines:
        yield front_matter(type="how-to", date=note.at.date())
        for how_to in self._load(self._queries.record(id)):
            yield f"{escaped(how_to.description)} ({self._index.origin_link(how_to)})\n\n"
            yield from (f"{n}. {inline(step)}\n" for n, step in enumerate(how_to.steps, 1))

    def _resource(self, key: str, note: NoteFile) -> Lines:
        yield front_matter(type="resource", date=note.at.date())
        yield f"# {inline(note.title)}\n\n{self._index.day_link(note.at.date())}\n"
        found = self._load(self._queries.resource(key))
        parts = [each for each in found if resource_key(each) == key and not is_summary(each)]
        for part in sorted(parts, key=lambda part: part.passage):
            yield from (f"\n{escaped(each)}\n" for each in part.text.split("\n\n") if each.strip())

    def _agent(self, scope: str) -> Lines:
        yield front_matter(type="agent")
        memories = self._load(self._queries.agent(scope, turns=False))
        yield from _section("Memories", (f"- {inline(shown(each))}\n" for each in memories))
        turns = self._load(self._queries.agent(scope, turns=True))
        yield from _section("Messages", map(_turn, turns))

    def _commitments(self) -> Lines:
        def tasks(done: bool) -> Lines:
            for each in self._load(self._queries.commitments()):
                if each.done == done:
                    origin = self._index.origin_link(each)
                    due = f" 📅 {each.due}" if each.due else ""  # as the Tasks plugin reads it
                    due = " (its day is a guess)" * each.due_guessed + due
                    yield f"- [{'x' if done else ' '}] {self._task_text(each)} ({origin}){due}\n"

        yield front_matter(type="commitments")
        yield from _section("Open", tasks(done=False))
        yield from _section("Done", tasks(done=True))

    def _task_text(self, commitment: Record) -> str:
        is_own = commitment.owner in (ME, UNKNOWN)
        owner = "" if is_own else f"{self._index.speaker_link(commitment.owner, commitment)}: "
        return owner + inline(shown(commitment))

    def _core(self) -> Lines:
        yield front_matter(type="core")
        facts = list(self._load(self._queries.core()))
        for heading, block in (("About me", Block.HUMAN), ("For the assistant", Block.PERSONA)):
            yield from _section(heading, (self._fact(f, ME) for f in facts if f.block is block))

    def _vault(self) -> Lines:
        yield front_matter(type="vault")
        for entry in self._load(self._queries.vault()):
            with suppress(NotFoundError):  # forgotten just now
                value = self._source.memory.vault.reveal(entry.id)
                doubt = "" if entry.verified else f", only {entry.source}"
                yield f"\n**{entry.text}** ({self._index.origin_link(entry)}{doubt})\n\n"
                yield fenced(value)


class _ZipBuffer:
    """What `ZipFile` writes to. It cannot seek, so what is written can be streamed at once."""

    def __init__(self) -> None:
        self._waiting = bytearray()

    def write(self, data: bytes, /) -> int:
        self._waiting += data
        return len(data)

    def flush(self) -> None: ...

    def close(self) -> None: ...

    def taken(self, at_least: int = 2**16) -> Iterator[bytes]:
        if len(self._waiting) >= at_least:
            data, self._waiting = bytes(self._waiting), bytearray()
            yield data


def _turn(turn: Record) -> str:
    who = {ME: "Me", UNKNOWN: "Someone"}.get(turn.speaker) or inline(readable(turn.speaker))
    return f"- {turn.at:%H:%M} **{who}**: {escaped(turn.text, _IN_ITEM)}\n"


def _section(heading: str, lines: Iterable[str]) -> Lines:
    """Nothing, if there are no lines."""
    rest = iter(lines)
    if (first := next(rest, None)) is not None:
        yield from chain([f"\n## {heading}\n\n", first], rest)
