"""What each token has read, on a hub and in a cloud on either database."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from fastapi.testclient import TestClient

from lapel import Memory, StoreError
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.web.backend import CloudBackend
from lapel_edge.web import hub_app
from lapel_edge.web.logins import BROWSERS, HubLogins
from lapel_web import create_app
from lapel_web.auth import read_log
from lapel_web.auth.read_log import ReadLog

ME = {"filters": {"user_id": "me"}}


@dataclass
class Server:
    api: TestClient
    """Also logged in as a browser."""
    memory: Memory
    log: ReadLog
    account: str

    def reads(self, reader=None):
        return self.log.latest(self.account, reader, 10**9, 10**4)

    def tool(self, name, /, **arguments):
        call = {"name": name, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        return self.api.post("/mcp", json=message)


def client(app, token, link):
    (api := TestClient(app, headers={"Authorization": f"Bearer {token}"})).get(link)
    return api


@pytest.fixture(params=["hub", "sqlite", "postgres"])
def server(request, tmp_path):
    if request.param == "hub":
        logins = HubLogins(memory := request.getfixturevalue("memory"))
        api = client(hub_app(memory, None, bool), logins.add_token()[1], logins.login_link(""))
        yield Server(api, memory, logins.reads, BROWSERS)
        return
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    with Directory(tmp_path / "cloud", database=url) as directory:
        token, others = map(directory.add_account, ("ana", "ben"))
        directory.by_token(others).reader.note("MCP of another account", [])
        app = create_app(directory, premises=CloudBackend(directory, 0))
        api = client(app, token, directory.login_link("ana", ""))
        yield Server(api, directory.memory("ana"), directory.reads, directory.id_of("ana"))
        directory.delete_account("ana")
        assert directory.database.value("SELECT count(*) FROM reads") == 1


def test_every_way_in_is_logged_by_ids_and_forgetting_leaves_no_word(server):
    server.memory.add("Quillon lives in Oxbow.")
    (fact,), api = server.memory.records("semantic"), server.api
    ways = {
        "REST GET /search": lambda: api.get("/api/v1/search?q=Quillon"),
        "REST GET /context": lambda: api.get("/api/v1/context?q=Quillon"),
        "REST GET /graph": lambda: api.get("/api/v1/graph?name=Quillon"),
        "REST GET /memories/{id}": lambda: api.get(f"/api/v1/memories/{fact.id}"),
        "REST GET /memories/{id}/history": lambda: api.get(f"/api/v1/memories/{fact.id}/history"),
        "Mem0 POST /v3/memories/": lambda: api.post(
            "/v3/memories/", json=ME | {"fields": ["memory"]}
        ),
        "Mem0 POST /v3/memories/search/": lambda: api.post(
            "/v3/memories/search/", json=ME | {"query": "Quillon"}
        ),
        "Mem0 GET /v1/memories/{id}/history/": lambda: api.get(f"/v1/memories/{fact.id}/history/"),
        "MCP search": lambda: server.tool("search", query="Quillon"),
        "MCP brief": lambda: server.tool("brief", name="Quillon"),
    }
    for operation, request in ways.items():
        assert "Oxbow" in request().text
        read = server.reads()[0]
        assert (read.name, read.operation, fact.id in read.ids) == ("token-1", operation, True)
    for path in ("/api/v1/status", "/v1/ping/", "/api/v1/memories/Quillon", "/api/v1/export"):
        api.get(path)
    assert [read.operation for read in server.reads()[::-1]] == [*ways, "REST GET /export"]

    lookalike = {"id": "Quillon", "kind": "x", "memory_id": "Quillon"}
    said = {"messages": [{"content": "I like tea."}], "user_id": "Quillon", "metadata": lookalike}
    api.post("/v3/memories/add/", json=said).raise_for_status()
    api.post("/v3/memories/", json={"filters": {"user_id": "Quillon"}, "fields": ["metadata"]})
    api.get("/v1/entities/").raise_for_status()
    page = api.get("/settings/reads").text
    assert all(each in page for each in ("Oxbow", "like tea", "took an export"))
    assert "another account" not in page
    api.delete("/v2/entities/user/Quillon/").raise_for_status()

    server.memory.forget(person="Quillon")
    page = api.get("/settings/reads?reader=token:token-1").text
    assert "No longer here" in page
    assert not [word for word in ("Quillon", "Oxbow") if word in page + repr(server.reads())]


def test_the_log_is_bounded_and_a_busy_reader_pushes_out_only_its_own(server, monkeypatch):
    monkeypatch.setattr(read_log, "MOST_OF_A_READER", 25)
    monkeypatch.setattr(read_log, "MOST_OF_AN_ACCOUNT", 30)
    monkeypatch.setattr(read_log, "_TRIM_EVERY", 1)
    quiet, busy, third = (server.log.token(server.account, name) for name in "abc")
    quiet.note("MCP search", map(str, range(500)))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: busy.note("MCP ask", []), range(60)))
    assert [(r.name, r.requests) for r in server.log.readers(server.account)] == [
        ("b", 25),
        ("a", 1),
    ]
    (read,) = server.reads(quiet.key)
    assert (read.total, len(read.ids), server.reads()[0].n) == (500, read_log.MOST_IDS, 61)
    assert "before=42" in server.api.get("/settings/reads").text
    assert "500 memories" in server.api.get("/settings/reads?before=42").text
    assert server.api.get("/settings/reads?reader=%00").status_code == 400
    for _ in range(10):
        third.note("MCP ask", [])
    assert len(server.reads()) == 30


def test_a_log_that_cannot_be_written_stops_no_read(server, monkeypatch, caplog):
    def full(*_):
        raise StoreError("The disk is full")

    monkeypatch.setattr(ReadLog, "_write", full)
    assert server.api.get("/api/v1/memories").status_code == 200
    assert not server.tool("recap").json()["result"].get("isError")
    assert "could not be written" in caplog.text
