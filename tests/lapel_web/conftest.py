import secrets
from datetime import datetime, timedelta, timezone

import pytest
from fastapi.testclient import TestClient

from lapel.memory import Memory
from lapel.settings import Settings
from lapel.types.inputs import Sighting, Turn
from lapel_web import Account, create_app


class Keyring:
    """The smallest `Logins`: an account's token is its name."""

    def __init__(self, *accounts):
        self.accounts = {account.name: account for account in accounts}
        self.links = {}
        self.sessions = {}

    def link(self, name):
        code = secrets.token_urlsafe()
        self.links[code] = self.accounts[name]
        return code

    def by_token(self, token):
        return self.accounts.get(token)

    def by_session(self, session):
        return self.sessions.get(session)

    def redeem(self, link_code):
        if link_code not in self.links:
            return None
        session = secrets.token_urlsafe()
        self.sessions[session] = self.links.pop(link_code)
        return session

    def log_out(self, session):
        del self.sessions[session]


@pytest.fixture
def memory(home):
    with Memory.open(home) as memory:
        yield memory


@pytest.fixture
def logins(memory, tmp_path):
    """Sam has a hub's memory, and Kim an empty replica."""
    with Memory.open_replica(tmp_path / "kim.db", bytes(32), Settings()) as replica:
        yield Keyring(Account("sam", memory, private=True), Account("kim", replica))


@pytest.fixture
def app(logins):
    return create_app(logins)


@pytest.fixture
def api(app):
    return TestClient(app, "http://testserver/api/v1", headers={"Authorization": "Bearer sam"})


@pytest.fixture
def day(memory):
    """Something of each kind, an hour ahead of UTC."""
    noon = datetime(2026, 3, 3, 12, 30, tzinfo=timezone(timedelta(hours=1)))
    memory.add(Turn("Ana lives in Porto.", at=noon - timedelta(days=1)))
    memory.add(
        [
            Turn("I keep my passport in the desk drawer.", at=noon),
            Turn("Ana moved to Lisbon.", "Ben", noon + timedelta(seconds=10)),
            Turn("The door code is 4821.", at=noon + timedelta(seconds=20)),
            Turn("I will send Ben the slides tomorrow.", at=noon + timedelta(seconds=30)),
        ]
    )
    recipe = "To make tea, first boil the water. Then add the leaves. Finally wait three minutes."
    memory.add(Turn(recipe, at=noon + timedelta(hours=2)))
    memory.see([Sighting("Pool closed\nRepairs until May", noon + timedelta(hours=4))])
