"""What each earlier release wrote opens whole. See docs/development.md."""

import os
import re
from contextlib import closing
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

import psycopg
import pytest

from lapel import Kind, LockedError, Memory, StoreError
from lapel.exports import import_export
from lapel.maintenance.backup import archive
from lapel.maintenance.backup import restore as hub_restoring
from lapel.maintenance.backup.recovery_key import RecoveryKey
from lapel.store import HUB_SCHEMA, REPLICA_SCHEMA, Store
from lapel.store.intervals import IntervalKind
from lapel.store.sqlite import SqliteDatabase
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.backups import restore as cloud_restoring
from lapel_cloud.service.manager import running_cloud
from lapel_cloud.storage import folder
from lapel_edge import uplink
from lapel_edge.web.logins import HubLogins
from tests.formats import packing, sealed, spooling, story, versions
from tests.support.forensics import files_under

EXPECTED = packing.expectations()
FIRST_PEOPLE = ["Dora", "Tomas"]
"""The first release could not rename them, and its fixtures do not list them."""
FIRST_RELEASE = "hub3-replica2-directory3"
MAKE = "run `python -m tests.formats.make`"


def having(format):
    return [name for name in EXPECTED if format in EXPECTED[name]["formats"]]


@dataclass
class Old:
    root: Path
    expected: dict
    url: str | None

    def hub(self):
        return Memory.open(self.root / "hub", passphrase=story.PASSPHRASE)

    def cloud(self):
        return running_cloud(self.root / "cloud", database=self.url)


@pytest.fixture(autouse=True)
def _no_cloud_of_the_users(monkeypatch):
    for name in [name for name in os.environ if name.startswith("LAPEL_CLOUD_")]:
        monkeypatch.delenv(name)


@pytest.fixture(params=having("hub store"))
def old(request, tmp_path):
    root, url = tmp_path / "old", None
    packing.unpack(request.param, root)
    if (root / "postgresql.sql").exists():
        url = request.getfixturevalue("postgres_url")
        with psycopg.connect(url) as connection:
            connection.execute((root / "postgresql.sql").read_bytes())
    return Old(root, EXPECTED[request.param], url)


def assert_holds(memory, expected):
    """A later release may give more fields, and must give the old ones unchanged."""
    found = story.contents(memory)
    assert found["tombstones"] == expected["tombstones"]
    for part in ("records", "history"):
        rows, wanted = (sorted(each[part], key=itemgetter("id")) for each in (found, expected))
        pairs = zip(rows, wanted, strict=True)
        assert [{field: now[field] for field in then} for now, then in pairs] == wanted


def assert_searchable(memory):
    for method, query in (
        ("bm25", "cupboard"),
        ("embedding", "travel document"),
        ("fused", "抹茶"),
    ):
        wanted = "抹茶" if method == "fused" else "passport in the hall cupboard"
        assert wanted in memory.search(query, method=method)[0].text
    assert "cold brew" in memory.search("coffee", kinds="procedural")[0].text
    assert {hit.speaker for hit in memory.search("Sundays", speaker="Tomas")} == {"Tomas"}
    assert memory.search("zeppelin kayaking", method="bm25") == []


def assert_as_if_new(memory, schema, scratch):
    """Its indexes, and the schema of a file, are what today's code makes of the same records."""
    migrated = memory.store.database
    with closing(SqliteDatabase(scratch, bytes(32), schema)) as new:
        for record in memory.records(outdated=True):
            Store(new).put(record)
        for sql in (
            "SELECT listing, heading, entry, id FROM listings JOIN records USING (n)",
            "SELECT entity, part, predicate, id FROM mentions JOIN records USING (n)",
        ):
            assert set(migrated.rows(sql)) == set(new.rows(sql))
        if isinstance(migrated, SqliteDatabase):
            sql = "SELECT type, name FROM sqlite_schema"
            assert set(migrated.rows(sql)) == set(new.rows(sql))
            assert migrated.tables() == new.tables()
            assert migrated.column("PRAGMA integrity_check") == ["ok"]
            assert migrated.rows("PRAGMA foreign_key_check") == []


def definitions(database):
    rows = database.rows("SELECT name, sql FROM sqlite_schema")
    return {name: versions.bare(sql or "") for name, sql in rows}


def shared(memory):
    records = [record for record in memory.records(outdated=True) if record.may_sync]
    return {record.id: (record.text, record.outdated, record.replaced_by) for record in records}


