"""Checking what `lapel devices add --option NAME=VALUE` gave a device."""

from collections.abc import Mapping
from contextlib import suppress

from lapel import InputError


def allow(options: Mapping[str, str], *names: str) -> None:
    for name in options:
        if name not in names:
            raise InputError(f"Unknown option {name!r}: this kind has {', '.join(names) or 'none'}")


def number(options: Mapping[str, str], name: str, default: float, low: float, high: float) -> float:
    with suppress(ValueError):
        if low <= (value := float(options.get(name, default))) <= high:
            return value
    raise InputError(f"The option {name} is a number from {low:g} to {high:g}")
