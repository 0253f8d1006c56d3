"""The OpenAPI document, held to the real hub and the real cloud by schemathesis.

For a longer run, on PostgreSQL too, set LAPEL_TEST_FUZZ_EXAMPLES=50.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from lapel_cloud.service.manager import running_cloud
from lapel_edge.service.hub import running_hub
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_web.auth.api_tokens import TokenScope
from tests.support.clouds import rest

LONG = os.environ.get("LAPEL_TEST_FUZZ_EXAMPLES")
HOOKS = Path(__file__).with_name("fuzzing.py")
SAID = [
    {"text": "My sister Ana lives in Porto."},
    {"text": "I will send Ben the slides tomorrow."},
    {"text": "The door code is 4821.", "speaker": "Ben"},
    {"text": "I am allergic to penicillin."},
    {"text": "To make tea, first boil the water. Then add the leaves. Finally wait."},
]


def fuzz(url, token, folder):
    with rest(url, token) as api:
        api.post("/conversations", json={"turns": SAID, "keep_in_cloud": True}).raise_for_status()
        records = api.get("/memories").json()["items"]
        (own,) = api.get("/tokens").json()["items"]
    ids = {
        "memories": [each["id"] for each in records],
        "conversations": [each["conversation"] for each in records if each["conversation"]],
        "commitments": [each["id"] for each in records if each.get("event_type") == "commitment"],
    }
    hooks = {
        "SCHEMATHESIS_HOOKS": str(HOOKS),
        "REAL_IDS": json.dumps(ids),
        "OWN_TOKEN": own["name"],
        "no_proxy": "*",
    }
    depth = ["--max-examples", LONG] if LONG else ["--max-examples", "2", "--phases", "fuzzing"]
    run = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json"),
            *("--header", f"Authorization: Bearer {token}", "--seed", "1", *depth),
            *("--generation-database", "none", "--suppress-health-check", "all", "--no-shrink"),
            *("--request-timeout", "60", "--max-redirects", "0", "--continue-on-failure"),
        ],
        cwd=folder,
        env=os.environ | hooks,
        capture_output=True,
        text=True,
    )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    with rest(url, token) as api:
        assert api.get("/memories").status_code == 200, "it was locked out, and so tested little"


def test_the_hub_keeps_to_its_document(memory, tmp_path):
    with running_hub(memory, port=0) as hub:
        fuzz(hub.url, HubLogins(memory).add_token()[1], tmp_path)


@pytest.mark.parametrize("database", ["sqlite", "postgres"] if LONG else ["sqlite"])
def test_the_cloud_keeps_to_its_document(database, request, tmp_path):
    url = request.getfixturevalue("postgres_url") if database == "postgres" else None
    with running_cloud(tmp_path / "cloud", database=url) as cloud:
        fuzz(cloud.url, cloud.directory.add_account("ana"), tmp_path)


def test_the_document_needs_a_token_and_holds_only_rest(api, app):
    assert TestClient(app).get("/openapi.json").status_code == 401
    document = api.get("/openapi.json").json()
    assert document == api.get("http://testserver/openapi.json").json()
    assert document["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    paths = document["paths"]
    assert [path for path in paths if not path.startswith("/api/v1/")] == ["/healthz"]
    edit = paths["/api/v1/memories/{id}"]["patch"]
    assert edit["requestBody"]["content"]["application/json"]["schema"]["required"] == ["text"]
    assert {"200", "400", "401", "403", "404", "413"} <= set(edit["responses"])
    names = [operation["operationId"] for each in paths.values() for operation in each.values()]
    assert len(names) == len(set(names))


def test_every_route_checks_the_token_before_the_body(memory):
    app = hub_app(memory, None, lambda: True)
    client, reader = TestClient(app), HubLogins(memory).add_token(scope=TokenScope.READ)[1]
    for path, operations in app.openapi()["paths"].items():
        for method in operations if path != "/healthz" else ():
            assert client.request(method, path, content="{").status_code == 401, path
            if method != "get":
                headers = {"Authorization": f"Bearer {reader}"}
                assert client.request(method, path, content="{", headers=headers).status_code == 403
    assert client.put("/api/v1/memories").headers["Allow"] == "DELETE, GET, POST"
