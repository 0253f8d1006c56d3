"""Stores a text file as a document. A changed file replaces its earlier version."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import groupby

from lapel import Memory
from lapel.maintenance.file_updates import (
    DocumentRevision,
    atomically,
    document_id,
    documents_from,
    has_had_document,
    remove,
    reword,
)
from lapel.privacy.redaction import BLANK
from lapel.text.spans import PASSAGE_LENGTH, Edit, Span, apply_edits
from lapel.types.inputs import UNKNOWN, Document
from lapel.types.records import Record, new_id
from lapel_edge.ingest.hashes import HashedUnit, align
from lapel_edge.ingest.merge import Merge
from lapel_edge.ingest.outcome import LEFT_OUT_OF_TEXT, TAKEN_BEFORE, UPDATED, Outcome
from lapel_edge.ingest.units import (
    StoredSentence,
    TextForm,
    as_stored,
    sentence_spans,
    sentences_of,
    stored_passages,
)
from lapel_edge.ingest.versions import EarlierVersion, Version, Versions
from lapel_edge.media.capture_time import CaptureTime, TimeSource

_LONGEST_EDITED_PASSAGE = PASSAGE_LENGTH * 3 // 2
_MOST_LINES_APPENDED = 100


def take_text(memory: Memory, document: Document, dated: CaptureTime, outcome: Outcome) -> None:
    _TextFile(memory, document, dated, outcome).take()


class _TextFile:
    def __init__(
        self, memory: Memory, document: Document, dated: CaptureTime, outcome: Outcome
    ) -> None:
        self._memory = memory
        self._document, self._dated, self._outcome = document, dated, outcome
        document_id(memory, document)  # raises for a text that could not be stored
        self._spans = list(sentence_spans(document.text))
        lines = [(self._sentence(n), None) for n in range(len(self._spans))]
        self._versions = Versions(
            memory, outcome.path, TextForm.DOCUMENT, lines, dated, speaker=document.speaker
        )
        self._units = self._versions.units

    def take(self) -> None:
        earlier = self._versions.earlier()
        if not (earlier and earlier.is_own):
            earlier = self._without_version() or earlier
        if earlier and self._versions.is_copy_of(earlier.version):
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

    def _without_version(self) -> EarlierVersion | None:
        """Find a stored document of this file for which no `Version` was kept.

        A document's id is derived from its text, so the id of each candidate is looked up.
        """
        for document in self._perhaps_stored():
            id = document_id(self._memory, document)
            if has_had_document(self._memory, id) and (
                document is self._document or not self._versions.has_owner(id)
            ):
                hashed = self._versions.hasher.hashed
                units = [
                    hashed(document.text[slice(*span)]) for span in sentence_spans(document.text)
                ]
                assert document.at
                version = self._versions.version(id, document.at, document.speaker)
                return EarlierVersion(replace(version, units=units), is_alike=True, is_own=True)
        return None

    def _perhaps_stored(self) -> Iterator[Document]:
        """The document as it is now, then as it may have been before a touch or an append."""
        yield self._document
        text = self._document.text
        ends = [*(line.start() for line in re.finditer("\n", text)), len(text)]
        for at in dict.fromkeys(passage.at for passage in self._same_name_passages):
            if self._dated.source is TimeSource.MODIFIED or at == self._dated.at:
                for end in reversed(ends[-_MOST_LINES_APPENDED:]):
                    if text[:end].strip():
                        yield replace(self._document, text=text[:end], at=at)

    @cached_property
    def _same_name_passages(self) -> list[Record]:
        """One passage of each stored document that has this file's name but no `Version`."""
        found = documents_from(self._memory, self._document.ref or "")
        return self._memory.get_all(
            id for id, each in found.items() if not self._versions.has_owner(each)
        )

    def _forgotten_under_same_name(self) -> set[int]:
        """The indexes of this file's sentences that the user forgot in one of those documents."""
        found = set[int]()
        for each in self._same_name_passages:
            on_time = self._dated.source is not TimeSource.GIVEN or each.at == self._dated.at
            if on_time and self._document.speaker in (None, each.speaker):
                stored = sentences_of(stored_passages(self._memory, each.conversation or ""))
                hashes = [self._versions.hasher.hashed(sentence.text) for sentence in stored]
                found |= _in_forgotten_places(stored, hashes, self._units)
        return found

    def _add(self, earlier: EarlierVersion | None) -> None:
        withheld, overruled = self._versions.withheld(earlier)
        withheld |= self._forgotten_under_same_name()
        cuts = _cuts(self._spans, withheld, len(self._document.text))
        document = replace(self._document, text=apply_edits(self._document.text, cuts))
        if withheld:
            self._outcome.notes.append(LEFT_OUT_OF_TEXT)
        id = new_id()
        if document.text.strip():
            id = document_id(self._memory, document)
            self._outcome.add(self._memory.add_document(document))
        version = self._versions.version(id, self._dated.at, document.speaker)
        self._versions.keep(replace(version, overruled=overruled))

    def _replace(self, last: Version) -> None:
        revision = DocumentRevision(self._memory, self._document)
        with atomically(self._memory):
            passages = stored_passages(self._memory, last.conversation)
            stored, excluded = sentences_of(passages), self._versions.excluded(last)
            merged = last.merged(as_stored(self._memory, stored), self._units, excluded)
            order, written = self._apply(revision, merged, passages, stored)
            new = [self._spans[n] for n in (*merged.added, *merged.reworded.values())]
            revision.mask_across_cuts(written, new)
            revision.renumber(order, last.conversation)
            self._versions.keep(last.followed_by(self._units, merged))
        self._outcome.add(self._memory.get_all(written))
        if merged.withheld:
            self._outcome.notes.append(LEFT_OUT_OF_TEXT)

    def _apply(
        self,
        revision: DocumentRevision,
        merged: Merge,
        passages: Sequence[Record],
        stored: Sequence[StoredSentence],
    ) -> tuple[list[str], list[str]]:
        """Write the merge to the store.

        Returns the ids of all passages in order, and the ids of those that were written.
        """
        runs = defaultdict[int | None, list[int]](list)
        for index, after in merged.added.items():
            runs[after].append(index)
        written = self._add_passages(
            revision, runs.get(None, []), passages[0] if passages else None
        )
        order = list(written)
        for _, group in groupby(range(len(stored)), lambda n: stored[n].passage.id):
            own = list(group)
            passage = stored[own[0]].passage
            text, overflow = self._merged_text(merged, stored, own, runs)
            beside = self._add_passages(revision, overflow, passage)
            if not text:
                remove(self._memory, passage.id)
            elif text != passage.text.strip():
                reword(self._memory, passage.id, text)
                written.append(passage.id)
            order += [passage.id, *beside]
            written += beside
        return order, written

    def _merged_text(
        self,
        merged: Merge,
        stored: Sequence[StoredSentence],
        own: Sequence[int],
        runs: dict[int | None, list[int]],
    ) -> tuple[str, list[int]]:
        """A passage's new text, and the new sentences that follow it or do not fit in it."""
        text, spans = stored[own[0]].passage.text, [stored[n].span for n in own]
        removed = {place for place, n in enumerate(own) if n in merged.removed}
        edits, overflow, room = (
            _cuts(spans, removed, len(text)),
            [],
            _LONGEST_EDITED_PASSAGE - len(text),
        )
        for n, (start, end) in zip(own, spans, strict=True):
            if n in merged.reworded:
                edits.append(Edit(start, end, self._sentence(merged.reworded[n])))
            inserted = self._joined(run := runs.get(n, []))
            if run and n != own[-1] and n not in merged.removed and len(inserted) <= room:
                edits.append(Edit(end, end, inserted))
                room -= len(inserted)
            else:
                overflow += run
        edits.sort(key=lambda edit: (edit.start, edit.end))
        return apply_edits(text, edits).strip(), overflow

    def _add_passages(
        self, revision: DocumentRevision, indexes: Sequence[int], neighbour: Record | None
    ) -> list[str]:
        """Store the sentences at `indexes` as new passages, and return their ids.

        They get the file's new time, and the privacy and speaker of `neighbour`.
        """
        if not indexes:
            return []
        document = replace(self._document, text=self._joined(indexes).strip())
        if neighbour and not document.speaker and neighbour.speaker != UNKNOWN:
            document = replace(document, speaker=neighbour.speaker)
        return revision.add_passages(document, private=bool(neighbour and neighbour.private))

    def _sentence(self, index: int) -> str:
        return self._document.text[slice(*self._spans[index])]

    def _joined(self, indexes: Sequence[int]) -> str:
        """The sentences at `indexes`, each with the space or the line breaks before it."""
        text, spans = self._document.text, self._spans
        return "".join(text[spans[n - 1][1] if n else 0 : spans[n][1]] for n in indexes)


