"""Correcting who said something, or when it was captured. What derives from it follows.

What a reasoner made of it is undone and filed again. What could not be made again, such as the
user's edits and vault entries, is corrected where it stands.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

from lapel.errors import InputError
from lapel.memory import Memory
from lapel.privacy.drafts import MAX_NAME_LENGTH, checked_text
from lapel.privacy.gate import SILENCE
from lapel.privacy.redaction import Redactor, is_summary
from lapel.store import Store, lookups
from lapel.store.history import Cause
from lapel.text.dates import Prefer, find_dates
from lapel.types.duplicates import is_twin
from lapel.types.inputs import ME, UNKNOWN, readable_voices, speaker_id
from lapel.types.kinds import Episode, EventType, Fact, Kind
from lapel.types.records import Author, Operation, Record, Role, new_id
from lapel.write.edit import existing

RELABELLED = Cause(Operation.UPDATE, "its speaker was corrected", Author.USER)
_RECOGNISED = Cause(Operation.UPDATE, "its voice was recognised")
_RETIMED = Cause(Operation.UPDATE, "its time was corrected")
_RETRACTED = Cause(Operation.UPDATE, "the product that it came from retracted it")
_DISCLOSES = Cause(Operation.UPDATE, "from this speaker it is private")


def relabel(memory: Memory, ids: Iterable[str], speaker: str) -> list[Record]:
    """Give turns another speaker, and file them again. Returns those that changed.

    A turn may become private by this. None stops being so, since the user may have marked it.
    """
    store, gate = memory.store, memory.writer.gate
    speaker = checked_speaker(speaker)
    with gate.lock:
        listed = [_turn(store, id) for id in dict.fromkeys(ids)]
        turns = [turn for turn in listed if turn.speaker != speaker]
        judged = gate.judge([replace(turn, speaker=speaker) for turn in turns]).records
        with store.transaction():
            for verdict in judged:
                if turn := store.get(verdict.id):
                    _revise(store, replace(turn, speaker=verdict.speaker), RELABELLED)
                    if verdict.private:
                        Redactor(store).withdraw(turn.id, _DISCLOSES)
            _update_edited_summaries(store, turns)
    memory.catch_up()
    return store.get_all(turn.id for turn in turns)


def recognise(memory: Memory, id: str, speaker: str) -> None:
    """Give an `unknown` turn to a named voice, under the name that its other turns have.

    It runs no model, so it may be part of a larger transaction: `catch_up` does the filing.
    """
    store = memory.store
    with store.transaction():
        turn = _turn(store, id)
        _revise(store, replace(turn, speaker=speaker), _RECOGNISED)
        _update_edited_summaries(store, [turn])


def retime(memory: Memory, shifts: Mapping[str, timedelta]) -> None:
    """Move the capture times of turns, sightings and marks. Those that are gone are skipped.

    It runs no model, so it may be part of a larger transaction: `catch_up` does the filing.
    """
    store, zone = memory.store, memory.settings.zone
    with store.transaction():
        records = store.get_all(id for id, shift in shifts.items() if shift)
        for listed in records:
            if record := store.get(listed.id):
                # Use `listed.at`: revising its source may already have moved `record`.
                at = (listed.at + shifts[record.id]).astimezone(zone)
                _revise(store, replace(record, at=at), _RETIMED)
        for conversation in _conversations(records):
            _split_conversation(store, conversation, shifts)
        _update_edited_summaries(store, records)


def retract(memory: Memory, id: str, at: datetime | None) -> None:
    """Mark an imported turn as outdated, and with it the facts that rest on it alone.

    It runs no model, so it may be part of a larger transaction: `catch_up` does the filing.
    """
    store = memory.store
    with store.transaction():
        turn = _turn(store, id)
        _revise(store, replace(turn, valid_until=max(at or turn.at, turn.at)), _RETRACTED)


def checked_speaker(name: str) -> str:
    name = " ".join(checked_text(name, "speaker", MAX_NAME_LENGTH).split())
    return name.lower() if name.lower() in (ME, UNKNOWN) else speaker_id(name)


def _turn(store: Store, id: str) -> Record:
    record = existing(store, id)
    if record.event_type is not EventType.UTTERANCE:
        raise InputError(f"{id} is not a turn: only what was said has a speaker to change")
    return record


def _revise(store: Store, new: Record, cause: Cause) -> None:
    old = existing(store, new.id)
    Redactor(store).untick(new.id)
    dependents = [each.id for each in store.dependents(new.id) if not is_summary(each)]
    Redactor(store).unfile(new.id)
    store.put(new, cause)
    for kept in store.get_all(dependents):
        if is_twin(kept) and kept.author is not Author.USER:
            continue  # it is filed again; a change by the user here would beat their edit elsewhere
        followed = _with_change(kept, old, new) if kept.sources[0].id == new.id else kept
        followed = _first_said(store, _with_owner(followed, old.speaker, new.speaker))
        if followed != kept:
            store.put(followed, cause)
            _move_retirements(store, kept, followed)


def _with_change(record: Record, old: Record, new: Record) -> Record:
    """Carries the change from `old` to `new` into a derived record that is kept."""
    if record.at == old.at:
        record = replace(record, at=new.at)
    if record.conversation == old.conversation:
        record = replace(record, conversation=new.conversation)
    if isinstance(record.fields, Episode) and record.fields.due and new.at.date() != old.at.date():
        dates = find_dates(record.text, record.at, Prefer.FUTURE)
        due = dates[-1].last if dates else record.fields.due
        guessed = dates[-1].guessed if dates else record.fields.due_guessed
        record = replace(record, fields=replace(record.fields, due=due, due_guessed=guessed))
    if record.speaker == old.speaker != new.speaker and record.kind is not Kind.CORE:
        record = _said_by(record, new.speaker)
    return record


def _with_owner(record: Record, old: str, new: str) -> Record:
    """A to-do follows the speaker who took it on, who need not be the one who stated it."""
    if isinstance(record.fields, Episode) and record.fields.owner == old:
        return replace(record, fields=replace(record.fields, owner=new))
    return record


def _said_by(record: Record, speaker: str) -> Record:
    text, fields = record.text, record.fields
    if isinstance(fields, Fact) and fields.subject == record.speaker and speaker != UNKNOWN:
        fields = replace(fields, subject=speaker)
    named = not {record.speaker, speaker} & {ME, UNKNOWN}
    for old in {record.speaker, readable_voices(record.speaker)} if named else ():
        if text.startswith((f"{old} ", f"{old}'s ", f"{old}: ")):  # as in "Ana will call"
            text = readable_voices(speaker) + record.text.removeprefix(old)
    return replace(record, speaker=speaker, text=text, fields=fields)


def _first_said(store: Store, record: Record) -> Record:
    """Recomputes `valid_from` from the fact's earliest source, which may just have moved."""
    if record.valid_from is None:
        return record
    told = store.get_all(s.id for s in record.sources if s.role is not Role.EXPLAINS)
    earlier = [turn.at for turn in told if turn.at < record.at]
    return replace(record, valid_from=min(earlier, default=None))


