"""`memory.audio`: the speech behind turns, which a hub keeps for `hearing.keep_audio_days`.

Sound cannot be masked. So the audio of a turn with a vault mask is given only by `reveal`, and
`Store.put` erases that of a turn whose words are edited or forgotten.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from lapel.errors import NotFoundError
from lapel.privacy.redaction import is_summary
from lapel.store import Store, lookups
from lapel.store.public import is_public_view
from lapel.store.vault import VaultTables
from lapel.types.kinds import EventType, Kind
from lapel.types.records import Record, Role

AUDIO_TYPE = "audio/ogg"

_ERASED_AT_ONCE = 200  # turns, so that writers do not wait and the log stays small


@dataclass(frozen=True, slots=True)
class Clip:
    opus: bytes = field(repr=False)
    """An Ogg file."""
    seconds: float


def says_a_secret(turn: Record) -> bool:
    return "[vault: " in turn.text


class KeptAudio:
    """For the owner alone: a public view has none, since audio holds more than its text shows."""

    def __init__(self, store: Store, days: int) -> None:
        self._store = store
        self._days = days

    @property
    def is_on(self) -> bool:
        return self._days > 0

    def keep(self, ids: Sequence[str | None], clips: Sequence[Clip | None]) -> None:
        """Call it inside the transaction that stores the turns, which have these `ids`."""
        for id, clip in zip(ids, clips, strict=True):
            if id and clip:
                self._store.audio.put(id, clip.opus, clip.seconds, self._store.clock())

    def has(self, turn: Record) -> bool:
        """What is past its time counts as gone, even before `drop_expired` has run."""
        oldest = self._oldest()
        if oldest is None or is_public_view(self._store):
            return False
        return turn.event_type is EventType.UTTERANCE and self._store.audio.has(turn.id, oldest)

    def turns_behind(self, record: Record) -> list[Record]:
        """Those that have audio: the record itself, a conversation's, or those that state it."""
        if is_summary(record) and record.conversation:
            turns = lookups.turns_of(self._store, record.conversation)
        else:
            stated = (each.id for each in record.sources if each.role is not Role.EXPLAINS)
            turns = [record, *self._store.get_all(stated)]
        return list(filter(self.has, turns))

    def play(self, id: str) -> bytes:
        """A turn's audio as an Ogg file, unless it says a secret."""
        turn, opus = self._read(id)
        if says_a_secret(turn):
            raise NotFoundError(f"The audio of {id} says a secret, and plays only as a reveal")
        return opus

    def reveal(self, ids: Sequence[str]) -> list[bytes]:
        """The audio of these turns. Each vault entry that they say is on record as revealed."""
        found = [self._read(id) for id in ids]
        with self._store.transaction():
            for entry in dict.fromkeys(id for turn, _ in found for id in self._entries_in(turn)):
                VaultTables(self._store.database).note_reveal(entry, self._store.clock())
        return [opus for _, opus in found]

    def drop_expired(self) -> int:
        """Erase what is older than the setting allows. Returns of how many turns."""
        count, oldest = 0, self._oldest()
        while self._store.audio.has_older(oldest):
            count += self._store.audio.drop_older(oldest, _ERASED_AT_ONCE)
        # Not a scrub, unless a reader is in the way: that also checks the keyword index.
        if count and not self._store.database.empty_log():
            self._store.note_erased_words()
        return count

    def _read(self, id: str) -> tuple[Record, bytes]:
        turn = self._store.get(id) if isinstance(id, str) and id.isascii() else None
        opus = self._store.audio.opus(id) if turn and self.has(turn) else None
        if turn is None or opus is None:
            raise NotFoundError(f"No audio is kept for {id!r}")
        return turn, opus

    def _entries_in(self, turn: Record) -> list[str]:
        if not says_a_secret(turn):
            return []
        citing = (r.id for r in self._store.with_hidden.dependents(turn.id) if r.kind is Kind.VAULT)
        masked = (mask.entry for mask in self._store.masks.in_record(turn.id) if mask.entry)
        return [*citing, *masked]

    def _oldest(self) -> datetime | None:
        return self._store.clock() - timedelta(days=self._days) if self.is_on else None
