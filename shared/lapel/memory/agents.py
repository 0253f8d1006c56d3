"""`memory.agents`: memories as an agent's client sees them, by scope and with metadata.

This is the engine's half of the Mem0 API. The wearer's scope may be read and written here too.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from lapel.errors import InputError
from lapel.memory.erasures import Erasures
from lapel.models.embedder import load_embedder
from lapel.privacy.audiences import Audience
from lapel.privacy.client_metadata import MetadataScreen, as_shown, is_private
from lapel.privacy.gate import Gate
from lapel.privacy.redaction import Redactor, is_summary
from lapel.recall.answers.questions import content
from lapel.recall.context import Search
from lapel.recall.query import keywords
from lapel.store import Selection, Store
from lapel.store.agent_queries import findable_rows, last_changed, stated_rows
from lapel.store.checkpoints import InTransaction
from lapel.store.history import Cause
from lapel.store.lookups import replaced_by
from lapel.store.metadata import Metadata
from lapel.store.rows import moment
from lapel.types.inputs import ASSISTANT, Turn
from lapel.types.kinds import EventType, Kind
from lapel.types.records import WEARER_SCOPE, Author, Operation, Record, new_id
from lapel.types.scopes import WEARER, Scope
from lapel.write.add_result import Added as Added
from lapel.write.add_result import labels_masked as labels_masked
from lapel.write.agent_memories import is_listed, keep_verbatim, told_in
from lapel.write.edit import existing
from lapel.write.managers.verbatim import ASIDE

_BATCH = 200
_SPARE = 30  # candidates beyond those asked for, since shared words change the order
_WORDS_WEIGH = 0.5
_ANY_WORD = 0.25
_RETIMED = Cause(Operation.UPDATE, "its time was corrected", Author.USER)
_PRIVATE_METADATA = Cause(Operation.UPDATE, "its metadata is private")
_WEARERS_OWN = "That is the wearer's own memory: to erase much of it, use `lapel forget`"


@dataclass(frozen=True, slots=True)
class AgentMemory:
    record: Record
    metadata: Metadata
    updated: datetime


Matches = Callable[[AgentMemory], object]
Scored = tuple[AgentMemory, float]


class Agents:
    def __init__(
        self,
        store: Store,
        gate: Gate,
        erasures: Erasures,
        search: Search,
        catch_up: Callable[[], None],
    ) -> None:
        self._store = store
        self._gate = gate
        self._erasures = erasures
        self._search = search
        self._catch_up = catch_up

    # Reading.

    def scopes(self, user_id: str | None = None) -> list[Scope]:
        """The agents' scopes that hold a record: all of them, or those of one user."""
        return self._store.agent_scopes(user_id)

    def describe(self, records: Sequence[Record]) -> list[AgentMemory]:
        changed = last_changed(self._store.database, (record.id for record in records))
        updated = (
            moment(changed[each.id]).astimezone(each.at.tzinfo) if each.id in changed else each.at
            for each in records
        )
        return list(map(AgentMemory, records, self._metadata(records), updated))

    def as_shown(self, kept: Mapping[str, Metadata]) -> Mapping[str, Metadata]:
        """Stored metadata, by record, without the wearer's name or the vault's newer values."""
        vault = self._gate.vault
        return as_shown(self._store, self._gate, vault, kept) if vault else kept

    def page(
        self, selection: Selection, matches: Matches | None, start: int, size: int
    ) -> tuple[int, list[AgentMemory]]:
        """How many memories match, and `size` of them from `start` on, newest first."""
        rows = stated_rows(self._store.database, selection, but=ASIDE)
        if matches:
            rows = [n for n, _ in self._matching(rows, matches)]
        return len(rows), [each for _, each in self._matching(rows[start : start + size], matches)]

    def search(self, query: str, selection: Selection, matches: Matches, k: int) -> list[Scored]:
        """Best first, with scores from 0 to 1. It may give more than `k`, small talk included."""
        if self._store.is_behind:
            self._catch_up()
        return list(self._each_once(self._ranked(query, selection, matches, k + _SPARE)))

    def predecessors(self, record: Record) -> list[Record]:
        """The facts that it replaced, directly or through others, oldest first."""
        found = {record.id: record}
        newer = [record.id]
        while older := replaced_by(self._store, newer):
            newer = [each.id for each in older if each.id not in found]
            found |= {each.id: each for each in older}
        del found[record.id]
        return sorted(found.values(), key=lambda each: each.valid_until or each.at)

    def changes(self, added: Added) -> list[tuple[Record, Operation]]:
        """What the turns added and changed, and then what they retired. A repeat does none."""
        turns = {turn.id for turn in added.turns}
        made = [each for each in added.derived if is_listed(each)]
        events: dict[str, tuple[Record, Operation]] = {}
        for record in (*made, *replaced_by(self._store, (each.id for each in made))):
            steps = [s.operation for s in self._store.history.of(record) if s.source in turns]
            order = (Operation.DELETE, Operation.ADD, Operation.UPDATE)
            if event := next((each for each in order if each in steps), None):
                events[record.id] = record, event
        return sorted(events.values(), key=lambda pair: pair[1] is Operation.DELETE)

    # Writing.

    def screen(self, turns: Sequence[Turn] = ()) -> MetadataScreen:
        """The screen that all metadata must pass. `turns` are those that it comes with."""
        return MetadataScreen.of(self._gate.vault, turns)

    def annotating(self, metadata: Metadata, scope: Scope, *, verbatim: bool) -> InTransaction:
        """For `Memory.note`: gives its turns screened metadata. `verbatim` ones are not read."""
        batch, private = new_id(), scope == WEARER and self._is_private(metadata)

        def alongside(ids: Sequence[str | None]) -> None:
            new = [id for id in ids if id]
            for id in new:
                self._store.metadata.keep(id, batch, metadata)
                if private:
                    Redactor(self._store).withdraw(id, _PRIVATE_METADATA)
            if verbatim:
                keep_verbatim(self._store, new)

        return alongside

    def amend(self, record: Record, at: datetime | None, metadata: Metadata | None) -> Record:
        """Give a memory another time, or screened metadata of its own."""
        store = self._store
        private = record.scope == WEARER_SCOPE and self._is_private(metadata or {})
        with store.transaction():
            for id in (*told_in(record), record.id) if private else ():
                Redactor(store).withdraw(id, _PRIVATE_METADATA)
            record = existing(store, record.id)
            if at:
                record = store.put(replace(record, at=at, valid_from=None), _RETIMED)
            if metadata is not None:
                store.metadata.keep(record.id, record.id, metadata)
        return record

    # Erasing.

    def delete(self, records: Iterable[Record], audience: Audience, *, linked: bool) -> None:
        """With `linked`, what a wearer's memory replaced goes too, as it always does for agents."""
        with self._store.transaction():
            self._delete(records, audience, linked=linked)
        self._catch_up()

    def delete_all(
        self, chosen: Callable[[], Sequence[Scope]], matches: Matches | None, audience: Audience
    ) -> None:
        """All that matches in some agents' scopes. `chosen` is asked while nothing is hidden."""
        with self._store.unhidden():
            if WEARER in (scopes := chosen()):
                raise InputError(_WEARERS_OWN)
            if matches is None:
                self._erasures.clear_scopes(scopes)
            else:
                selection = Selection(scope=tuple(scope.key for scope in scopes))
                rows = findable_rows(self._store.database, selection)
                self._delete([each.record for _, each in self._matching(rows, matches)], audience)
        self._catch_up()

    def _delete(
        self, records: Iterable[Record], audience: Audience, *, linked: bool = False
    ) -> None:
        """An agent's memory goes with those that it replaced, or they would hold again."""
        for record in records:
            older = self.predecessors(record) if linked or record.scope != WEARER_SCOPE else []
            for each in (*audience.filter(older), record):
                if current := self._store.get(each.id):
                    self._erasures.forget_listed(current, self._answers_echoing(current))

    def _answers_echoing(self, record: Record) -> list[Record]:
        if record.scope == WEARER_SCOPE:
            return []
        call = self._store.get_all(self._store.metadata.batched_with(told_in(record)))
        return [each for each in call if each.speaker == ASSISTANT and self._echoes(each, record)]

    def _echoes(self, answer: Record, stated: Record) -> bool:
        """Whether an assistant's message says again much of what a memory was made from."""
        turns = {turn.id: turn for turn in self._store.get_all(told_in(stated))}
        spans = (turns[s.id].text[s.start : s.end] for s in stated.sources if s.id in turns)
        said = content(" ".join(spans))
        return bool(said) and 2 * len(said & content(answer.text)) >= len(said)

    def _is_private(self, metadata: Metadata) -> bool:
        return self._gate.vault is not None and is_private(self._store, self._gate, metadata)

    def _metadata(self, records: Sequence[Record]) -> list[Metadata]:
        """A memory has its turns' metadata, the later over the earlier, until it gets its own."""
        ids = {id for record in records for id in (record.id, *told_in(record))}
        kept = self.as_shown(self._store.metadata.of(ids))
        return [
            kept[record.id]
            if record.id in kept
            else {key: value for id in told_in(record) for key, value in kept.get(id, {}).items()}
            for record in records
        ]

    def _matching(
        self, rows: Sequence[int], matches: Matches | None
    ) -> Iterator[tuple[int, AgentMemory]]:
        """The memories that match, with their row numbers, in the order of the rows."""
        for start in range(0, len(rows), _BATCH):
            records = self._store.numbered(batch := rows[start : start + _BATCH])
            found = dict(zip(records, self.describe([*records.values()]), strict=True))
            for n in batch:
                if n in found and (matches is None or matches(found[n])):
                    yield n, found[n]

    def _ranked(
        self, query: str, selection: Selection, matches: Matches, count: int
    ) -> list[Scored]:
        """Clients compare scores with a fixed threshold, which `Memory.search` does not suit."""
        store = self._store
        rows = {*findable_rows(store.database, selection)}
        if WEARER_SCOPE in selection.scopes:
            rows |= self._heard(query, selection, count)
        model = store.vector_model
        assert model
        cosines = store.vectors.similarity(load_embedder(model).embed(query), rows, model)
        worded = rows.intersection(store.keywords.best(keywords(query), selection, 3 * count))
        order = sorted(rows, key=lambda n: (n in worded, cosines.get(n, 0.0), n), reverse=True)
        asked, ranked = content(query), list[Scored]()
        for n, each in self._matching(order, matches):
            shared = len(asked & content(each.record.text)) / (len(asked) or 1)
            words = max(shared, _ANY_WORD * (n in worded))
            meaning = min(max(cosines.get(n, 0.0), 0.0), 1.0)
            ranked.append((each, round(meaning + (1 - meaning) * _WORDS_WEIGH * words, 4)))
            if len(ranked) >= len(worded) + count:
                break
        return sorted(ranked, key=lambda pair: -pair[1])

    def _heard(self, query: str, selection: Selection, count: int) -> set[int]:
        """The wearer's turns, sightings and passages, which are too many to compare one by one."""
        kinds = (Kind.EPISODIC, Kind.RESOURCE)
        hits = self._search(query, min(count, _BATCH), kinds, private=selection.private)
        shown = (h for h in hits if not is_summary(h) and (selection.outdated or not h.outdated))
        return {self._store.derivations.number(hit.id) for hit in shown}

    def _each_once(self, ranked: Sequence[Scored]) -> Iterator[Scored]:
        """Without the turns that a result was made from, and answers that add nothing true."""
        stood_for = {id for each, _ in ranked if each.record.sources for id in told_in(each.record)}
        shown: dict[tuple[str, str], str] = {}
        for each, score in ranked:
            record = each.record
            key = record.scope, record.text
            if key in shown or record.id in stood_for:
                continue
            is_answer = record.event_type is EventType.UTTERANCE and record.speaker == ASSISTANT
            if not (is_answer and self._is_spent(record, {*shown.values()})):
                shown[key] = record.id
                yield each, score

    def _is_spent(self, answer: Record, shown: set[str]) -> bool:
        """Whether an answer only echoes a memory that is shown already, or has changed since."""
        made = self._store.dependents(*self._store.metadata.batched_with([answer.id]))
        return any(
            (each.id in shown or each.outdated or each.author is Author.USER)
            and self._echoes(answer, each)
            for each in filter(is_listed, made)
        )
