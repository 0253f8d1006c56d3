"""Stores what an importer has read, each item once, through the gate."""

import io
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from functools import partial
from pathlib import Path

from lapel import Memory
from lapel.errors import InputError, NewerVersionError
from lapel.exports import import_export
from lapel.maintenance.file_updates import add_to_do, conversations_from, keep_private, keep_summary
from lapel.memory import Selection
from lapel.privacy.drafts import MAX_NAME_LENGTH, MAX_TURN_LENGTH
from lapel.revising import relabel, retract
from lapel.types.inputs import ME, UNKNOWN, Document, Origin, Turn
from lapel.types.kinds import EventType
from lapel.types.records import Record
from lapel_edge.importers.attachments import read_attachment
from lapel_edge.importers.first_person import in_first_person
from lapel_edge.importers.formats import Import, recognise
from lapel_edge.importers.heading_dates import time_in_heading
from lapel_edge.importers.items import (
    DateOrder,
    ImportedCalendar,
    ImportedChat,
    ImportedConversation,
    ImportedLine,
    ImportedNote,
    Item,
    OwnExport,
    Problem,
    Skipped,
    ToDo,
    speaker_named,
)
from lapel_edge.ingest.calendars import take_calendar
from lapel_edge.ingest.chats import ChatImporter
from lapel_edge.ingest.documents import take_text
from lapel_edge.ingest.line_times import counted_from, start_of, times_of
from lapel_edge.ingest.outcome import LEFT_OUT_OF_TEXT, ItemCounts, Outcome
from lapel_edge.ingest.receipts import LineReceipt, Receipts
from lapel_edge.ingest.transcripts import joined_checkpoint, revise
from lapel_edge.ingest.units import LONGEST_CONVERSATION, TextForm, conversation_of_line
from lapel_edge.ingest.versions import Version, Versions
from lapel_edge.media.capture_time import CaptureTime, TimeSource, time_in_name
from lapel_edge.media.files import file_error_line, printable

_log = logging.getLogger(__name__)

MOST_RECORDS_LISTED = 10_000
_MOST_FAULTS = 10_000
_BATCH = 100
_OPEN, _DONE = 1.0, 2.0


@dataclass(frozen=True, slots=True)
class SpeakerOptions:
    """What `--speaker` and `--me` say about a transcript's speakers."""

    unlabelled: str | None = None
    """Who says the lines that name nobody."""
    me: Sequence[str] = ()
    """The wearer's own labels."""

    def is_me(self, label: str) -> bool:
        return any(speaker_named(own).casefold() == label.casefold() for own in self.me)

    def says(self, line: ImportedLine) -> str:
        if line.speaker is None:
            return self.unlabelled or UNKNOWN
        return ME if self.is_me(line.speaker) else line.speaker


def take_document(memory: Memory, document: Document) -> None:
    """Store a document that a device hands over.

    A watched folder gives the file's absolute path as the ref, which marks it as a file.
    """
    data, zone = document.text.encode(), memory.settings.zone
    outcome = Outcome(Path(document.ref or document.title))
    source = TimeSource.NAME if time_in_name(document.title, zone) else TimeSource.MODIFIED
    dated = CaptureTime(document.at or memory.now(), source)
    is_file = outcome.path.is_absolute()
    if found := recognise(partial(io.BytesIO, data), len(data), zone):
        Importer(memory, outcome, dated, SpeakerOptions(document.speaker), is_file=is_file).take(
            found
        )
        if outcome.error:
            _log.warning("Part of a watched %s was not read; `lapel ingest` says why", found.format)
    elif is_file:
        take_text(memory, replace(document, at=dated.at, ref=outcome.path.name), dated, outcome)
    else:
        memory.add_document(document)


