"""Running the hub under systemd."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError
from lapel.models.cache import cache_folder
from lapel.settings import Settings, default_home
from lapel.store.keys import KeyFile
from lapel.system.service_command import (
    Credentials,
    Into,
    Print,
    User,
    Writable,
    deliver,
    parsed,
    warnings_for,
)
from lapel.system.systemd import (
    UNIT_FOLDER,
    bind_to_tpm,
    check_owner,
    has_tpm,
    named_credentials,
    render_unit,
    service_user,
)
from lapel_edge.cli.options import AsJson, at_a_terminal
from lapel_edge.cli.run import run

if TYPE_CHECKING:
    from pwd import struct_passwd

app = typer.Typer(help="Run the hub as a systemd service.", no_args_is_help=True)

_UNIT = "lapel.service"
_PASSPHRASE = "LAPEL_PASSPHRASE"
_SEALED = "lapel-passphrase.cred"
_LOCKED = "After each boot it seals what it captures, until `lapel unlock` or its page /unlock."
_DEVICE_GROUPS = ("audio", "video", "bluetooth")


@app.command()
def install(
    options: Annotated[
        list[str] | None, typer.Argument(help="After --, options for `lapel run`, such as --lan.")
    ] = None,
    user: User = None,
    home: Annotated[
        Path | None, typer.Option(envvar="LAPEL_HOME", help="The hub's folder, if not the usual.")
    ] = None,
    models: Annotated[
        Path | None, typer.Option(envvar="LAPEL_MODELS", help="The models', if not the usual.")
    ] = None,
    key_file: Annotated[
        Path | None, typer.Option(envvar="LAPEL_KEY_FILE", help="The key, if it is kept apart.")
    ] = None,
    credential: Credentials = None,
    no_tpm: Annotated[
        bool, typer.Option("--no-tpm", help="Do not have a TPM unlock the hub at each start.")
    ] = False,
    allow_unprotected_key: Annotated[
        bool,
        typer.Option("--allow-unprotected-key", help="Accept a key that a stolen card gives away."),
    ] = False,
    writable: Writable = None,
    into: Into = UNIT_FOLDER,
    printed: Print = False,
    as_json: AsJson = False,
) -> None:
    """Write lapel.service, which runs the hub confined. It starts nothing."""
    owner = service_user(user)
    home, models = _folders(owner, home, models)
    key = KeyFile(key_file.absolute() if key_file else home / "key")
    if not key.path.exists():
        raise InputError(f"There is no key at {key.path}: run `lapel init`, or give --key-file")
    if not (allow_unprotected_key or _is_protected(key, home)):
        raise InputError(
            f"{key.path} has no passphrase and is on the same disk as the store, so a stolen card "
            "gives everything: run `lapel keys passphrase`, or add --allow-unprotected-key"
        )
    backups = Settings.load(home).backup.to
    others = [*([Path(backups)] if backups else []), *(writable or [])]
    needs = [home, models, *([] if key.path.is_relative_to(home) else [key.path.parent])]
    may_use = [_resolved_for(owner, each) for each in others]
    credentials, sealed = named_credentials(credential or []), into.absolute() / _SEALED
    port = parsed(run, "lapel run", options or [])["port"]
    notes = []
    if key.has_passphrase and _PASSPHRASE not in credentials:
        bound, note = (False, _LOCKED) if no_tpm or not has_tpm() else _bind(key, sealed, printed)
        if bound:
            credentials[_PASSPHRASE] = sealed
        notes.append(note)
    if not backups:
        notes.append("backup.to is not set. Once it is, run this again to make it writable.")
    notes += warnings_for(owner.pw_name, needs, may_use)
    unit = render_unit(
        "hub.service.j2",
        name=_UNIT,
        user=owner.pw_name,
        groups=_device_groups(),
        arguments=["run", *(options or [])],
        home=home,
        models=models,
        key_file=key.path,
        credentials=credentials,
        needs=needs,
        may_use=may_use,
        ports=[port],
    )
    deliver(unit, None if printed else into.absolute() / _UNIT, notes, as_json=as_json)
    if not printed and sealed not in credentials.values():
        sealed.unlink(missing_ok=True)  # the TPM would still open it


def _is_protected(key: KeyFile, home: Path) -> bool:
    return key.has_passphrase or key.path.stat().st_dev != home.stat().st_dev


def _bind(key: KeyFile, file: Path, printed: bool) -> tuple[bool, str]:
    """Has the TPM seal the passphrase. Returns whether the unit is to load `file`, and a note."""
    if printed:
        return True, f"Without --print, this also has the TPM seal the passphrase, in {file}."
    given = os.environ.get(_PASSPHRASE)
    if not given and at_a_terminal():
        given = str(typer.prompt("Passphrase, for the TPM to keep", hide_input=True, err=True))
    if not given:
        advice = f"To have the TPM unlock it, run this at a terminal, or set {_PASSPHRASE}."
        return False, f"{_LOCKED} {advice}"
    key.load(given)
    bind_to_tpm(_PASSPHRASE, given, file)
    return True, (
        "The key is bound to this machine's TPM, so the hub opens by itself at each start. "
        "That protects a stolen disk, but not a stolen machine: for that, add --no-tpm."
    )


def _folders(owner: "struct_passwd", home: Path | None, models: Path | None) -> tuple[Path, Path]:
    """The hub's folder and the models' for `owner`.

    Under sudo the usual defaults would be root's.
    """
    own = owner.pw_uid == os.geteuid()
    home = _resolved_for(owner, home or (default_home() if own else Path("~/.local/share/lapel")))
    models = _resolved_for(
        owner, models or (cache_folder() if own else Path("~/.cache/lapel/models"))
    )
    for folder, command, option in (home, "init", "--home"), (models, "models fetch", "--models"):
        if not os.access(folder, os.X_OK):
            raise InputError(
                f"Cannot find {folder}: run `lapel {command}` as {owner.pw_name}, or give {option}"
            )
    check_owner(home, owner)
    return home, models


def _resolved_for(owner: "struct_passwd", path: Path) -> Path:
    """Resolve the path, with `~` as the home of `owner`."""
    theirs = Path(owner.pw_dir, *path.parts[1:]) if path.parts[:1] == ("~",) else path
    return theirs.expanduser().resolve()


def _device_groups() -> list[str]:
    """The device groups that exist here: systemd refuses to start a service with a missing one."""
    import grp

    known = {group.gr_name for group in grp.getgrall()}
    return [name for name in _DEVICE_GROUPS if name in known]
