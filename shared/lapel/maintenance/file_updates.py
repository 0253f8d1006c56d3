"""Changes a stored turn or passage to follow its file, and tells what the user has done to one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise

from lapel.errors import InputError
from lapel.memory import Memory
from lapel.privacy.drafts import MAX_NAME_LENGTH, MAX_TURN_LENGTH, Draft, checked_text
from lapel.privacy.gate import Gate
from lapel.privacy.masks import mask_ref
from lapel.privacy.names import NAME_MASK
from lapel.privacy.redaction import Redactor, is_summary
from lapel.revising import RELABELLED
from lapel.store import Selection, lookups
from lapel.store.history import Cause
from lapel.store.rows import HIDDEN
from lapel.text.spans import PLACEHOLDER, Span
from lapel.types.inputs import UNKNOWN, Document, Origin, Turn
from lapel.types.kinds import Episode, EventType, Kind, Resource
from lapel.types.records import Author, Operation, Record, Source, new_id
from lapel.write.edit import EDITED, RESTORED
from lapel.write.managers import episodic

_REREAD = Cause(Operation.UPDATE, "its file was read again")
_OF_A_PRIVATE_PART = Cause(Operation.UPDATE, "it continues a private part of its file")
_IMPORTED = Cause(Operation.ADD, "an imported to-do", Author.USER)
_TICK = timedelta(microseconds=1)
_USERS_EDITS = (EDITED.reason, RESTORED.reason)


@contextmanager
def atomically(memory: Memory) -> Iterator[None]:
    """No `forget` or sync comes between reading the stored records and changing them."""
    with memory.writer.gate.lock, memory.store.transaction():
        yield
    memory.catch_up()


def reword(memory: Memory, id: str, text: str) -> None:
    """Change a record's text through the gate. It keeps its id, its history and its privacy."""
    memory.editor.edit(id, text, _REREAD)


def remove(memory: Memory, id: str) -> bool:
    """Erase a record unless it `is_needed`. Returns whether it did.

    Its vault entries stay, since a secret may be kept nowhere else.
    """
    if is_needed(memory, id):
        return False
    memory.erasures.erase_superseded(id)
    return True


def keep_private(memory: Memory, id: str) -> None:
    Redactor(memory.store).withdraw(id, _OF_A_PRIVATE_PART)


def is_needed(memory: Memory, id: str) -> bool:
    """Whether something that the user has edited or ticked off rests on it."""
    resting = [
        r for r in memory.store.dependents(id) if r.kind is not Kind.VAULT and not is_summary(r)
    ]
    return any(each.author is Author.USER for each in resting)


def is_edited(memory: Memory, record: Record) -> bool:
    return any(
        step.author is Author.USER and (step.text != before.text or step.reason in _USERS_EDITS)
        for before, step in pairwise(memory.store.history.of(record))
    )


def is_relabelled(memory: Memory, record: Record) -> bool:
    return any(step.reason == RELABELLED.reason for step in memory.store.history.of(record))


def is_only_masked(memory: Memory, record: Record, span: Span) -> bool:
    """Whether that part has placeholders, and all are the gate's and hide nothing forgotten."""
    found = list(PLACEHOLDER.finditer(record.text, *span))
    if not found or is_edited(memory, record):
        return False
    hiding = {mask.start for mask in memory.store.masks.in_record(record.id)}
    return all(each[0] == NAME_MASK or each.start() in hiding for each in found)


def is_overruled(memory: Memory, record: Record | None) -> bool:
    """Whether taking it in anew would undo something that the user did to it."""
    if record is None or is_edited(memory, record):
        return True
    if PLACEHOLDER.search(record.text) and not is_only_masked(
        memory, record, (0, len(record.text))
    ):
        return True
    changes = memory.store.history.of(record)[1:]
    return record.private and any(step.author is Author.USER for step in changes)


def select_whole(memory: Memory, selection: Selection) -> list[Record]:
    """The selected records. Raises if any is hidden by a forget request that awaits the owner.

    Such a record would be taken for a forgotten one.
    """
    if memory.store.with_hidden.select(replace(selection, scope=HIDDEN)):
        raise InputError(
            "Some of its earlier text was forgotten in the cloud: answer `lapel requests` first"
        )
    return memory.store.select(selection)


def with_free_id(memory: Memory, turn: Turn) -> Turn:
    """The turn, moved later by microseconds until its id is not that of an erased one.

    A line that is split off again would otherwise get the id of its erased turn.
    """
    drafter = memory.writer.drafter
    while turn.at and memory.store.is_erased(drafter.turns(turn)[0].record.id):
        turn = replace(turn, at=turn.at + _TICK)
    return turn


