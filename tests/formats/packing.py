"""Folders as small archives, which unpack to the very bytes that were packed.

Encrypted pages do not compress. So a SQLCipher file is kept with the cipher undone on each page,
beside that page's own IV and HMAC, and unpacking applies the cipher again.
"""

import hashlib
import io
import json
import tarfile
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

FIXTURES = Path(__file__).parent / "fixtures"

_PAGE, _RESERVED, _IV, _SALT = 4096, 80, 16, 16


def pack(root, keys, name, expected):
    """`keys` has the key of each SQLCipher file, by its path."""
    FIXTURES.mkdir(exist_ok=True)
    with tarfile.open(FIXTURES / f"{name}.tar.xz", "x:xz", format=tarfile.PAX_FORMAT) as archive:
        for path in sorted(root.rglob("*")):
            if path.is_file() and path.suffix != ".lock":
                content = path.read_bytes()
                member = tarfile.TarInfo(path.relative_to(root).as_posix())
                member.size = len(content)
                member.pax_headers = {"sha256": hashlib.sha256(content).hexdigest()}
                if path.suffix == ".db":
                    member.pax_headers["key"] = keys[path].hex()
                    content = _each_page(content, keys[path], Cipher.decryptor)
                archive.addfile(member, io.BytesIO(content))
    (FIXTURES / f"{name}.json").write_text(_readable(expected) + "\n", "utf-8")


def members(name):
    """Each file's entry, with its content as it is kept."""
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
        return [(member, archive.extractfile(member).read()) for member in archive]


def unpack(name, root):
    for member, content in members(name):
        if key := member.pax_headers.get("key"):
            content = _each_page(content, bytes.fromhex(key), Cipher.encryptor)
        assert hashlib.sha256(content).hexdigest() == member.pax_headers["sha256"]
        (root / member.name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (root / member.name).write_bytes(content)
        (root / member.name).chmod(0o600)


def expectations():
    """What each fixture held when it was made, by its name."""
    files = sorted(FIXTURES.glob("*.json"))
    return {file.stem: json.loads(file.read_text("utf-8")) for file in files}


def _each_page(content, key, direction):
    pages = bytearray(content)
    for page in range(0, len(pages), _PAGE):
        start, end = page or _SALT, page + _PAGE - _RESERVED
        cipher = Cipher(algorithms.AES(key), modes.CBC(content[end : end + _IV]))
        pages[start:end] = direction(cipher).update(content[start:end])
    return bytes(pages)


def _readable(value, indent=""):
    """JSON with each item of a list on one line."""
    inner = indent + "  "
    if value and isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {_readable(v, inner)}" for key, v in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if value and isinstance(value, list):
        lines = [inner + json.dumps(item, ensure_ascii=False) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
