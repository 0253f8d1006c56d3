import os

import pytest
from hypothesis import settings

from lapel import Memory
from lapel.models.embedder import load_embedder
from lapel.settings import ENGLISH_TEXT_MODEL

pytest_plugins = [
    "tests.support.backups",
    "tests.support.brokers",
    "tests.support.browsers",
    "tests.support.command_line",
    "tests.support.keyrings",
    "tests.support.postgres",
    "tests.support.speed",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The hub's folder, away from the user's own memories and keys."""
    monkeypatch.setenv("LAPEL_HOME", str(tmp_path / "home"))
    for name in ("LAPEL_KEY_FILE", "LAPEL_PASSPHRASE"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def embedder():
    return load_embedder(ENGLISH_TEXT_MODEL)


@pytest.fixture(scope="session")
def unavailable():
    """Call with a reason when a program that a test needs is missing, or is of no use."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture
def memory(home):
    with Memory.open(home) as opened:
        yield opened
        assert opened.store.jobs.backlog().error is None, "filing failed without a word"
