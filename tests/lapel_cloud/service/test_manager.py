import logging

import httpx

from lapel import Memory
from lapel.sync import FORMAT, PAIR_PATH
from lapel_cloud.accounts.hubs import WRONG_CODES
from lapel_edge import uplink
from tests.support.clouds import join, rest
from tests.support.forensics import files_under

PASSPORT = "I keep my passport in the desk drawer"


def test_one_account_cannot_reach_anothers_memories(cloud, memory, tmp_path):
    [turn] = memory.add(PASSPORT)
    anas = join(cloud, memory, "ana")
    uplink.sync(memory)
    with Memory.open(tmp_path / "ben") as other:
        bens = join(cloud, other, "ben")
        assert uplink.sync(other).received == 0
        with other.store.transaction():
            other.store.put(turn)
        uplink.sync(other)
        other.forget(turn.id)
        uplink.sync(other)

    path = f"/memories/{turn.id}"
    with rest(cloud.url, bens) as ben, rest(cloud.url, anas) as ana, rest(cloud.url, "x") as nobody:
        assert ben.get("/memories").json()["items"] == []
        assert ben.get("/search", params={"q": "passport"}).json()["items"] == []
        for response in ben.get(path), ben.patch(path, json={"text": "Mine"}), ben.delete(path):
            assert response.status_code == 404
        assert nobody.get("/memories").status_code == 401
        assert ana.get(path).json()["text"] == PASSPORT


def test_what_stays_on_the_hub_is_in_no_batch_and_no_file_or_log_tells_anything(
    cloud, memory, wiretap, data, caplog
):
    caplog.set_level(logging.DEBUG)
    for client_side in ("httpx", "httpcore"):
        caplog.set_level(logging.WARNING, client_side)
    caplog.handler.setLevel(logging.DEBUG)
    memory.add(["My name is Tove", "I am allergic to peanuts", "The door code is 482193", PASSPORT])
    token, link = join(cloud, memory, "ana"), cloud.login_link("ana")
    uplink.sync(memory)
    with rest(cloud.url, token) as api, httpx.Client(trust_env=False) as browser:
        assert "drawer" in api.get("/search", params={"q": "passport"}).text
        assert browser.get(link, follow_redirects=True).status_code == 200
        assert browser.get(link).status_code == 403

    pairing = uplink.pairing(memory)
    batches = "".join(wiretap.decrypted(pairing))
    assert PASSPORT in batches
    assert not [word for word in ("Tove", "peanuts", "482193") if word in batches]
    seen = [caplog.text.encode(), *files_under(data).values(), *(each for _, each in wiretap)]
    for secret in ("passport", token, link.rpartition("/")[2], pairing.password):
        assert not any(secret.encode() in each for each in seen)


def test_pairing_refuses_clearly(cloud):
    cloud.directory.add_account("ana")
    code = cloud.directory.invite("ana")
    with httpx.Client(base_url=cloud.url, trust_env=False) as client:
        newer = client.post(PAIR_PATH, json={"code": code, "format": FORMAT + 1, "more": 1})
        assert "upgrade Lapel on the cloud" in newer.json()["detail"]
        assert client.post(PAIR_PATH, content=b"{").status_code == 400
        right, wrong = ({"code": each, "format": FORMAT} for each in (code, "wrong"))
        assert client.post(PAIR_PATH, json=right).status_code == 200
        statuses = [client.post(PAIR_PATH, json=wrong).status_code for _ in range(WRONG_CODES + 1)]
    assert statuses == [403] * WRONG_CODES + [429]
