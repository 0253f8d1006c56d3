"""The Record page in Chromium, with a fake microphone that plays speech, against a running hub."""

import time
import wave
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect, sync_playwright

from lapel import Memory
from lapel.memory import IntervalKind
from lapel_edge.service.hub import running_hub
from lapel_edge.spool.clock import Clock
from lapel_edge.web.logins import HubLogins
from tests.support.browsers import OFFLINE, PHONE, fits
from tests.support.hubs import DAY, pcm, said, turns
from tests.support.spoken import line, talk

HOUR = 3600
SLOW = 3 * HOUR
"""By how much the browser's clock is behind the hub's."""
SECOND_LINE = 1 + len(line("passport")) / 16000 + 4
"""Seconds into the microphone's sound, which starts anew with each recording."""
WRONG_CLOCK = "{ const now = Date.now; Date.now = () => now() + Number(localStorage.wrong ?? 0); }"


@pytest.fixture(scope="module")
def browser(chromium, tmp_path_factory):
    sound = tmp_path_factory.mktemp("microphone") / "speech.wav"
    with wave.open(str(sound), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(pcm(talk(1, "passport", 4, "sister", 60)))
    fake = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={sound}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE, *fake])


@pytest.fixture
def memory(home):
    with Memory.open(home) as memory:
        yield memory


@pytest.fixture
def hub(memory):
    memory.store.clock = lambda: moment(true_time())
    with running_hub(memory, port=0, clock=Clock(wall=true_time, synchronised=lambda: True)) as hub:
        yield hub


@pytest.fixture
def page(browser, hub, memory):
    context = browser.new_context(
        viewport={"width": PHONE, "height": 780}, permissions=["microphone"], has_touch=True
    )
    faults = []
    context.on("weberror", lambda error: faults.append(str(error.error)))
    page = context.new_page()
    page.goto(HubLogins(memory).login_link(hub.url))
    page.get_by_role("link", name="Record", exact=True).click()
    page.evaluate("navigator.serviceWorker.ready.then(() => null)")
    expect(page.get_by_text("Connected to your hub")).to_be_visible()
    yield page
    context.close()
    assert faults == []


def wait_until_recorded(page, seconds):
    """Returns when the microphone last opened."""
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    began = true_time()
    page.wait_for_timeout(seconds * 1000)
    return began


def true_time():
    return time.time() + SLOW


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def test_speech_arrives_once_through_an_outage_a_reload_a_resend_and_a_mute(page, hub, memory):
    page.context.set_offline(True)
    page.reload()
    expect(page.get_by_text("Your hub is out of reach", exact=True)).to_be_visible()
    page.get_by_role("button", name="Record", exact=True).click()
    first = wait_until_recorded(page, SECOND_LINE + 4)
    page.reload()
    second = wait_until_recorded(page, SECOND_LINE + 4)
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("of sound is waiting on this device")).to_be_visible()
    assert fits(page)
    memory.coverage.mute_range(moment(first + 5.5 - HOUR), moment(first + 5.5))
    # The hub stores each batch, and the page is told once that it did not.
    page.evaluate("""() => {
        const seen = new Set(), status = Object.getOwnPropertyDescriptor(
            XMLHttpRequest.prototype, "status").get;
        Object.defineProperty(XMLHttpRequest.prototype, "status", { get() {
            const isNew = this.responseURL.includes("/audio") && !seen.has(this.responseURL);
            seen.add(this.responseURL);
            return (this.lost ||= isNew) ? 0 : status.call(this);
        } });
    }""")
    sent = []
    page.on("request", lambda request: "/record/audio" in request.url and sent.append(request.url))
    page.context.set_offline(False)
    expect(page.get_by_text("All that you recorded is on your hub")).to_be_visible(timeout=90_000)
    assert len(sent) == 2 * len(set(sent))
    hub.drain()

    heard = sorted(turns(memory), key=lambda turn: turn.at)
    assert (said(memory).count("passport"), said(memory).count("chicago")) == (1, 2)
    expected = [first + SECOND_LINE, second + 1, second + SECOND_LINE]
    assert [turn.at.timestamp() for turn in heard] == pytest.approx(expected, abs=2)


