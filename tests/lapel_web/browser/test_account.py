"""Logging in, Devices, Settings, the vault and unlocking, in real Chromium."""

import re
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from lapel import SyncError
from lapel.store.keys import KeyFile
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.spool.health import DeviceHealth, ServiceHealth
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_edge.web.unlock import Unlocker, unlock_app
from tests.support.browsers import DESKTOP, PHONE, fits, follow, tab_to
from tests.support.forms import PASSWORD


@pytest.fixture
def app(memory):
    return hub_app(memory, None, lambda: True)


def type_in(page, *entries):
    """From the field that has the focus, by keyboard alone, ending with Enter."""
    expect(page.locator("input:focus")).to_be_visible()
    for position, entry in enumerate(entries, 1):
        page.keyboard.insert_text(entry)
        page.keyboard.press("Enter" if position == len(entries) else "Tab")


def first_visit(open_page, link, width):
    page = open_page(link, width, statuses=[400, 403])
    assert fits(page)
    type_in(page, PASSWORD, PASSWORD)
    expect(page.get_by_role("button", name="Log out")).to_be_visible()
    return page


def unfold(page, name):
    page.locator("summary", has_text=name).click()


def test_by_keyboard_from_the_link_to_a_secret_and_a_token(memory, site, open_page):
    memory.add("The door code is 482193.")
    page = first_visit(open_page, HubLogins(memory).password_link(site), DESKTOP)
    page.goto(f"{site}/vault")
    tab_to(page, page.get_by_role("link", name="Reveal the door code"))
    page.keyboard.press("Enter")
    type_in(page, "not the password")
    expect(page.get_by_role("alert")).to_have_text("That is not your password.")
    assert "482193" not in page.content()
    type_in(page, PASSWORD)
    expect(page.locator("#secret")).to_have_text("482193")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("shown once")

    page.goto(f"{site}/settings")
    tab_to(page, page.locator("summary", has_text="Make a token"))
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    type_in(page, "laptop")
    headers = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
    assert httpx.get(f"{site}/api/v1/devices", headers=headers, trust_env=False).is_success
    follow(page, "Revoke laptop", "button")
    follow(page, "Yes, revoke it", "button")
    expect(page.get_by_role("status")).to_contain_text("revoked")

    expect(page.get_by_label("Your password, for the vault")).to_be_hidden()
    page.get_by_role("checkbox", name="The vault").check()
    page.get_by_label("Your password, for the vault").fill(PASSWORD)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert "482193" in Path(download.value.path()).read_text()


def test_on_a_phone_a_hub_is_paired_watched_and_revoked(memory, site, open_page, tmp_path):
    with running_cloud(tmp_path / "cloud") as cloud:
        cloud.directory.add_account("ana")
        account = first_visit(open_page, cloud.directory.password_link("ana", cloud.url), PHONE)
        follow(account, "Log out", "button")
        type_in(account, "ana", PASSWORD)
        follow(account, "Devices")
        follow(account, "Get a pairing code", "button")
        code = account.locator("#code").inner_text()
        expect(account.locator("#command")).to_have_text(f"lapel pair {cloud.url} {code}")

        hub = open_page(HubLogins(memory).login_link(site), PHONE, statuses=[400])
        follow(hub, "Devices")
        hub.get_by_label("Name").fill("pendant")
        hub.get_by_role("textbox", name=re.compile("^Address")).fill("nonsense")
        follow(hub, "Add the device", "button")
        expect(hub.get_by_role("alert")).to_be_visible()
        hub.get_by_role("textbox", name=re.compile("^Address")).fill("C0:FF:EE:00:00:01")
        follow(hub, "Add the device", "button")
        expect(hub.get_by_role("status")).to_contain_text("anyone nearby can listen in")
        unfold(hub, "Pair with a cloud")
        hub.get_by_label("The cloud’s address").fill(cloud.url)
        hub.get_by_label("Pairing code").fill(code)
        ServiceHealth(devices={"pendant": DeviceHealth(battery=17)}).save(memory)
        hub.get_by_label("What to call this hub").fill("Kitchen")
        follow(hub, "Pair", "button")
        expect(hub.get_by_text("Up to date")).to_be_visible()
        expect(hub.get_by_role("main")).to_contain_text(f"as {uplink.pairing(memory).name}")

        uplink.sync(memory)
        follow(account, "Done")
        for page in (hub, account):
            expect(page.get_by_role("img", name="Battery 17%")).to_be_visible()
        expect(account.get_by_text("Sync lag")).to_be_visible()
        follow(hub, "Remove pendant", "button")
        follow(hub, "Yes, remove it", "button")
        expect(hub.get_by_text("No devices yet")).to_be_visible()
        unfold(account, "Rename")
        account.get_by_label("Name").fill("<b>Hall")
        follow(account, "Save the name", "button")
        unfold(account, "Revoke this hub")
        follow(account, "Revoke <b>Hall", "button")
        expect(account.get_by_text("No hub is paired yet")).to_be_visible()

        with pytest.raises(SyncError):
            uplink.sync(memory)
        for path in ("/shared", "/devices"):
            hub.goto(site + path)
            expect(hub.get_by_role("main")).to_contain_text("has ended")
            assert not re.search("syncs with|Up to date|In the cloud", hub.inner_text("main"))
        unfold(hub, "Stop syncing")
        follow(hub, "Unpair this hub", "button")
        expect(hub.get_by_text("no longer paired")).to_be_visible()

        follow(account, "Settings")
        unfold(account, "Delete this account")
        account.get_by_label("Type the account’s name").focus()
        type_in(account, "ana", PASSWORD)
        expect(account.get_by_role("status")).to_contain_text("erased")
        assert cloud.directory.names() == {}
        account.close()  # or it may ask for its icon once the cloud has gone


def test_unlocking(home, serve_app, open_page):
    key_file = KeyFile.for_home(home)
    key_file.load_or_create("a long walk home")
    page = open_page(serve_app(unlock_app(latch := Unlocker(key_file))), PHONE)
    assert fits(page)
    type_in(page, "a long walk home")
    expect(page.get_by_role("heading")).to_have_text("Your hub is unlocked")
    assert latch.passphrase


def test_the_password_does_not_stay_in_the_form_after_a_vault_export(memory, site, open_page):
    memory.add("The door code is 482193.")
    page = first_visit(open_page, HubLogins(memory).password_link(site), DESKTOP)
    page.goto(f"{site}/settings")
    page.locator("[name=vault]").check()
    password = page.get_by_label("Your password, for the vault")
    password.fill(PASSWORD)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert "482193" in Path(download.value.path()).read_text()
    expect(password).to_have_value("")