def add_to_do(memory: Memory, id: str, turn: Record, due: date | None, *, done: bool) -> None:
    """Add a commitment that has the turn's text and privacy, and is erased with the turn."""
    commitment = replace(
        turn,
        id=id,
        kind=Kind.EPISODIC,
        fields=Episode(EventType.COMMITMENT, due=due, done=done),
        sources=(Source(turn.id, 0, len(turn.text)),),
        ref=None,
        version=1,
    )
    memory.store.put(commitment, replace(_IMPORTED, source=turn.id))


def keep_summary(memory: Memory, conversation: str, title: str, text: str) -> None:
    """Give a conversation the title and the summary that another product wrote. Either may be "".

    They may retell any turn, so they are dropped if a turn is private or held a secret, or if
    the gate finds either in them.
    """
    store, gate = memory.store, memory.writer.gate
    title, text = (" ".join(each.replace("\0", " ").split()) for each in (title, text))
    if not (title or text) or len(title) > MAX_NAME_LENGTH or len(text) > MAX_TURN_LENGTH:
        return
    with gate.lock:
        turns = lookups.turns_of(store, conversation)
        if not turns or any(turn.private or "[vault: " in turn.text for turn in turns):
            return
        title_passed, text_passed = (_passed(gate, turns[0], each) for each in (title, text))
        with store.transaction():
            is_unchanged = lookups.turns_of(store, conversation) == turns
            if is_unchanged and title_passed is not None and text_passed is not None:
                episodic.keep_imported(store, turns, title_passed, text_passed)
    memory.catch_up()


def _passed(gate: Gate, turn: Record, text: str) -> str | None:
    """The text with the wearer's name masked, or None if it may not sync."""
    if not text:
        return ""
    said = replace(turn, id=new_id(), text=checked_text(text), speaker=UNKNOWN)
    (screened,) = gate.screen([Draft(said, Origin.TYPED)])
    judged = gate.judge_edited(screened.record)
    return None if screened.caught or screened.failure or judged.private else judged.text


def is_erased(memory: Memory, id: str) -> bool:
    return memory.store.is_erased(id)


def conversations_from(memory: Memory, ref: str) -> list[str]:
    """The ids of the conversations that have turns from a file of this name."""
    return lookups.conversations_from(memory.store, mask_ref(ref))


def documents_from(memory: Memory, ref: str) -> dict[str, str]:
    """For each document from a file of this name: one passage's id, mapped to the document's."""
    return lookups.documents_from(memory.store, mask_ref(ref))


def document_id(memory: Memory, document: Document) -> str:
    """The id that it has once it is stored. It raises `InputError` if it could not be."""
    return memory.writer.drafter.document(document).record.id


def has_had_document(memory: Memory, id: str) -> bool:
    """Whether it is stored, or was."""
    return memory.store.has_known(memory.writer.drafter.part_id(id, 0))


class DocumentRevision:
    """Changes a stored document to its new text. Make it first, and use it `atomically`."""

    def __init__(self, memory: Memory, document: Document) -> None:
        self._memory, self._gate = memory, memory.writer.gate
        (self._whole,) = self._gate.screen([memory.writer.drafter.document(document)])

    def add_passages(self, part: Document, *, private: bool) -> list[str]:
        """Store passages through the gate. They belong to no stored document until `renumber`."""
        draft = self._memory.writer.drafter.document(part)
        ids = self._gate.admit_document(replace(draft, record=replace(draft.record, id=new_id())))
        for id in ids if private else ():
            keep_private(self._memory, id)
        return ids

    def mask_across_cuts(self, written: Sequence[str], spans: Sequence[Span]) -> None:
        """Mask the secrets that only the whole document shows: a cue may be in the passage before.

        The gate has seen each `written` passage alone. `spans` are their parts of the new text.
        """
        new = [
            replace(caught, position=None)
            for caught in self._whole.caught
            if any(
                start < caught.finding.end and caught.finding.start < end for start, end in spans
            )
        ]
        for passage in self._memory.get_all(written):
            if missed := [caught for caught in new if caught.written in passage.text]:
                screened = replace(self._whole, record=passage, caught=missed)
                self._gate.mask_stored(screened)
                self._gate.keep_secrets([screened])

    def renumber(self, order: Sequence[str], conversation: str) -> None:
        """Make these the passages of that document, in this order."""
        store = self._memory.store
        passages = [passage for id in order if (passage := store.get(id))]
        for number, passage in enumerate(passages):
            assert isinstance(passage.fields, Resource)
            if passage.conversation != conversation:
                for entry in store.dependents(passage.id):
                    if entry.conversation == passage.conversation:
                        store.put(replace(entry, conversation=conversation))
            if (passage.passage, passage.conversation) != (number, conversation):
                fields = replace(passage.fields, passage=number)
                store.put(replace(passage, fields=fields, conversation=conversation))
