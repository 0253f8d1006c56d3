"""Passphrases as a person meets them: at a real terminal, and beside a running hub."""

import os
import pty
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import pytest

from lapel import LockedError, Memory
from lapel.store.keys import KeyFile
from lapel.system import keyring
from lapel_edge.service.key_rotation import rekey
from tests.support.keyrings import names_under, own_keyring

WORDS = "a long passphrase"
LAPEL = [sys.executable, "-m", "lapel_edge"]
_PROMPTS = (b"assphrase: ", b"confirmation: ", b"to keep: ")


def at_a_terminal(*arguments, typed=()):
    """The exit status and the screen. Each question for a passphrase takes the next answer."""
    screen, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    command, shown, typed = [*LAPEL, *map(str, arguments)], b"", list(typed)
    with subprocess.Popen(command, **streams, start_new_session=True) as process:
        os.close(terminal)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
                if shown.endswith(_PROMPTS) and typed:
                    os.write(screen, typed.pop(0).encode() + b"\n")
                elif shown.endswith(_PROMPTS):
                    process.kill()
        os.close(screen)
    assert not typed, shown
    return process.returncode, shown.decode()


@pytest.fixture(autouse=True)
def key(home, unavailable):
    if not keyring.put("probe", b"x"):
        unavailable("There is nowhere to keep an unlock")
    return KeyFile.for_home(home)


@pytest.fixture
def hub(home):
    Memory.open(home, passphrase=WORDS).close()


@pytest.mark.parametrize("command", [["init", "--json"], ["list"], ["mute"], ["doctor"]])
def test_whatever_creates_a_hub_asks_twice_and_not_again(key, lapel, command):
    _, shown = at_a_terminal(*command, typed=[WORDS, "a slip", WORDS, WORDS])
    assert "--no-passphrase" in shown and WORDS not in shown
    assert key.load(WORDS) and key.has_passphrase
    assert lapel("list").status == 0


def test_going_without_takes_an_option_or_no_terminal(key, home, lapel):
    assert at_a_terminal("init", "--no-passphrase", "--json")[0] == 0
    assert not key.has_passphrase and at_a_terminal("list")[0] == 0
    assert "no passphrase" in lapel("lock").err
    shutil.rmtree(home)
    assert lapel("init").status == 0 and not key.has_passphrase


def test_a_restore_asks_even_if_the_old_hub_had_none(key, home, lapel, tmp_path):
    recovery = lapel("init", "--json").json["recovery_key"]
    lapel("backup", "--to", tmp_path / "usb")
    restore = ["restore", tmp_path / "usb", "--recovery-key", recovery, "--replace"]
    assert at_a_terminal(*restore, typed=[WORDS, WORDS])[0] == 0
    assert key.has_passphrase and not key.is_locked
    assert at_a_terminal(*restore, "--no-passphrase")[0] == 0
    assert not key.has_passphrase and keyring.get(key._keyring_name) is None


def test_one_unlock_lasts_until_lock_and_leaves_nothing_on_the_disk(hub, key, home, lapel):
    assert at_a_terminal("list", typed=["wrong"])[0] == 1 and key.is_locked
    assert at_a_terminal("list", typed=[WORDS])[0] == 0
    assert at_a_terminal("list")[0] == lapel("list").status == 0
    kept = keyring.get(key._keyring_name)
    on_disk = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert kept not in on_disk and kept.hex().encode() not in on_disk
    assert lapel("lock").status == 0 and lapel("list").status == 1


def test_the_environment_unlocks_only_its_own_command(hub, key, lapel, monkeypatch):
    monkeypatch.setenv("LAPEL_PASSPHRASE", WORDS)
    assert lapel("list").status == 0 and key.is_locked
    assert lapel("unlock").status == 0 and not key.is_locked


def test_a_service_shares_the_unlock_and_another_user_does_not(hub, key):
    """systemd gives a service a session keyring of its own, with no link to the user's."""
    script = (
        "import os, sys; from lapel.system import keyring; "
        "keyring._call(keyring._KEYCTL, 1, 0); os.setuid(int(sys.argv[2])); "
        "sys.exit(keyring.get(sys.argv[1]) is None)"
    )

    def sees(user):
        command = [sys.executable, "-c", script, key._keyring_name, str(user)]
        return subprocess.run(command).returncode == 0

    key.unlock(WORDS)
    assert sees(os.getuid())
    assert os.getuid() != 0 or not sees(65534)


