"""The scenarios. Each step is one thing that an owner or a device asks of the hub."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import methodcaller as step

from benchmarks.power_cuts.hub import Hub
from lapel.store.keys import KeyFile
from tests.formats import packing, story

Step = Callable[[Hub], object]

_KEPT, _LATER = "The ladder is in the shed.", "The kettle needs descaling."
_FORGOTTEN = "The zeppelin lands at noon."
_FILLED = [step("note", _KEPT), step("keep_secret", "4821"), step("hear", 0)]


@dataclass(frozen=True, slots=True)
class Scenario:
    before: Sequence[Step]
    """Done on a sound disk. All that the hub then holds must survive."""
    steps: Sequence[Step]
    again: Sequence[Step] = ()
    """What the owner repeats after a power cut."""
    key_file: str | None = None
    """Where the key is, if it is kept apart from the data."""

    @property
    def recovery(self) -> list[Step]:
        return [*self.again, Hub.start, Hub.take_in, step("hear", 900), Hub.close]


def _first_release(hub: Hub) -> None:
    packing.unpack("hub3-replica2-directory3", hub.root)
    shutil.rmtree(hub.root / "cloud")
    KeyFile.for_home(hub.home).remove_passphrase(story.PASSPHRASE)  # Argon2 is slow on purpose


def _new_card(hub: Hub) -> None:
    hub.close()
    shutil.rmtree(hub.home)


def _rotation(key_file: str | None = None) -> Scenario:
    before = [*_FILLED, Hub.set_aside, step("hear", 5)]
    return Scenario(before, [Hub.rotate_keys, step("hear", 9)], key_file=key_file)


_FIRST_START = [Hub.start, step("hear", 0), step("note", _KEPT)]
_BACKED_UP = [*_FILLED[:2], step("note", _FORGOTTEN), Hub.back_up, step("forget", _FORGOTTEN)]
_RESTORE = step("restore", _KEPT, "secret 4821")

SCENARIOS = {
    "first-start": Scenario([], _FIRST_START),
    "first-start-key-apart": Scenario([], _FIRST_START, key_file="usb/keys/key"),
    "spool": Scenario(
        [step("note", _KEPT)],
        [
            step("hear", 0),
            step("hear", 1, 2),
            step("receive", "The committee meets in the greenhouse."),
            step("mute", 1),
            step("hear", 3),
            Hub.take_in,
            Hub.start,
            step("hear", 10),
            Hub.set_aside,
            step("hear", 20),
        ],
    ),
    "store": Scenario(
        [step("note", _FORGOTTEN)],
        [*_FILLED[:2], step("forget", _FORGOTTEN), Hub.close, step("note", _LATER)],
    ),
    "migration": Scenario([_first_release], [Hub.start, Hub.close]),
    "rotation": _rotation(),
    "rotation-key-apart": _rotation("usb/key"),
    "backup": Scenario(_FILLED, [Hub.back_up, Hub.back_up], again=[Hub.back_up]),
    "restore": Scenario([*_BACKED_UP, _new_card], [_RESTORE], again=[_RESTORE]),
    "restore-replace": Scenario(
        [*_BACKED_UP, step("note", _LATER), step("hear", 0)], [_RESTORE, step("hear", 9)]
    ),
}
