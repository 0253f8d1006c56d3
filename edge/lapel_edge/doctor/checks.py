"""Trying each part of the hub, and saying how to mend the ones that fail."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import partial
from pathlib import Path

from lapel import Kind, LapelError, Memory, Record
from lapel.errors import LockedError, SettingsError
from lapel.maintenance.repair.check import Findings, examine
from lapel.models.cache import is_present
from lapel.reasoning.interface import Scene
from lapel.settings import LlmSettings, default_home
from lapel.store.home import shared_lock, store_exists, unlock
from lapel.store.keys import KeyFile
from lapel.store.quarantine import quarantine_warnings
from lapel.types.inputs import ME
from lapel.types.kinds import Episode, EventType
from lapel_edge.devices import registry
from lapel_edge.doctor.models import models_for, text_models
from lapel_edge.spool import clock

_SAMPLE = "My sister Ana lives in Porto."
_FETCH = "`lapel doctor --fetch` downloads what is missing now"
_REPAIR = "With the hub stopped, `lapel doctor --repair`"
_SET_CLOCK = "connect the hub to a network, and run `sudo timedatectl set-ntp true`"
_CLOCK_SLACK = 3600
_BLUETOOTH_SECONDS = 10
_CLOUD_SECONDS = 15


class CheckState(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    state: CheckState
    detail: str


_Finding = tuple[CheckState, str]


def describe_reach(llm: LlmSettings) -> str:
    """Say whether the LLM endpoint is local or remote, and whether it reads private records."""
    where = "remote" if llm.remote else f"local ({'trusted' if llm.trusted else 'on loopback'})"
    return f"{where}; it {'reads' if llm.may_read_private else 'is not shown'} private records"


def run_checks(
    passphrase: Callable[[], str | None], open_memory: Callable[[str | None], Memory]
) -> Iterator[Check]:
    """Run every check. If the store cannot be opened, say why, and run those that need no store."""
    home = default_home()
    try:
        given = passphrase()
        findings = _examined(home, given)
        memory = None if findings.file else open_memory(given)
    except LapelError as error:
        name = {LockedError: "key", SettingsError: "settings"}.get(type(error), "store")
        yield Check(name, CheckState.FAILED, str(error))
        yield _run("clock", partial(_clock, home))
        return
    yield _run("key", partial(_key, home))
    yield Check("store", *_store(home, findings))
    if memory is None:
        yield _run("clock", partial(_clock, home))
        return
    with memory:
        yield Check("indexes", *_indexes(findings))
        yield Check("vault", *_vault(findings))
        for name, check in _CHECKS.items():
            yield _run(name, partial(check, memory))


def _examined(home: Path, passphrase: str | None) -> Findings:
    with shared_lock(home):
        keys = unlock(home, passphrase)
        return examine(home, keys) if store_exists(home) else Findings([])


def _run(name: str, check: Callable[[], _Finding]) -> Check:
    try:
        return Check(name, *check())
    except LapelError as error:
        return Check(name, CheckState.FAILED, str(error))


def _key(home: Path) -> _Finding:
    key = KeyFile.for_home(home)
    if os.name == "posix" and key.path.stat().st_mode & 0o077:
        return CheckState.WARNING, f"other users may read it: run `chmod 600 {key.path}`"
    guard = "with its passphrase" if key.has_passphrase else "and has no passphrase"
    return CheckState.OK, f"{key.path} opens the store, {guard}. Keep a copy of it elsewhere"


def _store(home: Path, findings: Findings) -> _Finding:
    if findings.file:
        return CheckState.FAILED, (
            f"it is damaged ({'; '.join(findings.file)}). {_REPAIR} copies what can be read into "
            "a new file, and keeps this one. Or run `lapel restore BACKUPS --replace`"
        )
    whole = f"it is whole; records: {findings.records:,}"
    if warnings := quarantine_warnings(home):
        return CheckState.WARNING, ". ".join([whole, *warnings])
    return CheckState.OK, whole


def _indexes(findings: Findings) -> _Finding:
    if findings.indexes:
        return CheckState.FAILED, f"{'; '.join(findings.indexes)}. {_REPAIR} rebuilds the indexes"
    return CheckState.OK, "they agree with the records"


def _vault(findings: Findings) -> _Finding:
    if findings.vault:
        return CheckState.FAILED, (
            f"{'; '.join(findings.vault)}. If you have a copy of the key, try that first. "
            f"{_REPAIR} marks them as lost"
        )
    return CheckState.OK, "every value opens"


def _models(memory: Memory) -> _Finding:
    models = models_for(memory.settings)
    missing = [model for model in models if not is_present(model.name)]
    if nowhere := [model for model in missing if Path(model.name).expanduser().is_absolute()]:
        folders = ", ".join(model.name for model in nowhere)
        return CheckState.FAILED, f"there is no model in {folders}: see `models` in `lapel config`"
    if missing:
        names = ", ".join(f"{model.role} ({model.name})" for model in missing)
        return (
            CheckState.WARNING,
            f"each of these is downloaded at its first use: {names}. {_FETCH}",
        )
    return CheckState.OK, f"all are here, and need no network: {', '.join(m.role for m in models)}"


def _text_model(memory: Memory) -> _Finding:
    if not all(is_present(name) for name in text_models(memory.settings)):
        return CheckState.WARNING, f"it was not tried, as it is not here yet. {_FETCH}"
    memory.privacy.try_gate(_sample(memory))
    memory.search(_SAMPLE)
    return CheckState.OK, f"{memory.filing.vector_model} runs"


def _llm(memory: Memory) -> _Finding:
    from lapel.reasoning.llm.facts import extract_facts

    llm, settings = memory.filing.llm, memory.settings.llm
    if llm is None:
        return CheckState.OK, "none is set, so the local reasoner works alone"
    reach = f"{settings.url} counts as {describe_reach(settings)}"
    try:
        claims = extract_facts(llm, Scene([_sample(memory)]), core=False)
    except LapelError as error:
        return CheckState.FAILED, f"{error}. {reach}"
    found = "found its fact" if claims else "found no fact that the guards accept: a weak model?"
    return CheckState.OK, f"{reach}. Given a sample sentence, it {found}"


def _sample(memory: Memory) -> Record:
    fields, now = Episode(EventType.UTTERANCE), memory.now()
    return Record(kind=Kind.EPISODIC, text=_SAMPLE, fields=fields, at=now, speaker=ME)


def _bluetooth(memory: Memory) -> _Finding:
    if (fault := _bluetooth_fault()) is None:
        return CheckState.OK, "it is on, and can scan"
    advice = (
        "Run `sudo apt install bluez`, `sudo rfkill unblock bluetooth` and `bluetoothctl power on`,"
        " and add this user to the group bluetooth"
    )
    if any(device.kind == "omi" for device in registry.added(memory)):
        return CheckState.FAILED, f"{fault}. {advice}"
    return CheckState.WARNING, f"{fault}. Only pendants and glasses need it. {advice}"


def _bluetooth_fault() -> str | None:
    from bleak import BleakScanner
    from bleak.exc import BleakBluetoothNotAvailableError, BleakError

    try:
        asyncio.run(asyncio.wait_for(BleakScanner.discover(0.1), _BLUETOOTH_SECONDS))
    except BleakBluetoothNotAvailableError as error:
        return f"it is not available ({str(error.args[0]).rstrip('.')})"
    except BleakError as error:
        return f"it cannot scan ({error})"
    except (OSError, EOFError):  # from the system's bus, or the timeout
        return "the system's Bluetooth service does not answer"
    return None


def _clock(home: Path) -> _Finding:
    now = time.time()
    shown = f"{datetime.fromtimestamp(now).astimezone():%Y-%m-%d %H:%M %Z}"
    if clock.is_synchronised():
        return CheckState.OK, f"it says {shown}, and a time service vouches for that"
    key = KeyFile.for_home(home).path
    if key.exists() and now < key.stat().st_mtime - _CLOCK_SLACK:
        return CheckState.FAILED, f"it says {shown}, which is before the key was made: {_SET_CLOCK}"
    return (
        CheckState.WARNING,
        f"it says {shown}, but no time service vouches for that: {_SET_CLOCK}",
    )


def _cloud(memory: Memory) -> _Finding:
    from lapel_edge import uplink
    from lapel_edge.uplink.identity import noticing_the_end
    from lapel_edge.uplink.link import Link, RefusedError

    if (paired := uplink.pairing(memory)) is None:
        return CheckState.OK, "this hub is not paired, so nothing leaves it"
    try:
        with noticing_the_end(memory), Link(paired, _CLOUD_SECONDS):
            waiting = uplink.pending(memory)
    except RefusedError as error:
        return CheckState.FAILED, str(error)
    except LapelError as error:
        return CheckState.FAILED, f"{error}. Check the network, and that {paired.url} is running"
    return (
        CheckState.OK,
        f"the broker of {paired.url} accepts this hub; changes to send: {waiting:,}",
    )


_CHECKS: dict[str, Callable[[Memory], _Finding]] = {
    "models": _models,
    "text model": _text_model,
    "LLM": _llm,
    "Bluetooth": _bluetooth,
    "clock": lambda memory: _clock(memory.home),
    "cloud": _cloud,
}