def test_an_unlock_changes_no_passphrase_and_ends_with_the_key_file(hub, key, home, lapel):
    key.unlock(WORDS)
    assert lapel("keys", "passphrase", "--remove").status == lapel("keys", "rotate").status == 1
    assert key.has_passphrase
    for change in (lambda: key.set_passphrase(WORDS, WORDS), lambda: rekey(home, WORDS)):
        key.unlock(WORDS)
        change()
        assert keyring.get(key._keyring_name) is None
        with pytest.raises(LockedError):
            Memory.open(home)


@pytest.fixture
def container(tmp_path, monkeypatch):
    """No kernel keyring, and a /proc of the test's making."""
    for folder in ("shm", "proc"):
        (tmp_path / folder).mkdir()
    (tmp_path / "proc/mounts").write_text(f"shm {tmp_path}/shm tmpfs rw,nosuid 0 0\n")
    (tmp_path / "proc/swaps").write_text("Filename Type\n/dev/zram0 partition\n")
    monkeypatch.setattr(keyring, "_CALLS", {})
    monkeypatch.setattr(keyring, "_SHARED_MEMORY", tmp_path / "shm")
    monkeypatch.setattr(keyring, "_PROC", tmp_path / "proc")
    return tmp_path


def test_without_a_keyring_an_unlock_is_kept_in_shared_memory(hub, key, container):
    assert key.unlock(WORDS) and not key.is_locked
    (kept,) = container.glob("shm/*/*")
    assert kept.stat().st_mode & 0o777 == 0o600 and WORDS.encode() not in kept.read_bytes()
    key.lock()
    assert key.is_locked and not kept.exists()


@pytest.mark.parametrize("fault", ["on a disk", "swapped", "open to others", "a link"])
def test_shared_memory_that_could_give_an_unlock_away_is_not_used(hub, key, container, fault):
    if fault == "on a disk":
        (container / "proc/mounts").write_text(f"/dev/sda {container}/shm ext4 rw 0 0\n")
    elif fault == "swapped":
        (container / "proc/swaps").write_text("Filename Type\n/var/swap file\n")
    elif fault == "open to others":
        keyring._folder().mkdir()
        keyring._folder().chmod(0o755)
    else:
        (container / "shm/other").mkdir(mode=0o700)
        keyring._folder().symlink_to(container / "shm/other")
    assert not key.unlock(WORDS) and key.is_locked and not list(container.glob("shm/*/*"))


def test_tests_neither_see_nor_leave_each_others_unlocks(hub, key):
    with own_keyring() as prefix:
        key.unlock(WORDS)
        assert names_under(prefix)
        with own_keyring():
            assert key.is_locked
    assert not names_under(prefix)


def test_a_first_passphrase_overwrites_the_unwrapped_keys_but_not_the_owners_copy(key, tmp_path):
    keys = key.load_or_create()
    (draft := key.path.with_name(".key.12345678")).write_bytes(key.path.read_bytes())
    with key.path.open("rb") as freed, draft.open("rb") as freed_draft:
        key.set_passphrase(WORDS)
        assert set(freed.read()) == set(freed_draft.read()) == {0}
    (tmp_path / "copy").hardlink_to(key.path)
    key.set_passphrase("another", WORDS)
    assert KeyFile(tmp_path / "copy").load(WORDS) == key.load("another") == keys


def test_muting_needs_no_passphrase(hub, key, lapel):
    assert lapel("mute", "2h", "--json").json["muted"] and key.is_locked
    assert "ends before" in lapel("mute", "--until", "2001-01-01").err
    key.unlock(WORDS)
    assert lapel("status", "--json").json["muted"]
    key.lock()
    assert not lapel("unmute", "--json").json["muted"]
    key.unlock(WORDS)
    assert not lapel("status", "--json").json["muted"]