def _in_forgotten_places(
    stored: Sequence[StoredSentence], hashes: Sequence[HashedUnit], units: Sequence[HashedUnit]
) -> set[int]:
    """The indexes of `units` that lie where a stored document has a blank or lacks a passage.

    This finds forgotten text in a document that has no `Version`. A gap with more text than can
    have been forgotten there holds some new text, so none of its units is returned.
    """
    blanked = {n for n, each in enumerate(stored) if BLANK in each.text}
    alignment = align(hashes, units)
    pairs = {index: n for index, n in alignment.pairs.items() if n not in blanked}
    if not pairs or 2 * len(pairs) < len(stored) - len(blanked):
        return set()
    found, taken = set[int](), set(pairs.values())
    for olds, news in alignment.gaps:
        unpaired = [index for index in news if index not in pairs]
        lost = [n for n in olds if n not in taken]
        before = stored[olds.start - 1].passage.passage if olds.start else -1
        after = stored[olds.stop].passage.passage if olds.stop < len(stored) else before
        erased = {*range(before + 1, after)} - {stored[n].passage.passage for n in olds}
        fits = sum(units[index].size for index in unpaired) <= len(erased) * PASSAGE_LENGTH
        if blanked.issuperset(lost) and (len(unpaired) <= len(lost) or fits):
            found.update(unpaired)
    return found


def _cuts(spans: Sequence[Span], removed: set[int], length: int) -> list[Edit]:
    """Edits that delete the `removed` sentences, each with the space after it."""
    starts = [*(start for start, _ in spans), length]
    return [Edit(starts[n], starts[n + 1], "") for n in sorted(removed)]
