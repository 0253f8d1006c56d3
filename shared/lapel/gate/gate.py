"""The first commit of a write: drafts pass the gate, and are stored with a job to file them."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import timedelta

from filelock import FileLock

from lapel.drafts import Draft, Drafter
from lapel.gate.learned import SecondOpinion
from lapel.gate.linking import link_sightings
from lapel.gate.masking import Caught, Masked, mask_secrets
from lapel.gate.names import wearer_names
from lapel.gate.privacy import Judged, Privacy
from lapel.gate.qr import mask_frame
from lapel.gate.repair import withdraw_frames
from lapel.gate.secrets import LANGUAGES, Line
from lapel.inputs import ME, UNKNOWN, Origin
from lapel.kinds import EventType, Kind, Resource
from lapel.models.embedder import Embedder, Vector
from lapel.pictures import labelled
from lapel.records import WEARER_SCOPE, Record, new_id
from lapel.redaction import Redactor, with_text
from lapel.store import Selection, Store
from lapel.store.bookmarks import Alongside
from lapel.text import passages
from lapel.vault import Vault

SILENCE = timedelta(minutes=5)
"""A longer pause ends a conversation."""

UNJUDGED = "unjudged"
_LOOK_BACK = 4
_LONGEST_CONVERSATION = 200  # turns; its summary is made anew with each call
_BATCH = 100  # the embedder remembers this many, so the gate and the index share their work


@dataclass(frozen=True, slots=True)
class Screened:
    """A record whose secrets are masked, and those secrets."""

    record: Record
    origin: Origin
    caught: Sequence[Caught] = field(default=(), repr=False)
    labels: Sequence[str] = ()
    """Of a frame. They join its text once that is judged, so that they cannot sway the verdict."""


class Gate:
    def __init__(
        self, store: Store, vault: Vault, privacy: Privacy, embedder: Embedder, drafter: Drafter
    ) -> None:
        self._store = store
        self._vault = vault
        self._privacy = privacy
        self._embedder = embedder
        self._drafter = drafter
        self._opinion = SecondOpinion(embedder)
        self.lock = self._new_lock()

    @property
    def languages(self) -> frozenset[str]:
        """Those in which it can tell both secrets and private matters."""
        return self._privacy.reasoner.languages & LANGUAGES

    def admit_turns(self, drafts: Sequence[Draft], alongside: Alongside | None = None) -> list[str]:
        """Returns the ids of those that were new."""
        also = _told(alongside, drafts)
        with self.lock:
            drafts = [draft for draft in drafts if not self._store.has_known(draft.record.id)]
            if not drafts:
                return self._admit([], also=also)
            earlier = self._turns_before(drafts[0].record)
            conversation = drafts[0].record.conversation or self._conversation_after(earlier)
            # How the earlier turns came is not kept; they most likely came the same way.
            drafts = [*(Draft(turn, drafts[0].origin) for turn in earlier), *drafts]
            screened = self.screen(drafts, len(earlier))
            new = [
                replace(each, record=replace(each.record, conversation=conversation))
                for each in screened[len(earlier) :]
            ]
            return self._admit(new, screened[: len(earlier)], also)

    def admit_sightings(
        self, drafts: Sequence[Draft], alongside: Alongside | None = None
    ) -> list[str]:
        def also(new: set[str]) -> None:
            for id, draft in unseen.items():
                assert draft.sighting
                self._store.pictures.keep(id, draft.sighting.thumbnail, draft.sighting.vector)
            _told(alongside, drafts)(new)

        with self.lock:
            unseen = {d.record.id: d for d in drafts if not self._store.has_known(d.record.id)}
            return self._admit([self._screen_frame(draft) for draft in unseen.values()], also=also)

    def admit_document(self, draft: Draft) -> list[str]:
        """The whole text is masked before it is cut, so that no cut hides a secret."""
        document = draft.record
        assert isinstance(document.fields, Resource)
        with self.lock:
            heading = replace(draft, record=replace(document, text=document.fields.title))
            title, body = self.screen([heading])[0], self.screen([draft])[0]
            private = self.judge([title.record]).records[0].private
            parts = []
            for index, (start, end) in enumerate(passages(body.record.text)):
                passage = replace(
                    document,
                    id=self._drafter.part_id(document.id, index),
                    private=private,
                    conversation=document.id,
                    fields=replace(document.fields, title=title.record.text, passage=index),
                )
                caught = [each for each in body.caught if start <= each.position < end]
                caught = [*title.caught, *caught] if index == 0 else caught
                passage = with_text(passage, body.record.text[start:end])
                parts.append(Screened(passage, draft.origin, caught))
            return self._admit([p for p in parts if not self._store.has_known(p.record.id)])

    def screen(self, drafts: Sequence[Draft], first_new: int = 0) -> list[Screened]:
        lines = [Line(draft.record.text, draft.record.speaker, draft.origin) for draft in drafts]
        heard = any(draft.origin is Origin.HEARD for draft in drafts[first_new:])
        recent = self._vault.given_in([draft.record for draft in drafts[:first_new]] * heard)
        # The tagger learned from talk. Documents are full of numbers of other kinds.
        talk = all(draft.record.kind is not Kind.RESOURCE for draft in drafts)
        opinion = self._opinion if talk else None
        masked = mask_secrets(lines, first_new, self._vault.known(), recent, opinion)
        return [_screened(draft, result) for draft, result in zip(drafts, masked, strict=True)]

    def judge(self, records: Sequence[Record], new_names: set[str] | None = None) -> Judged:
        if records and records[0].scope != WEARER_SCOPE:  # nothing there syncs, or is the wearer's
            return Judged(list(records), set(), 0)
        return self._privacy.judge(records, wearer_names(self._store) | (new_names or set()))

    def judge_edited(self, record: Record) -> Record:
        """Whoever spoke first, an "I" that is typed into a derived record may be the wearer."""
        speaker = UNKNOWN if record.sources and record.speaker != ME else record.speaker
        (judged,) = self.judge([replace(record, speaker=speaker)]).records
        return replace(judged, speaker=record.speaker)

    def keep_secrets(self, screened: Sequence[Screened], previous: Record | None = None) -> None:
        for each in screened:
            for caught in each.caught:
                previous = self._vault.keep(caught.finding, each.origin, each.record, previous)

    def mask_stored(self, screened: Screened) -> None:
        """Take what was caught out of the stored record, its history and what derives from it."""
        id = screened.record.id
        for caught in screened.caught:
            exact = re.escape(caught.written)
            for pattern in map(re.compile, (rf"(?<![0-9A-Za-z]){exact}(?![0-9A-Za-z])", exact)):
                if holding := self._store.containing(pattern, id):
                    Redactor(self._store).mask(holding, pattern, caught.finding.label.placeholder)
                    break
        if screened.caught:
            withdraw_frames(self._store, [screened.record])

    def _new_lock(self) -> AbstractContextManager[object]:
        """One writer at a time, across processes, or it could miss the turn before its own."""
        return FileLock(f"{self._store.database.path}.lock", mode=0o600)

    def _screen_frame(self, draft: Draft) -> Screened:
        assert draft.sighting
        line = Line(draft.record.text, draft.record.speaker, draft.origin)
        masked = mask_frame(line, self._vault.known())
        record = replace(draft.record, text=masked.text, private=bool(masked.caught))
        return Screened(record, draft.origin, masked.caught, draft.sighting.labels)

    def _admit(
        self,
        new: Sequence[Screened],
        earlier: Sequence[Screened] = (),
        also: Callable[[set[str]], None] | None = None,
    ) -> list[str]:
        records: list[Record] = []
        vectors: list[Vector] = []
        names, unjudged = set[str](), 0
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            judged = self.judge([each.record for each in batch], names)
            for each, record in zip(batch, judged.records, strict=True):
                records.append(replace(record, text=labelled(record.text, each.labels)))
                vectors.append(self._embedder.embed(records[-1].text))
            names |= judged.new_names
            unjudged += judged.unjudged

        with self._store.transaction():
            for record, vector in zip(records, vectors, strict=True):
                self._store.put(record, vector=vector)
            self._store.jobs.add(record.id for record in records)
            earlier = [each for each in earlier if self._store.get(each.record.id)]
            previous = self._last_secret(earlier)
            for each in earlier:  # a bare number, and only now "that is my PIN"
                self.mask_stored(each)
            self.keep_secrets([*earlier, *new], previous)
            link_sightings(self._store, records, SILENCE)
            if unjudged:
                self._store.set_meta(UNJUDGED, str(int(self._store.meta(UNJUDGED) or 0) + unjudged))
            if also:
                also({record.id for record in records})
        return [record.id for record in records]

    def _last_secret(self, earlier: Sequence[Screened]) -> Record | None:
        for each in reversed(earlier):
            dependents = self._store.dependents(each.record.id)
            if entries := [record for record in dependents if record.kind is Kind.VAULT]:
                return entries[-1]
        return None

    def _turns_before(self, turn: Record) -> list[Record]:
        until = turn.at + timedelta(microseconds=1)
        recent = Selection(event_type=EventType.UTTERANCE, since=turn.at - SILENCE, until=until)
        recent = replace(recent, scope=turn.scope, conversation=turn.conversation)
        return self._store.page(recent, _LOOK_BACK).items[::-1]

    def _conversation_after(self, earlier: Sequence[Record]) -> str:
        if earlier and (running := earlier[-1].conversation):
            turns = Selection(conversation=running, event_type=EventType.UTTERANCE)
            turns = replace(turns, scope=earlier[-1].scope)
            if self._store.counts(turns)[Kind.EPISODIC] < _LONGEST_CONVERSATION:
                return running
        return new_id()


def _told(alongside: Alongside | None, drafts: Sequence[Draft]) -> Callable[[set[str]], None]:
    """Tells `alongside` which of the drafts were stored."""
    ids = [draft.record.id for draft in drafts]
    return lambda new: alongside([id if id in new else None for id in ids]) if alongside else None


def _screened(draft: Draft, masked: Masked) -> Screened:
    return Screened(with_text(draft.record, masked.text), draft.origin, masked.caught)
