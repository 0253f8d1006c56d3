import pytest
from playwright.sync_api import expect

from lapel import Memory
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
    press(reader, "All packs", "link")
    press(reader, "Check for new editions")
    expect(reader.locator("#added")).to_contain_text("withdrawn")
    reader.get_by_role("button", name=f"Remove {TITLE}").click()
    press(reader, "Yes, remove it")
    assert not ben.packs.all()
