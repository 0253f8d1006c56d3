"""Capture while the store is shut, and its handover to the unlocked hub.

Each locked session makes a random key, and leaves it in the spool sealed to the hub's public key.
That key seals the session's segments. It also encrypts a small stand-in for the store, so that
feeds keep their gaps, marks and clock corrections just as they do in the real one.
"""

import logging
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from lapel import LapelError, Memory, StoreError
from lapel.memory import IntervalKind, Selection
from lapel.memory.erasures import SPOOL
from lapel.settings import Settings
from lapel.store.keys import KEY_BYTES
from lapel.types.kinds import EventType
from lapel_edge.capture.source import HUB_OFF, SHORTEST_GAP, CaptureSource
from lapel_edge.capture.supervisor import Supervisor
from lapel_edge.capture.upkeep import CaptureUpkeep
from lapel_edge.spool import standby
from lapel_edge.spool.clock import Clock
from lapel_edge.spool.clock_correction import ClockCorrector, ClockState
from lapel_edge.spool.context import HubContext, Locked
from lapel_edge.spool.health import DeviceHealth, ServiceHealth
from lapel_edge.spool.mutes import ExcludedTime
from lapel_edge.spool.queue import LockedSpool, SessionKeys, SpoolFolder
from lapel_edge.spool.recorder import Recorder
from lapel_edge.spool.segments import CaptureChannel
from lapel_edge.spool.spans import Span

_log = logging.getLogger(__name__)

_STARTED = "started"
"""In a stand-in's `state`: the uptime at which its session began."""
_MERGED = "locked_session"
"""In the real store's `state`: the session merged last. A crash may have left its stand-in."""
_ABSENCE_CHECK_SECONDS = 60.0
UNTRUSTED = "it sent nothing to the locked hub, whose certificate it may not trust"


class LockedCapture(CaptureUpkeep):
    def __init__(self, home: Path, public_key: bytes, clock: Clock) -> None:
        session, key = secrets.token_hex(6), secrets.token_bytes(KEY_BYTES)
        settings = Settings.load(home)
        try:
            SessionKeys(home / SPOOL).add(session, key, public_key)
        except OSError as error:
            raise StoreError(f"The spool cannot be written: {error.strerror}") from None
        with ExitStack() as stack:
            memory = stack.enter_context(Memory.open_file(_stand_in(home, session), key, settings))
            memory.state.set(_STARTED, str(clock.uptime()))
            spool = LockedSpool(
                SpoolFolder(home / SPOOL, key), settings.capture.spool_bytes, session
            )
            excluded, clock_corrector = (
                ExcludedTime(memory.coverage, settings),
                ClockCorrector(memory, clock),
            )
            self._locked = Locked(self._order_mute)
            recorder = Recorder(spool, excluded, clock_corrector)
            self.context = HubContext(
                memory, spool, recorder, clock_corrector, excluded, self._locked
            )
            self.supervisor = Supervisor(self.context, {})
            super().__init__(self.context, self.supervisor)
            self._versions: object = None
            self._closing = stack.pop_all()
        self._open = True
        self.has_other_certificate = False
        """Whether a sender that trusts only the unlocked hub's certificate cannot connect."""
        self._admitted: set[str] = set()
        self._began = self._noted = clock.uptime()

    def admit(self, token_hash: str) -> standby.Sender | None:
        sender = standby.Standby.load(self.context.memory.home).senders.get(token_hash)
        if sender:
            self._admitted.add(sender.name)
        return sender

    def tick(self) -> None:
        with self._locked.handover:
            if self._open:
                self._follow_standby()
                if self._follow_clock():
                    standby.correct_orders(self.context.memory.home, self._booted)
                self._follow_settings()
                self.report()
                if (
                    self.context.clock_corrector.clock.uptime() - self._noted
                    >= _ABSENCE_CHECK_SECONDS
                ):
                    self._note_absent_senders()

    def flush(self) -> None:
        with self._locked.handover:
            if self._open:
                self.supervisor.flush()

    @contextmanager
    def handing_over(self) -> Iterator[Supervisor]:
        """Shut the stand-in. Devices run on, and feeds buffer until the supervisor is moved."""
        with self._locked.handover:
            self._shut()
            yield self.supervisor

    def close(self) -> None:
        if self._open:
            self.supervisor.stop()
            with self._locked.handover:
                self._shut()

    def _shut(self) -> None:
        self._open = False
        with self._closing, suppress(StoreError):  # a full disk must not keep the hub locked
            self.supervisor.flush()
            self._follow_clock()
            self.report(at_once=True)
            self._note_absent_senders()

    def _note_absent_senders(self) -> None:
        """A handshake that fails names no sender, so each silent push-only token gets a gap."""
        self._noted, now = (
            self.context.clock_corrector.clock.uptime(),
            self.context.clock_corrector.seconds(),
        )
        locked = Span(now - (self._noted - self._began), now)
        if not self.has_other_certificate or locked.seconds < SHORTEST_GAP:
            return
        coverage = self._memory.coverage
        with self._memory.transaction():
            for gap in coverage.within(IntervalKind.MISSED):
                if gap.reason == UNTRUSTED:
                    coverage.discard(IntervalKind.MISSED, gap)
            for sender in standby.Standby.load(self.context.memory.home).senders.values():
                if sender.scope == "push" and sender.name not in self._admitted:
                    coverage.add(IntervalKind.MISSED, locked.interval(sender.name, UNTRUSTED))

    @property
    def _booted(self) -> dict[str, float]:
        return self.context.clock_corrector.clock_state.booted

    def _order_mute(self, mute: bool) -> None:
        clock_corrector = self.context.clock_corrector
        order = standby.MuteOrder(mute=mute, at=clock_corrector.now())
        if not clock_corrector.clock_state.vouched:
            order.boot, order.booted = (
                clock_corrector.clock.boot,
                self._booted[clock_corrector.clock.boot],
            )
        standby.give_order(self.context.memory.home, order)
        self._follow_standby()

    def _follow_standby(self) -> None:
        """Apply the standby files: mutes before devices, so that no device starts unmuted."""
        home = self.context.memory.home
        versions = [_version(home / name) for name in (standby.STANDBY, standby.ORDERS)]
        if versions != self._versions:
            standby.copy_mutes(home, self._memory, self._booted)
            self._versions = versions
            self.supervisor.follow(standby.Standby.load(home).devices)


