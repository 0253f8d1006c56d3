"""Knowledge, and single memories."""

import html
import re
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from lapel.types.inputs import Document, Turn
from lapel.types.kinds import EntityType, Fact, Kind
from lapel.types.records import Record
from lapel_cloud.accounts.directory import Directory
from lapel_web import Account, login_url
from lapel_web.pages import memory_detail
from lapel_web.pages.history import difference, history_rows
from tests.support.browsers import DESKTOP, PHONE, fits, follow, tab_to
from tests.support.replicas import NOON

LISTS = ["/knowledge", "/people", "/graph", "/procedures", "/resources"]
NAMES = [
    "..",
    "AC/DC",
    "a/../b?c#d%2F",
    '"><img src=x onerror=alert(1)>',
    "Wolfgang Maximilian von Hohenzollern-Sigmaringen",
    "W" * 40,
    "東京都立産業技術研究センター本部の山田太郎",
    "محمد عبد الله",
    *(f"Guest {number}" for number in range(7)),
]
STRAYS = """() => [...document.querySelectorAll('.graph svg')].filter(s => s.clientWidth).flatMap(svg => {
    const box = e => e.getBoundingClientRect();
    const within = (a, b) => a.left >= b.left && a.right <= b.right;
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const all = [...svg.querySelectorAll('rect, .edge text')];
    return [
        ...all.filter(a => !within(box(a), box(svg)) || all.some(b => a != b && meet(box(a), box(b)))),
        ...[...svg.querySelectorAll('.node text')].filter(t => !within(box(t), box(t.parentNode.querySelector('rect')))),
    ].map(e => e.parentNode.textContent);
})"""  # noqa: E501


@pytest.fixture
def visit(app, logins):
    def visit(name="sam"):
        client = TestClient(app, headers={"Accept": "text/html"})
        client.get(login_url("", logins.link(name)))
        client.csrf = re.search(r'"csrf" value="(\w+)"', client.get("/people").text)[1]
        return client

    return visit


@pytest.fixture
def enter(open_page, site, logins):
    def enter(path, width, **options):
        page = open_page(login_url(site, logins.link("sam")), width, **options)
        page.goto(site + path)
        return page

    return enter


@pytest.fixture
def crowd(memory):
    person = EntityType.PERSON
    for name in NAMES:
        fields = Fact("me", "contact", name, aspect=name, subject_type=person, object_type=person)
        memory.store.put(Record(kind=Kind.SEMANTIC, text=f"I know {name}", fields=fields, at=NOON))


