"""Each test has unlocks of its own, which its programs share, and which end with it."""

import ctypes
import secrets
from contextlib import contextmanager

import pytest

from lapel.system import keyring

_DESCRIBE = 6


def names_under(prefix):
    """In the user's keyring, and in the folder that stands in for it."""
    ids = (ctypes.c_int32 * 10_000)()
    size = keyring._call(keyring._KEYCTL, keyring._READ, keyring._USER, ids, ctypes.sizeof(ids))
    names = [path.name for path in keyring._folder().glob(f"{prefix}:*")]
    for id in ids[: max(size, 0) // 4]:
        described = ctypes.create_string_buffer(5000)
        keyring._call(keyring._KEYCTL, _DESCRIBE, id, described, len(described))
        names.append(described.value.decode(errors="replace").rpartition(";")[2])
    return [name.removeprefix(f"{prefix}:") for name in names if name.startswith(f"{prefix}:")]


@contextmanager
def own_keyring():
    prefix = f"lapel-test-{secrets.token_hex(8)}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LAPEL_KEYRING", prefix)
        try:
            yield prefix
        finally:
            patch.setenv("LAPEL_KEYRING", prefix)
            for name in names_under(prefix):
                keyring.drop(name)


@pytest.fixture(autouse=True, scope="session")
def keyring_of_wider_fixtures():
    with own_keyring():
        yield


@pytest.fixture(autouse=True)
def keyring_of_the_test():
    with own_keyring():
        yield