def merge_sessions(context: HubContext) -> None:
    """Bring into the store what the locked sessions noted. Their capture is in the spool."""
    home, sessions = context.memory.home, context.spool.folder.sessions
    assert sessions is not None
    with ExitStack() as stack:
        stand_ins = {}
        for session in sessions.names():
            if (path := _stand_in(home, session)).exists() and (key := sessions.key(session)):
                with suppress(LapelError):  # a power cut left it half made
                    opened = Memory.open_file(path, key, context.memory.settings)
                    stand_ins[session] = stack.enter_context(opened)
            elif path.exists():
                _log.warning(
                    "What was captured while the hub was locked is not sealed to this hub's key, "
                    "and is set aside. If someone changed the key file, they can read that capture"
                )
        for stand_in in stand_ins.values():
            context.clock_corrector.learn(ClockState.load(stand_in))
        for session in sorted(
            stand_ins, key=lambda each: _started(stand_ins[each], context.clock_corrector)
        ):
            context.recorder.blank_duplicates(session)
            _merge(session, stand_ins[session], context)
            _delete(home, session)
    _delete(home, "*")


def _merge(session: str, stand_in: Memory, context: HubContext) -> None:
    memory, clock_corrector, session_clock = (
        context.memory,
        context.clock_corrector,
        ClockState.load(stand_in),
    )
    if (
        not stand_in.state.get(_STARTED)
        or not session_clock.boot
        or session == memory.state.get(_MERGED)
    ):
        return
    seconds = (
        clock_corrector.clock_state.booted.get(session_clock.boot, 0)
        - session_clock.booted[session_clock.boot]
    )
    shift = timedelta(seconds=seconds if session_clock.boot == clock_corrector.clock.boot else 0)
    with memory.transaction():
        for gap in stand_in.coverage.within(IntervalKind.MISSED):
            moved = replace(gap, since=gap.since + shift, until=gap.until + shift)
            memory.coverage.add(IntervalKind.MISSED, moved)
        for each in stand_in.select(Selection(event_type=EventType.MARK)):
            if not context.excluded.at(each.at + shift):
                id = memory.mark(each.at + shift).id
                clock_corrector.note(
                    [id] if session_clock.boot == clock_corrector.clock.boot else []
                )
        health, started = ServiceHealth.load(memory), _started(stand_in, clock_corrector)
        for name, device in ServiceHealth.load(stand_in).devices.items():
            if device.accounted:
                _note_downtime(context, name, health.devices.get(name), started)
                device.accounted += shift.total_seconds()
                health.devices[name] = device
        health.save(memory)
        memory.state.set(_MERGED, session)


def _note_downtime(
    context: HubContext, name: str, last: DeviceHealth | None, started: float
) -> None:
    """The gap between the hub's last run and a locked session."""
    if last and last.accounted:
        source = CaptureSource(context, CaptureChannel(source=name))
        downtime = Span(source.downtime_start(last.accounted, before=started), started)
        if downtime.seconds >= SHORTEST_GAP:
            source.gaps.note(downtime, HUB_OFF)
            source.gaps.write()


def _started(stand_in: Memory, clock_corrector: ClockCorrector) -> float:
    session_clock = ClockState.load(stand_in)
    booted = (session_clock.booted | clock_corrector.clock_state.booted).get(session_clock.boot, 0)
    return booted + float(stand_in.state.get(_STARTED) or 0)


def _stand_in(home: Path, session: str) -> Path:
    return home / f"locked-{session}.db"


def _delete(home: Path, session: str) -> None:
    for path in sorted(home.glob(f"{_stand_in(home, session).name}*")):
        path.unlink(missing_ok=True)


def _version(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns
    return None
