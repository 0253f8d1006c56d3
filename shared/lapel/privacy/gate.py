"""The first commit of a write: drafts pass the gate, and are stored with a job to file them."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import timedelta

from lapel.errors import InputError, reason_for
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
from lapel.store.checkpoints import InTransaction
from lapel.store.circumstances import Circumstance
from lapel.store.jobs import Stage
from lapel.store.talk import mark_monologue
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
"""In `meta`: how many turns are private only because the gate does not know their language."""
_LOOK_BACK = 4
_OF_HEALTH = 0.3
LONGEST_CONVERSATION = 200  # turns; its summary is made anew with each call
LONGEST_TALK = 2000
"""The same for overheard turns, so that an hour with a turn every 2 s is one conversation."""
_BATCH = 100  # the embedder remembers this many, so the gate and the index share their work


@dataclass(frozen=True, slots=True)
class GatePolicy:
    """What the gate does differently on a hub and on a replica. The defaults are a hub's."""

    lock: AbstractContextManager[object]
    """Writers take turns, or one could miss the turn before its own."""
    vault: Vault | None
    """Without one, a secret is masked and dropped."""
    keeps_private: bool = True
    """Otherwise no record is judged, and text that cannot be checked for secrets is refused."""
    may_continue: Callable[[Record], bool] = lambda turn: True
    """Whether new turns may join the conversation of this stored one."""
    is_resent: Callable[[Record], bool] = lambda turn: False
    """Whether this masked turn is stored under another id, as after a request was sent twice."""


