"""Secrets in the user's keyring in the Linux kernel.

It is never written to a disk or to swap, lasts through logouts until the next boot, and is shared
by all of one user's processes, system services included. Where a container forbids the calls, a
file in /dev/shm stands in, if that cannot reach a disk either.
"""

import ctypes
import os
import platform
import stat
import sys
from contextlib import suppress
from pathlib import Path

from lapel.system.files import write_private

# add_key(2) and keyctl(2), which libc does not wrap, by machine and bytes in a pointer.
_CALLS = {
    ("x86_64", 8): (248, 250),
    ("x86_64", 4): (286, 288),
    ("i686", 4): (286, 288),
    ("aarch64", 8): (217, 219),
    ("aarch64", 4): (309, 311),
    ("armv7l", 4): (309, 311),
    ("riscv64", 8): (217, 219),
}
_ADD_KEY, _KEYCTL = range(2)
_THREAD, _USER = -1, -4
_SET_PERMISSIONS, _LINK, _UNLINK, _SEARCH, _READ, _INVALIDATE = 5, 8, 9, 10, 11, 21
_OWNER_ONLY = 0x3F3F0000
_TYPE = b"user"
_MOST_BYTES = 256
_SHARED_MEMORY, _PROC = Path("/dev/shm"), Path("/proc")


def put(name: str, secret: bytes) -> bool:
    """Keep a secret until the next boot. False if this system cannot."""
    if _put_in_kernel(name, secret):
        return True
    with suppress(OSError):
        if _stays_in_memory():
            _folder().mkdir(mode=0o700, exist_ok=True)
            write_private(_file(name), secret)
            return True
    return False


def get(name: str) -> bytes | None:
    if (key := _find(name)) < 0:
        with suppress(OSError):
            return _file(name).read_bytes()
        return None
    buffer = ctypes.create_string_buffer(_MOST_BYTES)
    size = _call(_KEYCTL, _READ, key, buffer, _MOST_BYTES)
    return buffer.raw[:size] if size >= 0 else None


def drop(name: str) -> None:
    if (key := _find(name)) >= 0:
        _call(_KEYCTL, _INVALIDATE, key)
    with suppress(OSError):
        _file(name).unlink()


def _full(name: str) -> str:
    return f"{os.environ.get('LAPEL_KEYRING') or 'lapel'}:{name}"


def _folder() -> Path:
    return _SHARED_MEMORY / f"lapel-{os.geteuid()}"


def _file(name: str) -> Path:
    """The fallback file. Anyone can write in /dev/shm, so its folder must be this user's alone."""
    status = _folder().lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError
    return _folder() / _full(name).replace("/", "_")


def _stays_in_memory() -> bool:
    """Whether /dev/shm never reaches a disk. A tmpfs is swapped out unless it has `noswap`."""
    mounts = (line.split() for line in (_PROC / "mounts").read_text(errors="replace").splitlines())
    kind, options = {each[1]: each[2:4] for each in mounts}.get(str(_SHARED_MEMORY), ["", ""])
    swaps = (_PROC / "swaps").read_text().splitlines()[1:] if (_PROC / "swaps").exists() else []
    on_disk = any(not each.startswith("/dev/zram") for each in swaps)
    return kind == "tmpfs" and (not on_disk or "noswap" in options.split(","))


def _put_in_kernel(name: str, secret: bytes) -> bool:
    # Only a key's possessor may set its permissions, and a service does not possess those of @u.
    key = _call(_ADD_KEY, _TYPE, _full(name).encode(), secret, len(secret), _THREAD)
    if key < 0:
        return False
    try:
        return not (
            _call(_KEYCTL, _SET_PERMISSIONS, key, _OWNER_ONLY) or _call(_KEYCTL, _LINK, key, _USER)
        )
    finally:
        _call(_KEYCTL, _UNLINK, key, _THREAD)


def _find(name: str) -> int:
    return _call(_KEYCTL, _SEARCH, _USER, _TYPE, _full(name).encode(), 0)


def _call(which: int, *arguments: object) -> int:
    """Make the system call `_ADD_KEY` or `_KEYCTL`. The result is negative on failure."""
    numbers = _CALLS.get((platform.machine(), ctypes.sizeof(ctypes.c_void_p)))
    if sys.platform != "linux" or numbers is None:
        return -1
    words = (ctypes.c_long(a) if isinstance(a, int) else a for a in (numbers[which], *arguments))
    return int(ctypes.CDLL(None).syscall(*words))
