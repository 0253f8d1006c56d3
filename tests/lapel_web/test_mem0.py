"""Mem0's unmodified client against a hub, a cloud on SQLite and a cloud on PostgreSQL."""

import re
import secrets
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from lapel import Memory, Turn
from lapel.sync.quota import Limits
from lapel.types.scopes import Scope
from lapel_cloud.accounts import scopes
from lapel_cloud.service.manager import running_cloud
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_web.auth import api_tokens
from tests.support.browsers import _serving

MARCH = 1_772_539_200


@dataclass
class Server:
    url: str
    memory: Memory
    token: str
    read_token: str
    private_token: str = ""


@pytest.fixture(scope="module")
def mem0(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEM0_TELEMETRY", "False")
        patch.setenv("MEM0_DIR", str(tmp_path_factory.mktemp("mem0")))
        import mem0
        import mem0.exceptions

        yield mem0


@contextmanager
def running_hub(folder):
    with Memory.open(folder) as memory, _serving(hub_app(memory, None, lambda: True)) as url:
        add = HubLogins(memory).add_token
        yield Server(
            url, memory, add()[1], add(scope=api_tokens.TokenScope.READ)[1], add(private=True)[1]
        )


@pytest.fixture(scope="module", params=["hub", "sqlite", "postgres"])
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param) / "data"
    if request.param == "hub":
        with running_hub(folder) as server:
            yield server
        return
    url = request.getfixturevalue("postgres").fresh_url() if request.param == "postgres" else None
    with running_cloud(folder, database=url) as cloud:
        directory = cloud.directory
        token = directory.add_account("ana")
        reads = directory.tokens.add(directory.id_of("ana"), scopes.CloudTokenScope.READ, None)[1]
        yield Server(cloud.url, directory.memory("ana"), token, reads)


@pytest.fixture
def connect(mem0, server):
    with httpx.Client(trust_env=False, timeout=60) as http:
        yield lambda token: mem0.MemoryClient(api_key=token, host=server.url, client=http)


@pytest.fixture
def client(connect, server):
    return connect(server.token)


@pytest.fixture
def user():
    return {"user_id": f"user {secrets.token_hex(4)}"}


def said(reply):
    return [item["memory"] for item in reply["results"]]


def listed(client, filters, **options):
    return sorted(said(client.get_all(filters=filters, **options)))


def holds(server, words):
    columns = ("text FROM records", "text_before FROM history", "metadata FROM annotations")
    rows = (server.memory.store.database.column(f"SELECT {each}") for each in columns)
    return words in str([*rows])


def test_a_memory_is_added_found_updated_and_deleted(mem0, server, client, user):
    added = client.add("I play the marimba.", **user, metadata={"app": "zither"}, timestamp=MARCH)
    (item,) = added["results"]
    assert (item["event"], item["metadata"]) == ("ADD", {"app": "zither"})
    assert item["created_at"].startswith("2026-03-0")
    client.add("My sister lives in Porto.", filters=user)
    first, second = client.search("Which instrument do I play?", filters=user)["results"]
    assert first["id"] == item["id"]
    assert 1 >= first["score"] > second["score"] >= 0
    for narrowing in ({"top_k": 1}, {"threshold": first["score"]}):
        assert (
            len(said(client.search("Which instrument do I play?", filters=user, **narrowing))) == 1
        )

    client.update(item["id"], text="I play the oboe.")
    assert client.get(item["id"])["metadata"] == {"app": "zither"}
    assert "marimba" not in str(client.search("marimba", filters=user))
    steps = [(s["event"], s["old_memory"], s["new_memory"]) for s in client.history(item["id"])]
    before, after = item["memory"], "I play the oboe."
    assert steps == [("ADD", None, before), ("UPDATE", before, after)]

    client.delete(item["id"])
    with pytest.raises(mem0.exceptions.MemoryNotFoundError):
        client.get(item["id"])
    assert listed(client, user) == ["My sister lives in Porto."]
    assert not any(holds(server, word) for word in ("marimba", "oboe", "zither"))


def test_a_change_of_mind_leaves_one_memory_and_a_history(client, user):
    answer = {"role": "assistant", "content": "Noted, you love sushi!"}
    client.add([{"role": "user", "content": "I love sushi."}, answer], **user)
    new, old = client.add("I hate sushi.", **user)["results"]
    assert (new["event"], old["event"]) == ("ADD", "DELETE")
    assert listed(client, user) == said(client.search("sushi", filters=user)) == ["I hate sushi."]
    assert [s["new_memory"] for s in client.history(new["id"])] == [
        "I love sushi.",
        "I hate sushi.",
    ]
    client.delete(new["id"])
    assert said(client.search("sushi", filters=user, latest_only=False)) == []


