"""`lapel status`: the hub's state, for people and for programs."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

import typer
from rich.filesize import decimal

from lapel import Memory
from lapel.maintenance.backup.state import BackupStatus, backup_status
from lapel.memory import FOREVER, Interval
from lapel.store.keys import KeyFile
from lapel.store.quarantine import quarantine_warnings
from lapel.types.kinds import SYNCED_KINDS
from lapel_edge.cli.corrections import requests_as_json, requests_notice
from lapel_edge.cli.mute import describe_mute, mute_as_json
from lapel_edge.cli.options import AsJson, local_time, memory_to_read
from lapel_edge.cli.output import counted, print_json, show_pairs

if TYPE_CHECKING:
    from lapel_edge.spool.status import CaptureStatus, DeviceCaptureStatus

app = typer.Typer()

Pairs = Iterator[tuple[str, str]]

_GAPS_SHOWN = 3
_PROTECTION = {
    "passphrase": "wrapped by a passphrase (Argon2id)",
    "separate file": "a file apart from the data; it protects the card if it is on other media",
    "file beside the data": "a file beside the data, which does not protect a stolen card; "
    "`lapel init --passphrase` does",
}


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show the devices, what is stored and what is waiting, gaps, sync, the disk and backups."""
    with memory_to_read() as memory:
        show_status(memory, as_json)


def show_status(memory: Memory, as_json: bool, **more_json: object) -> None:
    from lapel_edge.spool.status import capture_status

    hub, backups = capture_status(memory), backup_status(memory)
    if as_json:
        shown = _store_as_json(memory) | _capture_as_json(memory, hub)
        print_json(shown | _backups_as_json(memory, backups) | more_json)
    else:
        pairs = [*_store(memory), *_capture(memory, hub), *_backups(memory, backups)]
        show_pairs([*pairs, *_warnings(memory, hub)])


def _store_as_json(memory: Memory) -> dict[str, object]:
    from lapel_edge import uplink

    settings, filing, pairing = memory.settings, memory.filing.backlog(), uplink.pairing(memory)
    talk = memory.filing.talk_backlog()
    return {
        "home": str(memory.home),
        "key": {"path": str(KeyFile.for_home(memory.home).path), "protection": _protection(memory)},
        "old_store_warnings": quarantine_warnings(memory.home),
        "language": settings.language,
        "timezone": str(settings.zone),
        "profile": settings.profile,
        "records": memory.counts(),
        "filing": {"waiting": filing.waiting, "error": filing.error},
        "consolidation": {"waiting": talk.waiting, "error": talk.error},
        "llm": settings.llm.url and {"url": settings.llm.url, "remote": settings.llm.remote},
        "language_judged": memory.privacy.can_judge(settings.language),
        "unjudged_turns": memory.privacy.unjudged_turns(),
        "voice_enrolled": memory.voices.has_wearer,
        "cloud": pairing and pairing.url,
        "link": uplink.link_state(memory),
        "unsynced": uplink.pending(memory),
        "sync_lag_seconds": uplink.lag(memory),
        "sync_kinds": settings.sync.kinds,
        "sync_thumbnails": settings.sync.sends_thumbnails,
        "sync_held_back": uplink.held_back(memory),
        "forget_requests": requests_as_json(memory),
    }


def _capture_as_json(memory: Memory, hub: "CaptureStatus") -> dict[str, object]:
    def iso(moment: datetime) -> str | None:
        return None if moment == FOREVER else moment.astimezone(memory.settings.zone).isoformat()

    def range(each: Interval) -> dict[str, object]:
        return {"since": iso(each.since), "until": iso(each.until)}

    def device(each: "DeviceCaptureStatus") -> dict[str, object]:
        seen = each.health.last_seen
        shown = each.health.model_dump(exclude={"accounted"})
        last_seen = seen and iso(datetime.fromtimestamp(seen, memory.settings.zone))
        return {"name": each.name, "kind": each.kind, **shown, "last_seen": last_seen}

    return {
        "running": hub.running,
        "url": hub.url,
        **mute_as_json(hub.muted_until),
        "mutes_ahead": [range(each) for each in hub.mutes_ahead],
        "devices": [device(each) for each in hub.devices],
        "backlog_seconds": round(hub.backlog.seconds, 3),
        "backlog_frames": hub.backlog.frames,
        "backlog_documents": hub.backlog.documents,
        "backlog_error": hub.trouble,
        "sync_error": hub.sync_error,
        "set_aside": hub.backlog.set_aside,
        "gaps": [range(each) | {"source": each.source, "reason": each.reason} for each in hub.gaps],
        "disk": asdict(hub.disk),
    }