@pytest.mark.parametrize(
    ("at_last_contact", "while_recording", "when_sending", "reloads"),
    [
        (-3, -3, -3, True),
        (5, 5, 5, False),
        (5, 5, 0, False),
        (-3, -3, 0, True),
        (0, 5, 5, True),
        (0, -3, -3, False),
        (0, 5, 0, False),
    ],
)
def test_a_take_gets_its_true_time_however_the_clock_is_wrong_or_set(
    page, at_last_contact, while_recording, when_sending, reloads
):
    page.add_init_script(WRONG_CLOCK)
    page.goto(page.url.replace("/record", "/settings"))
    read = """async (hours) => {
        localStorage.wrong = hours * 3600e3;
        await (await import("/static/sender.js")).hubState();
    }"""
    page.evaluate(read, at_last_contact)
    page.evaluate("hours => localStorage.wrong = hours * 3600e3", while_recording)
    stamp = page.evaluate("import('/static/clock.js').then((clock) => clock.stamp(Date.now()))")
    truth = true_time()
    if reloads:
        page.reload()
    page.evaluate(read, when_sending)
    at = page.evaluate("async (s) => (await import('/static/clock.js')).trueTime(s)", stamp)
    assert at / 1000 == pytest.approx(truth, abs=2)


def test_the_pages_install_and_the_phone_keeps_no_memory(page, hub, memory):
    memory.add("I keep my passport in the zanzibar suitcase.")
    for path in ("/", "/timeline", "/search?q=passport", "/record"):
        page.goto(hub.url + path)
    manifest = page.context.new_cdp_session(page).send("Page.getAppManifest")
    assert manifest["errors"] == [] and "share_target" in manifest["data"]
    kept = page.evaluate("""async () => {
        const cache = await caches.open((await caches.keys())[0]);
        const text = async (key) => (await cache.match(key)).text();
        const read = async (key) => [new URL(key.url).pathname, await text(key)];
        return Object.fromEntries(await Promise.all((await cache.keys()).map(read)));
    }""")
    assert [path for path in kept if not path.startswith("/static/")] == ["/record/offline"]
    assert "zanzibar" not in str(kept) and "csrf" not in kept["/record/offline"]
    page.context.clear_cookies()
    page.reload()
    expect(page.get_by_role("link", name="Log in")).to_be_visible()


def test_files_wait_through_a_reload_and_each_gets_a_result(page, memory):
    files = {
        "<b>lease.txt": b"The rent for the flat is due on the first of the month.",
        "talk.txt": b"Ana: Is the ferry on time?\nBen: It leaves at nine.\nAna: Good, thanks.\n",
        "broken.mp3": b"<html>Not found</html>",
        "hallway.jpg": (DAY / "hallway-1.jpg").read_bytes(),
    }
    page.context.set_offline(True)
    page.get_by_label("Add files").set_input_files(
        [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
    )
    expect(page.get_by_text("Waiting on this device", exact=True)).to_have_count(4)
    page.reload()
    page.context.set_offline(False)
    expect(page.locator("[data-state=done]")).to_have_count(3, timeout=120_000)
    expect(page.locator("[data-state=failed]")).to_contain_text("broken.mp3")
    expect(page.get_by_role("listitem").filter(has_text="talk.txt")).to_contain_text("3 turns")
    assert fits(page) and page.locator("b").count() == 0
    page.get_by_role("listitem").filter(has_text="<b>lease").get_by_role("link").click()
    expect(page.get_by_text("rent for the flat").first).to_be_visible()


def test_what_is_shared_waits_for_the_owner_to_confirm_it(page, memory):
    page.evaluate("""() => {
        const form = Object.assign(document.createElement("form"), {
            method: "post", action: "/record/share", enctype: "multipart/form-data" });
        const input = document.createElement("input");
        Object.assign(input, { type: "file", name: "files" });
        const chosen = new DataTransfer();
        chosen.items.add(new File(["The boiler is serviced in May."], "boiler.txt"));
        input.files = chosen.files;
        form.append(input);
        document.body.append(form);
        form.submit();
    }""")
    expect(page.get_by_text("Shared with Lapel")).to_be_visible()
    assert not list(memory.records("resource"))
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator("[data-state=done]")).to_contain_text("boiler.txt", timeout=60_000)
    assert list(memory.records("resource"))


def test_a_dropped_file_is_taken_in(page):
    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["The boiler is serviced in May."], "boiler.txt"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }""")
    expect(page.locator("[data-state=done]")).to_contain_text("boiler.txt", timeout=60_000)


def test_an_interruption_as_by_a_locked_screen_is_told_and_becomes_a_gap(page, memory):
    page.evaluate("""() => { AudioContext = class extends AudioContext {
        constructor(options) { super(options); window.sound = this; }
    } }""")
    page.get_by_role("button", name="Record", exact=True).click()
    wait_until_recorded(page, 1)
    page.evaluate("sound.suspend()")
    since = true_time()
    page.wait_for_timeout(4000)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    until = true_time()
    expect(page.get_by_text("went unrecorded")).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("All that you recorded is on your hub")).to_be_visible()
    (gap,) = memory.coverage.within(IntervalKind.MISSED)
    assert [gap.since.timestamp(), gap.until.timestamp()] == pytest.approx([since, until], abs=2)
