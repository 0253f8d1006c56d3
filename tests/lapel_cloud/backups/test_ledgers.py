"""What was deleted, revoked or erased after a cloud's backup stays so when it is restored."""

import shutil
from datetime import UTC, datetime

import pytest

from lapel.memory import IntervalKind
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.accounts.scopes import CloudTokenScope
from tests.lapel_cloud.backups.test_backups import back_up, database, names, new_key, restore, run
from tests.support.direct_sync import DirectHub
from tests.support.replicas import turn

__all__ = ["database"]


@pytest.mark.parametrize(
    ("kind", "source"), [("embedded", "ledger"), ("postgresql", "ledger"), ("embedded", "cloud")]
)
def test_what_ended_after_the_backup_stays_ended(kind, source, data, database, memory):
    url = database(kind)
    with Directory(data, database=url) as directory:
        kept, deleted = (directory.add_account(name) for name in ("ana", "ben"))
        ana, replica = directory.id_of("ana"), directory.memory("ana")
        directory.memory("ben")
        revoked = directory.tokens.add(ana, CloudTokenScope.READ, "old")[1]
        metrics = directory.tokens.renew_for_metrics()
        directory.passwords.set(ana, "the first password")
        hub = DirectHub(memory, directory, "ana")
        stolen = directory.hubs.pair(directory.invite("ana"), "here", 1).hub
        erased, withdrawn = memory.add(["Look, a zeppelin.", "Look, a kayak."])
        (blanked,) = memory.add("Ben lives in Porto. Cleo works at Siemens.")
        hub.sync(directory)
        key, path = new_key(data, url), back_up(data, url=url)

        memory.make_private(withdrawn.id)
        hub.sync(directory)
        replica.forget(erased.id)  # no hub hears of these two
        replica.forget(next(r.id for r in replica.records("semantic") if "Porto" in r.text))
        text = replica.get(blanked.id).text
        directory.tokens.revoke(ana, "old")
        directory.tokens.renew_for_metrics()
        directory.hubs.revoke(stolen)
        directory.passwords.set(ana, "the second password")
    run("delete-account", "ben", "--data", data, "--yes", url=url)
    shutil.rmtree(data if source == "ledger" else next(path.parent.glob("*.lapel-ledger")))

    url = database(kind)
    outcome = restore(path, data, key, "--replace", url=url)
    assert (outcome["accounts"], outcome["hubs"], outcome["ledger"]) == (1, 1, True)
    assert names(data, url) == ["ana"] and len(list(data.glob("accounts/*.db"))) == (not url)
    with Directory(data, database=url) as directory:
        assert directory.by_token(kept) and not any(map(directory.by_token, (deleted, revoked)))
        assert not (directory.tokens.opens_metrics(metrics) or directory.passwords.is_set(ana))
        replica = directory.memory("ana")
        assert replica.get(blanked.id).text == text
        left = " ".join(each.text for each in replica.records())
        assert "Siemens" in left and not [w for w in ("zeppelin", "kayak", "Porto") if w in left]
        assert replica.store.database.rows("SELECT id, hub FROM withdrawals") == [
            (withdrawn.id, hub.id)
        ]
        hub.sync(directory)
        assert memory.get(withdrawn.id).private and memory.get(blanked.id).text == text
        assert memory.store.is_erased(erased.id)
        shared = {r.id: r.text for r in memory.records() if r.may_sync}
        assert shared == {r.id: r.text for r in replica.records()}


@pytest.mark.parametrize("kind", ["embedded", "postgresql"])
@pytest.mark.parametrize("trial", [False, True])
def test_a_restored_cloud_keeps_a_ledger_unless_the_original_goes_on(trial, kind, data, database):
    with Directory(data) as directory:
        for name in ("ana", "ben"):
            directory.add_account(name)
        said = directory.memory("ana").store.put(turn("The ladder is in the shed"))
    key, path = new_key(data), back_up(data)
    restore(path, second := data.with_name("second"), key, url=(url := database(kind)))
    if trial:
        assert names(data) == ["ana", "ben"]
    with Directory(second, database=url) as directory:
        directory.memory("ana").forget(said.id)
        directory.delete_account("ben")
    restore(path, third := data.with_name("third"), key)
    with Directory(third) as directory:
        assert bool(directory.id_named("ben")) == trial
        assert directory.memory("ana").store.is_erased(said.id) != trial


@pytest.mark.parametrize("kind", ["embedded", "postgresql"])
def test_mutes_and_withdrawn_names_outlast_a_restore(kind, data, database, memory):
    nine, noon, five = (datetime(2030, 3, 2, hour, tzinfo=UTC) for hour in (9, 12, 17))
    with Directory(data, database=(url := database(kind))) as directory:
        directory.add_account("ana")
        hub = DirectHub(memory, directory, "ana")
        memory.add("Bobby likes fishing.")
        memory.people.rename("Bobby", "Sweetpea")
        hub.sync(directory)
        assert directory.memory("ana").people.get("Bobby").name == "Sweetpea"
        key, path = new_key(data, url), back_up(data, url=url)
        memory.make_private("Sweetpea")
        memory.coverage.mute_range(nine, five)
        memory.coverage.lift_range(noon, five)
        hub.sync(directory)
    restore(path, data, key, "--replace", url=(url := database(kind)))
    with Directory(data, database=url) as directory:
        replica = directory.memory("ana")
        assert replica.people.get("Bobby").name == "Bobby"
        (muted,) = replica.coverage.within(IntervalKind.MUTED)
        assert (muted.since, muted.until) == (nine, noon)
