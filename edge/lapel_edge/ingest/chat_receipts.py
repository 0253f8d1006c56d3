"""Which messages of a chat were taken in before, as keyed hashes that outlast `forget`.

An export has no ids, and a later one may begin later, rename a contact, or shift every time to the
zone that the phone is then in. So a chat is recognised by the messages that it shares with one
that is stored, and a message by its words and its minute.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lapel_edge.ingest.receipts import LineReceipt, Receipts

FILE = "file"
"""Stands for the words of an attachment, whose name changes between exports."""

_PREFIX = "import/chat/"
_ZONE_STEP, _WIDEST_SHIFT = 15, 26 * 60  # minutes
_ENOUGH = 3  # shared messages that are no coincidence


class MessageKey(NamedTuple):
    words: str
    minute: int
    """By the phone's clock."""
    repeat: int
    """Tells it from the same words in the same minute."""

    def shifted(self, minutes: int) -> "MessageKey":
        return self._replace(minute=self.minute + minutes)


@dataclass(slots=True)
class StoredChat:
    id: str
    openings: dict[MessageKey, int] = field(default_factory=dict)
    """For each message, the minute in which its conversation began."""
    shifts: Sequence[int] = (0,)
    """What to add to this export's minutes. Two zones may differ by more in summer."""

    def find(self, key: MessageKey) -> MessageKey | None:
        return next((k for k in map(key.shifted, self.shifts) if k in self.openings), None)

    def receipt(self, key: MessageKey, opening: int) -> LineReceipt:
        words, minute, repeat = key.shifted(self.shifts[0])
        return LineReceipt(f"{_PREFIX}{self.id}/{words}/{minute}/{repeat}", opening)


def stored_chats(receipts: Receipts) -> list[StoredChat]:
    chats = defaultdict[str, dict[MessageKey, int]](dict)
    for name, opening in receipts.memory.checkpoints.under(_PREFIX).items():
        id, words, minute, repeat = name.removeprefix(_PREFIX).split("/")
        chats[id][MessageKey(words, int(minute), int(repeat))] = int(opening)
    return [StoredChat(id, openings) for id, openings in chats.items()]


def same_chats(chats: Sequence[StoredChat], senders: dict[MessageKey, str]) -> list[StoredChat]:
    """The stored chats that an export overlaps, given the sender of each of its messages.

    There are several if earlier exports of it had nothing in common. The likeliest comes first.
    """
    shifted = (StoredChat(c.id, c.openings, _shifts(c.openings, senders)) for c in chats)
    shared = [(_shared(chat, senders), chat) for chat in shifted]
    return [chat for count, chat in sorted(shared, key=lambda pair: -pair[0]) if count]


def _shifts(stored: Collection[MessageKey], keys: Collection[MessageKey]) -> list[int]:
    then, now = _said_once(stored), _said_once(keys)
    gaps = (then[words] - now[words] for words in then.keys() & now.keys())
    votes = Counter(gap for gap in gaps if gap % _ZONE_STEP == 0 and abs(gap) <= _WIDEST_SHIFT)
    least = max(_ENOUGH, votes.total() // 20)
    return list(dict.fromkeys([*(gap for gap, n in votes.most_common() if n >= least), 0]))


def _said_once(keys: Collection[MessageKey]) -> dict[str, int]:
    counts = Counter(key.words for key in keys)
    return {key.words: key.minute for key in keys if counts[key.words] == 1}


def _shared(chat: StoredChat, senders: dict[MessageKey, str]) -> int:
    """How many messages the two have in common, or 0 if that may be a coincidence."""
    then, now = ([k for k in keys if k.words != FILE] for keys in (chat.openings, senders))
    if not (then and now):  # Files count only then, since an export may leave them out.
        then, now = list(chat.openings), list(senders)
    if not (shared := [key for key in now if chat.find(key)]):
        return 0
    minutes = [[key.minute for key in then], [key.minute + chat.shifts[0] for key in now]]
    first, last = max(map(min, minutes)), min(map(max, minutes))
    stored, exported = (sum(first <= each <= last for each in side) for side in minutes)
    if len({senders[key] for key in shared}) > 1:
        is_same = 2 * len(shared) > min(stored, exported)
    else:  # One person may send the same words to several chats at once.
        is_same = len(shared) >= min(stored, max(_ENOUGH, 0.8 * min(stored, exported)))
    return len(shared) * is_same