def _backups_as_json(memory: Memory, backups: BackupStatus) -> dict[str, object]:
    last = backups.book.last
    return {
        "last_backup": backups.at and backups.at.astimezone(memory.settings.zone).isoformat(),
        "backup": {
            "recent": backups.recent,
            "path": last and str(last.path),
            "scheduled_to": memory.settings.backup.to,
            "recovery_key_id": backups.key_id,
            "warnings": backups.warnings,
        },
    }


def _store(memory: Memory) -> Pairs:
    from lapel_edge import uplink

    settings, filing = memory.settings, memory.filing.backlog()
    yield "Folder", str(memory.home)
    yield "Key", f"{KeyFile.for_home(memory.home).path}: {_PROTECTION[_protection(memory)]}"
    yield "Language", f"{settings.language}, in {settings.zone}"
    yield "Memories", ", ".join(f"{count:,} {kind}" for kind, count in memory.counts().items())
    pairing, link = memory.sync.latest_pairing(), uplink.link_state(memory)
    if pairing and link is uplink.LinkState.ENDED:
        yield "Cloud", f"the link with {pairing.url} has ended, so nothing syncs"
    elif pairing and link is uplink.LinkState.UNPAIRED:
        yield "Cloud", f"not paired; what it sent to {pairing.url} stays there"
    elif pairing:
        behind = f", {_duration(lag)} behind" if (lag := uplink.lag(memory)) else ""
        yield "Cloud", f"{pairing.url}, {counted(uplink.pending(memory), 'change')} to send{behind}"
        if pairing.name:
            yield "Paired as", pairing.name
        chosen = [*settings.sync.kinds, *["thumbnails"] * settings.sync.sends_thumbnails]
        off = "; the cloud keeps what it had of the rest" * (settings.sync.kinds != SYNCED_KINDS)
        yield "Syncs", (", ".join(chosen) or "no memories") + off
    else:
        yield "Cloud", "not paired"
    if notice := requests_notice(memory):
        yield "Waiting", notice
    if settings.llm.url:
        from lapel_edge.doctor.checks import describe_reach

        yield "LLM", f"{settings.llm.url}: {describe_reach(settings.llm)}"
    if filing.waiting:
        failure = f"; the last try failed, and will be repeated: {filing.error}"
        yield "Filing", f"{filing.waiting:,} waiting{failure if filing.error else ''}"
    if (talk := memory.filing.talk_backlog()).waiting:
        failure = f"; the last try failed: {talk.error}" * bool(talk.error)
        waiting = counted(talk.waiting, "conversation")
        yield "Talk", f"{waiting} to be read by `lapel run` or `lapel consolidate`{failure}"