def test_a_running_hub_follows_unlock_and_lock(hub, key, lapel, tmp_path):
    """It starts as a service whose credential is out of date."""
    (tmp_path / "LAPEL_PASSPHRASE").write_text("the old one")
    command, environment = [*LAPEL, "run", "--port", "0"], {"CREDENTIALS_DIRECTORY": str(tmp_path)}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **streams, env=os.environ | environment, text=True) as run:
        try:
            health = run.stdout.readline().split()[-1].replace("unlock", "healthz")
            for _ in range(2):
                assert httpx.get(health, timeout=60).status_code == 503
                key.unlock(WORDS)
                assert "The hub is at" in run.stdout.readline()
                assert httpx.get(health, timeout=60).status_code == 200
                assert "shut its store" in lapel("lock").out
                run.stdout.readline()
                assert "is locked" in run.stdout.readline()
        finally:
            run.terminate()
    assert run.returncode == 0


@pytest.fixture
def models(tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    monkeypatch.setenv("LAPEL_MODELS", str(tmp_path / "models"))


def test_a_service_is_refused_an_unprotected_key(home, models, lapel, tmp_path):
    Memory.open(home).close()
    install = ["service", "install", "--into", tmp_path / "units"]
    assert "--allow-unprotected-key" in lapel(*install).err and not (tmp_path / "units").exists()
    (home / "key").rename(tmp_path / "key")
    assert lapel(*install, "--key-file", tmp_path / "key").status == 1, "it is on the same disk"
    assert lapel(*install, "--key-file", tmp_path / "key", "--allow-unprotected-key").status == 0


@pytest.fixture
def tpm(tmp_path_factory, monkeypatch, unavailable):
    """swtpm, and the real `systemd-creds` pointed at it. Only `has-tpm2` is answered for it."""
    if not (shutil.which("swtpm") and (real := shutil.which("systemd-creds"))):
        unavailable("swtpm or systemd-creds is not installed")
    folder = tmp_path_factory.mktemp("tpm")
    (shim := folder / "systemd-creds").write_text(
        f'#!/bin/sh\n[ "$1" = has-tpm2 ] || exec {real} --tpm2-device=swtpm:path={folder}/s "$@"\n'
    )
    shim.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    command = ["swtpm", "socket", "--tpm2", "--tpmstate", f"dir={folder}"]
    command += ["--server", f"type=unixio,path={folder}/s"]
    command += ["--ctrl", f"type=unixio,path={folder}/s.ctrl"]
    with subprocess.Popen([*command, "--flags", "not-need-init,startup-clear"]) as process:
        while not (folder / "s").exists() and process.poll() is None:
            time.sleep(0.05)
        encrypt = [shim, "encrypt", "--with-key=tpm2", "--name=probe", "-", "-"]
        if (tried := subprocess.run(encrypt, input="x", capture_output=True, text=True)).returncode:
            process.kill()
            unavailable(f"systemd-creds cannot use swtpm: {tried.stderr.strip()}")
        yield process
        process.kill()


def test_the_key_is_bound_to_a_tpm(hub, models, tpm, lapel, tmp_path):
    install = ["service", "install", "--into", units := tmp_path / "units"]
    sealed = units / "lapel-passphrase.cred"
    assert at_a_terminal(*install, typed=["wrong"])[0] == 1 and not units.exists()
    status, shown = at_a_terminal(*install, typed=[WORDS])
    assert status == 0, shown
    line = f"LoadCredentialEncrypted=LAPEL_PASSPHRASE:{sealed}"
    assert line in (units / "lapel.service").read_text()
    assert WORDS not in sealed.read_text() and sealed.stat().st_mode & 0o077 == 0
    decrypt = ["systemd-creds", "decrypt", "--name=LAPEL_PASSPHRASE", sealed, "-"]
    assert subprocess.run(decrypt, capture_output=True, text=True).stdout == WORDS
    tpm.kill()
    assert subprocess.run(decrypt, capture_output=True).returncode != 0
    status, shown = at_a_terminal(*install, typed=[WORDS])
    assert status == 1 and "--no-tpm" in shown
    assert lapel(*install, "--no-tpm").status == 0 and not sealed.exists()
    assert "Credential" not in (units / "lapel.service").read_text()
