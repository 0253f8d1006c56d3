"""Stores a chat as conversations, with its voice notes and photos, each message once."""

import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from lapel import Memory
from lapel.errors import InputError
from lapel.memory import Selection
from lapel.privacy.drafts import MAX_TURN_LENGTH
from lapel.revising import relabel
from lapel.types.inputs import ME, Origin, Turn, after
from lapel.types.kinds import EventType
from lapel.types.records import Record
from lapel_bridge import Audio
from lapel_edge.hearing import opus
from lapel_edge.hearing.speech import Speech
from lapel_edge.importers.items import ChatMessage, DateOrder, ImportedChat, attachment_kind
from lapel_edge.ingest.chat_receipts import FILE, MessageKey, StoredChat, same_chats, stored_chats
from lapel_edge.ingest.outcome import ItemCounts
from lapel_edge.ingest.receipts import LineReceipt, Receipts
from lapel_edge.intake import Intake
from lapel_edge.media.files import printable
from lapel_edge.media.recordings import Recording
from lapel_edge.seeing.pictures import Picture, decode
from lapel_edge.seeing.watcher import FrameWatcher

if TYPE_CHECKING:
    from lapel_edge.ingest.importer import SpeakerOptions

LONGEST_VOICE_NOTE = 2 * 3600  # seconds

