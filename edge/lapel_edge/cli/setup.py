"""Setting a hub up."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lapel import InputError, Memory, SettingsError
from lapel.maintenance.backup import state
from lapel.maintenance.backup.recovery_key import RecoveryKey, key_id
from lapel.privacy.wearer_name import checked_name
from lapel.settings import Settings, default_home
from lapel_edge.cli.options import (
    AsJson,
    after_new_key_file,
    at_a_terminal,
    is_new_hub,
    key_file,
    new_passphrase,
    passphrase,
)
from lapel_edge.cli.output import complain, plain, say
from lapel_edge.cli.status import show_status

app = typer.Typer()


@app.command()
def init(
    language: Annotated[
        str | None, typer.Option(help="The language that is spoken, such as ko; picks the models.")
    ] = None,
    timezone: Annotated[str | None, typer.Option(help="The wearer's, such as Asia/Seoul.")] = None,
    name: Annotated[
        str | None, typer.Option(help="Yours, which is then masked in all that may sync.")
    ] = None,
    with_passphrase: Annotated[
        bool,
        typer.Option("--passphrase", help="Wrap the key; asks for one, or reads LAPEL_PASSPHRASE."),
    ] = False,
    no_passphrase: Annotated[
        bool,
        typer.Option("--no-passphrase", help="Ask for none: a stolen card then gives everything."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Create the hub's folder, key, store and recovery key. Running it again loses nothing."""
    if no_passphrase and (with_passphrase or os.environ.get("LAPEL_PASSPHRASE")):
        raise InputError("--no-passphrase goes with neither --passphrase nor LAPEL_PASSPHRASE")
    name = None if name is None else checked_name(name)
    home, key = default_home(), key_file()
    current = None if no_passphrase and is_new_hub() else passphrase()
    wrap = with_passphrase and not key.has_passphrase
    new = new_passphrase() if wrap else current
    settings = Settings.load(home)
    if not (timezone or settings.timezone or as_json) and at_a_terminal():
        timezone = _confirmed_zone(settings, home)
    changes = {
        key: value for key, value in [("language", language), ("timezone", timezone)] if value
    }
    settings = settings.changed(changes, home)
    with Memory.open(home, passphrase=new) as memory:  # a wrong key stops it before any change
        if not (name or as_json or memory.privacy.wearer_names()) and at_a_terminal():
            name = asked_name()
    if changes:
        settings.save(home)
    if name:
        with Memory.open(home, passphrase=new) as memory:
            memory.set_name(name)
    if wrap and new and not key.has_passphrase:
        key.set_passphrase(new)
        after_new_key_file(new)
    if no_passphrase and key.has_passphrase:
        complain("The key keeps its passphrase. To drop it, run `lapel keys passphrase --remove`")
    # In one transaction, so that a recovery key is kept only if it could be shown.
    with Memory.open(home, passphrase=new) as memory, memory.transaction():
        recovery = state.first_recovery_key(memory)
        show_status(memory, as_json, recovery_key=recovery and recovery.text)
        if recovery and not as_json:
            show_recovery_key(recovery)
    if not (as_json or settings.timezone):
        say(f"\nTimes are in {settings.zone}, as on this machine. To change that, add --timezone.")
    if not as_json:
        say('\nReady. Try: lapel remember "I keep my passport in the desk drawer"')


def show_recovery_key(key: RecoveryKey) -> None:
    say(f"\nYour recovery key (id {key_id(key.public)}), shown only this once:\n")
    say(plain(f"    {key.text}\n", "bold"))
    say("Write it down, and keep it away from the hub. Nothing else opens your backups.")


def asked_name() -> str | None:
    question = "Your name, to keep it out of all that syncs (Enter skips this)"
    while name := str(typer.prompt(question, default="", show_default=False, err=True)).strip():
        try:
            return checked_name(name)
        except InputError as error:
            complain(str(error))
    return None


def _confirmed_zone(settings: Settings, home: Path) -> str:
    """Ask for the time zone.

    A fresh Pi is on UTC or London time, which would shift every reminder and every day.
    """
    while True:
        name = str(typer.prompt("Your time zone", default=str(settings.zone), err=True)).strip()
        try:
            settings.changed({"timezone": name}, home)
        except SettingsError:
            complain(f"{name!r} is not a time zone; use a name such as Europe/Lisbon")
        else:
            return name
