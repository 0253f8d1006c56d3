"""Enumerations whose members a user names."""

from enum import StrEnum
from typing import Self

from lapel.errors import InputError


class NamedChoice(StrEnum):
    @classmethod
    def named(cls, name: str) -> Self:
        try:
            return cls(name)
        except ValueError:
            what = cls.__name__.lower()
            raise InputError(f"Unknown {what} {name!r}: use one of {', '.join(cls)}") from None
