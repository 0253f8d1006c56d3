"""Secrets in the user's keyring in the Linux kernel.

It is never written to a disk or to swap, lasts through logouts until the next boot, and is shared
by all of one user's processes, system services included. Elsewhere, and in a container that
forbids the calls, nothing can be kept.
"""

import ctypes
import platform
import sys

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


def put(name: str, secret: bytes) -> bool:
    """False if this system cannot keep it."""
    # Only a key's possessor may set its permissions, and a service does not possess those of @u.
    key = _call(_ADD_KEY, _TYPE, name.encode(), secret, len(secret), _THREAD)
    if key < 0:
        return False
    try:
        return not (
            _call(_KEYCTL, _SET_PERMISSIONS, key, _OWNER_ONLY) or _call(_KEYCTL, _LINK, key, _USER)
        )
    finally:
        _call(_KEYCTL, _UNLINK, key, _THREAD)


def get(name: str) -> bytes | None:
    if (key := _find(name)) < 0:
        return None
    buffer = ctypes.create_string_buffer(_MOST_BYTES)
    size = _call(_KEYCTL, _READ, key, buffer, _MOST_BYTES)
    return buffer.raw[:size] if size >= 0 else None


def drop(name: str) -> None:
    if (key := _find(name)) >= 0:
        _call(_KEYCTL, _INVALIDATE, key)


def _find(name: str) -> int:
    return _call(_KEYCTL, _SEARCH, _USER, _TYPE, name.encode(), 0)


def _call(which: int, *arguments: object) -> int:
    """Negative on failure."""
    numbers = _CALLS.get((platform.machine(), ctypes.sizeof(ctypes.c_void_p)))
    if sys.platform != "linux" or numbers is None:
        return -1
    words = (ctypes.c_long(a) if isinstance(a, int) else a for a in (numbers[which], *arguments))
    return int(ctypes.CDLL(None).syscall(*words))
