from fastapi.testclient import TestClient

from lapel.sync.quota import Limits
from lapel_web import create_app
from lapel_web.server.rate_limit import RateLimit
from tests.support.replicas import turn


def test_an_account_over_its_rate_waits_alone_and_can_still_erase(logins, memory):
    memory.store.put(said := turn("The ladder is in the shed"))
    now = 0
    app = create_app(logins, rate_limit=RateLimit(2, lambda: now))
    sam, kim = (
        TestClient(app, "http://testserver/api/v1", headers={"Authorization": f"Bearer {name}"})
        for name in ("sam", "kim")
    )

    def statuses():
        return [sam.get("/memories").status_code for _ in range(3)]

    assert statuses() == [200, 200, 429]
    refusal = sam.get("/memories")
    assert refusal.headers["Retry-After"] == "30" and "2 requests a minute" in refusal.text
    assert kim.get("/memories").status_code == 200
    assert sam.delete(f"/memories/{said.id}").status_code == 200
    now = 30
    assert statuses() == [200, 429, 429]
    now = 3600
    assert statuses() == [200, 200, 429]


def test_an_accounts_own_limit_holds_across_servers(logins, memory):
    Limits(requests_a_minute=3).save(memory.store)
    servers = [TestClient(create_app(logins, rate_limit=RateLimit(0, lambda: 0))) for _ in "ab"]
    headers = {"Authorization": "Bearer sam"}
    statuses = [each.get("/api/v1/memories", headers=headers).status_code for each in servers * 2]
    assert statuses == [200, 200, 200, 429]