_PAUSE = 4 * 60
"""Minutes without a message that end a conversation. Replies come much later than in speech."""
_LONGEST_CONVERSATION = 1000  # messages
_BATCH = 100
_MESSAGE_TICK, _SENTENCE_TICK = 0.01, 0.00001  # seconds that keep the order under one stamp
_ORDER_IN_NAME = re.compile(r"(?<![a-z])(dmy|mdy|ymd)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Part:
    """The words of a message, or its file."""

    key: MessageKey
    message: ChatMessage
    at: datetime

    @property
    def kind(self) -> str:
        return attachment_kind(self.message.file_name or "") if self.key.words == FILE else "turn"


@dataclass(slots=True)
class _Conversation:
    chat: StoredChat
    opening: int
    last_known: int | None = None
    """The minute of its last message that was taken in before."""
    new: list[_Part] = field(default_factory=list)
    length: int = 0


@dataclass(slots=True)
class ChatImporter:
    memory: Memory
    chat: ImportedChat
    who: "SpeakerOptions"
    ref: str
    counts: ItemCounts
    on_stored: Callable[[list[Record]], None]
    _receipts: Receipts = field(init=False)
    _has_wearer: bool = field(init=False)

    def take(self, given: DateOrder | None) -> datetime:
        """Returns when the chat began. `given` is the user's answer on the order of its dates."""
        self._receipts, messages = Receipts(self.memory), self.chat.messages
        self._has_wearer = any(self._speaker(each) == ME for each in messages)
        chats = stored_chats(self._receipts)
        order = self._order(given, chats)
        parts = list(self._parts(order))
        if parts:
            id = self._receipts.digest(repr([(part.key, part.message.sender) for part in parts]))
            earlier = same_chats(chats, _senders(parts)) or [StoredChat(id)]
            for conversation in self._conversations(parts, earlier):
                self._store(conversation)
        for message in messages:
            if message.has_file and not self._can_read(message):
                kind = attachment_kind(message.file_name or "")
                is_there = message.file_name in self.chat.files
                self.counts.skipped[kind if is_there else "omitted file"] += 1
        return messages[0].times[order].replace(tzinfo=self.memory.settings.zone)

    def _order(self, given: DateOrder | None, chats: Sequence[StoredChat]) -> DateOrder:
        orders, messages = self.chat.orders, self.chat.messages
        if given is None and (named := _ORDER_IN_NAME.search(self.ref)):
            given = DateOrder(named[1].lower())
        if given and all(given in each.times for each in messages):
            return given
        unclear = next((m for m in messages if len({m.times[o] for o in orders}) > 1), None)
        if unclear is None:
            return orders[0]
        tomorrow = self.memory.now().replace(tzinfo=None) + timedelta(days=1)
        past = [o for o in orders if all(each.times[o] <= tomorrow for each in messages)]
        seen = [o for o in orders if same_chats(chats, _senders(list(self._parts(o))))]
        if len(past) == 1 or len(seen) == 1:
            return past[0] if len(past) == 1 else seen[0]
        days = " or ".join(f"{unclear.times[o].day} {unclear.times[o]:%B %Y} ({o})" for o in orders)
        raise InputError(
            f"is {unclear.written_date}, on line {unclear.line:,}, {days}? The chat does not show "
            f"it: give {' or '.join(f'--date-order {o}' for o in orders)}, or put those three "
            "letters in the file's name"
        )

    def _parts(self, order: DateOrder) -> Iterator[_Part]:
        repeats, ticks = Counter[tuple[str, int]](), Counter[datetime]()
        for message in self.chat.messages:
            clock = message.times[order]
            minute = int(clock.replace(tzinfo=UTC).timestamp() // 60)
            said = [self._receipts.digest(message.text)] if message.text else []
            for words in [FILE] * message.has_file + said:
                key = MessageKey(words, minute, repeats[words, minute])
                at = clock.replace(tzinfo=self.memory.settings.zone)
                if words != FILE or self._can_read(message):
                    yield _Part(key, message, after(at, ticks[clock] * _MESSAGE_TICK))
                repeats[words, minute] += 1
                ticks[clock] += 1

    def _can_read(self, message: ChatMessage) -> bool:
        name = message.file_name or ""
        return name in self.chat.files and attachment_kind(name) in ("voice note", "photo")

    def _conversations(
        self, parts: Sequence[_Part], chats: Sequence[StoredChat]
    ) -> list[_Conversation]:
        conversations: dict[tuple[str, int], _Conversation] = {}
        current, previous = None, 0

        def opened(chat: StoredChat, opening: int) -> _Conversation:
            return conversations.setdefault((chat.id, opening), _Conversation(chat, opening))

        known = _known(parts, chats)
        for part in parts:
            if part.key in known:
                current = opened(*known[part.key])
                current.last_known = part.key.minute
                self.counts.known[part.kind] += 1
            else:
                is_full = current is not None and current.length >= _LONGEST_CONVERSATION
                if current is None or is_full or abs(part.key.minute - previous) > _PAUSE:
                    current = opened(chats[0], part.key.minute + chats[0].shifts[0])
                current.new.append(part)
            current.length += 1
            previous = part.key.minute
        return list(conversations.values())

    def _store(self, conversation: _Conversation) -> None:
        id = self._receipts.digest(f"chat {conversation.chat.id} {conversation.opening}")
        parts = self._wanted(conversation, id)
        if conversation.last_known is not None and self.who.me:
            turns = self.memory.select(Selection(conversation=id, event_type=EventType.UTTERANCE))
            changed = relabel(self.memory, [t.id for t in turns if self.who.is_me(t.speaker)], ME)
            self.counts.changed += Counter(turn=len(changed))
        before = self.counts.new["turn"]
        for batch in _batches(parts):
            receipts = [conversation.chat.receipt(part.key, conversation.opening) for part in batch]
            if batch[0].kind == "turn":
                turns_said = [self._turn(part, part.message.text, part.at) for part in batch]
                self._add(turns_said, id, partial(self._keep, receipts))
            else:
                self._take_file(batch[0], id, receipts)
        if self.counts.new["turn"] > before and conversation.last_known is None:
            self.counts.new["conversation"] += 1

    def _wanted(self, conversation: _Conversation, id: str) -> list[_Part]:
        last, wanted = conversation.last_known, []
        is_gone = last is not None and not self.memory.page(Selection(conversation=id), 1).items
        for part in conversation.new:
            is_others = part.kind != "photo" and self._speaker(part.message) != ME
            if is_gone and last is not None and part.key.minute <= last:
                self.counts.skipped["forgotten message"] += 1  # a file that was left out then
            elif is_others and self.memory.settings.hearing.only_wearer:
                self.counts.skipped["non-wearer turn"] += 1
            elif part.kind == "turn" and len(part.message.text) > MAX_TURN_LENGTH:
                limit = f"{MAX_TURN_LENGTH:,} characters"
                self.counts.fault(f"the message on line {part.message.line:,} is over {limit}")
            else:
                wanted.append(part)
        return wanted

    def _take_file(self, part: _Part, id: str, receipts: Sequence[LineReceipt]) -> None:
        name = part.message.file_name or ""
        try:
            file = io.BytesIO(self.chat.files[name]())
            if part.kind == "photo":
                self._see(Picture(part.at, decode(file)), receipts)
            else:
                self._add_speech(part, self._hear(file, part.at), id, receipts)
        except InputError as error:
            self.counts.fault(f"{printable(name)}: {error}")

    def _see(self, picture: Picture, receipts: Sequence[LineReceipt]) -> None:
        watcher = FrameWatcher(self.memory.settings)
        batches = [*watcher.look(picture, self.ref), *watcher.flush()]
        sightings = [each for batch in batches for each in batch.sightings]
        self.on_stored(self.memory.see(sightings, alongside=partial(self._keep, receipts)))
        if sightings:
            self.counts.new["photo"] += 1
        else:
            self.counts.skipped["dark or blurred photo"] += 1

    def _hear(self, file: io.BytesIO, at: datetime) -> list[Speech]:
        if (recording := Recording.open(file)) is None:
            raise InputError("the recording is empty or damaged")
        listener, batches, seconds = Intake(self.memory).listener, [], 0.0
        try:
            for event in recording.events(at, seen=math.inf):
                if isinstance(event, Audio):
                    seconds += event.seconds
                    if max(seconds, recording.length or 0) > LONGEST_VOICE_NOTE:
                        hours = LONGEST_VOICE_NOTE // 3600
                        raise InputError(f"over the {hours} hours allowed; take it in by itself")
                    batches += listener.hear(event)
        finally:
            recording.close()
        return [speech for batch in [*batches, *listener.flush()] for speech in batch.speech]

    def _add_speech(
        self, part: _Part, spoken: Sequence[Speech], id: str, receipts: Sequence[LineReceipt]
    ) -> None:
        audio = self.memory.audio
        clips = [opus.encode(each.samples) if audio.is_on else None for each in spoken]

        def alongside(ids: Sequence[str | None]) -> None:
            audio.keep(ids, clips)
            self._keep(receipts, ids)

        times = (after(part.at, n * _SENTENCE_TICK) for n in range(len(spoken)))
        turns = [self._turn(part, s.text, at) for s, at in zip(spoken, times, strict=True)]
        self._add(turns, id, alongside)
        if spoken:
            self.counts.new["voice note"] += 1
        else:
            self.counts.skipped["wordless recording"] += 1

    def _add(
        self, turns: Sequence[Turn], id: str, alongside: Callable[[Sequence[str | None]], None]
    ) -> None:
        records = self.memory.add(turns, alongside=alongside, conversation=id)
        self.counts.new += Counter(turn=len(records))
        self.on_stored(records)

    def _keep(self, receipts: Sequence[LineReceipt], ids: Sequence[str | None]) -> None:
        for receipt in receipts:
            self._receipts.keep(receipt)

    def _turn(self, part: _Part, text: str, at: datetime) -> Turn:
        speaker = self._speaker(part.message)
        return Turn(text, speaker, at, self.ref, Origin.HEARD, maybe_wearer=not self._has_wearer)

    def _speaker(self, message: ChatMessage) -> str:
        return ME if self.who.is_me(message.sender) else message.sender


def _known(
    parts: Sequence[_Part], chats: Sequence[StoredChat]
) -> dict[MessageKey, tuple[StoredChat, int]]:
    """The parts that were taken in before, each with its chat and its conversation's opening."""
    known: dict[MessageKey, tuple[StoredChat, int]] = {}
    for chat in chats:
        found = {part.key: key for part in parts if (key := chat.find(part.key))}
        unclaimed = chat.openings.keys() - found.values()
        for part in parts:
            if part.key not in found and (key := _earlier_form(part, chat, unclaimed)):
                found[part.key] = key
                unclaimed.remove(key)
        known |= {key: (chat, chat.openings[stored]) for key, stored in found.items()}
    return known


def _earlier_form(part: _Part, chat: StoredChat, unclaimed: set[MessageKey]) -> MessageKey | None:
    key = part.key.shifted(chat.shifts[0])
    if part.message.edited and key.words != FILE:  # Its earlier words stay, or stay forgotten.
        return min(
            (k for k in unclaimed if k.minute == key.minute and k.words != FILE), default=None
        )
    # An iPhone's stamps differ by a second between exports, which may cross a minute.
    beside = key.shifted({0: -1, 59: 1}.get(part.at.second, 0))
    return beside if part.message.has_seconds and beside in unclaimed else None


def _senders(parts: Sequence[_Part]) -> dict[MessageKey, str]:
    return {part.key: part.message.sender for part in parts}


def _batches(parts: Sequence[_Part]) -> Iterator[list[_Part]]:
    """Written messages that follow each other, or one file."""
    for is_text, group in groupby(parts, lambda part: part.kind == "turn"):
        run, size = list(group), _BATCH if is_text else 1
        yield from (run[n : n + size] for n in range(0, len(run), size))
