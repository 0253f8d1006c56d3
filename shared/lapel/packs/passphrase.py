"""age's encryption to a passphrase, within the memory that a small hub can spare."""

import base64
import hashlib
import hmac
import re
import secrets
import subprocess
import sys
import threading

from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from lapel.errors import InputError

AGE = b"age-encryption.org/v1\n"
"""How every pack's file starts."""
WORK = 18
"""scrypt's cost in KiB of memory, as a power of two. It is the `age` program's own."""

_CHUNK = 64 * 1024
_STANZA = re.compile(rb"\n-> scrypt \S+ (\S+)\n")
_DECRYPT = """
import sys, pyrage
passphrase = bytes.fromhex(sys.stdin.buffer.readline().decode()).decode()
sys.stdout.buffer.write(pyrage.passphrase.decrypt(sys.stdin.buffer.read(), passphrase))
"""
_BUSY = "This hub is too busy, or short of memory, to check a passphrase: try again later"
_one_at_a_time = threading.Lock()


class PassphraseNeededError(InputError):
    pass


def needs_passphrase(header: bytes) -> bool:
    return bool(_STANZA.search(header))


def encrypt(plain: bytes, passphrase: str) -> bytes:
    """As https://age-encryption.org/v1 says.

    pyrage cannot be told the cost. It takes a second's worth, which on a computer is 1 GB or more.
    """
    file_key, salt, nonce = (secrets.token_bytes(16) for _ in range(3))
    wrapped = ChaCha20Poly1305(_stretched(passphrase, salt)).encrypt(bytes(12), file_key, None)
    header = b"%s-> scrypt %s %d\n%s\n---" % (AGE, _base64(salt), WORK, _base64(wrapped))
    mac = hmac.digest(HKDF(SHA256(), 32, None, b"header").derive(file_key), header, "sha256")
    cipher = ChaCha20Poly1305(HKDF(SHA256(), 32, nonce, b"payload").derive(file_key))
    chunks = [plain[at : at + _CHUNK] for at in range(0, len(plain) or 1, _CHUNK)]
    sealed = (
        cipher.encrypt(n.to_bytes(11, "big") + bytes([n == len(chunks) - 1]), chunk, None)
        for n, chunk in enumerate(chunks)
    )
    return b"".join([header, b" ", _base64(mac), b"\n", nonce, *sealed])


def decrypt(file: bytes, header: bytes, passphrase: str | None) -> bytes:
    """In another process, since pyrage holds the GIL for seconds, which would stall capture."""
    if not {*_STANZA.findall(header)} <= {b"%d" % work for work in range(WORK + 1)}:
        raise InputError(
            "This pack's passphrase takes more memory to check than a hub can spare: "
            "ask its maker for it again"
        )
    if not passphrase:
        raise PassphraseNeededError("This pack needs its passphrase")
    given = passphrase.encode(errors="replace").hex().encode() + b"\n" + file
    command = [sys.executable, "-P", "-c", _DECRYPT]
    with _one_at_a_time:
        done = subprocess.run(command, input=given, capture_output=True)
    # pyrage times the machine, and refuses what would take it more than 16 seconds.
    if done.returncode == 1 and b"Excessive work" not in done.stderr:
        raise InputError("The passphrase is wrong, or the pack is damaged")
    if done.returncode:
        raise InputError(_BUSY)
    return done.stdout


def _stretched(passphrase: str, salt: bytes) -> bytes:
    secret, salt = passphrase.encode(), b"age-encryption.org/v1/scrypt" + salt
    with _one_at_a_time:
        return hashlib.scrypt(
            secret, salt=salt, n=1 << WORK, r=8, p=1, maxmem=2048 << WORK, dklen=32
        )


def _base64(raw: bytes) -> bytes:
    return base64.b64encode(raw).rstrip(b"=")
