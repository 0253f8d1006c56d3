import pytest
from fastapi import APIRouter
from fastapi.testclient import TestClient

from lapel_web import create_app
from lapel_web.server.middleware import MAX_BODY

PASSPORT = "I keep my passport in the desk drawer"
KIM = {"Authorization": "Bearer kim"}


def test_health_follows_readiness_and_needs_no_login(logins):
    states = iter([False, True])
    client = TestClient(create_app(logins, ready=lambda: next(states)))
    assert [client.get("/healthz").status_code for _ in range(2)] == [503, 200]


def test_a_server_adds_routes_of_its_own(logins):
    router = APIRouter()
    router.post("/pair")(lambda: "paired")
    assert TestClient(create_app(logins, routers=[router])).post("/pair").json() == "paired"


def test_every_route_needs_a_token(api, memory):
    one = f"/memories/{memory.add(PASSPORT)[0].id}"
    reads = ["/memories", one, f"{one}/history", "/search?q=a", "/ask?q=a"]
    for method, path in [("PATCH", one), ("DELETE", one), *(("GET", path) for path in reads)]:
        for header in ("", "Bearer", "Bearer nobody", "Basic sam"):
            response = api.request(method, path, headers={"Authorization": header}, content="{")
            assert response.status_code == 401
            assert response.headers["WWW-Authenticate"] == "Bearer"


def test_cursors_walk_every_record_once(api, memory):
    memory.add([f"Note number {word}" for word in ("one", "two", "three", "four", "five")])
    items, cursor = [], ""
    while cursor is not None:
        page = api.get("/memories", params={"kind": "", "limit": 2, "cursor": cursor}).json()
        items += page["items"]
        cursor = page["next"]
    assert items == [record.to_json() for record in reversed(memory.records())]
    assert api.get("/memories?limit=99999999999999999999").json()["items"] == items


def test_search_and_ask(api, memory):
    memory.add(PASSPORT)
    memory.add("The train was late again")
    (hit,) = api.get("/search?q=passport&k=1").json()["items"]
    assert "desk drawer" in hit["text"] and "score" in hit
    assert api.get("/search?q=passport&kind=procedural&k=5000").json() == {"items": []}
    answer = api.get("/ask", params={"q": "Where is my passport?"}).json()
    assert answer["found"] and "desk drawer" in answer["text"] and answer["sources"]


def test_edit_history_and_forget(api, memory):
    (turn,) = memory.add(PASSPORT)
    one, changed = f"/memories/{turn.id}", "I keep my passport in the blue bag"
    assert api.patch(one, json={"text": changed}).json()["text"] == changed
    assert api.get(one).json() == memory.get(turn.id).to_json()
    assert [s["text"] for s in api.get(f"{one}/history").json()["items"]] == [PASSPORT, changed]
    assert turn.id in api.delete(one).json()["erased"]
    assert api.get(one).status_code == 404
    assert "passport" not in api.get("/memories").text


def test_one_account_cannot_reach_another(api, memory):
    (turn,) = memory.add(PASSPORT)
    one = f"/memories/{turn.id}"
    for method, path in [("GET", one), ("GET", f"{one}/history"), ("PATCH", one), ("DELETE", one)]:
        assert api.request(method, path, headers=KIM, json={"text": "Gone"}).status_code == 404
    assert api.get("/search?q=passport", headers=KIM).json() == {"items": []}
    assert memory.get(turn.id).text == PASSPORT


@pytest.mark.parametrize("kind", ["vault", "core"])
def test_a_replica_has_no_vault_or_core(api, kind):
    assert api.get(f"/memories?kind={kind}", headers=KIM).json() == {"items": [], "next": None}


def test_vault_values_are_never_served(api, memory):
    memory.add("The shed opens with zebra-quartz")
    one = f"/memories/{memory.move_to_vault('zebra-quartz').id}"
    for path in ("/memories", one, f"{one}/history", "/search?q=password", "/ask?q=password"):
        response = api.get(path)
        assert response.status_code == 200 and "zebra" not in response.text


def test_bad_queries_say_what_is_wrong(api):
    for path, word in {
        "/memories?kind=dreams": "dreams",
        "/memories?limit=0": "limit",
        "/memories?limit=many": "limit",
        "/memories?cursor=1_x": "cursor",
        "/search": "q",
        "/search?q=a&k=-1": "k",
        "/ask": "q",
    }.items():
        response = api.get(path)
        assert response.status_code == 400 and word in response.json()["detail"], path


def test_odd_text_is_no_server_error(api, memory):
    memory.add(PASSPORT)
    for odd in ("%20", "%00", "%ff%fe", "%22a%20OR%20*", "%F0%9F%99%82", "a%20" * 5000):
        assert api.get(f"/search?q={odd}").status_code in (200, 400)
        assert api.get(f"/memories/{odd}").status_code == 404


def test_bad_bodies_change_nothing(api, memory):
    (turn,) = memory.add(PASSPORT)
    one = f"/memories/{turn.id}"
    for body in (b"", b"[]", b"\xff", b'{"text": 1}', b'{"text": " "}', rb'{"text": "\ud800"}'):
        response = api.patch(one, content=body)
        assert response.status_code == 400 and response.json()["detail"], body
    large = b"x" * (MAX_BODY + 1)
    assert api.patch(one, content=large).status_code == 413
    assert api.patch(one, content=iter([large])).status_code == 413
    assert memory.get(turn.id).text == PASSPORT