class Gate:
    def __init__(
        self,
        store: Store,
        policy: GatePolicy,
        classifier: PrivacyClassifier,
        embedder: Embedder,
        drafter: Drafter,
    ) -> None:
        self._store = store
        self._policy = policy
        self._classifier = classifier
        self._embedder = embedder
        self._drafter = drafter
        self.vault = policy.vault
        self.lock = policy.lock
        self.screener = Screener(policy.vault, embedder)
        self.phrases = PrivatePhrases(store, drafter.digest)

    @property
    def languages(self) -> frozenset[str]:
        """Those in which it can tell both secrets and private matters."""
        return self._classifier.reasoner.languages & LANGUAGES

    @property
    def names(self) -> re.Pattern[str] | None:
        """Matches the wearer's names. None while none is known."""
        return name_pattern(wearer_names(self._store))

    def admit_turns(
        self, drafts: Sequence[Draft], alongside: InTransaction | None = None
    ) -> list[str]:
        """Returns the ids of those that were new."""
        in_commit = _reporter(alongside, drafts)
        with self.lock:
            drafts = [draft for draft in drafts if not self._store.has_known(draft.record.id)]
            if not drafts:
                return self._admit([], in_commit=in_commit)
            earlier = self._turns_before(drafts[0].record)
            conversation = drafts[0].record.conversation or self._conversation_after(
                earlier, drafts[0]
            )
            if len(drafts) > 1 and all(map(_is_told_by_the_wearer, drafts)):
                mark_monologue(self._store, conversation)
            how = {draft.record.id: draft.circumstance for draft in drafts}
            # The earlier turns most likely came the same way.
            drafts = [*(Draft(turn, drafts[0].origin) for turn in earlier), *_with_prompts(drafts)]
            screened = self.screen(drafts, len(earlier))
            new = [
                replace(each, record=replace(each.record, conversation=conversation))
                for each in screened[len(earlier) :]
                if each.record.id in how
            ]
            return self._admit(new, screened[: len(earlier)], in_commit, how)

    def admit_sightings(
        self, drafts: Sequence[Draft], alongside: InTransaction | None = None
    ) -> list[str]:
        def in_commit(new: set[str]) -> None:
            for id, draft in unseen.items():
                assert draft.sighting
                self._store.pictures.keep(id, draft.sighting.thumbnail, draft.sighting.vector)
            _reporter(alongside, drafts)(new)

        with self.lock:
            unseen = {d.record.id: d for d in drafts if not self._store.has_known(d.record.id)}
            return self._admit(
                [*map(self.screener.screen_frame, unseen.values())], in_commit=in_commit
            )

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

    def admit_events(self, drafts: Sequence[Draft], alongside: Callable[[], None]) -> list[str]:
        """Calendar events are screened one by one, since none is the context of another."""
        with self.lock:
            screened = [self.screen([draft])[0] for draft in drafts]
            return self._admit(screened, in_commit=lambda new: alongside())

    def screen(
        self, drafts: Sequence[Draft], first_new: int = 0, spared: Spared | None = None
    ) -> list[Screened]:
        screened = self.screener.screen(drafts, first_new, spared)
        if not self._policy.keeps_private and any(each.failure for each in screened[first_new:]):
            raise InputError("That text could not be checked for secrets here: add it on the hub")
        return screened

    def screen_edit(self, old: Record, new: Record) -> Screened:
        """A vault remembers what the user unmasked. Without one, the old text has to show it."""
        drafts = [Draft(new, Origin.TYPED)]
        if self.vault:
            return self.screen(drafts)[0]
        (before,) = self.screen([Draft(old, Origin.TYPED)])
        unmasked = {(each.finding.value, each.finding.label) for each in before.caught}
        return self.screen(drafts, 0, lambda found: (found.value, found.label) in unmasked)[0]

    def judge(
        self,
        records: Sequence[Record],
        new_names: set[str] | None = None,
        how: Mapping[str, Circumstance] | None = None,
    ) -> Judged:
        """The records as they are to be stored: private, or with the wearer's name masked.

        `how` gives the circumstances, by id, of those that are not stored yet.
        """
        if not self._policy.keeps_private:
            return Judged(list(records))
        return self.classify(records, new_names, how)

    def classify(
        self,
        records: Sequence[Record],
        new_names: set[str] | None = None,
        how: Mapping[str, Circumstance] | None = None,
    ) -> Judged:
        """As a hub would `judge` them, even on a replica."""
        # An agent's records never sync, and are not the wearer's.
        if records and records[0].scope != WEARER_SCOPE:
            return Judged(list(records))
        circumstances = self._store.circumstances.of(record.id for record in records)
        names = wearer_names(self._store) | (new_names or set())
        records = [replace(r, private=True) if self.holds_a_phrase(r) else r for r in records]
        return self._classifier.judge(records, names, circumstances | dict(how or {}))

    def discloses(self, records: Sequence[Record]) -> bool:
        """Whether any is private for what it says, rather than for its language."""
        judged = self.judge(records)
        return sum(record.private for record in judged.records) > judged.unjudged

    def is_of_own_health(self, text: str) -> bool:
        return self._classifier.reasoner.health(text).speaker >= _OF_HEALTH

    def holds_a_phrase(self, record: Record) -> bool:
        """Whether it has words that the user has marked as private."""
        title = record.fields.title if isinstance(record.fields, Resource) else ""
        return self.phrases.are_in(
            "\n".join((record.speaker, record.text, title, record.ref or ""))
        )

    def judge_edited(self, record: Record) -> Record:
        """An "I" that the user types into a derived record may be the wearer, whoever it cites."""
        speaker = UNKNOWN if record.sources and record.speaker != ME else record.speaker
        (judged,) = self.judge([replace(record, speaker=speaker)]).records
        return replace(judged, speaker=record.speaker)

    def keep_secrets(self, screened: Sequence[Screened], previous: Record | None = None) -> None:
        """Put what was caught in the vault, if there is one. The records must be stored by now."""
        if not self.vault:
            return
        for each in screened:
            hidden = defaultdict(list)
            for caught in each.caught:
                previous = self.vault.keep(caught.finding, each.origin, each.record, previous)
                if caught.position is not None:
                    placeholder = caught.finding.label.placeholder
                    hidden[placeholder].append((caught.position, previous.id, caught.written))
            for placeholder, own in hidden.items():
                note_hidden(self._store, self.vault, each.record, placeholder, own)

    def mask_names(self, records: Sequence[Record], names: re.Pattern[str]) -> None:
        Redactor(self._store, spare_private=True).mask(records, names, NAME_MASK)
        if self.vault:
            note_masked(self._store, self.vault, records, names, None)

    def note_names(self, unmasked: Sequence[Record], new_names: Iterable[str] = ()) -> None:
        """Keep the names that `judge` masked in these records, now stored, for unmasking."""
        if self.vault and (names := name_pattern({*wearer_names(self._store), *new_names})):
            note_masked(self._store, self.vault, unmasked, names, None)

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

    def _admit(
        self,
        new: Sequence[Screened],
        earlier: Sequence[Screened] = (),
        in_commit: Callable[[set[str]], None] | None = None,
        how: Mapping[str, Circumstance] | None = None,
    ) -> list[str]:
        new = [each for each in new if not self._policy.is_resent(each.record)]
        failures = {each.record.id: each.failure for each in new if each.failure}
        records: list[Record] = []
        vectors: list[Vector] = []
        names, unjudged = set[str](), 0
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            judged = self.judge([each.record for each in batch], names, how)
            for each, record in zip(batch, judged.records, strict=True):
                records.append(replace(record, text=labelled(record.text, each.labels)))
            vectors += self._embedder.embed_all([record.text for record in records[start:]])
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
            if in_commit:
                in_commit({record.id for record in records})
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
        latest = self._store.page(recent, _LOOK_BACK).items
        return [each for each in reversed(latest) if self._policy.may_continue(each)]

    def _conversation_after(self, earlier: Sequence[Record], new: Draft) -> str:
        if earlier and (running := earlier[-1].conversation):
            turns = Selection(conversation=running, event_type=EventType.UTTERANCE)
            turns = replace(turns, scope=earlier[-1].scope)
            is_talk = new.circumstance.overheard or self._store.jobs.waiting_in(running)
            longest = LONGEST_TALK if is_talk else LONGEST_CONVERSATION
            if self._store.counts(turns)[Kind.EPISODIC] < longest:
                return running
        return new_id()


def _with_prompts(drafts: Sequence[Draft]) -> Iterator[Draft]:
    """Each after what it replies to, where that is to be read and not stored."""
    for draft in drafts:
        if draft.replies_to:
            prompt = replace(draft.record, id=new_id(), text=draft.replies_to, speaker=UNKNOWN)
            yield Draft(prompt, draft.origin)
        yield draft


def _is_told_by_the_wearer(draft: Draft) -> bool:
    is_own = (draft.record.speaker, draft.record.scope) == (ME, WEARER_SCOPE)
    return is_own and not draft.circumstance.overheard


def _reporter(
    alongside: InTransaction | None, drafts: Sequence[Draft]
) -> Callable[[set[str]], None]:
    """Tells `alongside` which of the drafts were stored."""
    ids = [draft.record.id for draft in drafts]
    return lambda new: alongside([id if id in new else None for id in ids]) if alongside else None


def _caught_in(document: Screened, start: int, end: int) -> list[Caught]:
    """The secrets in one passage of a document, with their positions in that passage."""
    return [
        replace(each, position=each.position - start)
        for each in document.caught
        if each.position is not None and start <= each.position < end
    ]
