"""A recovery key, and a folder that stands for the disk that backups go to."""

import pytest

from lapel.maintenance.backup.state import first_recovery_key


@pytest.fixture(autouse=True)
def no_key_at_hand(monkeypatch):
    monkeypatch.delenv("LAPEL_RECOVERY_KEY", raising=False)


@pytest.fixture
def key(memory):
    return first_recovery_key(memory)


@pytest.fixture
def usb(tmp_path):
    (tmp_path / "usb").mkdir()
    return tmp_path / "usb"
