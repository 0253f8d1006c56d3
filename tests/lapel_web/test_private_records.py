"""Every way out of a hub, walked with private words planted in each kind of record."""

import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from PIL import Image

from lapel import Document, Memory, Sighting, Turn
from lapel.chat import Chat
from lapel.exports import FORMATS, export
from lapel.memory.calendar import CalendarSource
from lapel.privacy.audiences import CLOUD
from lapel.settings import Settings
from lapel.types.calendar import CalendarEntry
from lapel.types.scopes import Scope as AgentScope
from lapel_cloud.accounts.directory import Directory
from lapel_edge.notifications.addresses import Notifications
from lapel_edge.notifications.feed import ToDoFeed
from lapel_edge.notifications.sender import Sender
from lapel_edge.spool.clock import Clock
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_web.auth.api_tokens import TokenScope
from lapel_web.mcp.tools import TOOLS
from tests.support.direct_sync import DirectHub
from tests.support.forensics import hub_pages
from tests.support.inboxes import ntfy_server

NOON = datetime(2026, 3, 3, 12, tzinfo=UTC)
PLANTED = ("zephyrine", "epilepsy", "quillon", "marlow", "oxbow")
QUESTIONS = ("What is my name?", "What do I suffer from?", "Where does my doctor live?", "clinic")
PEOPLE = ("my doctor", "Ana")


def picture():
    file = io.BytesIO()
    Image.new("RGB", (32, 32)).save(file, "WEBP")
    return file.getvalue()


@pytest.fixture
def planted(memory):
    """Returns the ids of the private records and of their conversations."""
    memory.set_name("Zephyrine")
    memory.add(Turn("Ana lives in Porto.", at=NOON))
    said = ["I have epilepsy.", "The door code is 4821.", "My doctor Quillon lives in Oxbow."]
    said += ["Ana works at Marlow.", "I will drive Ana to Marlow on Friday."]
    for n, text in enumerate(said, 1):
        memory.add(Turn(text, at=NOON + timedelta(minutes=45 * n)))
    visit = [
        Turn("I will call the Marlow clinic on Friday."),
        Turn("See you at Marlow.", "Quillon"),
    ]
    memory.add([Turn(t.text, t.speaker, NOON + timedelta(hours=5)) for t in visit])
    memory.add_document(Document("The clinic opens at nine.", "Marlow leaflet", at=NOON))
    memory.see([Sighting("Marlow clinic", NOON, thumbnail=picture())])
    for words in ("Quillon", "Marlow"):
        memory.make_private(words)
    private = [each for each in memory.records() if each.private]
    assert len({each.kind for each in private}) >= 5
    return {id for each in private for id in (each.id, each.conversation) if id}


def client(memory, scope=TokenScope.WRITE, **options):
    secret = HubLogins(memory).add_token(scope=scope, **options)[1]
    app = hub_app(memory, None, lambda: True)
    return TestClient(app, headers={"Authorization": f"Bearer {secret}"})


def readable(response):
    if not zipfile.is_zipfile(io.BytesIO(response.content)):
        return response.content.decode(errors="replace")
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        return " ".join(f"{name} {archive.read(name)!r}" for name in archive.namelist())


def walked(api, ids):
    """What every GET route, tool and Mem0 listing answers. No request names a planted word."""
    variants = [{"q": q} for q in QUESTIONS] + [{"format": name} for name in FORMATS]
    variants += [{"private": "true", "q": "my health"}, *({"name": name} for name in PEOPLE)]
    usual = {"q": "me", "day": "2026-03-03", "name": "me", "topic": "home"}
    for route in iter_route_contexts(api.app.routes):
        if route.path.startswith("/api/v1/") and "GET" in (route.methods or ()):
            takes = {each.name for each in route.dependant.query_params}
            changes = [{}, *(each for each in variants if takes >= each.keys())]
            for id in ids if "{id}" in route.path else [""]:
                for change in changes:
                    response = api.get(route.path.replace("{id}", id), params=usual | change)
                    assert response.status_code < 500
                    yield readable(response)
    for name, tool in TOOLS.items():
        field = next(iter({"query", "question", "topic"} & tool.model_fields.keys()), None)
        calls = [{field: q} for q in QUESTIONS] if field else [{"day": "2026-03-03"}]
        own = {
            "brief": [{"name": each} for each in PEOPLE],
            "conversation": [{"id": id} for id in ids],
            "todos": [{"include_done": True}, *({"owner": each} for each in ("me", *PEOPLE))],
            "digest": [{"day": "2026-03-03", "week": week} for week in (False, True)],
        }
        for arguments in own.get(name, calls):
            call = {"name": name, "arguments": arguments}
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            if not tool.writes:
                yield api.post("/mcp", json=message).raise_for_status().text
    headers = {"Authorization": api.headers["Authorization"].replace("Bearer", "Token")}
    for path in ("/v3/memories/", "/v3/memories/search/"):
        call = {"filters": {"user_id": "me"}} | ({"query": "clinic"} if "search" in path else {})
        yield api.post(path, json=call, headers=headers).raise_for_status().text


