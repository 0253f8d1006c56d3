import html
import re

import pytest
from fastapi.testclient import TestClient

from lapel.types.inputs import Document, Sighting, Turn
from lapel_web import login_url
from lapel_web.views import timeline

LISTS = ["/", "/timeline", "/knowledge", "/procedures", "/resources"]
MARKUP = '"><img src=x onerror=alert(1)>'


@pytest.fixture
def visit(app, logins):
    """Opens a login link in a new client."""

    def visit(name):
        client = TestClient(app, headers={"Accept": "text/html"})
        assert client.get(login_url("", logins.link(name))).url.path == "/"
        return client

    return visit


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def test_pages_need_a_session_and_the_api_a_token(app, visit):
    stranger = TestClient(app, headers={"Authorization": "Bearer sam"})
    for path in [
        *LISTS,
        "/search?q=a",
        "/memories/0123",
        "/moments/0123",
        "/pulse",
        "/commitments",
    ]:
        assert "lapel cloud login-link NAME" in words(stranger.get(path))
    assert stranger.get("/docs").status_code == 404
    assert visit("sam").get("/api/v1/memories").status_code == 401


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_link_sets_a_guarded_cookie_once(app, logins, scheme):
    link = login_url(f"{scheme}://testserver/", logins.link("sam"))
    cookie = TestClient(app).get(link, follow_redirects=False).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    assert ("; Secure" in cookie) == (scheme == "https")
    again = TestClient(app).get(link)
    assert again.status_code == 403 and "set-cookie" not in again.headers
    assert "lapel cloud login-link NAME" in again.text


def test_logging_out_takes_the_form_of_that_session(visit, logins):
    sam, kim = visit("sam"), visit("kim")
    own, other = (re.search(r'"csrf" value="(\w+)"', c.get("/").text)[1] for c in (sam, kim))
    assert sam.get("/logout").status_code == 405
    for form in ({}, {"csrf": other}, {"csrf": "é"}):
        assert sam.post("/logout", data=form).status_code == 403
    assert sam.post("/logout", data={"csrf": own}).url.path == "/login"
    assert [account.name for account in logins.sessions.values()] == ["kim"]


def test_nothing_is_cached_or_referred_and_errors_are_pages(visit):
    sam = visit("sam")
    statuses = {"/": 200, "/memories/0": 404, "/moments/0": 404, "/episodic?only=x": 400}
    for path, status in statuses.items():
        response = sam.get(path)
        assert response.status_code == status and "<h1>" in response.text
        assert response.headers["cache-control"] == "no-store"
        assert response.headers["referrer-policy"] == "no-referrer"
        assert "default-src 'none'" in response.headers["content-security-policy"]


def test_an_empty_account_is_told_what_to_do_and_sees_no_other(visit, day, memory):
    kim = visit("kim")
    for path in LISTS:
        assert "Nothing here yet" in words(kim.get(path)) and "lapel sync" in kim.get(path).text
    assert "Nothing matches" in words(kim.get("/search?q=passport"))
    assert kim.get(f"/memories/{memory.records()[0].id}").status_code == 404


def test_the_timeline_is_in_local_time(visit, day):
    sam = visit("sam")
    text = words(sam.get("/timeline"))
    assert re.search("Tuesday 3 March 2026 .* 16:30 Pool closed.* 14:30 To make tea", text)
    assert "You, Ben Waiting to be read You I keep my passport in the desk drawer. Ben Ana" in text
    promised = words(sam.get("/timeline?only=commitment"))
    assert re.search("To-do You Was due .*4 Mar", promised) and "passport" not in promised


def test_earlier_pages_keep_the_filter_and_lose_nothing(visit, day, memory, monkeypatch):
    monkeypatch.setattr(timeline, "PAGE_SIZE", 2)
    sam = visit("sam")
    pages = [sam.get("/timeline?only=utterance")]
    while earlier := re.search(r'rel="next" href="([^"]+)"', pages[-1].text):
        pages.append(sam.get(html.unescape(earlier[1])))
    seen = "".join(page.text for page in pages)
    assert len(pages) == 3 and "Pool closed" not in seen
    turns = [each for each in memory.records() if each.event_type == "utterance"]
    assert [seen.count(f'id="m-{turn.id}"') for turn in turns] == [0, 1, 1, 1, 1, 1]


def test_today_recaps_the_day_and_leads_to_each_kind(visit, day):
    sam = visit("sam")
    page = sam.get("/")
    assert re.search("With Ben Conversations .* New facts .*Lisbon", words(page))
    kinds = page.text.partition('id="kinds"')[2].partition("</nav>")[0]
    shown = [words(sam.get(path)) for path in re.findall(r'href="([^"]+)', kinds)]
    for expected, text in zip(("slides", "Lisbon", "leaves", "Pool closed"), shown, strict=True):
        assert expected in text


def test_each_memory_leads_to_the_moment_that_it_came_from(visit, day, memory):
    (passage,) = memory.add_document(Document("Rent is due on the third.", "Flat lease"))
    sam = visit("sam")
    for record in memory.records(outdated=True):
        page = sam.get(f"/moments/{record.id}")
        if passage.id in (record.id, *(source.id for source in record.sources)):
            assert page.url.path == f"/memories/{record.id}"
        else:
            moment = page.url.params["moment"]
            assert moment in ([source.id for source in record.sources] or [record.id])
            assert f'id="m-{moment}"' in page.text


def test_a_long_document_is_listed_once(visit, memory):
    memory.add_document(Document("Rent is due on the third of the month.\n\n" * 60, "Flat lease"))
    assert words(visit("sam").get("/resources")).count("Flat lease") == 1


def test_search_filters_by_kind(visit, day):
    text = words(visit("sam").get("/search?q=tea&kind=resource")).partition("Closest memories")[2]
    assert "Pool closed" in text and "leaves" not in text


def test_placeholders_are_explained(visit, memory):
    (turn,) = memory.add(Turn("Ask [me] about [forgotten] and [vault: door code]", "Ben"))
    text = words(visit("sam").get(f"/memories/{turn.id}"))
    assert "[" not in text
    for explanation in ("Your name stayed", "erased for good", "The door code stayed on your hub"):
        assert explanation in text


def test_every_page_keeps_markup_as_text_and_secrets_out(visit, day, memory):
    memory.add([Turn(f"I like {MARKUP}", MARKUP, ref=MARKUP), Turn(f"[vault: {MARKUP}]")])
    memory.add_document(Document(f"{MARKUP} is due.\n\n" * 60, MARKUP, ref=MARKUP))
    memory.see([Sighting(MARKUP)])
    for kind in ("semantic", "procedural"):
        memory.edit(memory.records(kind)[0].id, f"{MARKUP}\n1. {MARKUP}")
    sam = visit("sam")
    each = [f"/memories/{record.id}" for record in memory.records(outdated=True)]
    for path in [
        *LISTS,
        *each,
        "/commitments",
        f"/search?q=a&speaker={MARKUP}",
        f"/search?q={MARKUP}",
        "/search?q=door+code",
    ]:
        response = sam.get(path)
        assert "4821" not in words(response) and "<img src=x" not in response.text, path
    assert "<img src=x" not in sam.get(f"/search?q=a&kind={MARKUP}").text


@pytest.mark.parametrize("path", ["/knowledge", "/procedures"])
def test_what_an_empty_page_suggests_fills_it(visit, memory, path):
    sam = visit("sam")
    memory.add(re.search(r'lapel remember "(.+?)"', words(sam.get(path)))[1])
    assert "Nothing here yet" not in words(sam.get(path))
