"""Stores a text file as a document. A changed file replaces its earlier version."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby, pairwise

from lapel import Memory
from lapel.gate.masking import mask_ref
from lapel.gate.screener import Screened
from lapel.inputs import UNKNOWN, Document
from lapel.kinds import Kind, Resource
from lapel.records import Record, new_id
from lapel.redaction import BLANK
from lapel.store import Selection
from lapel.text import PASSAGE_LENGTH, Edit, Span, apply_edits, sentences
from lapel_edge.ingest.hashes import Hashed
from lapel_edge.ingest.merge import Merge, Stored
from lapel_edge.ingest.outcome import LEFT_OUT, TAKEN_BEFORE, UPDATED, Outcome
from lapel_edge.ingest.updates import atomically, is_only_masked, keep_private, remove, reword
from lapel_edge.ingest.versions import Earlier, Version, Versions
from lapel_edge.media.capture_time import CaptureTime, TimeSource

_BLANK_SENTENCE = re.compile(rf"{re.escape(BLANK)}(?= +[^\sa-z])")
_LONGEST_UNIT = 400  # characters
_WORDS_A_UNIT = 16
_LONGEST_GROWN = PASSAGE_LENGTH * 3 // 2
_MOST_LINES_APPENDED = 100


@dataclass(frozen=True, slots=True)
class _Sentence:
    """Of a stored passage."""

    passage: Record
    span: Span


def take_text(memory: Memory, document: Document, dated: CaptureTime, outcome: Outcome) -> None:
    _TextFile(memory, document, dated, outcome).take()


class _TextFile:
    def __init__(
        self, memory: Memory, document: Document, dated: CaptureTime, outcome: Outcome
    ) -> None:
        self._memory, self._store, self._gate = memory, memory.store, memory.writer.gate
        self._document, self._dated, self._outcome = document, dated, outcome
        self._drafter = memory.writer.drafter
        self._draft = self._drafter.document(document)
        self._versions = Versions(memory, outcome.path)
        self._spans = list(_units(document.text))
        self._units = [
            self._versions.hasher.hashed(self._words(n)) for n in range(len(self._spans))
        ]

    def take(self) -> None:
        earlier = self._versions.earlier(self._units, self._dated, self._document.speaker)
        if not (earlier and earlier.is_own):
            earlier = self._without_version() or earlier
        if earlier and self._versions.is_copy_of(earlier.version, self._units):
            self._versions.keep(earlier.version)
            self._note(TAKEN_BEFORE, earlier.version)
        elif earlier and earlier.is_own:
            self._replace(earlier.version)
            self._note(UPDATED, earlier.version)
        else:
            self._add(earlier)

    def _note(self, note: str, version: Version) -> None:
        self._outcome.notes.insert(0, note)
        if version.start != self._dated.at.timestamp():
            start = datetime.fromtimestamp(version.start, self._memory.settings.zone)
            self._outcome.captured = CaptureTime(start, TimeSource.EARLIER)

    def _without_version(self) -> Earlier | None:
        """A document that is stored, but whose file's hashes are not. Its id tells its text."""
        for document in self._perhaps_stored():
            id = self._drafter.document(document).record.id
            if self._store.has_known(self._drafter.part_id(id, 0)) and (
                document is self._document or not self._versions.has_owner(id)
            ):
                hashed = self._versions.hasher.hashed
                units = [hashed(document.text[slice(*span)]) for span in _units(document.text)]
                assert document.at
                version = self._versions.version(id, document.at, units, document.speaker)
                return Earlier(version, is_alike=True, is_own=True)
        return None

    def _perhaps_stored(self) -> Iterator[Document]:
        """As it is, and as it was before it was touched or appended to."""
        yield self._document
        text, ref = self._document.text, mask_ref(self._document.ref or "")
        sql = "SELECT min(id), conversation FROM records WHERE kind = ? AND ref = ? GROUP BY 2"
        rows = self._store.database.rows(sql, Kind.RESOURCE, ref)
        unowned = self._store.get_all(id for id, each in rows if not self._versions.has_owner(each))
        ends = [*(line.start() for line in re.finditer("\n", text)), len(text)]
        for at in dict.fromkeys(passage.at for passage in unowned):
            if self._dated.source is TimeSource.MODIFIED or at == self._dated.at:
                for end in reversed(ends[-_MOST_LINES_APPENDED:]):
                    if text[:end].strip():
                        yield replace(self._document, text=text[:end], at=at)

    def _add(self, earlier: Earlier | None) -> None:
        document, withheld, overruled = self._document, set[int](), list[Hashed]()
        if earlier:
            stored = self._stored(_sentences(self._passages(earlier.version.conversation)))
            withheld, overruled = earlier.withheld(stored, self._units)
            cuts = _cuts(self._spans, withheld, len(document.text))
            document = replace(document, text=apply_edits(document.text, cuts))
        if withheld:
            self._outcome.notes.append(LEFT_OUT)
        id = new_id()
        if document.text.strip():
            id = self._drafter.document(document).record.id
            self._outcome.add(self._memory.add_document(document))
        version = self._versions.version(id, self._dated.at, self._units, document.speaker)
        self._versions.keep(replace(version, overruled=overruled))

    def _replace(self, last: Version) -> None:
        (whole,) = self._gate.screen([self._draft])
        with atomically(self._memory):
            passages = self._passages(last.conversation)
            stored = _sentences(passages)
            merged = last.merged(self._stored(stored), self._units)
            order, written = self._apply(merged, passages, stored)
            self._mask_across_cuts(written, merged, whole)
            self._number(order, last.conversation)
            self._versions.keep(replace(last, units=self._units, overruled=merged.overruled))
        self._outcome.add(self._store.get_all(written))
        if merged.withheld:
            self._outcome.notes.append(LEFT_OUT)

    def _apply(
        self, merged: Merge, passages: Sequence[Record], stored: Sequence[_Sentence]
    ) -> tuple[list[str], list[str]]:
        """Gives the ids of all passages in order, and of those that were written."""
        runs = defaultdict[int | None, list[int]](list)
        for index, after in merged.added.items():
            runs[after].append(index)
        written = self._admit(runs.get(None, []), passages[0] if passages else None)
        order = list(written)
        for _, group in groupby(range(len(stored)), lambda n: stored[n].passage.id):
            own = list(group)
            passage = stored[own[0]].passage
            text, overflow = self._merged_text(merged, stored, own, runs)
            beside = self._admit(overflow, passage)
            if not text:
                remove(self._store, passage.id)
            elif text != passage.text.strip():
                reword(self._memory, passage.id, text)
                written.append(passage.id)
            order += [passage.id, *beside]
            written += beside
        return order, written

    def _merged_text(
        self,
        merged: Merge,
        stored: Sequence[_Sentence],
        own: Sequence[int],
        runs: dict[int | None, list[int]],
    ) -> tuple[str, list[int]]:
        """A passage's new text, and the new sentences that follow it or do not fit in it."""
        text, spans = stored[own[0]].passage.text, [stored[n].span for n in own]
        removed = {place for place, n in enumerate(own) if n in merged.removed}
        edits, overflow, room = _cuts(spans, removed, len(text)), [], _LONGEST_GROWN - len(text)
        for n, (start, end) in zip(own, spans, strict=True):
            if n in merged.reworded:
                edits.append(Edit(start, end, self._words(merged.reworded[n])))
            inserted = self._joined(run := runs.get(n, []))
            if run and n != own[-1] and n not in merged.removed and len(inserted) <= room:
                edits.append(Edit(end, end, inserted))
                room -= len(inserted)
            else:
                overflow += run
        edits.sort(key=lambda edit: (edit.start, edit.end))
        return apply_edits(text, edits).strip(), overflow

    def _admit(self, indexes: Sequence[int], neighbour: Record | None) -> list[str]:
        """New passages, of the file's new time."""
        if not indexes:
            return []
        document = replace(self._document, text=self._joined(indexes).strip())
        if neighbour and not document.speaker and neighbour.speaker != UNKNOWN:
            document = replace(document, speaker=neighbour.speaker)
        draft = self._drafter.document(document)
        ids = self._gate.admit_document(replace(draft, record=replace(draft.record, id=new_id())))
        for id in ids if neighbour and neighbour.private else ():
            keep_private(self._store, id)
        return ids

    def _mask_across_cuts(self, written: Sequence[str], merged: Merge, whole: Screened) -> None:
        """The gate has seen each passage alone, and a secret's cue may be in the one before."""
        spans = [self._spans[n] for n in (*merged.added, *merged.reworded.values())]
        new = [
            replace(caught, position=None)
            for caught in whole.caught
            if any(
                start < caught.finding.end and caught.finding.start < end for start, end in spans
            )
        ]
        for passage in self._store.get_all(written):
            if missed := [caught for caught in new if caught.written in passage.text]:
                screened = replace(whole, record=passage, caught=missed)
                self._gate.mask_stored(screened)
                self._gate.keep_secrets([screened])

    def _number(self, order: Sequence[str], conversation: str) -> None:
        passages = [passage for id in order if (passage := self._store.get(id))]
        for number, passage in enumerate(passages):
            assert isinstance(passage.fields, Resource)
            if passage.conversation != conversation:
                for entry in self._store.dependents(passage.id):
                    if entry.conversation == passage.conversation:
                        self._store.put(replace(entry, conversation=conversation))
            if (passage.passage, passage.conversation) != (number, conversation):
                fields = replace(passage.fields, passage=number)
                self._store.put(replace(passage, fields=fields, conversation=conversation))

    def _passages(self, conversation: str) -> list[Record]:
        parts = self._store.select(Selection(conversation=conversation, kinds=(Kind.RESOURCE,)))
        return sorted((part for part in parts if not part.sources), key=lambda part: part.passage)

    def _stored(self, stored: Sequence[_Sentence]) -> list[Stored]:
        return [
            Stored(
                self._versions.hasher.hashed(each.passage.text[slice(*each.span)]),
                is_only_masked(self._store, each.passage, each.span),
                each.passage.private,
            )
            for each in stored
        ]

    def _words(self, index: int) -> str:
        return self._document.text[slice(*self._spans[index])]

    def _joined(self, indexes: Sequence[int]) -> str:
        """Each with the space or the line breaks before it."""
        text, spans = self._document.text, self._spans
        return "".join(text[spans[n - 1][1] if n else 0 : spans[n][1]] for n in indexes)


def _sentences(passages: Sequence[Record]) -> list[_Sentence]:
    return [_Sentence(passage, span) for passage in passages for span in _units(passage.text)]


def _units(text: str) -> Iterator[Span]:
    """Sentences. A long one is cut before certain words, so that an edit moves no other cut."""
    # A blank may have taken its sentence's full stop.
    for start, end in sentences(_BLANK_SENTENCE.sub(BLANK[:-1] + ".", text)):
        if end - start <= _LONGEST_UNIT:
            yield start, end
            continue
        words = re.compile(r"(?<=\s)\w+(?![^\[\]]{0,30}\])").finditer(text, start, end)
        cuts = [w.start() for w in words if zlib.crc32(w[0].encode()) % _WORDS_A_UNIT == 0]
        for first, last in pairwise(sorted({start, *cuts, end})):
            yield first, first + len(text[first:last].rstrip())


def _cuts(spans: Sequence[Span], removed: set[int], length: int) -> list[Edit]:
    """Each removed sentence goes with the space after it."""
    starts = [*(start for start, _ in spans), length]
    return [Edit(starts[n], starts[n + 1], "") for n in sorted(removed)]
