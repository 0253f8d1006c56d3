"""Notes which words each new placeholder of a stored record hides."""

import re
from collections.abc import Iterable, Sequence

from lapel.privacy.names import NAME_MASK
from lapel.privacy.vault import Vault
from lapel.store import Store
from lapel.store.masks import SPEAKER
from lapel.text.spans import PLACEHOLDER, find_outside_placeholders
from lapel.types.records import Record

Hidden = tuple[int, str | None, str]
"""An offset in a text, the id of the vault entry (None for a name), and the masked words."""


def note_masked(
    store: Store,
    vault: Vault,
    before: Iterable[Record],
    pattern: re.Pattern[str],
    entry: Record | None,
) -> None:
    """Notes the words of each match in `before`, just masked as `entry` or else as the name."""
    placeholder = f"[vault: {entry.text}]" if entry else NAME_MASK
    for old in before:
        spans = find_outside_placeholders(pattern, old.text)
        hidden = [(start, entry.id if entry else None, old.text[start:end]) for start, end in spans]
        note_hidden(store, vault, old, placeholder, hidden)
        new = store.get(old.id) if entry is None and pattern.search(old.speaker) else None
        if new and new.speaker != old.speaker and NAME_MASK not in old.speaker:
            vault.note_masks(old.id, [(SPEAKER, None, old.speaker)])


def note_hidden(
    store: Store, vault: Vault, version: Record, placeholder: str, hidden: Sequence[Hidden]
) -> None:
    """Notes the masked words against the stored record's placeholders.

    The offsets in `hidden` are those of another `version` of the text, so they are paired by order.
    """
    stored = store.get(version.id) if hidden else None
    if stored is None:
        return
    then = sorted({*_starts(version.text, placeholder), *(start for start, _, _ in hidden)})
    now = _starts(stored.text, placeholder)
    if len(then) == len(now):
        moved = dict(zip(then, now, strict=True))
        vault.note_masks(
            stored.id, ((moved[start], entry, words) for start, entry, words in hidden)
        )


def _starts(text: str, placeholder: str) -> list[int]:
    return [found.start() for found in PLACEHOLDER.finditer(text) if found[0] == placeholder]