def words(response, status=200):
    assert response.status_code == status
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def press(page, name, role="link"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.press("Enter")
    assert fits(page)


def test_from_the_tree_to_a_person_who_is_then_forgotten(enter, day, memory):
    page = enter("/knowledge", PHONE)
    follow(page, "Home")
    follow(page, "Ana")
    expect(page.locator("section", has_text="Now").last).to_contain_text("Ana moved to Lisbon.")
    expect(page.locator("section", has_text="Before")).to_contain_text("Ana lives in Porto.")
    follow(page, "People")
    follow(page, "Ben")
    expect(page.locator("section", has_text="Conversations")).to_contain_text("You, Ben")
    page.get_by_role("checkbox", name="slides").click()
    expect(page.get_by_role("checkbox", name="slides")).to_be_checked()
    follow(page, "Forget this person")
    follow(page, "Show what would go", "button")
    expect(page.locator("main")).to_contain_text("Ana moved to Lisbon.")
    expect(page.locator("main")).to_contain_text("1 summary will be made again")
    expect(page.locator("main")).not_to_contain_text("passport")
    assert any(record.speaker == "Ben" for record in memory.records())
    follow(page, "Forget for good", "button")
    expect(page.get_by_role("status")).to_contain_text("Erased")
    assert not any("Ben" in record.speaker + record.text for record in memory.records())


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_graph_is_legible_and_recentres_by_keyboard(enter, crowd, width):
    page = enter("/graph", width)
    nodes = page.get_by_role("group").get_by_role("link")
    expect(nodes).to_have_count(13)
    assert page.evaluate(STRAYS) == [] and fits(page)
    follow(page, "More relations")
    expect(nodes).to_have_count(len(NAMES) - 12 + 1)
    assert page.evaluate(STRAYS) == []
    page.get_by_role("button", name="Show").focus()
    tab_to(page, nodes.last)
    press(page, f"{NAMES[6]}: You, {NAMES[6]}, {NAMES[6]}, 2 Mar 2026")
    expect(nodes).to_have_count(2)
    assert page.evaluate(STRAYS) == []
    press(page, "all that is known")
    expect(page.locator("h1")).to_have_text(NAMES[6])
    for name in NAMES[1:3] if width == PHONE else ():
        page.goto(re.sub("/people.*", "/people", page.url))
        page.locator(".portrait", has=page.get_by_text(name, exact=True)).click()
        expect(page.locator("h1")).to_have_text(name)


def test_a_memory_is_edited_restored_and_forgotten_by_keyboard(enter, day, memory):
    (fact,) = (each for each in memory.records("semantic") if "passport" in each.text)
    page = enter(f"/memories/{fact.id}", DESKTOP)
    press(page, "See the moment")
    assert "/timeline?day=2026-03-03" in page.url
    page.go_back()
    press(page, "Edit")
    page.get_by_label("Text").fill("I keep my passport in the blue folder.")
    press(page, "Save", "button")
    expect(page.locator("del")).to_have_text("desk drawer")
    expect(page.locator("ins")).to_have_text("blue folder")
    press(page, "Restore these words", "button")
    expect(page.locator("h1")).to_have_text(fact.text)
    press(page, "Forget")
    expect(page.locator("main")).to_contain_text("will lose some words")
    assert memory.get(fact.id)
    press(page, "Forget for good", "button")
    assert not any("passport" in record.text for record in memory.records())


def test_a_retired_fact_is_restored_and_a_commitment_ticked_off(enter, day, memory):
    page = enter("/people/Ana", PHONE, java_script_enabled=False)
    page.get_by_role("link", name="Ana lives in Porto.").click()
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("status")).to_have_text("Restored.")
    assert [f.object for f in memory.records("semantic") if f.subject == "Ana"] == ["Porto"]
    page.goto(re.sub("/memories.*", f"/memories/{memory.commitments()[0].id}", page.url))
    page.get_by_role("button", name="Tick it off").click()
    expect(page.get_by_role("button", name="Open it again")).to_be_visible()
    assert memory.commitments() == []


def test_both_facts_are_true(enter, day, memory):
    page = enter("/people/Ana", PHONE, java_script_enabled=False)
    page.get_by_role("link", name="Ana lives in Porto.").click()
    page.get_by_role("button", name="Both are true").click()
    expect(page.get_by_role("status")).to_have_text("Restored. Both facts hold.")
    assert len([f for f in memory.records("semantic") if f.subject == "Ana"]) == 2


def test_a_refused_edit_keeps_what_was_typed(visit, day, memory):
    sam, (recipe,) = visit(), memory.records("procedural")
    path = f"/memories/{recipe.id}"

    def save(text, version):
        return sam.post(f"{path}/edit", data={"csrf": sam.csrf, "text": text, "version": version})

    assert "The text is empty" in words(save(" ", 1), 400)
    memory.edit(recipe.id, "Tea\nPour")
    assert re.search("changed while.*Tea Pour.*Tea Stir", words(save("Tea\r\nStir", 1), 409))
    assert "Saved" in words(save("Tea\r\nStir", 2))
    assert memory.get(recipe.id).text == "Tea\nStir"
    assert "steps 0 to" in words(
        sam.post(f"{path}/restore", data={"csrf": sam.csrf, "step": 9}), 400
    )
    actions = [f"{path}/{each}" for each in ("edit", "restore", "forget")]
    for action in (*actions, "/forget", "/forget/rehearsal"):
        assert sam.post(action, data={"text": "x", "person": "Ana"}).status_code == 403
    assert "That is you" in words(sam.post("/forget", data={"csrf": sam.csrf, "person": "Me"}), 400)
    assert visit("kim").get(f"{path}/forget").status_code == 404


def test_a_document_is_listed_once_and_read_in_pages(visit, memory, monkeypatch):
    monkeypatch.setattr(memory_detail, "PAGE_SIZE", 2)
    passages = memory.add_document(Document("Rent is due on the third.\n\n" * 150, "Flat lease"))
    sam = visit()
    (path,) = re.findall(r'href="(/memories/\w+)"', sam.get("/resources").text)
    pages = [sam.get(path)]
    while more := re.search(r'rel="next" href="([^"]+)"', pages[-1].text):
        pages.append(sam.get(path + more[1]))
    numbers = re.findall(r"Passage (\d+)", "".join(page.text for page in pages))
    assert len(pages) > 1 and numbers == [str(at + 1) for at in range(len(passages))]
    assert f'href="{path}"' in sam.get(f"/memories/{passages[0].id}").text


