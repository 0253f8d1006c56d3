import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from lapel_web import login_url

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser(unavailable):
    if not (chromium := shutil.which("chromium")):
        unavailable("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def site(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
    # The socket listens already, so a request waits for the server to start.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def log_in(browser, site, logins):
    """Opens Sam's login link. No page may then report an error or ask another host."""
    errors, requests = [], []
    with browser.new_context() as context:
        context.on("console", lambda message: message.type == "error" and errors.append(message))
        context.on("request", lambda request: requests.append(request.url))

        def log_in(width):
            page = context.new_page()
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(login_url(site, logins.link("sam")))
            return page

        yield log_in
    assert errors == []
    assert all(url.startswith(f"{site}/") for url in requests)


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_browsing_on_a_laptop(day, log_in, site):
    page = log_in(1280)
    follow(page, "Timeline")
    expect(page.locator(".transcript .chip")).to_have_text("door code")
    follow(page, "How-tos")
    expect(page.locator(".steps li")).to_contain_text(["boil the water", "leaves", "three minutes"])
    follow(page, "Facts")
    expect(page.locator("main")).not_to_contain_text("Porto")
    follow(page, "With retired facts")
    follow(page, "Ana lives in Porto")
    expect(page.locator(".heading")).to_contain_text("Retired 3 Mar 2026")
    expect(page.locator("section", has_text="Replaced by")).to_contain_text("Lisbon")
    expect(page.locator("mark")).to_contain_text("Ana lives in Porto")

    page.get_by_role("button", name="Log out").click()
    expect(page).to_have_url(f"{site}/login")
    page.goto(site)
    expect(page.locator("h1")).to_have_text("Log in with a link")


def test_asking_on_a_phone(day, memory, log_in):
    markup = f"<script>alert(1)</script> <b>{'wide' * 40}</b>"
    memory.add(markup)
    page = log_in(360)
    page.get_by_role("searchbox").fill("Where is my passport?")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Answer")).to_contain_text("desk drawer")
    follow(page, "Source:")
    expect(page.locator("h1")).to_contain_text("desk drawer")

    follow(page, "Timeline")
    follow(page, markup)
    expect(page.locator("h1")).to_have_text(markup)
    expect(page.locator("script, b")).to_have_count(0)
