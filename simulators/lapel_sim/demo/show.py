"""Runs the demo, and narrates it in the terminal."""

import os
import secrets
import signal
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path

from rich.console import Console
from rich.text import Text

from lapel import Kind, Record
from lapel.memory import Selection
from lapel.models import t5
from lapel.models.reranker import load_reranker
from lapel.privacy.redaction import is_summary
from lapel.types.kinds import SYNCED_KINDS, EventType
from lapel_cloud.accounts.directory import KEY_FILE_VARIABLE, PASSPHRASE_VARIABLE
from lapel_edge import uplink
from lapel_edge.cli.output import counted, kind_name, plain, print_json
from lapel_edge.hearing.transcriber import load_transcriber
from lapel_sim.demo.checks import DemoCheck, verify
from lapel_sim.demo.system import ACCOUNT, DemoSystem, running_demo
from lapel_sim.glasses import Glasses
from lapel_sim.scenario import Scenario

_KEY_VARIABLES = ("LAPEL_KEY_FILE", "LAPEL_PASSPHRASE", KEY_FILE_VARIABLE, PASSPHRASE_VARIABLE)


def run(*, check: bool, as_json: bool) -> bool:
    """Run the demo. Returns False if the outcome was checked, and was wrong."""
    for name in _KEY_VARIABLES:  # the demo makes keys of its own
        os.environ.pop(name, None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its folder is removed
    scenario = Scenario.load()
    out = Console(highlight=False, soft_wrap=True, quiet=as_json)
    out.print("Loading the models. The first time, it downloads 1.5 GB, of which 0.7 GB stays.")
    with (
        tempfile.TemporaryDirectory(prefix="lapel-demo-") as folder,
        running_demo(Path(folder)) as system,
    ):
        _fetch_models(system)
        _play(out, system, scenario)
        _consolidate(out, system)
        _sync(out, system)
        _ask(out, system, scenario)
        if not check:
            _serve(out, system)
            return True
        checks = verify(system, scenario.expect)
    if as_json:
        print_json({"ok": all(each.ok for each in checks), "checks": list(map(asdict, checks))})
    return _report(out, checks)


def _heading(out: Console, text: str) -> None:
    out.print(Text(f"\n{text}", "bold"))


def _fetch_models(system: DemoSystem) -> None:
    system.hub.search("anything")
    load_reranker().score("Anything?", "Something.")
    t5.folder_for(t5.WRITER_ADAPTER)
    load_transcriber(system.hub.settings.speech_model, system.hub.settings.language)


def _play(out: Console, system: DemoSystem, scenario: Scenario) -> None:
    _heading(out, "1. Simulated glasses send an invented person's day, as Opus and JPEG packets")
    out.print("  The wearer has enrolled their voice, and is `me`. A friend has not.")
    glasses, began = Glasses(scenario), time.monotonic()
    yesterday = datetime.now(system.hub.settings.zone) - timedelta(days=1)
    for record in system.play(glasses.codec, glasses.notifications(yesterday)):
        _show_record(out, system, record)
    tally = system.intake.tally
    out.print(
        f"\nThe hub took {time.monotonic() - began:.0f} s over {tally.seconds_heard:.0f} s of sound"
        f" and {tally.frames_seen} frames, of which it kept {tally.frames_kept}."
    )


def _show_record(out: Console, system: DemoSystem, record: Record) -> None:
    text = " / ".join(record.text.splitlines())
    said = text if record.event_type is EventType.SIGHTING else f"Heard {record.speaker}: {text}"
    out.print(Text(f"  {record.at:%H:%M}", "dim"), plain(said))
    for derived in system.hub.dependents(record.id):
        if is_summary(derived):
            continue
        retired = system.hub.replaced_by(derived.id)
        notes = ["stays on the hub"] * derived.private + [f"retires: {r.text}" for r in retired]
        out.print("        ->", kind_name(derived), plain("; ".join(notes), "dim"))


def _consolidate(out: Console, system: DemoSystem) -> None:
    _heading(out, "2. Once a conversation has ended, the hub reads it as a whole")
    hub = system.hub
    waiting = [
        each for each in hub.select(Selection(event_type=EventType.CONVERSATION)) if each.waiting
    ]
    hub.consolidate()
    for summary in filter(None, map(hub.timeline.summary_of, waiting)):
        out.print(Text(f"  {summary.at:%H:%M}", "dim"), plain(summary.title, "bold"))
        out.print("       ", plain(summary.text))
        for event_type in (EventType.DECISION, EventType.COMMITMENT):
            for each in hub.timeline.outcomes_of(summary, event_type):
                notes = [f"owner: {each.owner}"] * bool(each.owner)
                notes += [f"due {each.due}"] * bool(each.due)
                out.print(
                    "        ->", kind_name(each), plain(each.text), plain("; ".join(notes), "dim")
                )


def _sync(out: Console, system: DemoSystem) -> None:
    _heading(out, "3. The hub syncs with the cloud, in sealed batches over MQTT")
    uplink.sync(system.hub)
    counts = system.cloud.directory.memory(ACCOUNT).counts()
    out.print("  In the cloud:", ", ".join(f"{counts[kind]} {kind}" for kind in SYNCED_KINDS))
    out.print("  Only on the hub:")
    for record in system.hub.records():
        if record.private:
            private = "(private)" if record.kind not in (Kind.CORE, Kind.VAULT) else ""
            out.print("   ", kind_name(record), plain(record.text), Text(private, "dim"))


def _ask(out: Console, system: DemoSystem, scenario: Scenario) -> None:
    _heading(out, "4. The hub answers, with no network and no LLM")
    for question in scenario.expect.questions:
        answer = system.hub.ask(question.ask)
        when = "".join(f"({source.at:%H:%M})" for source in answer.sources[:1])
        out.print(Text(f"  {question.ask}", "italic"))
        out.print("   ", plain(" ".join(answer.text.split())), Text(when, "dim"))


def _serve(out: Console, system: DemoSystem) -> None:
    directory, password = system.cloud.directory, secrets.token_hex(6)
    directory.passwords.set(directory.id_of(ACCOUNT), password)
    _heading(out, "5. Open the dashboard. This link logs in once:")
    out.print(f"\n  {system.cloud.login_link(ACCOUNT)}\n")
    out.print(f"To log in again, the account is {ACCOUNT} and its password is {password}")
    out.print("Press Ctrl-C to end the demo, which then removes its folder.")
    with suppress(KeyboardInterrupt):
        threading.Event().wait()


def _report(out: Console, checks: list[DemoCheck]) -> bool:
    _heading(out, "5. Checks")
    for check in checks:
        out.print(
            Text("  ok    ", "green") if check.ok else Text("  WRONG ", "red"), plain(check.what)
        )
    wrong = sum(not check.ok for check in checks)
    out.print(
        f"\n{counted(wrong, 'check')} failed." if wrong else "\nThe day came out as expected."
    )
    return not wrong