def test_all_that_is_added_is_found_and_only_statements_are_listed(client, user):
    statements = ["I am allergic to peanuts.", "Rollback needs two approvals under policy 7."]
    messages = [
        {"role": "user", "content": "Hi, how are you? " + " ".join(statements)},
        {"role": "assistant", "content": "I live in Oslo, and recommend Trattoria Roma."},
        {"role": "user", "content": "Thanks, that was helpful! Have a nice weekend."},
    ]
    assert sorted(said(client.add(messages, keep_in_cloud=True, **user))) == statements
    assert client.add(messages, keep_in_cloud=True, **user)["results"] == []
    assert listed(client, user) == statements
    for query, word in (("rollback", "approvals"), ("Trattoria", "Roma"), ("weekend", "nice")):
        found = said(client.search(query, filters=user))
        assert word in found[0]
        assert len(found) == len(set(found))
    client.add("Hello there. I will call Ben tomorrow.", **user, infer=False)
    assert listed(client, user) == ["Hello there. I will call Ben tomorrow.", *statements]


def test_scopes_are_apart_from_each_other_and_from_the_wearer(mem0, server, client, user):
    memory, other = server.memory, {"user_id": user["user_id"].upper()}
    memory.add(Turn("Ines lives in Porto."))
    before = memory.records(), memory.store.database.column("SELECT seq FROM changes")
    client.add("My name is Ines. I live in Paris.", **user, run_id="1")
    client.add("I like jazz.", **user, agent_id="dj", run_id="2")
    client.add("I live in Berlin. Ines moved to Lisbon.", **other)
    mine = ["I like jazz.", "I live in Paris.", "My name is Ines."]
    assert listed(client, user) == sorted(said(client.search("home", filters=user))) == mine
    assert listed(client, {"AND": [user, {"agent_id": "*"}]}) == ["I like jazz."]
    assert len(listed(client, {"OR": [user, other]})) == 5
    assert "Ines lives in Porto." not in listed(client, {"user_id": "*"})
    assert memory.search("jazz", scopes=[Scope(user["user_id"], "dj", "2")])[0].text == mine[0]

    client.delete_all(**user, run_id="1")
    assert listed(client, user) == ["I like jazz."]
    client.delete_all(filters=user)
    assert (listed(client, user), len(listed(client, other))) == ([], 2)
    for too_wide in ({}, {"user_id": "me"}, {"user_id": ""}):
        with pytest.raises(mem0.exceptions.ValidationError):
            client.delete_all(**too_wide)
    client.reset()
    assert client.users()["results"] == []
    assert (memory.records(), memory.store.database.column("SELECT seq FROM changes")) == before


def test_the_user_me_is_the_wearer_without_what_is_private(server, connect, client):
    me = {"user_id": "me"}
    client.add("I keep my passport in the desk drawer.", **me, metadata={"via": "chat"})
    assert "I keep my passport in the desk drawer." in [r.text for r in server.memory.records()]
    found = client.search("passport", filters=me)["results"]
    assert [item["metadata"] for item in found if "passport" in item["memory"]] == [{"via": "chat"}]
    if server.private_token:
        reply = client.add("I am allergic to shellfish.", **me)
        assert (reply["results"], "private" in reply["message"]) == ([], True)
        assert "shellfish" not in str(client.search("shellfish", filters=me))
        assert "I am allergic to shellfish." in listed(connect(server.private_token), me)


def test_lists_have_pages_and_filters(client, user):
    for day in range(5):
        metadata = {"day": day, "even": day % 2 == 0}
        at = MARCH + day * 86_400
        client.add(f"Entry {day}", **user, infer=False, metadata=metadata, timestamp=at)
    page = client.get_all(filters=user, page=2, page_size=2)
    assert (page["count"], said(page)) == (5, ["Entry 2", "Entry 1"])
    assert "page=3" in page["next"]
    assert "page=1" in page["previous"]
    late_and_even = {**user, "metadata": {"even": True, "day": {"gte": 1}}}
    assert listed(client, late_and_even) == ["Entry 2", "Entry 4"]
    assert said(client.search("Entry 1", filters=user, metadata={"day": 3})) == ["Entry 3"]
    assert said(client.search("Entry 1", filters=user, limit=1)) == ["Entry 1"]
    assert listed(client, user, end_date="2026-03-04") == ["Entry 0", "Entry 1"]
    assert listed(client, {**user, "NOT": [{"created_at": {"lt": "2026-03-07"}}]}) == ["Entry 4"]
    id = page["results"][0]["id"]
    client.batch_update([{"memory_id": id, "metadata": {"day": 9}, "timestamp": MARCH - 86_400}])
    assert listed(client, {**user, "metadata": {"day": 9}}, end_date="2026-03-02") == ["Entry 2"]
    client.delete_all(**user, metadata={"even": True})
    client.batch_delete([{"memory_id": id}])
    assert listed(client, user) == ["Entry 1", "Entry 3"]


