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
from lapel.forgetting import Erasure
from lapel.graph import Entity
from lapel.inputs import Document, Origin, Sighting, Turn
from lapel.kinds import Kind
from lapel.memory import Memory
from lapel.records import Answer, Hit, Page, Record, Revision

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
    "Record",
    "Revision",
    "SettingsError",
    "Sighting",
    "StoreError",
    "SyncError",
    "Turn",
]
