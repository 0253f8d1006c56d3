"""Real Chromium, and real servers for it to visit."""

import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn
from playwright.sync_api import Error, expect, sync_playwright

PHONE, DESKTOP = 360, 1280
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def chromium(unavailable):
    return shutil.which("chromium") or unavailable("chromium is not on PATH")


@pytest.fixture(scope="module")
def browser(chromium, unavailable):
    """Not for the session: while Playwright runs, no test in this thread can use `asyncio.run`."""
    with sync_playwright() as playwright:
        try:
            launched = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        except Error as error:
            unavailable(f"{chromium} does not start: {error.message.splitlines()[0]}")
        yield launched


@contextmanager
def _serving(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
    # The socket listens already, so a request waits for the server to start.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def serve_app():
    """Call with an app, to get its address."""
    with ExitStack() as servers:
        yield lambda app: servers.enter_context(_serving(app))


@pytest.fixture
def site(app, serve_app):
    return serve_app(app)


@pytest.fixture
def open_page(browser, serve_app):
    """Call with an address, such as a login link, to get a page with cookies of its own.

    The test fails if the page reports an error or asks another host. `statuses` are those that it
    expects of a refused form, which Chromium also reports. The rest goes to `new_context`.
    """
    faults, contexts = [], []

    def open_page(url, width=DESKTOP, statuses=(), **options):
        origin = "/".join(url.split("/")[:3])

        def on_console(message):
            expected = any(f"a status of {status} " in message.text for status in statuses)
            if message.type == "error" and not expected:
                faults.append(f"{message.text} at {message.location['url']}")

        def on_request(request):
            if not request.url.startswith(f"{origin}/"):
                faults.append(f"asked for {request.url}")

        context = browser.new_context(viewport={"width": width, "height": 800}, **options)
        contexts.append(context)
        context.on("console", on_console)
        context.on("request", on_request)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        page = context.new_page()
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def follow(page, name, role="link"):
    """Click the first link or button of that name. The next page must not scroll sideways."""
    page.get_by_role(role, name=name).first.click()
    page.wait_for_load_state()
    assert fits(page)


def poll(page):
    """What the script does when its tab comes back, so that no test waits for its timer."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def tab_to(page, locator):
    """Press Tab until it has the focus."""
    locator.wait_for()
    for _ in range(150):
        if locator.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard does not reach {locator}")