def _move_retirements(store: Store, before: Record, after: Record) -> None:
    for retired in lookups.replaced_by(store, [before.id]):
        if retired.valid_until == before.at != after.at:
            store.put(replace(retired, valid_until=max(after.at, retired.at)), _RETIMED)


def _conversations(records: Iterable[Record]) -> set[str]:
    turns = (each for each in records if each.event_type is EventType.UTTERANCE)
    return {turn.conversation for turn in turns if turn.conversation}


def _split_conversation(store: Store, conversation: str, shifts: Mapping[str, timedelta]) -> None:
    """Splits a conversation where the shifts have opened a long silence.

    A clock that stood still while the hub was off joins talks that lay hours apart.
    """
    turns, current = lookups.turns_of(store, conversation), conversation
    for before, turn in pairwise(turns):
        if shifts.get(before.id) != shifts.get(turn.id) and turn.at - before.at > SILENCE:
            current = new_id()
        if current != conversation:
            _revise(store, replace(existing(store, turn.id), conversation=current), _RETIMED)
    if current != conversation:
        store.jobs.add([turns[0].id])  # which renews the summary of what is left


def _update_edited_summaries(store: Store, revised: Sequence[Record]) -> None:
    """Updates the times and participants of summaries that the user edited, which filing skips."""

    for conversation in _conversations(revised):
        for summary in lookups.edited_summaries(store, conversation):
            assert isinstance(summary.fields, Episode)
            turns = [
                t for t in lookups.turns_of(store, conversation) if summary.private or not t.private
            ]
            if turns:
                people = tuple(dict.fromkeys(turn.speaker for turn in turns))
                fields = replace(summary.fields, participants=people, ended=turns[-1].until)
                store.put(replace(summary, at=turns[0].at, fields=fields))
