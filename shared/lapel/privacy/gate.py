"""The first commit of a write: drafts pass the gate, and are stored with a job to file them."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import timedelta

from filelock import FileLock

from lapel.errors import reason_for
from lapel.models.embedder import Embedder
from lapel.privacy.classifier import Judged, PrivacyClassifier, title_words
from lapel.privacy.corrections import withdraw_frames
from lapel.privacy.drafts import Draft, Drafter
from lapel.privacy.masks import Caught
from lapel.privacy.names import NAME_MASK, name_pattern, wearer_names
from lapel.privacy.placeholders import note_hidden, note_masked
from lapel.privacy.private_phrases import PrivatePhrases
from lapel.privacy.redaction import Redactor, with_text
from lapel.privacy.screener import Screened, Screener, Spared
from lapel.privacy.secrets import LANGUAGES
from lapel.privacy.sighting_links import link_sightings
from lapel.privacy.vault import Vault
from lapel.store import Selection, Store
from lapel.store.checkpoints import Alongside
from lapel.store.circumstances import Circumstance
from lapel.store.jobs import Stage
from lapel.text.spans import passages
from lapel.types.inputs import ME, UNKNOWN, Origin
from lapel.types.kinds import EventType, Kind, Resource
from lapel.types.records import WEARER_SCOPE, Record, new_id
from lapel.types.sightings import labelled
from lapel.types.vectors import Vector

_log = logging.getLogger(__name__)

SILENCE = timedelta(minutes=5)
"""A longer pause ends a conversation."""

UNJUDGED = "unjudged"
_LOOK_BACK = 4
_OF_HEALTH = 0.3
LONGEST_CONVERSATION = 200  # turns; its summary is made anew with each call
_BATCH = 100  # the embedder remembers this many, so the gate and the index share their work


class Gate:
    def __init__(
        self,
        store: Store,
        vault: Vault,
        privacy: PrivacyClassifier,
        embedder: Embedder,
        drafter: Drafter,
    ) -> None:
        self._store = store
        self._vault = vault
        self._privacy = privacy
        self._embedder = embedder
        self._drafter = drafter
        self.screener = Screener(vault, embedder)
        self.phrases = PrivatePhrases(store, drafter.digest)
        self.lock = self._new_lock()

    @property
    def languages(self) -> frozenset[str]:
        """Those in which it can tell both secrets and private matters."""
        return self._privacy.reasoner.languages & LANGUAGES

    @property
    def names(self) -> re.Pattern[str] | None:
        """Matches the wearer's."""
        return name_pattern(wearer_names(self._store))

    def admit_turns(self, drafts: Sequence[Draft], alongside: Alongside | None = None) -> list[str]:
        """Returns the ids of those that were new."""
        also = _told(alongside, drafts)
        with self.lock:
            drafts = [draft for draft in drafts if not self._store.has_known(draft.record.id)]
            if not drafts:
                return self._admit([], also=also)
            earlier = self._turns_before(drafts[0].record)
            conversation = drafts[0].record.conversation or self._conversation_after(earlier)
            how = {draft.record.id: draft.circumstance for draft in drafts}
            # The earlier turns most likely came the same way.
            drafts = [*(Draft(turn, drafts[0].origin) for turn in earlier), *drafts]
            screened = self.screen(drafts, len(earlier))
            new = [
                replace(each, record=replace(each.record, conversation=conversation))
                for each in screened[len(earlier) :]
            ]
            return self._admit(new, screened[: len(earlier)], also, how)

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
            return self._admit([*map(self.screener.screen_frame, unseen.values())], also=also)

    def admit_document(self, draft: Draft) -> list[str]:
        """The whole text is masked before it is cut, so that no cut hides a secret."""
        document = draft.record
        assert isinstance(document.fields, Resource)
        with self.lock:
            heading = replace(draft, record=replace(document, text=document.fields.title))
            title, body = self.screen([heading])[0], self.screen([draft])[0]
            private = self.judge([title_words(title.record)]).records[0].private
            failure = title.failure or body.failure
            parts = []
            for index, (start, end) in enumerate(passages(body.record.text)):
                passage = replace(
                    document,
                    id=self._drafter.part_id(document.id, index),
                    private=private or failure is not None,
                    conversation=document.id,
                    fields=replace(document.fields, title=title.record.text, passage=index),
                )
                caught = [replace(each, position=None) for each in title.caught if index == 0]
                caught += _caught_in(body, start, end)
                passage = with_text(passage, body.record.text[start:end])
                parts.append(Screened(passage, draft.origin, caught, failure=failure))
            return self._admit([p for p in parts if not self._store.has_known(p.record.id)])

    def screen(
        self, drafts: Sequence[Draft], first_new: int = 0, spared: Spared | None = None
    ) -> list[Screened]:
        return self.screener.screen(drafts, first_new, spared)

    def screen_edit(self, old: Record, new: Record) -> Screened:
        return self.screen([Draft(new, Origin.TYPED)])[0]

    def judge(
        self,
        records: Sequence[Record],
        new_names: set[str] | None = None,
        how: Mapping[str, Circumstance] | None = None,
    ) -> Judged:
        """`how` they came is given for those that are not stored yet."""
        if records and records[0].scope != WEARER_SCOPE:  # nothing there syncs, or is the wearer's
            return Judged(list(records))
        circumstances = self._store.circumstances.of(record.id for record in records)
        names = wearer_names(self._store) | (new_names or set())
        records = [replace(r, private=True) if self.holds_a_phrase(r) else r for r in records]
        return self._privacy.judge(records, names, circumstances | dict(how or {}))

    def discloses(self, records: Sequence[Record]) -> bool:
        """Whether any is private for what it says, rather than for its language."""
        judged = self.judge(records)
        return sum(record.private for record in judged.records) > judged.unjudged

    def is_of_own_health(self, text: str) -> bool:
        return self._privacy.reasoner.health(text).speaker >= _OF_HEALTH

    def holds_a_phrase(self, record: Record) -> bool:
        """One that the user has marked as private."""
        title = record.fields.title if isinstance(record.fields, Resource) else ""
        return self.phrases.are_in(
            "\n".join((record.speaker, record.text, title, record.ref or ""))
        )

    def judge_edited(self, record: Record) -> Record:
        """Whoever spoke first, an "I" that is typed into a derived record may be the wearer."""
        speaker = UNKNOWN if record.sources and record.speaker != ME else record.speaker
        (judged,) = self.judge([replace(record, speaker=speaker)]).records
        return replace(judged, speaker=record.speaker)

    def keep_secrets(self, screened: Sequence[Screened], previous: Record | None = None) -> None:
        """Call once the records are stored, and masked."""
        for each in screened:
            hidden = defaultdict(list)
            for caught in each.caught:
                previous = self._vault.keep(caught.finding, each.origin, each.record, previous)
                if caught.position is not None:
                    placeholder = caught.finding.label.placeholder
                    hidden[placeholder].append((caught.position, previous.id, caught.written))
            for placeholder, own in hidden.items():
                note_hidden(self._store, self._vault, each.record, placeholder, own)

    def mask_names(self, records: Sequence[Record], names: re.Pattern[str]) -> None:
        Redactor(self._store, spare_private=True).mask(records, names, NAME_MASK)
        note_masked(self._store, self._vault, records, names, None)

    def note_names(self, unmasked: Sequence[Record], new_names: Iterable[str] = ()) -> None:
        """These have been stored as `judge` left them."""
        if names := name_pattern({*wearer_names(self._store), *new_names}):
            note_masked(self._store, self._vault, unmasked, names, None)

    def postpone(self, id: str, failure: Exception) -> None:
        """The record is private, since the gate could not judge it. It will look again."""
        reason = reason_for(failure)
        _log.warning("The gate failed (%s); %s is kept, as a private memory", reason, id)
        self._store.jobs.postpone([id], Stage.GATE, self._store.clock(), reason)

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

    def _admit(
        self,
        new: Sequence[Screened],
        earlier: Sequence[Screened] = (),
        also: Callable[[set[str]], None] | None = None,
        how: Mapping[str, Circumstance] | None = None,
    ) -> list[str]:
        failures = {each.record.id: each.failure for each in new if each.failure}
        records: list[Record] = []
        vectors: list[Vector] = []
        names, unjudged = set[str](), 0
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            judged = self.judge([each.record for each in batch], names, how)
            for each, record in zip(batch, judged.records, strict=True):
                records.append(replace(record, text=labelled(record.text, each.labels)))
                vectors.append(self._embedder.embed(records[-1].text))
            names |= judged.new_names
            unjudged += judged.unjudged
            failures |= judged.failures

        with self._store.transaction():
            for record, vector in zip(records, vectors, strict=True):
                self._store.put(record, vector=vector)
                if how:
                    self._store.circumstances.put(record.id, how[record.id])
            self._store.jobs.add(record.id for record in records)
            self._store.jobs.add(failures, Stage.GATE)
            for id, failure in failures.items():
                self.postpone(id, failure)
            self.note_names([each.record for each in new], names)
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
            if self._store.counts(turns)[Kind.EPISODIC] < LONGEST_CONVERSATION:
                return running
        return new_id()


def _told(alongside: Alongside | None, drafts: Sequence[Draft]) -> Callable[[set[str]], None]:
    """Tells `alongside` which of the drafts were stored."""
    ids = [draft.record.id for draft in drafts]
    return lambda new: alongside([id if id in new else None for id in ids]) if alongside else None


def _caught_in(document: Screened, start: int, end: int) -> list[Caught]:
    """Those of one passage, with their positions in it."""
    return [
        replace(each, position=each.position - start)
        for each in document.caught
        if each.position is not None and start <= each.position < end
    ]
