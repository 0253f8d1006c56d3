"""Two hubs and a cloud exchange a pack, an update and a withdrawal."""

import gzip
import json
import shutil
from datetime import timedelta

import httpx
import jwt
import pyrage
import pytest

from lapel import InputError, Memory, SyncError, Turn
from lapel.maintenance.repair.repair import repair
from lapel.packs import hosting
from lapel.packs.choice import Choice
from lapel.packs.format import MAX_FILE_BYTES
from lapel.sync.pairing import Proof
from lapel.sync.quota import Limits
from lapel_cloud.accounts import packs as hosted
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.uplink.packs import EVERY, CloudPacks
from tests.lapel.maintenance.test_repair import pages_of, spoil
from tests.lapel_cloud.backups.test_backups import back_up, database, new_key, restore
from tests.support.clouds import join
from tests.support.forensics import hub_pages

__all__ = ["database"]

RECIPE = "To make flapjacks, first melt the butter. Then stir in the oats. Finally bake them."
PRIVATE = ("ottoline", "48213", "sertraline", "zanzibar", "quokka")


@pytest.fixture
def ana(cloud, memory):
    join(cloud, memory, "ana")
    return memory


@pytest.fixture
def ben(cloud, tmp_path):
    with Memory.open(tmp_path / "ben") as memory:
        join(cloud, memory, "ben")
        yield memory


def host(maker, reader, title="Recipes", publish=False):
    draft = maker.packs.draft(title, Choice(), to=[reader.packs.key], maker="Ana")
    made, file = maker.packs.create(draft)
    return CloudPacks(maker).host(made, file, publish=publish), file


def plain_text(file, reader):
    identity = json.loads(reader.state.get("pack/keys"))["identity"]
    signed = gzip.decompress(pyrage.decrypt(file, [pyrage.x25519.Identity.from_str(identity)]))
    return jwt.api_jws.decode(signed, options={"verify_signature": False}).lower()


def in_the_directory(cloud):
    database = cloud.directory.database
    return repr([database.rows(f"SELECT * FROM {table}") for table in database.tables()]).lower()


def test_a_pack_an_update_and_a_withdrawal_carry_no_private_word(cloud, ana, ben, lapel, tmp_path):
    ana.set_name("Ottoline")
    for note in (RECIPE, "The door code is 48213.", "I take sertraline for my depression."):
        ana.add(note)
    ana.make_private(ana.add("The surprise trip is to Zanzibar.")[0].id)
    ana.add(Turn("I once smuggled a quokka.", "Carl"))
    (jam,) = ana.add("The damson jam is in the cellar.")
    file = tmp_path / "Recipes.pack"

    made = lapel("pack", "create", file, "--to", ben.packs.key, "--publish", "--yes", "--json").json
    inbox = CloudPacks(ben)
    (listed,) = inbox.published()
    assert (listed.id, listed.title, listed.signer) == (made["id"], "Recipes", ana.packs.signer)
    inbox.subscribe(inbox.open(listed.id, "Ana"), None)
    assert "damson" in ben.search("damson jam")[0].text
    first = plain_text(file.read_bytes(), ben)

    ana.forget(jam.id)
    ana.add("The quince paste is in the pantry.")
    assert lapel("pack", "list", "--json").json[0]["gone"]
    assert lapel("pack", "create", file, "--again", "--yes", "--json").json["edition"] == 2
    inbox.tick()
    assert ben.packs.named("Ana").edition == 1
    later = ben.now() + EVERY + timedelta(seconds=1)
    ben.store.clock = lambda: later
    inbox.tick()
    assert ben.packs.named("Ana").edition == 2
    assert b"quince" in hub_pages(ben.home) and b"damson" not in hub_pages(ben.home)

    uplink.sync(ben)
    assert not cloud.directory.memory("ben").records()
    assert not [
        word for word in ("flapjack", "quince", *PRIVATE) if word in in_the_directory(cloud)
    ]
    for text in (first, plain_text(file.read_bytes(), ben), hub_pages(ben.home)):
        assert b"flapjack" in text and not [word for word in PRIVATE if word.encode() in text]

    assert "cannot recall" in lapel("pack", "withdraw", "Recipes", "--yes").out
    inbox.fetch_all()
    assert "withdrawn" in ben.packs.named("Ana").subscription.problem
    assert ben.search("quince") and not inbox.published()
    assert not cloud.directory.database.rows("SELECT 1 FROM packs")
    with pytest.raises(SyncError, match="withdrawn"):
        inbox.open(listed.id)

    ben.packs.remove("Ana")
    assert b"flapjack" not in hub_pages(ben.home)


