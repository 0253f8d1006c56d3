"""Stored capture waits for the cloud's muted ranges, but not for long."""

from collections.abc import Collection

from lapel_edge import uplink
from lapel_edge.service.sync_job import Syncer
from lapel_edge.spool.context import HubContext
from lapel_edge.spool.queue import Lane
from lapel_edge.spool.segments import Medium

LONGEST_WAIT = 20.0


class MuteWait:
    """Holds back recordings, and what was spooled before the start. Live capture never waits."""

    def __init__(self, context: HubContext, syncer: Syncer) -> None:
        self._context = context
        self._syncer = syncer
        self._left_over = set(context.spool.lanes())
        self._asked: dict[Lane, tuple[int, float]] = {}
        """For each lane with a backlog: its `hurry` call, and the uptime to give up at."""

    def free(self, lanes: Collection[Lane]) -> list[Lane]:
        """Those of the spool's lanes that may be taken in now."""
        self._left_over.intersection_update(lanes)
        self._asked = {lane: self._asked[lane] for lane in lanes if lane in self._asked}
        return [lane for lane in lanes if not self._waits(lane)]

    def _waits(self, lane: Lane) -> bool:
        if lane[0] is Medium.DOCUMENT or not (lane[1].recorded or lane in self._left_over):
            return False
        now = self._context.clock_corrector.clock.uptime()
        if lane not in self._asked:
            paired = uplink.pairing(self._context.memory)
            self._asked[lane] = (
                self._syncer.hurry(LONGEST_WAIT) if paired else 0,
                now + LONGEST_WAIT,
            )
        call, until = self._asked[lane]
        return self._syncer.answered < call and now < until
