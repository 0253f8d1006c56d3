"""Setting a hub up, and seeing how it stands."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lapel import InputError, Memory
from lapel.gate.gate import UNJUDGED
from lapel.keys import KeyFile
from lapel.settings import Settings, default_home
from lapel_edge.cli.doctor import describe_reach
from lapel_edge.cli.options import AsJson, at_a_terminal, open_memory, passphrase
from lapel_edge.cli.output import counted, print_json, say, show_pairs

app = typer.Typer()

_PROTECTION = {
    "passphrase": "wrapped by a passphrase (Argon2id)",
    "separate file": "a file apart from the data; it protects the card if it is on other media",
    "file beside the data": "a file beside the data, which does not protect a stolen card; "
    "`lapel init --passphrase` does",
}


@app.command()
def init(
    language: Annotated[
        str | None, typer.Option(help="The language that is spoken, such as ko; picks the models.")
    ] = None,
    timezone: Annotated[str | None, typer.Option(help="The wearer's, such as Asia/Seoul.")] = None,
    with_passphrase: Annotated[
        bool,
        typer.Option("--passphrase", help="Wrap the key; asks for one, or reads LAPEL_PASSPHRASE."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Create the hub's folder, key and store. Running it again loses nothing."""
    home, current = default_home(), passphrase()
    key_file = KeyFile.for_home(home)
    wrap = with_passphrase and not key_file.has_passphrase
    new = _new_passphrase() if wrap else current
    changes = {
        key: value for key, value in [("language", language), ("timezone", timezone)] if value
    }
    settings = Settings.load(home).changed(changes, home)
    Memory.open(home, passphrase=new).close()  # a wrong key has to stop it before any change
    if changes:
        settings.save(home)
    if wrap and new and not key_file.has_passphrase:
        key_file.set_passphrase(new)
    with Memory.open(home, passphrase=new) as memory:
        _show_status(memory, home, as_json)
    if not as_json:
        say('\nReady. Try: lapel remember "I keep my passport in the desk drawer"')


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show what is stored, how the key is protected, and what is waiting."""
    with open_memory() as memory:
        _show_status(memory, default_home(), as_json)


def _new_passphrase() -> str:
    if given := os.environ.get("LAPEL_PASSPHRASE"):
        return given
    if not at_a_terminal():
        raise InputError("With no terminal to ask at, put the passphrase in LAPEL_PASSPHRASE")
    return str(typer.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True))


def _protection(key_file: KeyFile, home: Path) -> str:
    if key_file.has_passphrase:
        return "passphrase"
    beside = key_file.path.resolve().is_relative_to(home.resolve())
    return "file beside the data" if beside else "separate file"


def _show_status(memory: Memory, home: Path, as_json: bool) -> None:
    from lapel_edge import uplink

    key_file = KeyFile.for_home(home)
    protection = _protection(key_file, home)
    counts, backlog = memory.counts(), memory.store.jobs.backlog()
    pairing, unsynced = uplink.pairing(memory), uplink.pending(memory)
    settings = memory.settings
    judged = settings.language in memory.writer.gate.languages
    unjudged = int(memory.store.meta(UNJUDGED) or 0)
    if as_json:
        print_json(
            {
                "home": str(home),
                "key": {"path": str(key_file.path), "protection": protection},
                "language": settings.language,
                "timezone": str(settings.zone),
                "records": counts,
                "filing": {"waiting": backlog.waiting, "error": backlog.error},
                "llm": settings.llm.url
                and {"url": settings.llm.url, "remote": settings.llm.remote},
                "language_judged": judged,
                "unjudged_turns": unjudged,
                "cloud": pairing and pairing.url,
                "unsynced": unsynced,
                # Nothing captures live, so nothing can be muted; `ingest` leaves no audio waiting.
                "muted": False,
                "backlog_seconds": 0,
            }
        )
        return
    pairs = [
        ("Folder", str(home)),
        ("Key", f"{key_file.path}: {_PROTECTION[protection]}"),
        ("Language", f"{settings.language}, in {settings.zone}"),
        ("Memories", ", ".join(f"{count:,} {kind}" for kind, count in counts.items())),
        (
            "Cloud",
            f"{pairing.url}, {counted(unsynced, 'change')} to send" if pairing else "not paired",
        ),
    ]
    if settings.llm.url:
        pairs.append(("LLM", f"{settings.llm.url}: {describe_reach(settings.llm)}"))
    if backlog.waiting:
        failure = f"; the last try failed, and will be repeated: {backlog.error}"
        pairs.append(("Filing", f"{backlog.waiting:,} waiting{failure if backlog.error else ''}"))
    if unjudged:
        kept = f"{counted(unjudged, 'turn')} kept private: the gate cannot judge their language"
        pairs.append(("Privacy", f"{kept}. See `lapel init --language`, and `sync_unjudged`"))
    if not judged:
        fate = "sync unchecked" if settings.sync_unjudged else "stay private"
        pairs.append(("Warning", f"The gate cannot judge {settings.language}: such turns {fate}"))
    show_pairs(pairs)
