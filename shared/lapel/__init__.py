"""Long-term memory for AI pins and glasses, on a hub you own."""

from importlib import import_module
from typing import TYPE_CHECKING

import lapel.models  # noqa: F401 (it switches telemetry off)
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

if TYPE_CHECKING:
    from lapel.memory import Memory
    from lapel.store.graph import Entity
    from lapel.store.people import Person
    from lapel.types.inputs import Document, Origin, Sighting, Turn
    from lapel.types.kinds import Kind
    from lapel.types.records import Answer, Hit, Page, Record, Revision
    from lapel.write.forget import Erasure

# The engine is imported at its first use: a command that the running hub answers needs none of it.
_DEFINED_IN = {
    "Memory": "lapel.memory",
    "Entity": "lapel.store.graph",
    "Person": "lapel.store.people",
    **dict.fromkeys(("Document", "Origin", "Sighting", "Turn"), "lapel.types.inputs"),
    "Kind": "lapel.types.kinds",
    **dict.fromkeys(("Answer", "Hit", "Page", "Record", "Revision"), "lapel.types.records"),
    "Erasure": "lapel.write.forget",
}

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

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _DEFINED_IN:
            raise AttributeError(f"module 'lapel' has no attribute {name!r}")
        return getattr(import_module(_DEFINED_IN[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
