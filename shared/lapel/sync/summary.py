"""Telling the wearer what leaves the hub."""

from collections.abc import Sequence

from lapel.settings import Settings
from lapel.types.kinds import SYNCED_KINDS


def what_leaves(settings: Settings) -> str:
    """A few sentences, a line each."""
    on = settings.sync.kinds
    off = [kind for kind in SYNCED_KINDS if kind not in on]
    pictures = settings.sync.sends_thumbnails
    leaving = f"{_listed(on).capitalize()} memories" if on else "No memories"
    staying = ["the vault", "core and private records", "audio"]
    staying += ["thumbnails"] * (not pictures) + [f"{kind} memories" for kind in off]
    lines = [f"{leaving} will leave the hub."]
    if pictures:
        lines.append(
            "So will the thumbnails of sightings in which nothing was masked or forgotten."
        )
    lines += [
        "The hub also sends its health (devices' names and batteries, backlog, last backup) and "
        "the times of its gaps and mutes, which hold no memory.",
        "Your merges, splits and renames of people go too, without private names or roles.",
        "Whoever runs the cloud can read all that leaves.",
        f"These stay here: {', '.join(staying)}.",
    ]
    if on and off:
        lines.append(
            "Kinds quote each other, as a fact does its turn, so the words of a kind that stays "
            "can still leave in one that syncs."
        )
    if off:
        lines.append("What the cloud already has stays there until you forget it.")
    return "\n".join([*lines, "The settings `sync.kinds` and `sync.thumbnails` change this."])


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
