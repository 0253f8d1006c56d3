"""Text that a hub would keep private enters the cloud only once its sender has agreed."""

import pytest
from fastapi.testclient import TestClient

from tests.lapel_web.test_mcp import call
from tests.support.forms import submit

HEALTH = "I have epilepsy."


@pytest.fixture
def replica(logins):
    return logins.accounts["kim"].memory


@pytest.fixture
def client(app, logins):
    client = TestClient(app, headers={"Authorization": "Bearer kim"})
    client.get(f"/login/{logins.link('kim')}")
    return client


def stored(memory):
    tables = ("records", "history", "annotations")
    return "epilepsy" in str([memory.store.database.rows(f"SELECT * FROM {t}") for t in tables])


def said(text, **more):
    return {"messages": [{"role": "user", "content": text}], **more}


CALLS = {
    "note": ("POST", "/api/v1/memories", {"text": HEALTH}),
    "talk": ("POST", "/api/v1/conversations", {"turns": [{"text": "Hello."}, {"text": HEALTH}]}),
    "edit": ("PATCH", "/api/v1/memories/ID", {"text": HEALTH}),
    "mem0 add": ("POST", "/v3/memories/add/", said(HEALTH, user_id="me")),
    "mem0 metadata": (
        "POST",
        "/v3/memories/add/",
        said("I like tea.", user_id="me", metadata={"diagnosis": "epilepsy"}),
    ),
    "mem0 update": ("PUT", "/v1/memories/ID/", {"text": HEALTH}),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_api_refuses_until_it_is_told_to_keep_it(name, client, replica):
    method, path, body = CALLS[name]
    path = path.replace("ID", replica.note("Ben lives in Porto.").derived[0].id)
    before = replica.records()
    refusal = client.request(method, path, json=body)
    assert refusal.status_code == 409 and replica.records() == before and not stored(replica)
    assert all(word in refusal.text for word in ("health", "keep_in_cloud", "hub"))
    assert client.request(method, path, json=body | {"keep_in_cloud": True}).is_success
    assert stored(replica)


def test_a_batch_stores_nothing_if_one_of_it_needs_consent(client, replica):
    replica.note("Ben lives in Porto. Cleo works at Siemens.")
    before = replica.records("semantic")
    texts = zip(before, ("Ben lives in Faro.", HEALTH), strict=True)
    batch = {"memories": [{"memory_id": each.id, "text": text} for each, text in texts]}
    assert client.put("/v1/batch/", json=batch).status_code == 409
    assert replica.records("semantic") == before


def test_an_assistant_is_told(logins, replica):
    kim = logins.accounts["kim"]
    (refusal,) = call(kim, ("remember", {"text": HEALTH}))
    assert "keep_in_cloud" in refusal and not stored(replica)
    call(kim, ("remember", {"text": HEALTH, "keep_in_cloud": True}))
    assert stored(replica)


@pytest.mark.parametrize("form", ["note", "edit"])
def test_a_form_keeps_the_text_and_asks(form, client, replica):
    (turn,) = replica.note("Ben lives in Porto.").turns
    page, action = ("/", "/notes") if form == "note" else (f"/memories/{turn.id}/edit", None)
    asked = submit(client, page, action, text=HEALTH)
    assert asked.status_code == 409 and not stored(replica)
    assert f"{HEALTH}</textarea>" in asked.text and 'name="keep_in_cloud"' in asked.text
    assert submit(client, page, action, text=HEALTH, keep_in_cloud="true").is_success
    assert stored(replica)


def test_what_a_hub_would_sync_needs_no_consent(client, api):
    for text in ("Ben has asthma.", "I parked on level three.", "The door code is 4821."):
        assert client.post("/api/v1/memories", json={"text": text}).status_code == 201
    named = "My name is Nora Quist."
    assert client.post("/v3/memories/add/", json=said(named, user_id="nora")).is_success
    assert client.post("/api/v1/memories", json={"text": named}).status_code == 409
    assert api.post("/memories", json={"text": HEALTH}).json()["turns"][0]["private"]


@pytest.mark.parametrize(
    ("metadata", "user", "status"),
    [
        ({"severity": "high", "test": "positive"}, "me", 200),
        ({"condition": "new", "weight": "heavy", "type": "condition"}, "me", 200),
        ({"hiv_status": "positive"}, "me", 409),
        ({"condition": "diabetes"}, "me", 409),
        ({"birthday": "3 March 1985", "age": "34"}, "alice", 200),
        ({"birthday": "3 March 1985"}, "me", 409),
    ],
)
def test_metadata_needs_consent_only_for_what_it_tells(metadata, user, status, client):
    call = said("The parcel came today.", user_id=user, metadata=metadata)
    assert client.post("/v3/memories/add/", json=call).status_code == status


def test_an_agents_user_is_not_taken_for_the_wearer(client):
    call = said("I'm a vegetarian and allergic to nuts.", user_id="alice")
    assert client.post("/v3/memories/add/", json=call).is_success