def test_only_its_maker_changes_a_hosted_pack_and_no_old_edition_returns(cloud, ana, ben):
    ana.add(RECIPE)
    old, old_file = host(ana, ben)
    new, new_file = host(ana, ben)
    assert not CloudPacks(ben).published() and "recipes" not in in_the_directory(cloud)
    with pytest.raises(SyncError, match="newer edition"):
        CloudPacks(ana).host(old, old_file, publish=False)

    def post(path, purpose, hub=ben):
        proof = Proof.of(hub.sync.pairing().channel, purpose)
        body = dict(proof) | {"id": new.id, "serial": new.serial}
        return httpx.post(cloud.url + path, json=body, trust_env=False).status_code

    assert post(hosting.WITHDRAW_PATH, hosting.withdrawing(new.id, new.serial)) == 404
    assert post(hosting.WITHDRAW_PATH, hosting.fetching(new.id), ana) == 410
    assert post(hosting.FETCH_PATH, "another purpose") == 410
    CloudPacks(ana).withdraw("Recipes")
    with pytest.raises(SyncError, match="withdrawn"):
        CloudPacks(ana).host(new, new_file, publish=False)


def test_a_cloud_cannot_pass_off_another_pack_or_an_older_edition(cloud, ana, ben):
    ana.add(RECIPE)
    (_, older), (made, _), (_, other) = host(ana, ben), host(ana, ben), host(ana, ben, "Other")
    inbox = CloudPacks(ben)
    inbox.subscribe(inbox.open(made.id), None)
    for file, problem in ((older, "older"), (other, "another pack"), (older[:-1], "damaged")):
        sql = "UPDATE packs SET file = ?, serial = serial + 1 WHERE id = ?"
        cloud.directory.database.run(sql, file, made.id)
        inbox.fetch_all()
        (pack,) = ben.packs.all()
        assert pack.edition == 2 and problem in pack.subscription.problem
    with pytest.raises(InputError):
        inbox.open("../etc")


def test_hosting_is_limited_and_ends_with_the_account(cloud, ana, ben, monkeypatch):
    monkeypatch.setattr(hosted, "MOST_PACKS", 1)
    ana.add(RECIPE)
    host(ana, ben)
    with pytest.raises(SyncError, match="withdraw one"):
        host(ana, ben, "Second")
    quota = cloud.directory.memory("ana").quota
    quota.set_limits(Limits(megabytes=1))
    quota.make_room(999_900)
    with pytest.raises(SyncError, match="no room"):
        host(ana, ben)
    cloud.directory.delete_account("ana")
    assert not cloud.directory.database.rows("SELECT 1 FROM packs")


@pytest.mark.parametrize("kind", ["embedded", "postgresql"])
def test_a_restored_cloud_hosts_what_was_not_withdrawn(kind, data, database, memory):
    url = database(kind)
    memory.add(RECIPE)
    with running_cloud(data, database=url) as cloud:
        join(cloud, memory, "ana")
        (kept, file), _ = (host(memory, memory, title, True) for title in ("Kept", "Withdrawn"))
        key, path = new_key(data, url), back_up(data, url=url)
        CloudPacks(memory).withdraw("Withdrawn")
    shutil.rmtree(data)
    restore(path, data, key, "--replace", url=(url := database(kind)))
    with Directory(data, database=url) as directory:
        packs = hosted.HostedPacks(directory)
        assert [each.title for each in packs.published()] == ["Kept"]
        assert (packs.newer_than(kept.id, 0), packs.newer_than(kept.id, kept.serial)) == (
            file,
            None,
        )


def test_a_file_of_the_largest_size_reaches_the_cloud_and_comes_back(cloud, ana, ben):
    ana.add(RECIPE)
    made, file = ana.packs.create(ana.packs.draft("Large", Choice(), to=[ben.packs.key]))
    largest = file.ljust(MAX_FILE_BYTES, b"\xff")
    with pytest.raises(SyncError, match="at most"):
        CloudPacks(ana).host(made, largest + b"\xff", publish=False)
    CloudPacks(ana).host(made, largest, publish=False)
    with pytest.raises(InputError, match="damaged"):
        CloudPacks(ben).open(made.id)


def test_what_a_repair_lost_of_a_pack_is_fetched_again(cloud, ana, tmp_path):
    ana.add([f"Jar {n} holds damson jam." for n in range(12)])
    with Memory.open(home := tmp_path / "ben") as ben:
        join(cloud, ben, "ben")
        inbox, key = CloudPacks(ben), ben.packs.key
        whole = inbox.subscribe(inbox.open(host(ana, ben)[0].id), None).records
    spoil(home, pages_of(home, "pack_entries")[-1])
    assert repair(home, None).lost.tables == ["pack_entries"]
    with Memory.open(home) as ben:
        assert ben.packs.key == key and 0 < len(ben.search("damson jam", 50)) < whole
        CloudPacks(ben).fetch_all()
        assert len(ben.search("damson jam", 50)) == whole


def test_a_maker_is_warned_for_as_long_as_the_cloud_hosts_what_was_forgotten(ana, ben):
    ana.add(RECIPE)
    (jam,) = ana.add("The damson jam is in the cellar.")
    host(ana, ben)
    ana.forget(jam.id)
    only_a_file, _ = ana.packs.create(ana.packs.draft("Recipes", Choice(), to=[ben.packs.key]))
    assert ana.packs.gone_from(only_a_file)
    assert not ana.packs.gone_from(host(ana, ben)[0])
