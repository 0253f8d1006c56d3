"""Playing cues through a simulated device, along with what its wearer does meanwhile."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from lapel_sim.omi.firmware import DOUBLE_TAP, TAP
from lapel_sim.omi.microphone import AWAKE, EncodedFrame, FirmwareMicrophone
from lapel_sim.omi.ring import Ring
from lapel_sim.omi.wearable import Wearable
from lapel_sim.playback import Cue, Photo

_IN_FLIGHT = 0.2  # seconds


class WearerAction(Enum):
    LEAVE = auto()
    RETURN = auto()
    DROP = auto()
    TAP = auto()
    DOUBLE_TAP = auto()


class TimedAction(NamedTuple):
    end: float
    action: WearerAction


@dataclass(frozen=True, slots=True)
class WearerPlan:
    """What the wearer does, and when. Times are seconds from the start of the playback."""

    away: tuple[tuple[float, float], ...] = ()
    drop_every: float | None = None
    taps: tuple[float, ...] = ()
    double_taps: tuple[float, ...] = ()

    def actions(self) -> Iterator[TimedAction]:
        listed = [
            *(TimedAction(since, WearerAction.LEAVE) for since, _ in self.away),
            *(TimedAction(until, WearerAction.RETURN) for _, until in self.away),
            *(TimedAction(at, WearerAction.TAP) for at in self.taps),
            *(TimedAction(at, WearerAction.DOUBLE_TAP) for at in self.double_taps),
        ]
        times = itertools.count(self.drop_every, self.drop_every) if self.drop_every else ()
        drops = (TimedAction(at, WearerAction.DROP) for at in times)
        return heapq.merge(sorted(listed, key=lambda each: each.end), drops, key=lambda e: e.end)


async def wear(
    wearable: Wearable, cues: Iterable[Cue], plan: WearerPlan | None = None, awake: float = AWAKE
) -> None:
    """Play the cues from now on. What is planned for after the last cue does not happen."""
    began, actions = wearable.now, (plan or WearerPlan()).actions()
    never = TimedAction(math.inf, WearerAction.RETURN)
    planned = next(actions, never)
    for item in FirmwareMicrophone(wearable.firmware.model.codec, awake).hear(cues):
        while planned.end <= item.end:
            await wearable.advance(began + planned.end)
            await _perform(wearable, planned.action)
            planned = next(actions, never)
        await wearable.advance(began + item.end)
        await _capture(wearable, item)


async def _capture(wearable: Wearable, item: EncodedFrame | Photo) -> None:
    await (wearable.see(item.jpeg) if isinstance(item, Photo) else wearable.hear(item.data))


async def _perform(wearable: Wearable, action: WearerAction) -> None:
    match action:
        case WearerAction.LEAVE | WearerAction.RETURN:
            await wearable.walk(in_range=action is WearerAction.RETURN)
        case WearerAction.DROP:
            await wearable.drop_link()
        case WearerAction.TAP | WearerAction.DOUBLE_TAP:
            await wearable.press(TAP if action is WearerAction.TAP else DOUBLE_TAP)


async def meet_hub(wearable: Wearable) -> None:
    """Wait until a hub listens and has set the clock, without which a pendant stores nothing."""
    await wearable.advance_until(lambda: wearable.streaming and wearable.firmware.settled)


async def hand_over(wearable: Wearable, patience: float) -> None:
    """Come back, and stay until the hub has all that was stored, or takes no more for a while."""
    ring = wearable.firmware.ring
    await wearable.walk(in_range=True)
    while ring.records:
        if not await wearable.advance_until(partial(_has_moved, ring, ring.oldest), patience):
            return
    # A ring that releases by itself is empty while its last records are still on their way.
    await wearable.advance(wearable.now + _IN_FLIGHT, slowly=True)


def _has_moved(ring: Ring, oldest: int) -> bool:
    return ring.oldest > oldest
