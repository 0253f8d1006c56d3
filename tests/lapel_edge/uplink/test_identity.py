"""Names, the end of a link, and clones, against a real cloud."""

import json
import shutil
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from lapel import InputError, Memory, SyncError
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.backup.restore import restore
from lapel.maintenance.backup.state import replace_recovery_key
from lapel.store.intervals import Interval, IntervalKind
from lapel.sync.hub import ended_ids, read_first
from lapel.sync.pairing import COPY, LOCATE, UNPAIR_PATH, Proof
from lapel_cloud.accounts.hubs import MOST_COPIES, NoCopyError, UnknownHubError
from lapel_cloud.cli import app as cloud_app
from lapel_cloud.service.manager import running_cloud
from lapel_edge import uplink
from lapel_edge.cli import app
from lapel_edge.uplink import LinkState
from lapel_edge.uplink.pairing_client import LinkEndedError, ask_for_copy
from tests.support.clouds import rest
from tests.support.replicas import turn


@pytest.fixture
def cloud(request, tmp_path):
    outside = getattr(request, "param", None)
    options = {}
    if outside:
        options["broker"] = request.getfixturevalue("mosquitto").url
    if outside == "postgres":
        options["database"] = request.getfixturevalue("postgres_url")
    with running_cloud(tmp_path / "cloud", **options) as cloud:
        cloud.directory.add_account("ana")
        yield cloud


in_every_cloud = pytest.mark.parametrize("cloud", [None, "mosquitto", "postgres"], indirect=True)


@pytest.fixture
def hub(cloud, memory):
    memory.store.put(turn("The ladder is in the shed"))
    pair(cloud, memory, name="Kitchen")
    uplink.sync(memory)
    return memory


@pytest.fixture
def copy_card(tmp_path_factory):
    def copy_card(memory):
        memory.store.database.empty_log()
        card = shutil.copytree(memory.home, tmp_path_factory.mktemp("card") / "hub")
        return stack.enter_context(closing(Memory.open(card)))

    with ExitStack() as stack:
        yield copy_card


@pytest.fixture
def lapel(home, monkeypatch):
    monkeypatch.setenv("LAPEL_HOME", str(home))
    return lambda *words: CliRunner().invoke(app, words, catch_exceptions=False).stdout


def pair(cloud, memory, account="ana", **options):
    return uplink.pair(memory, cloud.url, cloud.directory.invite(account), **options)


def hubs(cloud, account="ana"):
    return {each.name: each for each in cloud.directory.hubs.of(cloud.directory.id_of(account))}


def texts(memory):
    return {record.text for record in memory.records()}


def split(*cards):
    """Returns the card that became the copy."""
    for card in cards * 6:
        uplink.sync(card)
    [copy] = [each for each in cards if uplink.pairing(each).name.endswith("(copy)")]
    return copy


@pytest.mark.parametrize("deleted", [False, True])
def test_a_hub_says_that_its_link_has_ended(cloud, hub, lapel, deleted):
    if deleted:
        cloud.directory.delete_account("ana")
    else:
        cloud.directory.hubs.revoke(uplink.pairing(hub).hub)
    with pytest.raises(SyncError, match="no longer knows this hub"):
        uplink.sync(hub)
    status = json.loads(lapel("status", "--json"))
    assert (status["link"], status["sync_lag_seconds"]) == ("ended", None)
    assert "has ended" in lapel("status")
    assert json.loads(lapel("unpair", "--json"))["told"]
    assert uplink.held_back(hub) is None


def test_an_absent_cloud_ends_nothing_and_a_mistaken_one_not_for_good(memory, tmp_path):
    with running_cloud(tmp_path / "cloud") as cloud:
        cloud.directory.add_account("ana")
        pair(cloud, memory)
    ports = {"port": cloud.port, "mqtt_port": cloud.mqtt_port}
    with pytest.raises(SyncError, match="Cannot reach"):
        uplink.sync(memory)
    assert uplink.link_state(memory) is LinkState.PAIRED
    with running_cloud(tmp_path / "wrong", **ports), pytest.raises(LinkEndedError):
        uplink.sync(memory)
    assert uplink.link_state(memory) is LinkState.ENDED
    with running_cloud(tmp_path / "cloud", **ports):
        uplink.sync(memory)
    assert uplink.link_state(memory) is LinkState.PAIRED


