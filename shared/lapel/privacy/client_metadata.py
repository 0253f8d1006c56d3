"""Screens a client's metadata. A secret in it is masked, and not vaulted even on a hub."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from lapel.errors import InputError
from lapel.privacy.gate import Gate
from lapel.privacy.masks import mask_secrets
from lapel.privacy.metadata_statements import statements_in, words_of
from lapel.privacy.names import NAME_MASK
from lapel.privacy.secrets import Background, Known, Label, Line, canonical
from lapel.privacy.vault import Vault
from lapel.store import Store
from lapel.store.metadata import Metadata, map_strings
from lapel.types.inputs import ME, Origin, Turn
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record

MAX_BYTES = 4000
_DEEPEST = 10
# In talk, ten digits with no explanation may be a secret. In metadata they are a time.
_TIME = re.compile(r"[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?|20\d\d[01]\d[0-3]\d(?:[T_-]?\d{4,6}Z?)?")
_UNNAMED = (Label.NUMBER, Label.PHONE_NUMBER, Label.CARD_NUMBER, Label.ID_NUMBER)
_OF_A_TIME = re.compile(r"time|date|stamp|epoch|\b(?:ts|at|when|created|updated|expires)\b", re.I)
_SAYS_NOTHING = frozenset(("value", "val", "text", "current", "new", "old"))
"""Under these keys, the key above tells what a value is."""


@dataclass(slots=True)
class MetadataScreen:
    known: Known
    dropped: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, vault: Vault | None, turns: Sequence[Turn] = ()) -> "MetadataScreen":
        """A screen that knows the secrets in the vault, and in the turns sent with it."""
        vaulted = vault.known() if vault else None
        lines = [Line(turn.text, turn.speaker, turn.origin) for turn in turns]
        told = {
            canonical(caught.finding.value): caught.finding.label
            for masked in (mask_secrets(lines, 0, Background()) if lines else ())
            for caught in masked.caught
        }

        def known(value: str) -> Label | None:
            return told.get(value) or (vaulted(value) if vaulted else None)

        return cls(known)

    def checked(self, metadata: Metadata) -> Metadata:
        try:
            size = len(json.dumps(metadata, ensure_ascii=False, allow_nan=False).encode())
        except ValueError:
            raise InputError("Metadata must be plain JSON, without NaN or Infinity") from None
        if size > MAX_BYTES:
            raise InputError(f"Metadata may have at most {MAX_BYTES:,} bytes as JSON")
        if _is_deeper(metadata, _DEEPEST + 1):
            raise InputError(f"Metadata may be at most {_DEEPEST} deep")
        return self.masked(metadata)

    def masked(self, metadata: Metadata, above: str = "") -> Metadata:
        return {
            self._text(key): self._value(above if above and key in _SAYS_NOTHING else key, each)
            for key, each in metadata.items()
        }

    def _value(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return self.masked(value, key)
        if isinstance(value, list):
            return [self._value(key, each) for each in value]
        if value is None or isinstance(value, bool):
            return value
        # The key is often all that tells a secret from any other number.
        masked = self._text(str(value), f"{words_of(key)}: ")
        return value if masked == str(value) else masked

    def _text(self, text: str, lead: str = "") -> str:
        (masked,) = mask_secrets([Line(lead + text, ME, Origin.TYPED)], 0, Background(self.known))
        if not masked.text.startswith(lead):
            return self._text(text)
        labels = [caught.finding.label for caught in masked.caught]
        vague = _UNNAMED if _OF_A_TIME.search(lead) else (Label.NUMBER,)
        if {*labels} <= {*vague} and _TIME.fullmatch(text) and not self.known(text):
            return text
        self.dropped += [label.value for label in labels]
        return masked.text.removeprefix(lead)


def is_private(store: Store, gate: Gate, metadata: Metadata) -> bool:
    """Whether the gate would judge the metadata private, if the wearer had said it."""
    said, now = Episode(EventType.UTTERANCE), store.clock()
    statements = statements_in(metadata, lambda pair: gate.is_of_own_health(pair.statement))
    return gate.discloses(
        [Record(kind=Kind.EPISODIC, text=s, fields=said, at=now, speaker=ME) for s in statements]
    )


def as_shown(
    store: Store, gate: Gate, vault: Vault, kept: Mapping[str, Metadata]
) -> Mapping[str, Metadata]:
    """Stored metadata, by record, without the wearer's name or the vault's newer values."""
    if not any(kept.values()):
        return kept
    if vault.known():
        screen = MetadataScreen.of(vault)
        texts = {id: json.dumps(each) for id, each in kept.items()}
        masked = {text: screen.masked(json.loads(text)) for text in set(texts.values())}
        kept = {id: masked[text] for id, text in texts.items()}
    names = gate.names
    syncing = {each.id for each in store.get_all(kept) if each.may_sync} if names else ()
    return {
        id: map_strings(each, partial(names.sub, NAME_MASK)) if names and id in syncing else each
        for id, each in kept.items()
    }


def _is_deeper(value: Any, levels: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(levels == 0 or _is_deeper(each, levels - 1) for each in inner)