def said(memory):
    return " ".join(text for text, *_ in shared(memory).values())


def test_every_version_of_every_format_has_a_fixture(tmp_path):
    held = {each for expected in EXPECTED.values() for each in expected["formats"].items()}
    newest = versions.current(tmp_path)
    first = {name: min(versions.SCHEMAS.get(name, [1])) for name in newest}
    every = {(name, n) for name in newest for n in range(first[name], newest[name] + 1)}
    assert every - held == set(), MAKE


def test_no_released_schema_has_changed():
    released, now = set(versions.RELEASED.read_text().splitlines()), set(versions.schema_lines())
    assert released - now == set(), "stores have run this SQL already: add a version instead"
    assert now - released == set(), MAKE


@pytest.mark.parametrize(
    ("file", "schema"),
    [("hub/memory", HUB_SCHEMA), ("accounts/", REPLICA_SCHEMA), ("directory", folder.SCHEMA)],
)
def test_a_schema_starts_as_the_first_release_made_it(file, schema, tmp_path):
    packing.unpack(FIRST_RELEASE, tmp_path)
    members = (member for member, _ in packing.members(FIRST_RELEASE))
    (member,) = (each for each in members if file in each.name and "key" in each.pax_headers)
    key, base = bytes.fromhex(member.pax_headers["key"]), {min(schema): schema[min(schema)]}
    with (
        closing(SqliteDatabase(tmp_path / member.name, key, base)) as released,
        closing(SqliteDatabase(tmp_path / "new.db", key, base)) as new,
    ):
        assert definitions(new) == definitions(released)
        if schema is HUB_SCHEMA:  # a repair relies on them where the file's schema is lost
            roots = "SELECT name, rootpage FROM sqlite_schema ORDER BY name"
            assert new.rows(roots) == released.rows(roots)


@pytest.mark.parametrize("schema", [HUB_SCHEMA, REPLICA_SCHEMA, folder.SCHEMA])
def test_a_file_from_before_the_first_release_is_refused_untouched(schema, tmp_path):
    path, earlier = tmp_path / "early.db", min(schema) - 1
    SqliteDatabase(path, bytes(32), {earlier: []}).close()
    before = files_under(tmp_path)
    with pytest.raises(StoreError, match=f"format {earlier}, from before Lapel's first release"):
        SqliteDatabase(path, bytes(32), schema)
    assert files_under(tmp_path) == before


@pytest.mark.parametrize("name", EXPECTED)
def test_a_fixture_is_small_and_names_no_folder(name):
    assert (packing.FIXTURES / f"{name}.tar.xz").stat().st_size < 100_000
    for member, content in packing.members(name):
        assert not re.search(rb"/(tmp|home|root|var|work|Users)/", content), member.name


def test_an_old_hub_opens_whole(old, tmp_path):
    expected = old.expected["hub"]
    with pytest.raises(LockedError, match="passphrase"):
        Memory.open(old.root / "hub")
    with old.hub() as hub:
        assert_holds(hub, expected)
        assert story.people(hub) == expected.get("people", FIRST_PEOPLE)
        assert all(hub.counts()[kind] for kind in Kind)
        assert {id: hub.vault.reveal(id) for id in expected["vault"]} == expected["vault"]
        # The first release did not send which fact replaced which.
        retired = sum(bool(each.replaced_by) for each in hub.records("semantic", outdated=True))
        assert 0 < expected["pending"] <= uplink.pending(hub) <= expected["pending"] + retired
        assert_searchable(hub)
        assert_as_if_new(hub, HUB_SCHEMA, tmp_path / "new.db")
        for secret, scope in expected["tokens"].items():
            assert HubLogins(hub).token(secret).scope == scope
        for id, picture in expected["thumbnails"].items():
            assert hub.thumbnail(id).hex() == picture
        muted = [each.since.isoformat() for each in hub.store.intervals.within(IntervalKind.MUTED)]
        assert muted == expected["muted"]
        assert spooling.spooled(hub) == expected["spool"]
        assert hub.vault.known()("4821") == "door code"


