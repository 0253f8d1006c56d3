"""The certificate with which `lapel run --lan` serves a phone. The hub signs it itself."""

import re
import socket
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address, ip_address
from pathlib import Path

import ifaddr
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from lapel import Memory, StoreError
from lapel.system.files import write_private
from lapel_web.server.tls import Tls, names_in

CERTIFICATE_NAME = "lan.pem"
"""A copy without the key, in the hub's folder, for clients to trust."""
UNLOCK_NAME = "unlock.pem"
"""The certificate with its key, which a locked hub must be able to read."""

_STATE_KEY = "lan_certificate"
_LIFETIME = timedelta(days=820)  # Apple's devices take none above 825
_RENEWED_BEFORE = timedelta(days=180)  # a hub may run for months, and renews only as it starts
_VIRTUAL = ("docker", "br-", "veth", "virbr", "tun", "tap", "wg", "tailscale")
_PEM = serialization.Encoding.PEM


def own_names(host: str | None) -> list[str]:
    """The hub's names and addresses. The first goes in links: `host`, if it is a specific one."""
    machine = socket.gethostname().partition(".")[0].lower()
    named = [f"{machine}.local", machine] if re.fullmatch(r"[a-z0-9-]{1,63}", machine) else []
    chosen = _addresses() if host in (None, "", "0.0.0.0", "::") else [host or ""]
    return list(dict.fromkeys([*chosen, *named, "localhost", "127.0.0.1"]))


def lan_tls(memory: Memory, names: Sequence[str]) -> Tls:
    """The running hub's certificate, which is the unlock page's too.

    The store has a copy. It wins if the keys differ, as they do after a restore or an upgrade
    from a release with two certificates, since it is the one that clients trust.
    """
    stored = (memory.state.get(_STATE_KEY) or "").encode()
    readable = _read(memory.home / UNLOCK_NAME)
    is_current = not stored or _public_key(stored) == _public_key(readable)
    pem = _reuse_or_renew(names, readable if is_current else stored)
    if pem != stored:
        memory.state.set(_STATE_KEY, pem.decode())
    _write(memory.home / UNLOCK_NAME, pem)
    _publish(memory.home, pem)
    return Tls.from_pem(pem, names[0])


def unlock_tls(home: Path, names: Sequence[str]) -> Tls:
    """The same certificate, from the file that is readable while the store is locked."""
    pem = _reuse_or_renew(names, _read(home / UNLOCK_NAME))
    _write(home / UNLOCK_NAME, pem)
    if not changes_at_unlock(home):
        _publish(home, pem)
    return Tls.from_pem(pem, names[0])


def changes_at_unlock(home: Path) -> bool:
    """Whether the store still holds another certificate, as an earlier release left it."""
    published = _public_key(_read(home / CERTIFICATE_NAME))
    return published is not None and published != _public_key(_read(home / UNLOCK_NAME))


def _publish(home: Path, pem: bytes) -> None:
    _write(home / CERTIFICATE_NAME, x509.load_pem_x509_certificate(pem).public_bytes(_PEM))


def _public_key(pem: bytes) -> object:
    try:
        return x509.load_pem_x509_certificate(pem).public_key()
    except ValueError:
        return None


def _addresses() -> list[str]:
    """Those that a phone is likeliest to reach come first."""
    found = [
        (adapter.name.startswith(_VIRTUAL), IPv4Address(each.ip))
        for adapter in ifaddr.get_adapters()
        for each in adapter.ips
        if isinstance(each.ip, str)
    ]
    found.sort(key=lambda each: (each[0], not each[1].is_private))
    return [str(ip) for _, ip in found if not (ip.is_loopback or ip.is_link_local)]


def _reuse_or_renew(names: Sequence[str], stored: bytes) -> bytes:
    """A certificate and its key as PEM: `stored` if it is still good for `names`, else a new one.

    A new certificate means a new warning on each phone, so one is made as rarely as possible.
    """
    now = datetime.now(UTC)
    try:
        old, key = (
            x509.load_pem_x509_certificate(stored),
            serialization.load_pem_private_key(stored, None),
        )
    except ValueError:
        return _signed(ec.generate_private_key(ec.SECP256R1()), names, now)
    # Only the first name is checked, since a container's or a VPN's addresses come and go.
    if names[0] in names_in(old) and now < old.not_valid_after_utc - _RENEWED_BEFORE:
        return stored
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return _signed(key, names, now)


def _signed(key: ec.EllipticCurvePrivateKey, names: Sequence[str], now: datetime) -> bytes:
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Lapel hub")])
    since = now - timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(
            subject,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            since,
            since + _LIFETIME,
        )
        .add_extension(x509.SubjectAlternativeName(map(_general_name, names)), critical=False)
        # Not a CA, so whoever installs it trusts it for these names alone.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    readable = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return certificate.public_bytes(_PEM) + key.private_bytes(_PEM, *readable)


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}") from None


def _write(path: Path, content: bytes) -> None:
    try:
        if _read(path) != content:
            write_private(path, content)
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}") from None
