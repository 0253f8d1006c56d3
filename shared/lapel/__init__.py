"""Long-term memory for AI pins and glasses, on a hub you own."""

from lapel.errors import (
    InputError,
    LapelError,
    LockedError,
    ModelError,
    NewerVersionError,
    NotFoundError,
    SettingsError,
    StoreError,
    SyncError,
)
from lapel.memory import Memory
from lapel.store.graph import Entity
from lapel.store.people import Person
from lapel.types.inputs import Document, Origin, Sighting, Turn
from lapel.types.kinds import Kind
from lapel.types.records import Answer, Hit, Page, Record, Revision
from lapel.write.forget import Erasure

__all__ = [
    "Answer",
    "Document",
    "Entity",
    "Erasure",
    "Hit",
    "InputError",
    "Kind",
    "LapelError",
    "LockedError",
    "Memory",
    "ModelError",
    "NewerVersionError",
    "NotFoundError",
    "Origin",
    "Page",
    "Person",
    "Record",
    "Revision",
    "SettingsError",
    "Sighting",
    "StoreError",
    "SyncError",
    "Turn",
]
