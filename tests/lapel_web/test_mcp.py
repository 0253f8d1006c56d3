"""The SDK's own client, over both transports. What it is sent goes to somebody else's model."""

import asyncio
import json
import logging
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

import httpx2
import pytest
from fastapi.testclient import TestClient
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from lapel import StoreError, Turn
from lapel_cloud.service.manager import running_cloud
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_web import create_app
from lapel_web.auth.api_tokens import TokenScope
from lapel_web.mcp.results import IN_THE_VAULT
from lapel_web.mcp.server import server_for
from lapel_web.server.middleware import MAX_BODY
from lapel_web.server.rate_limit import RateLimit
from lapel_web.server.run import http_url, listen, serving

NOON = datetime(2026, 3, 3, 12, 30, tzinfo=timezone(timedelta(hours=1)))
READING = ["search", "ask", "context", "recap", "brief", "conversation", "todos", "digest"]
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
HEADERS = {"Authorization": "Bearer sam", "Accept": "application/json, text/event-stream"}


@asynccontextmanager
async def over_http(url, token, mode="auto"):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def talk(client, *calls):
    """The tools on offer, then each call's result: its data, or its error as text."""

    async def result(session, name, arguments):
        try:
            reply = await session.call_tool(name, arguments)
        except MCPError as error:
            return str(error)
        if reply.is_error:
            return reply.content[0].text
        assert json.loads(reply.content[0].text) == reply.structured_content
        return reply.structured_content

    async def run():
        async with client as session:
            tools = {tool.name: tool for tool in (await session.list_tools()).tools}
            return [tools, *[await result(session, *call) for call in calls]]

    return asyncio.run(run())


def call(account, *calls):
    return talk(Client(server_for(account)), *calls)[1:]


