"""Hardened systemd units for the hub and the cloud, and the credentials that they hand in."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lapel.errors import InputError, LockedError
from lapel.system.files import write_private

if TYPE_CHECKING:
    from pwd import struct_passwd

UNIT_FOLDER = Path("/etc/systemd/system")
SECRETS = (
    "LAPEL_PASSPHRASE",
    "LAPEL_LLM_API_KEY",
    "LAPEL_CLOUD_PASSPHRASE",
    "LAPEL_CLOUD_DATABASE",
    "LAPEL_CLOUD_BROKER",
    "LAPEL_CLOUD_WEBHOOK",
)
"""The environment variables that a credential of the same name may stand for."""

_MARK = "# Written by Lapel, which replaces this file. Make changes with `systemctl edit`."
_PLAIN = re.compile(r"[\w@+=:,./-]+", re.ASCII)


def render_unit(template: str, **values: object) -> str:
    """Fill in one of the templates in `units/`."""
    import jinja2  # here, since every command imports this module

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("units")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"quoted": _quoted, "literal": _literal}
    return templates.get_template(template).render(values, mark=_MARK, python=sys.executable)


def write_unit(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.new")
    try:
        if path.exists() and not path.read_bytes().startswith(_MARK.encode()):
            raise InputError(f"{path} was not written by Lapel: move it away first")
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text, "utf-8")
        draft.chmod(0o644)
        draft.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Run this with sudo, or add --print"
        ) from None


def service_user(name: str | None) -> "struct_passwd":
    """The user to run as: by default whoever called sudo, or else whoever runs this."""
    if sys.platform != "linux":
        raise InputError("Services need Linux and systemd; here, start the command itself")
    import pwd

    name = name or (os.environ.get("SUDO_USER") if os.geteuid() == 0 else None)
    try:
        return pwd.getpwnam(name) if name else pwd.getpwuid(os.geteuid())
    except KeyError:
        raise InputError(f"There is no user {name or os.geteuid()}: name one with --user") from None


def check_owner(folder: Path, user: "struct_passwd") -> None:
    if folder.stat().st_uid != user.pw_uid:
        chown = shlex.join(["sudo", "chown", "-R", f"{user.pw_name}:", str(folder)])
        raise InputError(f"{folder} is not {user.pw_name}'s: change --user, or run `{chown}`")


def named_credentials(given: Sequence[str]) -> dict[str, Path]:
    """From options of the form NAME=FILE."""
    credentials = {}
    for name, _, file in (each.partition("=") for each in given):
        # What was given may be the secret itself, so no message repeats it.
        if name not in SECRETS or not file:
            raise InputError(f"Write --credential as NAME=FILE, with one of {', '.join(SECRETS)}")
        credentials[name] = Path(file).expanduser().absolute()
        try:
            credentials[name].stat()
        except PermissionError:
            continue  # root's alone, as it should be
        except OSError:
            raise InputError(f"The file for {name} is not there: put the secret in it") from None
    return credentials


def has_tpm() -> bool:
    """Whether the firmware, the kernel and systemd all support one."""
    try:
        return _creds("has-tpm2").returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def bind_to_tpm(name: str, secret: str, file: Path) -> None:
    """Write a credential that only this machine's TPM opens, after checking that it does open."""
    try:
        sealed = _creds("encrypt", "--with-key=tpm2", f"--name={name}", "-", "-", given=secret)
        opened = _creds("decrypt", f"--name={name}", "-", "-", given=os.fsdecode(sealed.stdout))
        if sealed.returncode == 0 and opened.stdout == os.fsencode(secret):
            write_private(file, sealed.stdout)
            return
        reason = os.fsdecode(sealed.stderr if sealed.returncode else opened.stderr)
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = str(error)
    raise InputError(
        f"The key could not be bound to the TPM ({' '.join(reason.split())}): "
        "run this with sudo, or add --no-tpm"
    )


def adopt_credentials() -> None:
    """Take the secrets that systemd hands a service, as if they were in the environment."""
    if not (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
        return
    for file in (Path(folder, name) for name in SECRETS):
        try:
            os.environ.setdefault(file.name, os.fsdecode(file.read_bytes()).rstrip("\r\n"))
        except FileNotFoundError:
            continue
        except (OSError, ValueError):
            raise LockedError(f"The credential {file} is not a readable line of text") from None


def _creds(*arguments: str, given: str = "") -> "subprocess.CompletedProcess[bytes]":
    command = ["systemd-creds", *arguments]
    return subprocess.run(command, input=os.fsencode(given), capture_output=True, timeout=120)


def _quoted(value: str | Path) -> str:
    """As one word of a directive that systemd splits at spaces."""
    text = _literal(value)
    if _PLAIN.fullmatch(text):
        return text
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _literal(value: str | Path) -> str:
    """With nothing that systemd would take for a specifier or a new line."""
    text = str(value)
    if not text.isprintable():
        raise InputError(f"A unit cannot hold {text!r}: use a name without control characters")
    return text.replace("%", "%%")
