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
from lapel.store import Selection
from lapel.store.graph import Entity
from lapel.store.intervals import FOREVER, Interval, IntervalKind
from lapel.store.mentions import entity_key
from lapel.store.rows import EPOCH, micros, moment
from lapel.store.store import Clock, system_clock
from lapel.types.inputs import Document, Origin, Sighting, Turn
from lapel.types.kinds import Kind
from lapel.types.records import Answer, Hit, Page, Record, Revision
from lapel.write.forget import Erasure

__all__ = [
    "EPOCH",
    "FOREVER",
    "Answer",
    "Clock",
    "Document",
    "Entity",
    "Erasure",
    "Hit",
    "InputError",
    "Interval",
    "IntervalKind",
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
    "Selection",
    "SettingsError",
    "Sighting",
    "StoreError",
    "SyncError",
    "Turn",
    "entity_key",
    "micros",
    "moment",
    "system_clock",
]
