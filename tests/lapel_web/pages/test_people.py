"""Correcting and forgetting people, on a hub's pages and a cloud's, and over REST."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from lapel import Turn
from lapel_web import Account
from lapel_web.logins import login_url

MONDAY = datetime(2026, 3, 9, 12, tzinfo=UTC)
SAID = (
    "My sister Ana lives in Porto.",
    "My colleague Ana works at Bosch.",
    "Ana loves jazz.",
    "Robert Hale lives in Leeds.",
    "Bobby likes fishing.",
)


def say(memory, *texts):
    return [memory.add(Turn(t, at=MONDAY + timedelta(days=n)))[0] for n, t in enumerate(texts)]


@pytest.mark.parametrize("account", ["sam", "kim"])
def test_people_are_corrected_and_forgotten_on_the_pages(app, logins, account):
    memory = logins.accounts[account].memory
    turns = say(memory, *SAID)
    client = TestClient(app, headers={"Accept": "text/html"})
    client.get(login_url("", logins.link(account)))
    csrf = re.search(r'"csrf" value="(\w+)"', client.get("/people").text)[1]

    def post(path, **fields):
        return client.post(path, data={"csrf": csrf, **fields})

    robert, bobby, sister = (memory.people.get(e).id for e in ("Robert", "Bobby", "my sister"))
    assert "Several people go by this name" in client.get("/people/Ana").text
    assert "Bosch" not in client.get(f"/people/{sister}").text
    assert f'value="{bobby}"' in client.get(f"/identity/{robert}").text
    assert "fishing" in post(f"/identity/{robert}/merge", other=bobby).text
    assert "<bdi>&lt;b&gt;Rob</bdi>" in post(f"/identity/{robert}/rename", name="<b>Rob").text
    assert post(f"/identity/{robert}/rename", name="me").status_code == 400
    assert post(f"/identity/{robert}/split").status_code == 400
    assert "Leeds" not in post(f"/identity/{robert}/split", names=["Bobby"]).text

    assert f"/forget?person={sister}" in client.get("/forget?person=Ana").text
    preview = post("/forget/rehearsal", person=sister).text
    offered = re.search(r'name="offered" value="([^"]+)"', preview)[1]
    assert re.findall(r'name="erase" value="(\w+)" checked', preview) == [turns[2].id, turns[0].id]
    post("/forget", person=sister, offered=offered, erase=[turns[0].id])
    assert memory.get_all(turn.id for turn in turns) == turns[1:]


def test_a_token_learns_of_no_private_namesake_and_can_keep_records(api, logins, memory):
    *turns, secret = say(memory, SAID[0], SAID[2], "My therapist Ana Quillon lives in Oxbow.")
    memory.make_private(secret.id)
    assert api.delete("/memories?person=Ana").status_code in (400, 422)

    logins.accounts["sam"] = Account("sam", memory)
    (ana,) = api.get("/people").json()["items"]
    assert (ana["name"], ana["roles"], ana["could_be"]) == ("Ana", ["my sister"], [])
    assert len(api.get(f"/people/facts?name={ana['id']}").json()["items"]) == 2
    assert not api.delete("/memories?person=Ana Quillon&dry_run=true").json()["erased"]
    assert api.delete(f"/memories?person=Ana&keep={turns[1].id}").status_code == 200
    assert [each.id for each in memory.get_all(t.id for t in (*turns, secret))] == [
        turns[1].id,
        secret.id,
    ]