def _capture(memory: Memory, hub: "CaptureStatus") -> Pairs:
    from lapel_edge.spool.status import GAP_DAYS

    at = f" at {hub.url}" if hub.url else ""
    yield "Hub", f"running{at}" if hub.running else "not running; `lapel run` starts it"
    if hub.muted_until:
        yield "Muted", describe_mute(hub.muted_until, memory)
    for each in hub.mutes_ahead:
        yield "Will mute", f"{local_time(each.since, memory)} {describe_mute(each.until, memory)}"
    for device in hub.devices:
        yield "Device", _device(memory, device)
    waiting = [
        *[f"{_duration(hub.backlog.seconds)} of audio"] * bool(hub.backlog.seconds),
        *[counted(hub.backlog.frames, "frame")] * bool(hub.backlog.frames),
        *[counted(hub.backlog.documents, "document")] * bool(hub.backlog.documents),
    ]
    failure = f"; the last try failed, and will be repeated: {hub.trouble}" * bool(hub.trouble)
    yield "Backlog", ", ".join(waiting) + failure if waiting else "none"
    if hub.gaps:
        total = _duration(sum(gap.seconds for gap in hub.gaps))
        yield "Gaps", f"{len(hub.gaps):,} in the last {GAP_DAYS} days, {total} in all"
    for gap in hub.gaps[-_GAPS_SHOWN:]:
        when = f"{local_time(gap.since, memory)}, {_duration(gap.seconds)}"
        yield "", f"{when}, {gap.source}: {gap.reason}"
    stored, spool, free = map(decimal, (hub.disk.store, hub.disk.spool, hub.disk.free))
    yield "Disk", f"{stored} of memories, {spool} in the spool, {free} free"


def _backups(memory: Memory, backups: BackupStatus) -> Pairs:
    settings, last = memory.settings.backup, backups.book.last
    when = local_time(backups.at, memory) if backups.at else "none yet"
    where = f", in {last.path.parent}" if last else ""
    schedule = (
        f"every {settings.every_hours:g} h to {settings.to}" if settings.to else "no schedule"
    )
    yield "Backup", f"{when}{where}; {schedule}"
    for warning in backups.warnings:
        yield "Warning", warning


def _device(memory: Memory, device: "DeviceCaptureStatus") -> str:
    health = device.health
    notes = [str(health.state)]
    if health.battery is not None:
        notes.append(f"battery {health.battery}%")
    if health.last_seen and health.state != "connected":
        seen = datetime.fromtimestamp(health.last_seen, memory.settings.zone)
        notes.append(f"last seen {local_time(seen, memory)}")
    problems = (health.paused and f"paused: {health.paused}", health.error, health.warning)
    return "; ".join(
        [f"{device.name} ({device.kind}): {', '.join(notes)}", *filter(None, problems)]
    )


def _warnings(memory: Memory, hub: "CaptureStatus") -> Pairs:
    from lapel_edge import uplink

    settings = memory.settings
    if unjudged := memory.privacy.unjudged_turns():
        kept = f"{counted(unjudged, 'turn')} kept private: the gate cannot judge their language"
        yield "Privacy", f"{kept}. See `lapel init --language`, and `sync_unjudged`"
    if not memory.privacy.can_judge(settings.language):
        fate = "sync unchecked" if settings.sync_unjudged else "stay private"
        yield "Warning", f"The gate cannot judge {settings.language}: such turns {fate}"
    if not memory.voices.has_wearer:
        fate = ", and so keeps no speech" * settings.hearing.only_wearer
        yield "Warning", f"The hub cannot tell your voice yet{fate}: run `lapel voices enroll`"
    if held_back := uplink.held_back(memory):
        yield "Warning", held_back
    is_paired = uplink.link_state(memory) is uplink.LinkState.PAIRED
    if is_paired and hub.sync_error and hub.sync_error != held_back:
        yield "Warning", f"Sync failed, and will be tried again: {hub.sync_error}"
    if hub.disk.full:
        yield "Warning", "The disk is full, and capture is paused until you free some space"
    if hub.backlog.set_aside:
        aside = f"{counted(hub.backlog.set_aside, 'item')} kept failing, and lie aside"
        yield "Warning", f"{aside}: run `lapel spool retry`, or `lapel spool discard`"
    for warning in quarantine_warnings(memory.home):
        yield "Warning", warning


def _protection(memory: Memory) -> str:
    key_file = KeyFile.for_home(memory.home)
    if key_file.has_passphrase:
        return "passphrase"
    return "file beside the data" if key_file.lies_in(memory.home) else "separate file"


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"