def test_unpairing_loses_nothing_and_later_erasures_still_arrive(cloud, hub, lapel):
    first = uplink.pairing(hub).hub
    assert "stays in the cloud" in lapel("unpair")
    assert (hubs(cloud), uplink.pairing(hub)) == ({}, None)
    assert texts(hub) == texts(cloud.directory.memory("ana")) != set()
    hub.forget(hub.records()[0].id)
    cloud.directory.add_account("ben")
    for account in ("ben", "ana"):
        pair(cloud, hub, account)
        uplink.sync(hub)
    assert texts(cloud.directory.memory("ana")) == set()
    assert hubs(cloud, "ben") == {}
    assert first in hub.store.meta("sync_former_ids").split()


@pytest.mark.parametrize("then", ["unpair", "pair"])
def test_a_cloud_that_was_away_is_told_later(memory, tmp_path, then):
    with pytest.raises(SyncError, match="not paired"):
        uplink.unpair(memory)
    with running_cloud(tmp_path / "cloud") as cloud:
        cloud.directory.add_account("ana")
        first = pair(cloud, memory)
    assert not uplink.unpair(memory)
    assert uplink.link_state(memory) is LinkState.UNPAIRED
    with running_cloud(tmp_path / "cloud", port=cloud.port) as cloud:
        assert uplink.unpair(memory) if then == "unpair" else pair(cloud, memory)
        assert first.hub not in cloud.directory.hubs.ids()


@in_every_cloud
def test_pairing_again_leaves_no_ghost(cloud, hub):
    gap = Interval(hub.now() - timedelta(hours=1), hub.now(), "pendant", "out of range")
    hub.store.intervals.add(IntervalKind.MISSED, gap)
    uplink.sync(hub)
    new = pair(cloud, hub)
    uplink.sync(hub)
    assert {name: each.channel.hub for name, each in hubs(cloud).items()} == {"Kitchen": new.hub}
    told = cloud.directory.memory("ana").store.database.column("SELECT hub FROM stretches")
    assert told == [new.hub]


def test_pairing_with_another_cloud_tells_the_first(cloud, hub, tmp_path):
    with running_cloud(tmp_path / "other") as other:
        other.directory.add_account("ana")
        assert pair(other, hub).name == "Hub 1"
    assert hubs(cloud) == {}


def test_a_proof_serves_only_its_purpose(cloud, hub):
    proof = Proof.of(uplink.pairing(hub).channel, LOCATE)
    with rest(cloud.url, "none") as api:
        assert api.post(cloud.url + UNPAIR_PATH, json=proof.model_dump()).status_code == 410
    cloud.directory.hubs.pair(cloud.directory.invite("ana"), "here", 1, former=proof)
    with pytest.raises(UnknownHubError):
        cloud.directory.hubs.proven(proof, COPY)
    assert [*hubs(cloud)] == ["Kitchen", "Hub 1"]


def test_names_are_checked_and_lack_the_wearers(cloud, hub, tmp_path):
    code = cloud.directory.invite("ana")
    with Memory.open(tmp_path / "second") as second:
        second.set_name("Ana Ferreira")
        for bad in ("", "x" * 61, "a\x1b[2J", "\ud800", "kitchen"):
            with pytest.raises((InputError, SyncError), match="name"):
                uplink.pair(second, cloud.url, code, name=bad)
        assert uplink.pair(second, cloud.url, code, name="Ana's Pi").name == "[me]'s Pi"

    def run(*words):
        words = [*words, "--data", str(cloud.directory.data)]
        return CliRunner().invoke(cloud_app, words, catch_exceptions=False).stdout

    run("rename-hub", uplink.pairing(hub).hub, " Küche ")
    assert [each["name"] for each in json.loads(run("hubs", "--json"))] == ["Küche", "[me]'s Pi"]


def test_a_hub_shows_its_name(hub, lapel):
    assert "Kitchen" in lapel("status")


def test_a_hub_that_is_long_silent_is_not_running(cloud, hub):
    paired = hubs(cloud)["Kitchen"]
    report = cloud.directory.memory("ana").sync.reports()[paired.channel.hub]
    report = report.model_copy(update={"running": True})
    assert paired.state(report, report.at) == "running"
    assert paired.state(report, report.at + timedelta(hours=2)) == "silent"


@in_every_cloud
def test_one_of_two_clones_gets_its_own_identity_and_ends_with_the_other(cloud, hub, copy_card):
    shared, cards = uplink.pairing(hub), (hub, copy_card(hub))
    for number, card in enumerate(cards):
        card.store.put(turn(f"Card {number} was here"))
    copy = split(*cards)
    assert [*hubs(cloud)] == ["Kitchen", "Kitchen (copy)"]
    assert uplink.pairing(copy).key != shared.key
    assert shared.hub in copy.store.meta("sync_former_ids").split()
    for card in cards:
        assert (uplink.sync(card), uplink.held_back(card)) == (uplink.SyncReport(0, 0), None)
        assert len(texts(card)) == 3
    cloud.directory.hubs.revoke(shared.hub)
    assert hubs(cloud) == {}
    with pytest.raises(LinkEndedError):
        ask_for_copy(shared, "nonce", "somewhere/1")