def test_only_a_private_token_gets_a_private_word_by_any_way(memory, planted):
    told = " ".join(walked(client(memory, private=True), planted)).lower()
    assert all(word in told for word in PLANTED)
    told = " ".join(walked(client(memory, TokenScope.READ), planted)).lower()
    assert "porto" in told and [word for word in PLANTED if word in told] == []


@pytest.mark.parametrize("private", [True, False])
def test_a_brief_has_private_records_only_for_a_private_token(memory, planted, private):
    api = client(memory, private=private)
    for name, word in zip(PEOPLE, ("Oxbow", "Marlow"), strict=True):
        call = {"name": "brief", "arguments": {"name": name}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        assert (word in api.post("/mcp", json=message).text) == private
        assert (word in api.get("/api/v1/brief", params={"name": name}).text) == private
        assert word not in api.get("/api/v1/brief", params={"name": name, "private": False}).text


def prompted(home, trusted):
    """All that an LLM is sent while it files, answers and chats. It finds nothing."""
    sent = []

    def endpoint(request):
        sent.append(request.content.decode())
        schema = json.loads(request.content)["response_format"]["json_schema"]["schema"]
        empty = {"array": [], "string": "", "boolean": False, "integer": 0}
        reply = {name: empty[field["type"]] for name, field in schema["properties"].items()}
        return httpx.Response(200, json={"choices": [{"message": {"content": json.dumps(reply)}}]})

    changes = {"llm.url": "http://127.0.0.1:9/v1", "llm.trusted": trusted}
    Settings().changed(changes, home).save(home)
    with Memory.open(home, llm_transport=httpx.MockTransport(endpoint)) as memory:
        memory.refile(NOON - timedelta(days=1))
        memory.add(Turn("Ana lives in Lisbon now.", at=NOON + timedelta(hours=5, seconds=9)))
        chat = Chat(memory)
        for question in (*QUESTIONS, "Where does Ana live?"):
            memory.ask(question)
            chat.send(question)
    return " ".join(sent).lower()


def test_only_a_trusted_llm_is_sent_a_private_word(home, planted):
    told = prompted(home, trusted=False)
    assert "porto" in told and [word for word in PLANTED if word in told] == []
    told = prompted(home, trusted=True)
    assert all(word in told for word in PLANTED) and "4821" not in told


def test_no_export_or_sync_has_a_private_word(memory, planted, tmp_path):
    with Directory(tmp_path / "cloud") as directory:
        directory.add_account("ana")
        DirectHub(memory, directory, "ana").sync(directory)
        synced = directory.memory("ana").records(outdated=True)
    exports = [httpx.Response(200, content=b"".join(export(memory, name))) for name in FORMATS]
    told = " ".join([*map(readable, exports), str(synced)]).lower()
    assert "porto" in told and [word for word in PLANTED if word in told] == []
    assert all(CLOUD.sees(record) == record.may_sync for record in memory.records())


def test_no_notification_or_feed_has_a_private_word(memory, planted):
    memory.store.clock = lambda: NOON
    memory.add(Turn("I will water the ferns on Friday.", at=NOON - timedelta(hours=2)))
    monday = NOON + timedelta(days=6)
    times = [(int(monday.timestamp()) + 300, int(monday.timestamp()) + 900)]
    events = [
        CalendarEntry("lunch", times, "Lunch in the park", people=["Ana"]),
        CalendarEntry("scan", times, "Scan at Oxbow", private=True),
    ]
    memory.calendar.take(CalendarSource("work"), events)
    previews = Notifications(memory).preview()
    with ntfy_server() as ntfy:
        Notifications(memory).add(ntfy.address)
        memory.store.clock = lambda: monday
        Sender(memory, Clock()).tick()
    kinds = {each["title"].split()[1] for each in ntfy.messages}
    assert kinds == {"up", "to-do", "day:", "week,"}
    feed = TestClient(hub_app(memory, None, lambda: True)).get(ToDoFeed(memory).create("http://h"))
    for told in (str(ntfy.messages), str([each.body for each in previews]), feed.text):
        assert "ferns" in told and [word for word in PLANTED if word in told.lower()] == []


def test_a_token_changes_no_private_record_and_learns_nothing_by_forgetting(memory, planted):
    api, before = client(memory), memory.records()
    for record in (each for each in before if each.private):
        path = f"/api/v1/memories/{record.id}"
        assert api.patch(path, json={"text": "Changed"}).status_code == 404
        assert api.post(f"{path}/restore", json={}).status_code == 404
        assert api.delete(path).status_code == 404
    preview = api.delete("/api/v1/memories", params={"person": "Quillon", "dry_run": True})
    assert not any(preview.json().values()) and memory.records() == before
    assert api.get("/api/v1/status").json()["records"]["core"] == 0
    assert api.get("/api/v1/core").status_code == 403


def test_a_picture_that_shows_the_name_stays_withheld_after_an_edit(memory):
    memory.set_name("Zephyrine")
    frames = [Sighting(text, thumbnail=picture()) for text in ("Badge of Zephyrine", "Pool closed")]
    badge, sign = memory.see(frames)
    memory.edit(badge.id, "A badge")
    lines = map(json.loads, b"".join(export(memory, "jsonl")).splitlines())
    assert [line["id"] for line in lines if line.get("thumbnail")] == [sign.id]
    statuses = [client(memory).get(f"/api/v1/memories/{r.id}/thumbnail") for r in (badge, sign)]
    assert [each.status_code for each in statuses] == [404, 200]


def test_revoking_a_token_revokes_those_that_it_made(memory):
    logins = HubLogins(memory)
    api = client(memory, name="first")
    logins.add_token("other")
    for name in ("second", "third"):
        secret = api.post("/api/v1/tokens", json={"name": name, "scope": "write"}).json()["token"]
        api.headers["Authorization"] = f"Bearer {secret}"
    logins.revoke("first")
    assert [token.name for token in logins.tokens()] == ["other"]


def test_agents_records_are_exported_only_with_the_private_ones(memory):
    memory.note("I have asthma.", scope=AgentScope("zora"))
    told = [b"".join(export(memory, "jsonl", private=private)) for private in (False, True)]
    assert [b"asthma" in each for each in told] == [False, True]


def added(memory, metadata):
    api = client(memory)
    api.headers["Authorization"] = api.headers["Authorization"].replace("Bearer", "Token")
    messages = [{"role": "user", "content": "Ana lives in Porto."}]
    call = {"messages": messages, "user_id": "me", "metadata": metadata}
    api.post("/v3/memories/add/", json=call).raise_for_status()
    return b"".join(export(memory, "jsonl")).decode()


@pytest.mark.parametrize(
    "metadata",
    [
        {"diagnosis": "epilepsy"},
        {"note": "I have epilepsy"},
        {"profile": {"conditions": ["epilepsy"]}},
        {"author": "Zephyrine"},
    ],
)
def test_metadata_with_the_name_or_an_illness_is_not_exported(memory, metadata):
    memory.set_name("Zephyrine")
    exported = added(memory, metadata).lower()
    assert "epilepsy" not in exported and "zephyrine" not in exported


def test_ordinary_metadata_and_its_times_stay_as_they_are(memory):
    metadata = {"app": "chat", "category": "food", "tags": ["travel", "family"], "user": "alice"}
    metadata |= {"role": "user", "location": "Paris", "id": "a1b2c3", "rank": 3}
    metadata |= {"timestamp": 1772539200123, "created_at": "20260303120000", "ts": 1772539200}
    metadata |= {"updated": "2026-03-03T12:00:00.123456+00:00", "sent": 1772539200123456}
    lines = map(json.loads, added(memory, metadata).splitlines())
    assert [each["annotation"]["metadata"] for each in lines if each.get("annotation")] == [
        metadata
    ]


def test_forgetting_a_person_reaches_metadata(memory, home):
    assert "Quillon" in added(memory, {"from": {"people": ["Ben", "Dr Quillon"]}})
    assert memory.forget(person="Quillon").blanked
    assert b"quillon" not in hub_pages(home)
    assert "Dr [forgotten]" in b"".join(export(memory, "jsonl")).decode()


def test_the_history_of_a_released_record_has_none_of_its_private_wordings(memory):
    (turn,) = memory.add("I have epilepsy.")
    memory.edit(turn.id, "I have a bicycle.")
    memory.make_not_private(turn.id)
    history = client(memory).get(f"/api/v1/memories/{turn.id}/history").raise_for_status().text
    assert "epilepsy" not in history + b"".join(export(memory, "jsonl")).decode()