def test_secrets_are_masked_across_messages_and_in_metadata(server, client, user):
    messages = [
        {"role": "assistant", "content": "What is your PIN?"},
        {"role": "user", "content": "It's 73915."},
    ]
    plain = {"session": "3f2b8c1e-9d4a-4c6b-8e1f-2a7b5c9d0e13", "sent_at": MARCH, "rank": 1234}
    metadata = {"login": {"password": "hunter2!x"}, "echo": "73915", **plain}
    metadata["password"] = {"value": "tiger9981q"}
    reply = client.add(messages, **user, metadata=metadata)
    assert "PIN" in reply["vaulted" if server.memory.has_vault else "dropped"]
    assert "password" in reply["dropped"]
    assert "dropped" in reply["message"]
    (item,) = client.get_all(filters=user)["results"]
    assert plain.items() < item["metadata"].items()
    assert "door code" in client.update(item["id"], text="The door code is 48213.")["message"]
    assert not any(holds(server, secret) for secret in ("73915", "hunter2", "tiger9", "48213"))
    assert server.memory.records("vault") == []


def test_a_read_only_token_reads_and_does_nothing_else(mem0, server, connect, user):
    id = connect(server.token).add("I like tea.", **user)["results"][0]["id"]
    reader = connect(server.read_token)
    assert listed(reader, user) == said(reader.search("tea", filters=user)) == ["I like tea."]
    assert reader.history(id)[0]["new_memory"] == reader.get(id)["memory"]
    for change in (
        lambda: reader.add("I like rum.", **user),
        lambda: reader.update(id, text="I like rum."),
        lambda: reader.delete(id),
        lambda: reader.delete_all(**user),
        lambda: reader.batch_delete([{"memory_id": id}]),
        lambda: reader.batch_update([{"memory_id": id, "text": "I like rum."}]),
        lambda: reader.delete_users(**user),
    ):
        with pytest.raises(mem0.exceptions.AuthenticationError, match="only reads"):
            change()
    with pytest.raises(ValueError, match="valid token"):
        connect("wrong")


def test_what_is_not_supported_is_refused_by_name(mem0, client, user):
    picture = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}]
    for call, advice in (
        (lambda: client.add("Hi"), "user_id"),
        (lambda: client.add("Hi", **user, app_id="a"), "app_id"),
        (lambda: client.add("Hi", **user, expiration_date="2030-01-01"), "expiration_date"),
        (lambda: client.add("Hi", **user, timestamp=10**15), "timestamp"),
        (lambda: client.add("Hi", **user, metadata={"a": "b" * 5000}), "4,000 bytes"),
        (lambda: client.add(picture, **user), "must be text"),
        (lambda: client.add(" ", **user), "nothing to add"),
        (lambda: client.search("tea"), "user_id"),
        (lambda: client.search("tea", filters={**user, "colour": "red"}), "colour"),
        (lambda: client.search("tea", filters={"user_id": {"like": "a"}}), "like"),
        (lambda: client.search("tea", filters=user, rerank=True), "rerank"),
        (lambda: client.search("tea", filters=user, fields=["size"]), "size"),
        (lambda: client.get_all(filters=user, categories=["food"]), "categories"),
        (lambda: client.get_all(filters={"OR": []}), "filter"),
        (lambda: client.delete_all(**user, app_id="a"), "app_id"),
        (lambda: client.get_summary(), "does not offer"),
    ):
        with pytest.raises(mem0.exceptions.ValidationError, match=advice):
            call()


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_the_rate_limit_applies(mem0, server, client, user):
    Limits(requests_a_minute=1).save(server.memory.store)
    try:
        client.get_all(filters=user)
        with pytest.raises(mem0.exceptions.RateLimitError):
            client.search("tea", filters=user)
    finally:
        Limits().save(server.memory.store)


def test_the_manuals_example_runs(mem0, tmp_path, capsys, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/sharing.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.setenv("no_proxy", "*")
    with running_hub(tmp_path / "hub") as hub:
        address = re.compile(r"http://127\.0\.0\.1:\d+")
        assert address.search(example)
        exec(address.sub(hub.url, example), {"TOKEN": hub.token})
    assert capsys.readouterr().out == "['I love sushi.', 'I hate sushi.']\n"
