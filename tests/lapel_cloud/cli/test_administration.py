"""Accounts, hubs and tokens. Each command opens the folder anew, as beside a running server."""

import json
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
from typer.testing import CliRunner

from lapel import InputError, NotFoundError, StoreError, SyncError
from lapel.store.keys import KeyFile
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.cli import app
from lapel_edge import uplink
from lapel_edge.uplink.link import Link, RefusedError
from tests.support.clouds import WAIT, Mqtt, join, rest
from tests.support.forensics import decrypted
from tests.support.replicas import turn


@pytest.fixture
def run(data):
    def run(*words):
        return CliRunner().invoke(app, [*words, "--data", str(data)], catch_exceptions=False).stdout

    return run


@pytest.fixture
def ask(run):
    return lambda *words: json.loads(run(*words, "--json"))


@pytest.fixture
def token(cloud, memory):
    """Ana's, whose hub has synced one turn."""
    memory.store.put(turn("The ladder is in the shed"))
    token = join(cloud, memory, "ana")
    uplink.sync(memory)
    return token


def test_accounts_and_hubs_are_listed(ask, run, memory, token):
    ask("add-account", "ben")
    ana, ben = ask("accounts")
    assert ben == {"name": "ben", "records": 0, "bytes": 0, "hubs": 0, "last_sync": None}
    assert (ana["records"], ana["hubs"]) == (1, 1) and ana["bytes"] > 0
    [hub] = ask("hubs")
    assert (hub["id"], hub["account"]) == (uplink.pairing(memory).hub, "ana")
    assert datetime.fromisoformat(hub["paired"]) < datetime.fromisoformat(ana["last_sync"])
    assert (ask("hubs", "ana"), ask("hubs", "ben")) == ([hub], [])
    assert run("accounts").splitlines()[2].split() == ["ben", "0", "0", "0", "-"]
    assert hub["id"] in run("hubs") and "invite" in run("hubs", "ben")


def test_a_read_token_changes_nothing_and_a_revoked_one_ends(ask, cloud, memory, token):
    reading = ask("add-token", "ana", "--name", "agent")["token"]
    writing = ask("add-token", "ana", "--scope", "write")["token"]
    assert [tuple(each.values()) for each in ask("tokens", "ana")] == [
        ("agent", "read"),
        ("token-1", "write"),
        ("token-2", "write"),
    ]
    path = f"/memories/{memory.records()[0].id}"
    with rest(cloud.url, reading) as reader, rest(cloud.url, writing) as writer:
        for response in reader.patch(path, json={"text": "Gone"}), reader.delete(path):
            assert response.status_code == 403
        assert "shed" in reader.get(path).text
        assert ask("revoke-token", "ana", "agent") == {"revoked": "agent"}
        assert reader.get(path).status_code == 401
        assert writer.delete(path).status_code == 200


def test_what_cannot_be_done_is_refused(ask):
    ask("add-account", "ana")
    ask("add-account", "ben")
    ask("add-token", "ben", "--name", "bens")
    for words, error in [
        (("add-token", "ana", "--name", "token-1"), InputError),
        (("add-token", "ana", "--name", "two words"), InputError),
        (("revoke-token", "ana", "bens"), NotFoundError),
        (("revoke-hub", "\ud800"), NotFoundError),
        (("hubs", "cai"), NotFoundError),
        (("delete-account", "cai", "--yes"), NotFoundError),
        (("delete-account", "ana"), InputError),
    ]:
        with pytest.raises(error):
            ask(*words)
    assert [len(ask("tokens", each["name"])) for each in ask("accounts")] == [1, 2]


def test_a_revoked_hub_is_cut_off_and_told_so(ask, cloud, memory, token):
    pairing = uplink.pairing(memory)
    other = cloud.directory.hubs.pair(cloud.directory.invite("ana"), "test", cloud.mqtt_port)
    with Link(pairing, WAIT) as link, closing(Mqtt(cloud.mqtt_port)) as bystander:
        assert bystander.connect(other.hub, other.password) == 0
        ask("revoke-hub", pairing.hub)
        with pytest.raises(RefusedError, match="revoked"):
            link.receive(time.monotonic() + WAIT)
        assert bystander.is_answered()
    memory.store.put(turn("The rake is in the garage"))
    with pytest.raises(SyncError, match="revoked"):
        uplink.sync(memory)
    assert len(cloud.directory.memory("ana").records()) == 1
    uplink.pair(memory, cloud.url, cloud.directory.invite("ana"))
    uplink.sync(memory)
    assert len(cloud.directory.memory("ana").records()) == 2


def test_deleting_an_account_erases_it_under_a_running_server(ask, cloud, memory, token, data):
    directory, pairing = cloud.directory, uplink.pairing(memory)
    bens, code = directory.add_account("ben"), directory.invite("ana")
    session = directory.redeem(cloud.login_link("ana").rpartition("/")[2])
    key = directory.database.value("SELECT key FROM accounts WHERE name = 'ana'")
    replica = directory.memory("ana")

    assert ask("delete-account", "ana", "--yes") == {"deleted": "ana"}
    assert list((data / "accounts").iterdir()) == []
    pages = decrypted(data / "directory.db", KeyFile(data / "cloud.key").load().database)
    assert key.lower() not in pages and pairing.key.lower() not in pages
    assert directory.by_token(token) is directory.by_session(session) is None
    for attempt in lambda: uplink.sync(memory), lambda: uplink.pair(memory, cloud.url, code):
        with pytest.raises(SyncError):
            attempt()
    deadline = time.monotonic() + WAIT
    with pytest.raises(StoreError, match="closed"):
        while time.monotonic() < deadline:
            replica.counts()
            time.sleep(0.05)
    assert directory.by_token(bens).name == "ben"
    assert directory.by_token(directory.add_account("ana")).memory.records() == []
    assert len(memory.records()) == 1


def test_a_deletion_that_was_cut_short_is_finished(data, monkeypatch):
    def fail(*_, **__):
        raise OSError(5, "Input/output error")

    with Directory(data) as directory, monkeypatch.context() as patch:
        directory.by_token(directory.add_account("ana"))
        patch.setattr(Path, "unlink", fail)
        with pytest.raises(StoreError, match="Cannot remove"):
            directory.delete_account("ana")
    Directory(data).close()
    assert list((data / "accounts").iterdir()) == []