@pytest.fixture
def sam(logins):
    return logins.accounts["sam"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_hub_serves_every_tool_over_http(memory, day, mode):
    logins = HubLogins(memory)
    writer, reader = logins.add_token()[1], logins.add_token(scope=TokenScope.READ)[1]
    note = "remember", {"text": "My bike is in the shed."}
    with (
        listen("127.0.0.1", 0, "", allow_plain_text=False) as listener,
        serving(listener, hub_app(memory, None, lambda: True)),
    ):
        url = http_url(listener)
        tools, hits, answer, context, recap, brief, refusal = talk(
            over_http(url, reader, mode),
            ("search", {"query": "passport", "limit": 1}),
            ("ask", {"question": "Where is my passport?"}),
            ("context", {"topic": "Ana"}),
            ("recap", {"day": "2026-03-03"}),
            ("brief", {"name": "Ben"}),
            note,
        )
        assert list(tools) == READING and "only reads" in refusal
        assert not any("bike" in record.text for record in memory.records())
        tools, receipt = talk(over_http(url, writer, mode), note)

    assert [name for name, tool in tools.items() if tool.annotations.read_only_hint] == READING
    assert all(tool.description and tool.output_schema for tool in tools.values())
    (hit,) = hits["memories"]
    assert memory.get(hit["id"]).text == hit["text"] and hit["at"] == NOON.isoformat()
    assert answer["found"] and "desk drawer" in answer["answer"] and answer["sources"]
    assert "Lisbon" in context["text"] and all(memory.get(s["id"]) for s in context["sources"])
    assert "Ben" in recap["people"] and recap["commitments"][0]["due"] == "2026-03-04"
    assert brief["last_met"].startswith("2026-03-03")
    assert brief["overdue"] == [each["id"] for each in brief["my_commitments"]] != []
    assert memory.get(receipt["stored"][0]["id"]).text == "My bike is in the shed."


def test_the_cloud_drops_a_secret_and_keeps_accounts_apart(tmp_path):
    with running_cloud(tmp_path / "cloud", public_url="https://lapel.example") as cloud:
        url = f"http://127.0.0.1:{cloud.port}"
        ana, ben = cloud.directory.add_account("ana"), cloud.directory.add_account("ben")
        search = "search", {"query": "shed"}
        _, receipt, hits, answer = talk(
            over_http(url, ana),
            ("remember", {"text": "The shed's door code is 4821."}),
            search,
            ("ask", {"question": "What is the shed's door code?"}),
        )
        assert talk(over_http(url, ben), search)[1] == {"memories": []}
        proxied = HEADERS | {"Authorization": f"Bearer {ana}", "Host": "lapel.example"}
        assert httpx2.post(f"{url}/mcp", json=LIST, headers=proxied, trust_env=False).is_success
    assert (receipt["secrets_vaulted"], receipt["secrets_dropped"]) == (0, 1)
    assert "[withheld]" in hits["memories"][0]["text"] and answer["answer"] == IN_THE_VAULT
    assert "4821" not in json.dumps([hits["memories"][0]["text"], answer])


@pytest.mark.parametrize("flags", [[], ["--write", "--private"]])
def test_the_command_serves_stdio(memory, flags):
    memory.add("I am allergic to penicillin.")
    command = StdioServerParameters(
        command=str(Path(sys.executable).with_name("lapel")),
        args=["mcp", *flags],
        env=dict(os.environ),
    )
    strays = []

    async def keep(message):
        strays.append(message)

    tools, hits = talk(Client(command, message_handler=keep), ("search", {"query": "allergy"}))
    assert ("remember" in tools) == ("penicillin" in str(hits)) == bool(flags)
    assert not strays


@pytest.mark.parametrize("opted_in", [False, True])
def test_private_records_need_consent_and_secrets_never_go(sam, opted_in):
    said = [
        "My name is Imogen Hale.",
        "I am allergic to penicillin.",
        "I will ask Dr Okafor about my diabetes tomorrow.",
        "The door code is 482193.",
        "The plumber's phone number is 020 7946 0958.",
    ]
    sam.memory.add([Turn(text, at=NOON + timedelta(seconds=n)) for n, text in enumerate(said)])
    questions = ["What is my name?", "What am I allergic to?", "Who will I ask about diabetes?"]
    questions += ["What is the door code?", "What is the plumber's phone number?"]
    results = call(
        replace(sam, private=opted_in),
        ("recap", {"day": "2026-03-03"}),
        ("context", {"topic": "my name, health and the door code"}),
        ("search", {"query": "my name, health and the door code", "limit": 50}),
        *(("ask", {"question": question}) for question in questions),
    )
    assert all(isinstance(each, dict) for each in results)
    for told in (*results[:3], results[3:]):
        for word in ("Imogen", "penicillin", "Okafor"):
            assert (word in json.dumps(told)) == opted_in, word
    everything = json.dumps(results)
    (code,) = (each for each in sam.memory.records("vault") if each.text == "door code")
    for secret in ("482193", "7946 0958", "vault: door code", code.id):
        assert secret not in everything
    assert [each["answer"] for each in results[-2:]] == [IN_THE_VAULT] * 2


def test_remember_echoes_no_secret_even_when_it_fails(sam, caplog):
    caplog.set_level(logging.INFO)
    text = "The wifi password is zebra-quartz-77"
    receipt, *refusals = call(
        sam,
        ("remember", {"text": text}),
        ("remember", {"text": [text]}),
        ("remember", {"note": text}),
        ("remember", {"text": text * 4000}),
    )
    assert receipt["secrets_vaulted"] == 1 and all(r.startswith("text: ") for r in refusals)
    assert "zebra" not in f"{receipt} {refusals} {caplog.text}"


def test_filters_take_whole_local_days(sam, day):
    def found(**filters):
        (hits,) = call(sam, ("search", {"query": "Where Ana lives", "kind": "episodic", **filters}))
        return hits if isinstance(hits, str) else " ".join(h["text"] for h in hits["memories"])

    assert found(until="2026-03-02") == "Ana lives in Porto."
    assert "Porto" not in found(since="2026-03-03") and "Lisbon" in found(since="2026-03-03")
    assert found(speaker="Ben") == "Ana moved to Lisbon."
    assert found(since="soon").startswith("since: ") and found(limit=0).startswith("limit: ")


def test_a_failing_store_is_an_error_that_names_no_file(sam, monkeypatch):
    def fail(*_, **__):
        raise StoreError("Cannot read /srv/lapel/sam.db")

    monkeypatch.setattr(sam.memory, "search", fail)
    (error,) = call(sam, ("search", {"query": "passport"}))
    assert "try again" in error and "/srv" not in error


def test_http_is_guarded_as_rest_is(logins):
    client = TestClient(create_app(logins, rate_limit=RateLimit(3, lambda: 0)), headers=HEADERS)
    refused = client.post("/mcp", content="{", headers={"Authorization": "Bearer nobody"})
    assert refused.status_code == 401 and refused.headers["WWW-Authenticate"] == "Bearer"
    foreign = {"Origin": "https://elsewhere.example"}
    assert client.post("/mcp", json=LIST, headers=foreign).status_code == 403
    assert client.get("/mcp").status_code == 405
    assert client.post("/mcp", content=iter([b" " * (MAX_BODY + 1)])).status_code == 413
    # With no handshake before it, as when another process took that.
    listed = client.post("/mcp", json=LIST, headers={"Origin": "http://testserver"})
    assert listed.json()["result"]["tools"] and "mcp-session-id" not in listed.headers
    assert [client.post("/mcp", json=LIST).status_code for _ in range(2)] == [200, 429]


def test_the_sdk_is_not_loaded_until_it_is_used():
    code = "import sys, lapel_edge.cli, lapel_web; lapel_web.create_app(None); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"lapel_web.mcp.endpoint" in loaded.split() and b"mcp" not in loaded.split()
