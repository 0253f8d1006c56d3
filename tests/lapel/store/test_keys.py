import stat

import pytest

from lapel import LockedError, Memory
from lapel.store.keys import KeyFile
from tests.support.forensics import files_under

NOTE = "The spare tyre is behind the freezer"


@pytest.fixture
def filled(home):
    with Memory.open(home) as memory:
        memory.add(NOTE)
    return home


def texts(home, **options):
    with Memory.open(home, **options) as memory:
        return [record.text for record in memory.records("episodic")]


def test_the_key_is_random_and_only_its_owner_can_read_it(home, tmp_path):
    Memory.open(home).close()
    Memory.open(tmp_path / "other").close()
    keys = KeyFile(home / "key").load()
    assert keys != KeyFile(tmp_path / "other" / "key").load()
    assert len({keys.database, keys.vault, keys.fingerprint}) == 3
    assert stat.S_IMODE((home / "key").stat().st_mode) == 0o600
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


def test_the_key_can_be_kept_elsewhere(home, tmp_path, monkeypatch):
    monkeypatch.setenv("LAPEL_KEY_FILE", str(tmp_path / "stick" / "lapel.key"))
    with Memory.open(home) as memory:
        memory.add(NOTE)
    assert (tmp_path / "stick" / "lapel.key").exists()
    assert not (home / "key").exists()
    assert NOTE in texts(home)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda key: key.unlink(), "is missing"),
        (lambda key: key.write_bytes(b""), "is not a key"),
        (lambda key: key.write_bytes(bytes(range(256))), "is not a key"),
        (lambda key: key.write_text(f'{{"format": 1, "keys": "{"ab" * 96}"}}'), "does not open"),
    ],
)
def test_a_wrong_or_missing_key_is_refused_and_changes_nothing(filled, damage, message, capfd):
    right = (filled / "key").read_bytes()
    damage(filled / "key")
    before = files_under(filled)
    with pytest.raises(LockedError, match=message):
        Memory.open(filled)
    assert files_under(filled) == before
    assert capfd.readouterr().err == ""
    (filled / "key").write_bytes(right)
    assert NOTE in texts(filled)


def test_a_passphrase_wraps_the_key(filled, monkeypatch):
    key_file = KeyFile(filled / "key")
    keys = key_file.load()
    key_file.set_passphrase("a long walk home")
    assert keys.database.hex() not in key_file.path.read_text()

    before = files_under(filled)
    with pytest.raises(LockedError, match="needs its passphrase"):
        Memory.open(filled)
    with pytest.raises(LockedError, match="Wrong passphrase"):
        Memory.open(filled, passphrase="a short walk home")
    assert files_under(filled) == before

    assert NOTE in texts(filled, passphrase="a long walk home")
    monkeypatch.setenv("LAPEL_PASSPHRASE", "a long walk home")
    assert NOTE in texts(filled)