@pytest.mark.parametrize("confirmed", [False, True])
@pytest.mark.parametrize("end", ["revoke", "unpair", "pair"])
def test_only_a_confirmed_copy_outlives_its_original(cloud, hub, end, confirmed):
    directory, original = cloud.directory, hubs(cloud)["Kitchen"]
    copy = directory.hubs.copy(original, "first", 1)
    second = directory.hubs.copy(directory.hubs.get(copy.hub), "second", 1)
    if confirmed:
        directory.hubs.confirm(copy.hub)
    if end == "revoke":
        directory.hubs.revoke(original.channel.hub)
    else:
        assert uplink.unpair(hub) if end == "unpair" else pair(cloud, hub)
    copies = {copy.hub, second.hub}
    assert directory.hubs.ids() & copies == (copies if confirmed else set())


def test_copies_are_bounded_and_a_request_makes_one(cloud, hub, copy_card):
    registry, original = cloud.directory.hubs, hubs(cloud)["Kitchen"]
    first = registry.copy(original, "0", 1)
    assert registry.copy(original, "0", 1).channel == first.channel
    registry.revoke(first.hub)
    with pytest.raises(NoCopyError):
        registry.copy(original, "0", 1)
    made = [registry.copy(original, str(number + 1), 1) for number in range(MOST_COPIES)]
    assert [each.name for each in made[:2]] == ["Kitchen (copy)", "Kitchen (copy 2)"]
    cards = hub, copy_card(hub)
    for card in cards * 5:
        uplink.sync(card)
    assert len(hubs(cloud)) == 1 + MOST_COPIES
    assert "not confirmed" in uplink.held_back(hub)
    registry.revoke(made[0].hub)
    split(*cards)


@pytest.mark.parametrize(("times", "by_command"), [(3, False), (5, True)])
def test_a_hub_that_is_restored_again_and_again_keeps_its_id(
    cloud, hub, copy_card, times, by_command
):
    card = hub
    for _ in range(times):
        older = copy_card(card)
        uplink.sync(card)
        uplink.sync(card)
        card = older
        if by_command:
            read_first(card.store)
        uplink.sync(card)
    uplink.sync(card)
    assert [*hubs(cloud)] == ["Kitchen"]


def restored(backup, key, home):
    """Onto a new card, with only the ledger beside the backup."""
    restore(backup, key, home)
    return Memory.open(home)


@pytest.mark.parametrize("paired_again", [False, True])
def test_a_restore_does_not_undo_unpairing(cloud, hub, tmp_path, paired_again):
    key, backup = backed_up(hub, tmp_path)
    if paired_again:
        pair(cloud, hub)
    hub.sync.unpair()  # the cloud is not told, so the login still works
    hub.keep_ledger()
    with restored(backup, key, tmp_path / "new") as new:
        assert uplink.link_state(new) is LinkState.UNPAIRED
        assert uplink.unpair(new) and hubs(cloud) == {}


def test_a_restore_keeps_the_newer_pairing(cloud, hub, tmp_path):
    key, backup = backed_up(hub, tmp_path)
    cloud.directory.add_account("ben")
    pair(cloud, hub, "ben")
    newer = pair(cloud, hub)
    hub.store.put(turn("The rake is in the garage"))
    uplink.sync(hub)
    with restored(backup, key, tmp_path / "new") as new:
        assert uplink.pairing(new).channel == newer.channel
        uplink.sync(new)
        assert texts(new) == texts(hub)
        assert ended_ids(new.store) == ended_ids(hub.store)
    assert len(hubs(cloud)) == 1


def test_a_replaced_recovery_key_does_not_open_the_newer_pairing(cloud, hub, tmp_path):
    key, backup = backed_up(hub, tmp_path)
    replace_recovery_key(hub)
    newer = pair(cloud, hub)
    with restored(backup, key, tmp_path / "new") as new:
        assert uplink.link_state(new) is LinkState.UNPAIRED
        assert new.sync.latest_pairing().key != newer.key


def backed_up(hub, tmp_path):
    (tmp_path / "usb").mkdir()
    return replace_recovery_key(hub), back_up(hub, tmp_path / "usb").backup.path
