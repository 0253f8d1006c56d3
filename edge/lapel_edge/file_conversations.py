"""Chooses the conversation of a recording's turns, so that files of one time are not mixed."""

from datetime import datetime, timedelta

from lapel.gate.gate import LONGEST_CONVERSATION, SILENCE
from lapel.gate.masking import mask_ref
from lapel.kinds import EventType
from lapel.records import Record, new_id
from lapel.store import Selection, Store

_INSTANT = timedelta(microseconds=1)


class FileConversations:
    """A file goes on with a conversation only if that ended before the file began.

    So the clips of one talk still make one conversation, in which the gate sees a secret's cue.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._began: datetime | None = None
        self._own: str | None = None

    def reach(self, at: datetime) -> None:
        """The sound that is being read includes this time."""
        self._began = min(self._began or at, at)

    def at(self, at: datetime, ref: str | None) -> str:
        """The conversation for a batch of turns that begins then."""
        self.reach(at)
        ref = ref and mask_ref(ref)
        recent = Selection(event_type=EventType.UTTERANCE, since=at - SILENCE, until=at + _INSTANT)
        before = self._store.select(recent)[::-1]
        before.sort(key=lambda turn: (turn.conversation != self._own, turn.ref != ref))
        running = dict.fromkeys(turn.conversation for turn in before if turn.conversation)
        self._own = next((each for each in running if self._is_open(each, ref)), None) or new_id()
        return self._own

    def _is_open(self, conversation: str, ref: str | None) -> bool:
        def is_anothers(turn: Record) -> bool:
            own = conversation == self._own and turn.ref == ref
            return not own and self._began is not None and turn.at >= self._began

        selection = Selection(event_type=EventType.UTTERANCE, conversation=conversation)
        turns = self._store.select(selection)
        return len(turns) < LONGEST_CONVERSATION and not any(map(is_anothers, turns))