def test_an_old_cloud_opens_whole_and_syncs_on_with_its_hub(old, tmp_path):
    with old.cloud() as cloud, old.hub() as hub:
        directory, replica = cloud.directory, cloud.directory.memory(story.ACCOUNT)
        assert_holds(replica, old.expected["cloud"])
        assert_searchable(replica)
        assert_as_if_new(replica, REPLICA_SCHEMA, tmp_path / "new.db")
        for secret, scope in old.expected["cloud"]["tokens"].items():
            assert directory.tokens.find(secret).scope == scope

        moved = {"url": cloud.url, "mqtt_port": cloud.mqtt_port}  # the old ports are not ours
        uplink.pairing(hub).model_copy(update=moved).save(hub.store)
        uplink.sync(hub)
        assert shared(hub) == shared(replica)
        assert all(words in said(hub) for words in ("violin", "at eleven", "pier five"))
        assert not re.search("quokka|marzipan|zeppelin|kayaking|mediation|4821", said(hub))
        assert "mediation" in hub.search("landlord")[0].text

        # This turn lost words under the old format, and now loses more on each side.
        hub.forget(next(f.id for f in hub.records("semantic") if "Nordwind" in f.text))
        replica.forget(next(f.id for f in replica.records("semantic") if "Ghent" in f.text))
        uplink.sync(hub)
        assert shared(hub) == shared(replica)
        for memory in (hub, replica):
            assert memory.search("Nordwind Ghent kayaking", method="bm25") == []
        rejected = [each.rejected for each in directory.hubs.of(directory.id_of(story.ACCOUNT))]
        assert rejected == [0], "one side took the other for restored"


def test_changes_from_before_an_upgrade_keep_their_order(old):
    with old.cloud() as cloud, old.hub() as hub:
        replica = cloud.directory.memory(story.ACCOUNT)

        def order(words):
            """Whether the hub has seen the cloud's copy, and the cloud the hub's."""
            (id,) = (r.id for r in hub.records("episodic") if words in r.text and not r.sources)
            ours, theirs = (each.store.ancestries.of(id) for each in (hub, replica))
            return (
                ours.has_seen(theirs.head) and not theirs.has_an_edit_unknown_to(ours),
                theirs.has_seen(ours.head) and not ours.has_an_edit_unknown_to(theirs),
                bool(ours.edits or theirs.edits),
            )

        assert order("hall cupboard") == (True, True, True)
        assert order("at eleven") == (True, False, True)
        assert order("ferry") == (False, True, True)


@pytest.mark.parametrize("name", having("export"))
def test_an_old_export_comes_back_whole(name, memory):
    expected = EXPECTED[name]["hub"]
    files = {member.name: content for member, content in packing.members(name)}
    import_export(memory, files["export.jsonl"].splitlines(keepends=True))
    assert_holds(memory, expected)
    assert story.people(memory) == expected.get("people", FIRST_PEOPLE)
    assert {id: memory.vault.reveal(id) for id in expected["vault"]} == expected["vault"]
    assert_searchable(memory)


@pytest.mark.parametrize("name", having("backup"))
def test_old_backups_are_restored_whole(name, tmp_path):
    packing.unpack(name, tmp_path)
    key, expected = RecoveryKey.parse(EXPECTED[name]["key"]), EXPECTED[EXPECTED[name]["of"]]
    streams = archive.reading(tmp_path / sealed.SAMPLE, key, "hub")
    assert {stream: b"".join(pieces) for stream, pieces in streams} == sealed.SAMPLE_STREAMS

    files = {
        origin: sealed.sealed_again(tmp_path, origin, names, key)
        for origin, names in EXPECTED[name]["streams"].items()
    }
    hub_restoring.restore(files["hub"], key, tmp_path / "new hub")
    with Memory.open(tmp_path / "new hub") as hub:
        assert_holds(hub, expected["hub"])
        assert [hub.vault.reveal(id) for id in expected["hub"]["vault"]] == ["4821"]
    cloud_restoring.restore_backup(files["cloud"], key, tmp_path / "new cloud")
    with Directory(tmp_path / "new cloud") as directory:
        assert_holds(directory.memory(story.ACCOUNT), expected["cloud"])


@pytest.mark.parametrize("name", having("pack"))
def test_an_old_pack_is_added(name, memory, tmp_path):
    packing.unpack(name, root := tmp_path / "old")
    expected = EXPECTED[name]
    memory.store.set_meta("pack/keys", expected["keys"])
    for file, passphrase in (("key.pack", None), ("passphrase.pack", story.PASSPHRASE)):
        offer = memory.packs.open((root / file).read_bytes(), None, passphrase)
        for entry, then in zip(offer.pack.contents.entries, expected["entries"], strict=True):
            assert entry.model_dump(mode="json", include=set(then)) == then
        assert memory.packs.add(offer).id == expected["id"]
    assert memory.search("Buy tea")[0].owner == "Dora"
