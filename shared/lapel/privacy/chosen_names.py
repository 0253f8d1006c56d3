"""Judging a name that the user gives to a person, here or on another replica."""

from lapel.privacy.client_metadata import MetadataScreen
from lapel.privacy.gate import Gate
from lapel.privacy.vault import Vault
from lapel.store import Store
from lapel.types.inputs import ME
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record


def holds_a_secret(vault: Vault | None, name: str) -> bool:
    return MetadataScreen.of(vault).masked({"name": name}) != {"name": name}


def discloses(store: Store, gate: Gate, name: str) -> bool:
    """Whether it would be private if the wearer said it."""
    said = Episode(EventType.UTTERANCE)
    turn = Record(kind=Kind.EPISODIC, text=name, fields=said, at=store.clock(), speaker=ME)
    return gate.discloses([turn])
