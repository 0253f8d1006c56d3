"""Hardened systemd units for the hub and the cloud, and the credentials that they hand in."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
_FIRST_FREE_PORT = 1024
# MemoryDenyWriteExecute is left out, since the model runtimes generate code.
_HARDENING = """\
UMask=0077
LimitCORE=0
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=read-only
PrivateTmp=yes
ProtectProc=invisible
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
SystemCallArchitectures=native
SystemCallErrorNumber=EPERM
SystemCallFilter=@system-service"""


@dataclass(frozen=True, slots=True, kw_only=True)
class ServiceUnit:
    name: str
    description: str
    user: str
    arguments: Sequence[str]
    """Of the `lapel` command."""
    environment: Mapping[str, Path]
    credentials: Mapping[str, Path]
    needs: Sequence[Path]
    """Folders that it writes to, and cannot start without."""
    may_use: Sequence[Path] = ()
    """Folders that it writes to if they are there, such as one on a removable disk."""
    ports: Sequence[int] = ()
    after: Sequence[str] = ()
    wants: Sequence[str] = ()
    directives: Sequence[str] = ()
    """More lines for `[Service]`."""

    @property
    def text(self) -> str:
        ordering = [f"After={each}" for each in self.after] + [f"Wants={u}" for u in self.wants]
        mounts = [f"RequiresMountsFor={_quoted(str(each))}" for each in self.needs]
        # A disk may come late, and a hub has nobody beside it to start it again.
        head = [f"Description={self.description}", *ordering, *mounts, "StartLimitIntervalSec=0"]
        lines = [
            *(_MARK, "[Unit]", *head, ""),
            *("[Service]", *self._running(), "", *self._confinement(), ""),
            *("[Install]", "WantedBy=multi-user.target", ""),
        ]
        return "\n".join(lines)

    @property
    def hidden(self) -> list[Path]:
        """Its paths that `PrivateTmp` puts out of its sight."""
        paths = [Path(sys.executable), *self.needs, *self.may_use]
        return [p for p in paths if p.is_relative_to("/tmp") or p.is_relative_to("/var/tmp")]

    def write(self, folder: Path) -> Path:
        path, text = folder / self.name, self.text
        draft = path.with_name(f".{path.name}.new")
        try:
            if path.exists() and not path.read_bytes().startswith(_MARK.encode()):
                raise InputError(f"{path} was not written by Lapel: move it away first")
            folder.mkdir(parents=True, exist_ok=True)
            draft.write_text(text, "utf-8")
            draft.chmod(0o644)
            draft.replace(path)
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. Run this with sudo, or add --print"
            ) from None
        return path

    def _running(self) -> list[str]:
        # systemd fills in variables in the arguments, though not in the program's own path.
        arguments = (each.replace("$", "$$") for each in self.arguments)
        command = [sys.executable, "-P", "-m", "lapel_edge", *arguments]
        return [
            "Type=exec",
            f"User={self.user}",
            f"ExecStart={' '.join(map(_quoted, command))}",
            f"SyslogIdentifier={self.name.removesuffix('.service')}",
            *(f"Environment={_quoted(f'{k}={v}')}" for k, v in self.environment.items()),
            *(_credential(name, file) for name, file in self.credentials.items()),
            "Restart=always",
            "RestartSec=5",
        ]

    def _confinement(self) -> list[str]:
        low = any(0 < port < _FIRST_FREE_PORT for port in self.ports)
        capability = "CAP_NET_BIND_SERVICE" if low else ""
        return [
            *(f"ReadWritePaths={_quoted(str(each))}" for each in self.needs),
            *(f"ReadWritePaths={_quoted(f'-{each}')}" for each in self.may_use),
            f"CapabilityBoundingSet={capability}",
            f"AmbientCapabilities={capability}",
            _HARDENING,
            *self.directives,
        ]


def service_user(name: str | None) -> "struct_passwd":
    """By default, whoever called sudo, or else whoever runs this."""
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
    """Write a credential that only this machine's TPM opens, once it is known to open."""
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


def _creds(*arguments: str, given: str = "") -> "subprocess.CompletedProcess[bytes]":
    command = ["systemd-creds", *arguments]
    return subprocess.run(command, input=os.fsencode(given), capture_output=True, timeout=120)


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


def _credential(name: str, file: Path) -> str:
    directive = "LoadCredentialEncrypted" if file.suffix == ".cred" else "LoadCredential"
    return f"{directive}={name}:{_literal(str(file))}"


def _quoted(word: str) -> str:
    if _PLAIN.fullmatch(word):
        return word
    escaped = _literal(word).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _literal(text: str) -> str:
    if not text.isprintable():
        raise InputError(f"A unit cannot hold {text!r}: use a name without control characters")
    return text.replace("%", "%%")
