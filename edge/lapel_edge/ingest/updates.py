"""Changes a stored turn or passage to follow its file, and tells what the user has done to one."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from lapel import Memory
from lapel.privacy.names import NAME_MASK
from lapel.privacy.redaction import Redactor, is_summary
from lapel.revising import RELABELLED
from lapel.store import Store
from lapel.store.history import Cause
from lapel.text.spans import PLACEHOLDER, Span
from lapel.types.kinds import Kind
from lapel.types.records import Author, Operation, Record
from lapel.write.edit import EDITED, RESTORED

_REREAD = Cause(Operation.UPDATE, "its file was read again")
_OF_A_PRIVATE_PART = Cause(Operation.UPDATE, "it continues a private part of its file")
_USERS_EDITS = (EDITED.reason, RESTORED.reason)


@contextmanager
def atomically(memory: Memory) -> Iterator[None]:
    """No `forget` or sync comes between reading the stored records and changing them."""
    with memory.writer.gate.lock, memory.store.transaction():
        yield
    memory.catch_up()


def reword(memory: Memory, id: str, text: str) -> None:
    """Through the gate, as an edit is. The record keeps its id, its history and its privacy."""
    memory.editor.edit(id, text, _REREAD)


def remove(store: Store, id: str) -> bool:
    """Unless it is needed. Its vault entries stay, since a secret may be kept nowhere else."""
    if is_needed(store, id):
        return False
    Redactor(store).spare_secrets({id})
    Redactor(store).erase(id)
    return True


def keep_private(store: Store, id: str) -> None:
    Redactor(store).withdraw(id, _OF_A_PRIVATE_PART)


def is_needed(store: Store, id: str) -> bool:
    """Whether something that the user has edited or ticked off rests on it."""
    resting = [r for r in store.dependents(id) if r.kind is not Kind.VAULT and not is_summary(r)]
    return any(each.author is Author.USER for each in resting)


def is_edited(store: Store, record: Record) -> bool:
    return any(
        step.author is Author.USER and (step.text != before.text or step.reason in _USERS_EDITS)
        for before, step in pairwise(store.history.of(record))
    )


def is_relabelled(store: Store, record: Record) -> bool:
    return any(step.reason == RELABELLED.reason for step in store.history.of(record))


def is_only_masked(store: Store, record: Record, span: Span) -> bool:
    """Whether that part has placeholders, and all are the gate's and hide nothing forgotten."""
    found = list(PLACEHOLDER.finditer(record.text, *span))
    if not found or is_edited(store, record):
        return False
    hiding = {mask.start for mask in store.masks.in_record(record.id)}
    return all(each[0] == NAME_MASK or each.start() in hiding for each in found)