def test_any_name_has_a_page_and_stays_text(visit, crowd, memory):
    sam = visit()
    paths = re.findall(r'portrait" href="([^"]+)"', sam.get("/people").text)
    # Unlike a server, the test client decodes a path twice.
    pages = [sam.get(html.unescape(path).replace("%25", "%2525")).text for path in paths]
    headings = (re.search("<h1.*><bdi>(.*)</bdi>", page)[1] for page in pages)
    assert sorted(map(html.unescape, headings)) == sorted(NAMES[1:])
    assert "<bdi>..</bdi>" in sam.get("/entities/..%20").text
    pages += [sam.get(f"/identity/{each.id}").text for each in memory.people.matching(NAMES[3])]
    pages += [sam.get(path).text for path in (*LISTS, "/knowledge?topic=other", "/people/me")]
    pages += [sam.get(path + NAMES[3]).text for path in ("/graph?name=", "/forget?person=")]
    pages += [sam.post("/forget/rehearsal", data={"csrf": sam.csrf, "person": NAMES[3]}).text]
    assert not any("<img src=x" in page for page in pages)


def test_what_an_empty_page_suggests_fills_it(visit, memory):
    sam = visit()
    shown = {path: words(sam.get(path)) for path in LISTS}
    for path, text in shown.items():
        assert "Nothing here yet" in text and "lapel sync" in text
        if said := re.search(r'lapel remember "(.+?)"', text):
            memory.add(said[1])
            assert "Nothing here yet" not in words(sam.get(path))
    assert re.search("Nothing is known by that name.* Ana", words(sam.get("/graph?name=Anna")))
    assert sam.get("/people/Nobody").status_code == 404


def test_every_link_leads_somewhere_in_a_cloud_on_postgresql(visit, logins, postgres_url, tmp_path):
    with Directory(tmp_path / "cloud", database=postgres_url) as directory:
        directory.add_account("lee")
        memory = directory.memory("lee")
        logins.accounts["lee"] = Account("lee", memory)
        memory.add(["My sister Ana lives in Porto.", Turn("I will call Ana tomorrow.", "Ben")])
        memory.add("Ana moved to Lisbon.")
        lee, seen, waiting = visit("lee"), set(), set(LISTS)
        ours = (
            r'href="(/(?:knowledge|people|identity|entities|graph|memories|forget)[^"]*|\?[^"]+)"'
        )
        while waiting:
            seen.add(path := waiting.pop())
            response = lee.get(path)
            assert response.status_code == 200, path
            links = map(html.unescape, re.findall(ours, response.text))
            waiting |= {path.partition("?")[0] * link.startswith("?") + link for link in links}
            waiting -= seen
        assert {"/people/Ben", "/entities/Porto", "/forget?person=Ana"} <= seen
        form = {"csrf": lee.csrf, "text": "The door code is 4821."}
        turn = next(each for each in memory.records() if each.event_type == "utterance")
        saved = words(lee.post(f"/memories/{turn.id}/edit", data=form | {"version": turn.version}))
        assert "masked and not kept" in saved and "4821" not in saved


@given(*[st.lists(st.sampled_from(["tea", "茶", " ", "\n", ".", "[me]", "[vault: PIN]"]))] * 2)
def test_a_difference_holds_both_texts_and_splits_no_placeholder(old, new):
    old, new = "".join(old[:50]), "".join(new[:50])
    runs = difference(old, new)
    assert "".join(run.text for run in runs if run.change != "added") == old
    assert "".join(run.text for run in runs if run.change != "removed") == new
    assert all(run.text.count("[") == run.text.count("]") for run in runs)


@pytest.mark.parametrize(
    ("reason", "why"),
    [
        ("changed elsewhere", " in the cloud or on another hub"),
        ("retired on a hub", " on a hub"),
        ("ticked off", ": ticked off"),
    ],
)
def test_history_says_where_a_synced_change_was_made(memory, reason, why):
    (turn,) = memory.add("The lake was cold.")
    (row,) = history_rows([replace(memory.history(turn.id)[0], reason=reason)])
    assert row.why == why