@dataclass(slots=True)
class Importer:
    """Stores the items of one file. `dated` is the time for those that have none of their own."""

    memory: Memory
    outcome: Outcome
    dated: CaptureTime
    who: SpeakerOptions
    on_stored: Callable[[], None] = lambda: None
    is_file: bool = True
    """Whether `outcome.path` is a real file's, by which its next version can be recognised."""
    date_order: DateOrder | None = None
    beside: Mapping[str, Path] = field(default_factory=dict)
    """The voice notes and photos of a chat that has been unpacked, by name."""
    _counts: ItemCounts = field(init=False)
    _receipts: Receipts = field(init=False)
    _labels: Counter[bool] = field(default_factory=Counter)
    """How many lines have one of the wearer's labels (True), and how many another (False)."""

    def take(self, found: Import) -> None:
        self._counts = self.outcome.imported = ItemCounts(found.format)
        self._receipts = Receipts(self.memory)
        for item in _until_broken(found.items):
            try:
                self._take(item)
            except InputError as error:
                self._counts.fault(str(error))
            if self._counts.failed >= _MOST_FAULTS:
                self._counts.problems[-1] = "too much is damaged, so the rest was not read"
                break
        if self.who.me and self._labels[False] and not self._labels[True]:
            self.outcome.notes.append("no speaker has the label given with --me")
        if self._counts.failed:
            self.outcome.error = file_error_line(
                self.outcome.path, InputError(self._counts.faults())
            )

    def _take(self, item: Item) -> None:
        match item:
            case ImportedConversation():
                self._conversation(item)
            case ImportedChat():
                self._chat(item)
            case ImportedNote() | ToDo() if not item.text.strip():
                self._counts.skipped["empty item"] += 1
            case ImportedNote():
                self._note(item)
            case ToDo():
                self._to_do(item)
            case OwnExport():
                self._own_export(item)
            case ImportedCalendar():
                take_calendar(self.memory, item, self.who.me, self.outcome, self._counts)
            case Skipped():
                self._counts.skipped[item.what] += 1
            case Problem():
                self._counts.fault(item.reason)

    def _chat(self, chat: ImportedChat) -> None:
        beside = {name: partial(read_attachment, path) for name, path in self.beside.items()}
        chat = replace(chat, files={**beside, **chat.files})
        self._labels.update(self.who.is_me(message.sender) for message in chat.messages)
        importer = ChatImporter(self.memory, chat, self.who, self._ref, self._counts, self._report)
        self._date(importer.take(self.date_order), stated=True)

    def _conversation(self, talk: ImportedConversation) -> None:
        lines = self._with_wearer(talk.lines) if talk.names_wearer else talk.lines
        talk = replace(talk, lines=list(self._usable(lines)), start=self._with_clock(talk))
        if not talk.lines:
            self._counts.skipped["empty conversation"] += 1
        elif talk.member is not None and self.is_file:
            self._transcript(talk, talk.member)
        else:
            self._store(talk, *self._identity(talk))

    def _with_wearer(self, lines: Sequence[ImportedLine]) -> list[ImportedLine]:
        """Give the wearer the lines that bear their name, or their first name alone."""
        names = {name.casefold() for name in self.memory.privacy.wearer_names()}
        if names.isdisjoint((line.speaker or "").casefold() for line in lines):
            names = {name.partition(" ")[0] for name in names}
        return [
            replace(line, speaker=ME) if (line.speaker or "").casefold() in names else line
            for line in lines
        ]

    def _with_clock(self, talk: ImportedConversation) -> datetime | None:
        """Its start. Google Meet's heading has only the day, and the file's name the time."""
        if talk.start and not talk.key and talk.start.time() == time():
            named = time_in_heading([self.outcome.path.stem], self.memory.settings.zone)
            if named and named.date() == talk.start.date() and not talk.from_midnight:
                return named
        return talk.start

    def _transcript(self, talk: ImportedConversation, member: str) -> None:
        """Store a file that is one conversation, replacing its earlier version if it has one."""
        stated = talk.start and (talk.key or self.dated.source is not TimeSource.GIVEN)
        dated = CaptureTime(talk.start, TimeSource.CONTENT) if talk.start and stated else self.dated
        lines = [(line.text, line.speaker) for line in talk.lines]
        versions = Versions(
            self.memory, self.outcome.path, TextForm.TRANSCRIPT, lines, dated, member=member
        )
        earlier = versions.earlier()
        if earlier and (earlier.is_own or versions.is_copy_of(earlier.version)):
            version = self._update(talk, earlier.version, versions)
        else:
            id, start = self._identity(talk)
            version, withheld = versions.version(id, start), set[int]()
            if not self._receipts.kept_for(id):
                withheld, overruled = versions.withheld(earlier)
                withheld |= versions.excluded_by(self._same_name_versions(talk, versions))
                version = replace(version, overruled=overruled)
            self._store(talk, id, start, withheld)
        if version.units == versions.units:
            version = replace(version, skipped=self._skipped(talk, version.conversation))
        versions.keep(version)

    def _same_name_versions(
        self, talk: ImportedConversation, versions: Versions
    ) -> Iterator[Version]:
        """Stand-in versions for the stored conversations that have this file's name but no
        `Version`.

        Each holds the lines of this file for which that conversation has receipts.
        """
        if self.dated.source is TimeSource.GIVEN:
            return
        for id in conversations_from(self.memory, self._ref):
            if not versions.has_owner(id) and (kept := self._receipts.kept_for(id)):
                receipts = self._receipts.for_lines(id, talk.lines)
                had = [u for u, r in zip(versions.units, receipts, strict=True) if r.name in kept]
                if 2 * len(had) >= len(kept):
                    yield replace(versions.version(id, self.dated.at), units=had)

    def _skipped(self, talk: ImportedConversation, id: str) -> list[int]:
        """The indexes of the lines that `hearing.only_wearer` has kept out."""
        if not self.memory.settings.hearing.only_wearer:
            return []
        kept, receipts = self._receipts.kept_for(id), self._receipts.for_lines(id, talk.lines)
        others = (n for n, line in enumerate(talk.lines) if self.who.says(line) != ME)
        return [n for n in others if receipts[n].name not in kept]

    def _update(self, talk: ImportedConversation, last: Version, versions: Versions) -> Version:
        """Bring the conversation of `last` up to date, and return the version to keep."""
        start = datetime.fromtimestamp(last.start, (talk.start or self.dated.at).tzinfo)
        if self.dated.source is not TimeSource.GIVEN and not talk.start:
            self.outcome.captured = self.outcome.captured or CaptureTime(start, TimeSource.EARLIER)
        if last.units == versions.units:
            self._store(talk, last.conversation, start)
        elif self._is_forgotten(last.conversation):
            self._alias(talk, last.conversation, start)
            self._counts.skipped["forgotten conversation"] += 1
        else:
            return self._revise(talk, last, versions, start)
        return last

    def _revise(
        self, talk: ImportedConversation, last: Version, versions: Versions, start: datetime
    ) -> Version:
        id, units, had = last.conversation, versions.units, {unit.digest for unit in last.units}
        turns, receipts = self._turns(talk, id, start), self._receipts.for_lines(id, talk.lines)
        revised = revise(self.memory, last, turns, units, versions.excluded(last))
        kept, keepable = self._receipts.kept_for(id), set(self._keepable(turns, range(len(turns))))
        # A new line with a receipt came from a longer copy, and may have been forgotten since.
        added = {n for n in revised.added if receipts[n].name not in kept or units[n].digest in had}
        added |= revised.split_off
        with self.memory.transaction():
            self._keep([receipts[n] for n in keepable - added], ())
            self._alias(talk, id, start)
        turns = [revised.added.get(n, turn) for n, turn in enumerate(turns)]
        for batch in _batches(sorted(added & keepable)):
            private = {turns[n].at for n in revised.merge.private.intersection(batch)}
            keep = partial(self._keep, [receipts[n] for n in batch], private=private)
            stored = self._add(
                [turns[n] for n in batch], conversation_of_line(self.memory, id, batch[0]), keep
            )
            self._counts.new += Counter(turn=stored)
        for n in revised.split_off:
            self.memory.checkpoints.drop(joined_checkpoint(last, units[n]))
        self._relabel_wearer(id, len(turns))
        self._counts.changed += Counter(turn=revised.changed)
        self._counts.known["conversation"] += 1
        self.outcome.notes += [LEFT_OUT_OF_TEXT] * bool(revised.merge.withheld)
        return last.followed_by(units, revised.merge)

    def _alias(self, talk: ImportedConversation, id: str, start: datetime) -> None:
        """Make the id that this text hashes to resolve to the stored conversation `id`."""
        name, earlier = self._receipts.starts(talk.lines)
        if talk.key:
            self._receipts.keep_alias(self._receipts.digest(talk.key), id)
        elif not earlier:
            self._receipts.keep_start(name, start)
            self._receipts.keep_alias(self._receipts.digest(f"{name} {start.timestamp()}"), id)

    def _store(
        self, talk: ImportedConversation, id: str, start: datetime, withheld: Collection[int] = ()
    ) -> None:
        """Adds the lines that have no receipt."""
        turns, receipts = self._turns(talk, id, start), self._receipts.for_lines(id, talk.lines)
        kept = self._receipts.kept_for(id)
        wanted = self._keepable(turns, [n for n in _new_lines(receipts, kept) if n not in withheld])
        if kept:
            self._relabel_wearer(id, len(turns))
        if wanted and kept and self._is_forgotten(id):
            self._counts.skipped["forgotten conversation"] += 1
            return
        stored, left_out = 0, [receipts[n] for n in withheld]
        for batch in _batches(wanted):
            # The receipts of the withheld lines are committed with the first batch. Otherwise a run
            # after a crash would store those lines.
            keep = partial(self._keep, [*left_out, *(receipts[n] for n in batch)])
            stored += self._add(
                [turns[n] for n in batch], conversation_of_line(self.memory, id, batch[0]), keep
            )
            left_out = []
        self._keep(left_out, ())
        self.outcome.notes += [LEFT_OUT_OF_TEXT] * bool(withheld)
        if stored == len(turns) <= LONGEST_CONVERSATION:  # or it may tell of lines left out
            keep_summary(self.memory, id, talk.title, talk.summary)
        if stored:
            self._counts.new.update(conversation=1, turn=stored)
        elif kept:
            self._counts.known["conversation"] += 1

    def _turns(self, talk: ImportedConversation, id: str, start: datetime) -> list[Turn]:
        times = times_of(self._timed(talk, id, start), start, self.memory.settings.zone)
        if talk.start:
            self._date(times[0], stated=True)
        elif self.outcome.captured is None:
            by_stamp = talk.from_midnight and self.dated.source is TimeSource.MODIFIED
            self.outcome.captured = replace(self.dated, at=times[0] if by_stamp else start)
        maybe_wearer = ME not in map(self.who.says, talk.lines)
        return [
            Turn(
                line.text,
                self.who.says(line),
                at,
                self._ref,
                Origin.HEARD,
                maybe_wearer=maybe_wearer,
                ended=line.ended(at),
            )
            for line, at in zip(talk.lines, times, strict=True)
        ]

    def _is_forgotten(self, conversation: str) -> bool:
        is_empty = not self.memory.page(Selection(conversation=conversation), 1).items
        return is_empty and bool(self._receipts.kept_for(conversation))

    def _usable(self, lines: Sequence[ImportedLine]) -> Iterator[ImportedLine]:
        for line in lines:
            text = " ".join(line.text.replace("\0", " ").split())
            if len(text) > MAX_TURN_LENGTH or len(line.speaker or "") > MAX_NAME_LENGTH:
                self._counts.fault(f"a turn is longer than {MAX_TURN_LENGTH:,} characters")
            elif text:
                if line.speaker:
                    self._labels[self.who.is_me(line.speaker)] += 1
                yield replace(line, text=text)

    def _identity(self, talk: ImportedConversation) -> tuple[str, datetime]:
        """The conversation's id and start. One with no key keeps the start of its first import."""
        given = self.dated.source is TimeSource.GIVEN
        if talk.key:
            id = self._receipts.resolved(self._receipts.digest(talk.key))
            return id, talk.start or start_of(talk, self.dated)
        start = self.dated.at if given else talk.start or start_of(talk, self.dated)
        name, earlier = self._receipts.starts(talk.lines)
        if earlier and not given:
            start = earlier[0]
            self.outcome.captured = self.outcome.captured or CaptureTime(start, TimeSource.EARLIER)
        elif given:
            self.outcome.captured = self.dated
            if earlier and start.timestamp() not in [each.timestamp() for each in earlier]:
                self.outcome.notes.append(
                    f"also taken in before with another time, as of {earlier[0]:%Y-%m-%d %H:%M}; "
                    "`lapel forget` removes either"
                )
        self._receipts.keep_start(name, start)
        return self._receipts.resolved(self._receipts.digest(f"{name} {start.timestamp()}")), start

    def _timed(self, talk: ImportedConversation, id: str, start: datetime) -> ImportedConversation:
        """Read ambiguous stamps as elapsed time if the first import did so, because of `--at`."""
        if not talk.may_be_elapsed:
            return talk
        noted = LineReceipt(f"import/{self._receipts.digest(f'given {id}')}/{start.timestamp()}", 1)
        if self.dated.source is TimeSource.GIVEN and not self._receipts.kept_for(id):
            self._receipts.keep(noted)
        return counted_from(talk, start) if self.memory.checkpoints.get(noted.name) else talk

    def _keepable(self, turns: Sequence[Turn], indexes: Sequence[int]) -> Sequence[int]:
        """The `indexes` of the turns that `hearing.only_wearer` allows. The rest are counted."""
        if not self.memory.settings.hearing.only_wearer:
            return indexes
        own = [n for n in indexes if turns[n].speaker == ME]
        self._counts.skipped += Counter({"non-wearer turn": len(indexes) - len(own)})
        return own

    def _relabel_wearer(self, conversation: str, length: int) -> None:
        """Relabel as the wearer's the stored turns whose speaker is named by `--me`."""
        for first in range(0, length if self.who.me else 0, LONGEST_CONVERSATION):
            part = conversation_of_line(self.memory, conversation, first)
            turns = Selection(conversation=part, event_type=EventType.UTTERANCE)
            ids = [t.id for t in self.memory.select(turns) if self.who.is_me(t.speaker)]
            if changed := relabel(self.memory, ids, ME):
                self._counts.changed["turn"] += len(changed)

    def _note(self, note: ImportedNote) -> None:
        name = f"import/{self._receipts.digest(note.key)}"
        receipt = LineReceipt(name, _DONE if note.retracted else _OPEN)

        def commit(turns: Sequence[Record]) -> None:
            self._receipts.keep(receipt)
            for turn in turns if note.retracted else ():
                retract(self.memory, turn.id, note.until)

        if before := self.memory.checkpoints.get(name):
            stored = self._alone(note) if receipt.place > before else []
            if stored:
                with self.memory.transaction():
                    commit(stored)
                self.memory.catch_up()
            (self._counts.changed if stored else self._counts.known)["fact"] += 1
            return
        # An unconfirmed fact is stored as said by nobody known: it can be searched, but is not the
        # wearer's own statement.
        speaker = ME if note.confirmed else UNKNOWN
        text = in_first_person(note.text.strip())
        self._add_alone(note, text, speaker, commit)
        self._counts.new["fact"] += 1

    def _to_do(self, to_do: ToDo) -> None:
        id, memory = self._receipts.digest(to_do.key), self.memory
        receipt = LineReceipt(f"import/{id}", _DONE if to_do.done else _OPEN)

        def commit(turns: Sequence[Record]) -> None:
            self._receipts.keep(receipt)
            for turn in turns:
                add_to_do(self.memory, id, turn, to_do.due, done=to_do.done)

        before = memory.checkpoints.get(receipt.name)
        if not before:
            self._add_alone(to_do, to_do.text.strip(), ME, commit)
            self._counts.new["to-do"] += 1
        elif receipt.place > before and (stored := memory.find(id)) and not stored.done:
            self.memory.complete(id)
            self._receipts.keep(receipt)
            self._counts.changed["to-do"] += 1
        else:
            self._counts.known["to-do"] += 1

    def _own_export(self, export: OwnExport) -> None:
        try:
            result = import_export(self.memory, export.lines)
        except NewerVersionError as error:  # the fault is this file's, not the store's
            raise InputError(str(error)) from None
        self._counts.is_own_export = True
        self._counts.new += Counter(record=result.added)
        self._counts.known += Counter(record=result.known)
        self.outcome.notes += [note.rstrip(".").lower() for note in replace(result, known=0).notes]

    def _add_alone(
        self,
        item: ImportedNote | ToDo,
        text: str,
        speaker: str,
        also: Callable[[Sequence[Record]], None],
    ) -> None:
        """Store a fact or a to-do as a conversation of its own, since it continues no talk."""
        at = item.at.astimezone(self.memory.settings.zone) if item.at else self.dated.at
        self._date(at, stated=bool(item.at))
        turn = Turn(text, speaker, at, self._ref, Origin.HEARD, told=True)
        self._add([turn], self._conversation_of(item), also)

    def _conversation_of(self, item: ImportedNote | ToDo) -> str:
        return self._receipts.digest(f"alone {item.key}")

    def _alone(self, note: ImportedNote) -> list[Record]:
        """The turn that it was stored as, unless that was forgotten."""
        id = self._conversation_of(note)
        return self.memory.select(Selection(conversation=id, event_type=EventType.UTTERANCE))

    def _add(
        self, turns: Sequence[Turn], conversation: str, also: Callable[[Sequence[Record]], None]
    ) -> int:
        """`also` runs in the transaction that stores the turns, and is given the new ones."""
        memory = self.memory

        def alongside(ids: Sequence[str | None]) -> None:
            also(memory.get_all(filter(None, ids)))

        records = self.memory.add(turns, alongside=alongside, conversation=conversation)
        self._report(records)
        return len(records)

    def _report(self, records: list[Record]) -> None:
        self.outcome.add(records[: MOST_RECORDS_LISTED - len(self.outcome.records)])
        self.on_stored()

    def _keep(
        self,
        receipts: Sequence[LineReceipt],
        turns: Sequence[Record],
        private: Collection[datetime | None] = (),
    ) -> None:
        """Save the receipts, and make private the `turns` whose time is in `private`."""
        for receipt in receipts:
            self._receipts.keep(receipt)
        for turn in turns:
            if turn.at in private:
                keep_private(self.memory, turn.id)

    def _date(self, at: datetime, *, stated: bool) -> None:
        """Set the outcome's capture time, unless an earlier item of the file has set it."""
        if self.outcome.captured is None:
            self.outcome.captured = CaptureTime(at, TimeSource.CONTENT) if stated else self.dated

    @property
    def _ref(self) -> str:
        return printable(self.outcome.path.name)


def _until_broken(items: Iterator[Item]) -> Iterator[Item]:
    try:
        yield from items
    except InputError as error:
        yield Problem(str(error))


def _new_lines(receipts: Sequence[LineReceipt], kept: dict[str, float]) -> list[int]:
    """The indexes of the lines that have no receipt in `kept`.

    A line in the place of one that is gone from the file counts as that line, reworded.
    """
    vacated = {kept[name] for name in kept.keys() - {each.name for each in receipts}}
    return [n for n, r in enumerate(receipts) if r.name not in kept and r.place not in vacated]


def _batches(numbers: Sequence[int]) -> list[list[int]]:
    batches: dict[int, list[int]] = {}
    for number in numbers:
        batches.setdefault(number // _BATCH, []).append(number)
    return list(batches.values())
