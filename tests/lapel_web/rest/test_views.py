"""What the dashboard shows and does, through REST, on a hub and on a replica."""

from datetime import datetime, timedelta, timezone

import pytest
from fastapi.testclient import TestClient

from lapel_web import create_app
from lapel_web.rest import records

NOON = datetime(2026, 3, 3, 12, 30, tzinfo=timezone(timedelta(hours=1)))
TALK = [
    ("me", "My sister Ana lives in Porto."),
    ("Ben", "I work at Siemens."),
    ("me", "I will send Ben the slides tomorrow."),
    ("Ben", "The office door code is 4821."),
    ("me", "I am allergic to penicillin."),
]
TURNS = [
    {"speaker": who, "text": text, "at": (NOON + timedelta(seconds=10 * n)).isoformat()}
    for n, (who, text) in enumerate(TALK)
]


def client(logins, name):
    app = create_app(logins, on_hub=name == "sam")
    return TestClient(app, "http://testserver/api/v1", headers={"Authorization": f"Bearer {name}"})


@pytest.fixture(params=["sam", "kim"], ids=["hub", "cloud"])
def either(request, logins):
    api = client(logins, request.param)
    api.on_hub = request.param == "sam"
    api.added = api.post("/conversations", json={"turns": TURNS, "keep_in_cloud": True})
    return api


def got(api, path, **query):
    response = api.get(path, params=query)
    assert response.status_code == 200, response.text
    return response.json()


def texts(found):
    return " ".join(each["text"] for each in found)


def test_adding_says_what_became_of_secrets(either):
    added = either.added.json()
    assert either.added.status_code == 201 and len(added["turns"]) == len(TALK)
    assert "Siemens" in texts(added["derived"]) and "4821." not in either.added.text
    kept, lost = ("vaulted", "dropped") if either.on_hub else ("dropped", "vaulted")
    assert (added[kept], added[lost]) == (["door code"], []) and "door code" in added["notice"]
    assert (
        either.post("/conversations", json={"turns": TURNS, "keep_in_cloud": True}).json()["turns"]
        == []
    )

    (note,) = either.post("/memories", json={"text": "Buy milk", "ref": "n1"}).json()["turns"]
    assert (note["speaker"], note["refs"]) == ("me", ["n1"])
    before = got(either, "/memories")
    for turn in ({"text": " "}, {"text": "Hi", "at": "2026-03-03T12:00"}, {"txet": "Hi"}):
        response = either.post(
            "/conversations", json={"turns": [{"text": "Fine"}, turn], "keep_in_cloud": True}
        )
        assert response.status_code == 400
    assert got(either, "/memories") == before

    status = got(either, "/status")
    assert status["server"] == ("hub" if either.on_hub else "cloud")
    assert sum(status["records"].values()) == len(before["items"])
    core = either.get("/core")
    assert "penicillin" in core.json()["human"] if either.on_hub else core.status_code == 404


def test_days_people_and_the_graph(either):
    (summary,) = got(either, "/conversations")["items"]
    talk = got(either, f"/conversations/{summary['conversation']}")
    assert talk["summary"] == summary and talk["turns"] == either.added.json()["turns"]
    timeline = got(either, "/timeline", day="2026-03-03")
    assert timeline["since"] == "2026-03-03T00:00:00+01:00"
    item = {"record": summary, "turns": talk["turns"], "has_thumbnail": False, "likely": None}
    assert item in timeline["items"]
    active = [each for each in got(either, "/activity", day="2026-03-20")["items"] if each["parts"]]
    assert active == [{"day": "2026-03-03", "parts": ["afternoon"]}]
    assert "Ben" in got(either, "/recap", day="2026-03-03")["people"]

    (promise,) = got(either, "/commitments")["items"]
    assert got(either, "/people/commitments", name="ben")["items"] == [promise]
    brief = got(either, "/brief", name="ben")
    assert brief["conversations"] == [summary] and brief["overdue"] == [promise["id"]]
    assert brief["their_commitments"] + brief["my_commitments"] == [promise]
    assert either.get("/brief", params={"name": "Zed"}).status_code == 404
    ticked = either.patch(f"/commitments/{promise['id']}", json={"done": True}).json()
    assert ticked["done"] and got(either, "/commitments")["items"] == []
    assert got(either, "/commitments", done=True)["items"] == [ticked]
    assert either.patch(f"/commitments/{summary['id']}", json={"done": True}).status_code == 404

    assert [each["name"] for each in got(either, "/people")["items"]] == ["Ana", "Ben"]
    assert "Porto" in texts(got(either, "/people/facts", name="my sister")["items"])
    assert got(either, "/people/conversations", name="Ben")["items"] == [summary]
    edges = [edge for each in got(either, "/graph", name="Ana")["items"] for edge in each["edges"]]
    assert [(e["subject"], e["object"]) for e in edges] == [("me", "Ana"), ("Ana", "Porto")]
    assert either.get("/graph?name=Nobody").status_code == 404
    in_tree = [
        fact["id"]
        for topic in got(either, "/tree")["items"]
        for branch in got(either, "/tree/branches", topic=topic)["items"]
        for fact in got(either, "/tree/facts", topic=topic, name=branch["entity"]["name"])["items"]
    ]
    facts = got(either, "/memories", kind="semantic")["items"]
    assert sorted(in_tree) == sorted(each["id"] for each in facts)


