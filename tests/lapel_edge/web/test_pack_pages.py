from typing import get_args

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from lapel import Memory
from lapel.packs.format import Contents, PackKeys, write_pack
from lapel.types.packs import Entry, EntryType
from lapel_cloud.service.manager import running_cloud
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from tests.support.browsers import DESKTOP, PHONE, fits, follow
from tests.support.clouds import join

TITLE = "Gran's <marquee> & co"


@pytest.fixture
def cloud(tmp_path):
    with running_cloud(tmp_path / "cloud") as cloud:
        yield cloud


@pytest.fixture
def ben(tmp_path):
    with Memory.open(tmp_path / "ben") as memory:
        yield memory


def test_a_pack_is_made_added_updated_withdrawn_and_removed(
    memory, ben, cloud, serve_app, open_page, tmp_path
):
    def logged_in(hub, name, width):
        join(cloud, hub, name)
        site = serve_app(hub_app(hub, None, lambda: True))
        page = open_page(HubLogins(hub).login_link(site), width, statuses=[400])
        page.goto(f"{site}/packs")
        return page

    def press(page, name, role="button"):
        follow(page, name, role)
        assert fits(page) and not page.locator("marquee").count()

    memory.add("To make flapjacks, first melt the butter. Then stir in the oats.")
    memory.add("I keep my passport in the attic.")
    maker, reader = logged_in(memory, "ana", DESKTOP), logged_in(ben, "ben", PHONE)
    press(maker, "Make a pack", "link")
    maker.get_by_label("Title", exact=False).first.fill(TITLE)
    maker.get_by_label("How-tos").check()
    maker.get_by_label("Publish it").check()
    press(maker, "Show what would leave")
    expect(maker.get_by_role("alert")).to_contain_text("keys")
    maker.get_by_label("Readers’ keys").fill(reader.locator("[name=key]").input_value())
    press(maker, "Show what would leave")
    assert "oats" in maker.content() and "attic" not in maker.content()
    press(maker, "Make this pack")
    with maker.expect_download() as download:
        maker.get_by_role("link", name="Download it").click()
    download.value.save_as(file := tmp_path / "pack")

    (broken := tmp_path / "broken").write_bytes(file.read_bytes()[:-1])
    for each in (broken, file):
        reader.get_by_label("A pack's file").set_input_files(each)
        press(reader, "Look at it")
        expect(reader.get_by_role("alert")).to_have_count(int(each == broken))
    assert memory.packs.signer in reader.content() and not ben.packs.all()
    press(reader, "Add it")
    press(reader, "the published packs", "link")
    press(reader, f"Look at {TITLE}")
    press(reader, "Subscribe")

    press(maker, "All packs", "link")
    press(maker, "New edition", "link")
    maker.get_by_label("Facts", exact=True).check()
    press(maker, "Show what would leave")
    press(maker, "Make this pack")
    press(reader, "Check for new editions")
    follow(reader, "Ask")
    reader.get_by_role("searchbox").fill("Where is the passport?")
    press(reader, "Ask")
    expect(reader.get_by_role("region", name="Answer")).to_contain_text("From the pack")
    press(reader, "Details", "link")
    expect(reader.locator("li:target")).to_contain_text("attic")

    in_the_cloud = open_page(cloud.directory.login_link("ana", cloud.url), DESKTOP)
    follow(in_the_cloud, "Knowledge")
    press(in_the_cloud, "Packs", "link")
    press(maker, "All packs", "link")
    for page in (in_the_cloud, maker):
        page.get_by_role("button", name=f"Withdraw {TITLE}").click()
        expect(page.get_by_role("dialog")).to_contain_text("cannot recall")
        press(page, "Yes, withdraw it")
    maker.get_by_role("button", name=f"Discard {TITLE}").click()
    press(maker, "Yes, discard it")
    assert not memory.packs.made()
    press(reader, "All packs", "link")
    press(reader, "Check for new editions")
    expect(reader.locator("#added")).to_contain_text("withdrawn")
    reader.get_by_role("button", name=f"Remove {TITLE}").click()
    press(reader, "Yes, remove it")
    assert not ben.packs.all()


def test_a_packs_hits_are_labelled_in_rest_and_mcp_and_are_not_mem0s(memory):
    at, text = memory.now(), "The zeppelin is moored in Quimper."
    entries = [Entry(type=each, text=text, at=at) for each in get_args(EntryType)]
    contents = Contents(nonce="1", edition=1, serial=1, title="Air", made=at, entries=entries)
    file = write_pack(contents, PackKeys.generate(), [memory.packs.key], None)
    memory.packs.add(memory.packs.open(file))
    token, question = HubLogins(memory).add_token()[1], "Where is the zeppelin moored?"
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    with TestClient(
        hub_app(memory, None, lambda: True), "http://127.0.0.1", headers=headers
    ) as api:

        def rest(route):
            return api.get(f"/api/v1/{route}", params={"q": question}).raise_for_status().json()

        def tool(name, **arguments):
            params = {"name": name, "arguments": arguments}
            call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            return api.post("/mcp", json=call).json()["result"]["structuredContent"]

        hits = rest("search")["items"]
        assert len(hits) == len(entries)
        answers = rest("ask")["sources"], tool("ask", question=question)["sources"]
        for found in (hits, tool("search", query=question)["memories"], *answers):
            assert {each["pack"] for each in found} == {"Air"}
        for context in (rest("context"), tool("context", topic=question)):
            assert context["text"].startswith("<pack_memory>")
        assert api.delete(f"/api/v1/memories/{hits[0]['id']}").status_code == 404
        mem0 = api.post(
            "/v3/memories/search/",
            json={"query": question, "filters": {"user_id": "me"}},
            headers={"Authorization": f"Token {token}"},
        )
        assert mem0.json()["results"] == []
