"""What may leave the hub, and for whom. Every way out asks an `Audience`.

| Audience | Private and core | Vault entries | Agents' records |
|---|---|---|---|
| `CLOUD`, `PACK` | no | no | no |
| `PUBLIC`, which notifications use | no | no | yes |
| `Audience.token` | if the owner said so | with them, never the values | yes |
| `Audience.model` | if the owner said so | with them, but not the most sensitive | yes |
| `Audience.export` | if the owner said so | if the owner said so | as private ones, on a hub |
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, TypeVar

from lapel.store import Store
from lapel.store.public import public_view
from lapel.text.spans import PLACEHOLDER
from lapel.types.kinds import EventType, Kind, Sensitivity
from lapel.types.records import WEARER_SCOPE, Record

AnyRecord = TypeVar("AnyRecord", bound=Record)

_WHOLE_VAULT = frozenset(Sensitivity)


@dataclass(frozen=True, slots=True)
class Audience:
    private: bool = False
    """Whether it sees core and private records."""
    vault: frozenset[Sensitivity] = frozenset()
    """The vault entries that it sees."""
    agents: bool = True
    """Whether it sees the records of scopes other than the wearer's."""

    @classmethod
    def token(cls, private: bool) -> Self:
        return cls(private, _WHOLE_VAULT if private else frozenset())

    @classmethod
    def model(cls, private: bool) -> Self:
        """An LLM, or a client that passes what it gets to one."""
        return cls(private, _WHOLE_VAULT - {Sensitivity.HIGH} if private else frozenset())

    @classmethod
    def export(cls, private: bool, vault: bool, *, on_hub: bool) -> Self:
        """Agents' records are not judged for privacy, so a hub counts them as private."""
        return cls(private, _WHOLE_VAULT if vault else frozenset(), private or not on_hub)

    def sees(self, record: Record) -> bool:
        if not self.agents and record.scope != WEARER_SCOPE:
            return False
        if record.kind is Kind.VAULT:
            return record.sensitivity in self.vault
        return self.private or not (record.private or record.kind is Kind.CORE)

    def filter(self, records: Iterable[AnyRecord]) -> list[AnyRecord]:
        return [record for record in records if self.sees(record)]

    def view(self, store: Store) -> Store:
        """A store to read from, whose queries find no private record unless it may see them."""
        return store if self.private else public_view(store)

    def thumbnail(self, store: Store, record: Record) -> bytes | None:
        """The sighting's thumbnail, or None if this audience may not see it.

        A picture still shows what was masked or forgotten in its text. `store` must be the full
        store, not a `view`.
        """
        if record.event_type is not EventType.SIGHTING or not self.sees(record):
            return None
        image = store.pictures.thumbnail(record.id)
        if image is None or (self.private and self.vault == _WHOLE_VAULT):
            return image
        read = store.dependents(record.id)
        texts = [step.text for step in store.history.of(record)]
        if self.private:
            masked = any("[vault" in text for text in texts)
        else:
            texts += [each.text for each in read]
            redacted = any(each.redactions for each in (record, *read))
            masked = redacted or any(map(PLACEHOLDER.search, texts))
        return None if masked or not all(map(self.sees, read)) else image


OWNER = Audience.token(private=True)
PUBLIC = Audience()
CLOUD = Audience(agents=False)
"""The store cannot import this module, so it uses `Record.may_sync`. The two must agree."""
PACK = CLOUD
"""The readers of a memory pack."""