def test_forgetting_can_be_rehearsed(either):
    def remembered():
        return texts(got(either, "/memories")["items"])

    before, first = remembered(), either.added.json()["turns"][0]
    for query in ("", "?person=Ben&dryrun=true", "?person=Ben&conversation=x", "?person="):
        assert either.delete(f"/memories{query}").status_code == 400
    assert first["id"] in either.delete(f"/memories/{first['id']}?dry_run=true").json()["erased"]
    rehearsal = either.delete("/memories?person=Ben&dry_run=true").json()
    assert remembered() == before
    assert either.delete("/memories?person=Ben").json() | {"request": None} == rehearsal
    assert "Siemens" not in remembered() and "Porto" in remembered()
    either.delete("/memories?until=2026-03-03T12:30:05+01:00")
    assert "Porto" not in remembered() and "penicillin" in remembered()
    either.delete("/memories", params={"conversation": first["conversation"]})
    assert remembered() == ""


def test_filters_and_restoring(logins, day):
    api = client(logins, "sam")
    api.post("/memories", json={"text": "I am allergic to penicillin."})
    question = "Where does Ana live?"
    assert "Lisbon" in got(api, "/ask", q=question)["text"]
    assert "Lisbon" not in got(api, "/ask", q=question, until="2026-03-03T00:00:00Z")["text"]
    for path, query in (("/search", {"q": "Ana"}), ("/memories", {})):
        assert {e["speaker"] for e in got(api, path, speaker="ben", **query)["items"]} == {"Ben"}
    for path in ("/memories", "/search", "/ask", "/context", "/recap"):
        for private in (True, False):
            told = got(api, path, q="What am I allergic to?", private=private)
            assert ("penicillin" in str(told)) == private, path
    assert "Pool closed" in texts(got(api, "/resources")["items"])

    facts = got(api, "/memories", kind="semantic", outdated=True)["items"]
    (porto,) = (each for each in facts if each["outdated"])
    (lisbon,) = (each for each in facts if each["subject"] == "Ana" and not each["outdated"])
    one = f"/memories/{porto['id']}"
    assert not api.post(f"{one}/restore").json()["outdated"]
    assert api.post(f"/memories/{lisbon['id']}/restore", json={"both": True}).json()["coexists"]
    assert not got(api, one)["outdated"]
    api.patch(one, json={"text": "Ana lives in Braga."})
    assert api.post(f"{one}/restore", json={"step": 0}).json()["text"] == porto["text"]
    assert api.post(f"{one}/restore", json={"step": 99}).status_code == 400


def test_the_documented_fields_are_those_of_every_kind(memory, day):
    memory.add("I am allergic to penicillin.")
    one_of_each = {record.kind: record for record in memory.records()}
    assert len(one_of_each) == 6
    for record in one_of_each.values():
        assert set(type(records.record_model(record)).model_fields) == set(record.to_json())


def test_an_export_has_core_on_request_and_never_the_vault(logins, day):
    api = client(logins, "sam")
    api.post("/memories", json={"text": "I am allergic to penicillin. My PIN is 739152."})
    plain, full = api.get("/export"), api.get("/export?private=true&vault=true")
    assert "desk drawer" in plain.text and "penicillin" not in plain.text
    assert "penicillin" in full.text and "739152" not in full.text
    assert 'filename="lapel.jsonl"' in plain.headers["Content-Disposition"]
    assert "slides" in api.get("/export?format=ical").text
    assert api.get("/export?format=markdown").content.startswith(b"PK")
    assert api.get("/export?format=pdf").status_code == 400


def test_context_has_nothing_that_steers_a_terminal(memory, api):
    memory.add("The sign said \x1b]0;owned\x07 open \x9b2J daily.")
    text = api.get("/context", params={"q": "sign"}).json()["text"]
    assert "daily" in text and text.replace("\n", "").isprintable()
