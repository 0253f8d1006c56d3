"""Importing an export into a hub. Whatever the hub has changed or erased since takes precedence."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import chain

from lapel.errors import InputError
from lapel.exports.import_commit import ImportCommit
from lapel.exports.import_gate import ImportGate
from lapel.exports.import_staging import Fate, Staged, Staging, staging_in
from lapel.exports.schema import PersonLine, PhraseLine, RecordLine, Tombstone, bad_line, read_lines
from lapel.memory import Memory
from lapel.privacy.names import NAME_MASK
from lapel.privacy.private_phrases import HashedPhrase
from lapel.store import Store
from lapel.store.intervals import IntervalKind
from lapel.store.person_choices import Choice
from lapel.types.kinds import Kind
from lapel.types.records import Role
from lapel.write.people import screened_name

_SHORT_VOICE = re.compile(r"voice-(\d{1,9})", re.IGNORECASE)
_LAST_VOICE = "last_voice_label"
"""Where `meta` counts the strangers that the hub has told apart."""


@dataclass(frozen=True, slots=True)
class Imported:
    """Each is a count of the export's records."""

    added: int = 0
    known: int = 0
    """The hub had them already, and keeps its own copies."""
    forgotten: int = 0
    """They, or the words that they rest on, have been forgotten or changed since."""
    masked: int = 0
    made_private: int = 0
    still_held: int = 0
    """The export says that they were forgotten, but an import erases nothing."""

    @property
    def notes(self) -> list[str]:
        """What there is to say besides how many were added."""
        said = {
            "Already here": self.known,
            "Left out, since they were forgotten or changed": self.forgotten,
            "Masked by the gate": self.masked,
            "Made private by the gate": self.made_private,
            "Forgotten in the export, but still here": self.still_held,
        }
        return [f"{what}: {count:,}." for what, count in said.items() if count]

    def to_json(self) -> dict[str, int]:
        return asdict(self)


def import_export(memory: Memory, lines: Iterable[str | bytes]) -> Imported:
    """Import JSON Lines. Nothing is stored unless the whole file is valid.

    Records are stored in batches, so an import that is interrupted is completed by repeating it.
    """
    commit = ImportCommit(memory)
    with staging_in(memory.home) as staging:
        last_voice = _stage(staging, lines)
        still_held = _add_tombstones(memory.store, staging)
        _decide_fates(memory.store, staging)
        _reserve_voices(memory.store, last_voice)
        _adopt_phrases(memory, staging)
        commit.store_secrets(staging, lone_words=False)  # so that the gate knows them
        gate = ImportGate(memory, staging)
        gate.run()
        commit.store_the_rest(staging, gate.results.secrets)
        _add_people(memory, staging)
        memory.catch_up()
        return Imported(
            added=commit.added,
            known=staging.count(Fate.HELD, Fate.REWORDED),
            forgotten=staging.count(Fate.FORGOTTEN, Fate.STALE),
            masked=len(gate.results.masked),
            made_private=len(gate.results.made_private),
            still_held=still_held,
        )


def _stage(staging: Staging, lines: Iterable[str | bytes]) -> int:
    """Read all lines into `staging`. Returns the highest N of any speaker `voice-N`."""
    last_voice = 0
    with staging.transaction():
        for number, line in read_lines(lines):
            if not staging.add(line):
                raise bad_line(number, "an earlier record has the same id")
            if isinstance(line, RecordLine) and (voice := _SHORT_VOICE.fullmatch(line.speaker)):
                last_voice = max(last_voice, int(voice[1]))
    return last_voice


def _reserve_voices(store: Store, last: int) -> None:
    """Count on from `last`, or the next unknown voice would get the label of one in the export."""
    with store.transaction():
        if last > int(store.meta(_LAST_VOICE) or 0):
            store.set_meta(_LAST_VOICE, str(last))


def _adopt_phrases(memory: Memory, staging: Staging) -> None:
    """Words that were made private on the other hub are so here too."""
    for batch in staging.others("phrase"):
        lines = (line for line in batch if isinstance(line, PhraseLine))
        memory.writer.gate.phrases.adopt(HashedPhrase(e.salt, e.hash, e.length) for e in lines)


def _add_tombstones(store: Store, staging: Staging) -> int:
    """Add the export's tombstones, except for records that the hub holds.

    Returns how many it holds.
    """
    still_held = 0
    for batch in staging.others("tombstone"):
        ids = {line.id for line in batch if isinstance(line, Tombstone)}
        with store.transaction():
            held = {record.id for record in store.with_hidden.get_all(ids)}
            store.add_tombstones(ids - held)
        still_held += len(held)
    return still_held


def _add_people(memory: Memory, staging: Staging) -> None:
    """Add the export's merges, splits and renames. The hub's own choices take precedence."""
    store, gate = memory.store, memory.writer.gate
    for line in chain.from_iterable(staging.others("person")):
        assert isinstance(line, PersonLine)
        choice = Choice(**line.model_dump(exclude={"type", "name", "since"}), since=line.since)
        with suppress(InputError):  # no name, or one that the gate refuses
            name = screened_name(store, gate, line.name)
            named = {"name": name.text, "private": name.private or line.private}
            choice = choice.model_copy(update=named)
        with store.transaction():
            store.person_choices.adopt(choice)
            if names := gate.names:
                store.person_choices.mask(names, NAME_MASK)
            store.person_choices.drop_erased()
            store.note_erased_words()


def _decide_fates(store: Store, staging: Staging) -> None:
    """Mark the records that the hub has or has erased. Turns first: derived records follow them."""
    for derived in (False, True):
        for batch in staging.batches(derived=derived):
            with staging.transaction():
                for staged in batch:
                    if (decided := _with_fate(store, staging, staged)) is not staged:
                        staging.update(decided)


def _with_fate(store: Store, staging: Staging, staged: Staged) -> Staged:
    line = staged.line
    if held := store.with_hidden.get(line.id):
        return replace(staged, fate=Fate.HELD if held.text == line.text else Fate.REWORDED)
    if store.is_erased(line.id) or (not line.sources and _in_forgotten_time(store, line)):
        return replace(staged, fate=Fate.FORGOTTEN)
    gone = [Fate.FORGOTTEN, Fate.STALE] + [Fate.REWORDED] * (line.kind is not Kind.VAULT)
    ids = {span.id for span in line.sources}
    lost = {id for id, each in staging.get_all(ids).items() if each.fate in gone}
    lost |= set(filter(store.is_erased, ids))
    if not lost:
        return staged
    if any(span.id in lost and span.role is not Role.REPEATS for span in line.sources):
        return replace(staged, fate=Fate.STALE)
    sources = tuple(span for span in line.sources if span.id not in lost)
    if not sources:
        return replace(staged, fate=Fate.STALE)
    return replace(staged, line=line.model_copy(update={"sources": sources}))


def _in_forgotten_time(store: Store, line: RecordLine) -> bool:
    return bool(
        store.intervals.within(IntervalKind.FORGOTTEN, line.at, line.at + line.at.resolution)
    )
