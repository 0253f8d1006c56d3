"""Make the fixtures that today's formats lack: `python -m tests.formats.make`.

A fixture is never made again: its worth is that the code of its day wrote it.
"""

import io
import os
import subprocess
import tempfile
from datetime import timedelta
from pathlib import Path

from PIL import Image

from lapel import Memory
from lapel.exports import export
from lapel.store.intervals import Interval, IntervalKind
from lapel.store.keys import KeyFile
from lapel.types.inputs import Sighting
from lapel_cloud.accounts.scopes import CloudTokenScope as CloudScope
from lapel_cloud.service.manager import running_cloud
from lapel_edge.web.logins import HubLogins
from lapel_web.auth.api_tokens import TokenScope
from tests.formats import packing, sealed, shared_packs, spooling, story, versions
from tests.support.postgres import programs, running_postgres

_ON_THE_HUB = ("hub store", "spool", "export", "key file")
_EMBEDDED = ("cloud replica", "cloud directory")
_IN_POSTGRES = ("PostgreSQL replica", "PostgreSQL directory")


def main():
    for name in [name for name in os.environ if name.endswith(("_KEY_FILE", "_PASSPHRASE"))]:
        del os.environ[name]  # a fixture must not hold its maker's key
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        now = versions.current(scratch)
        if _lacks(now, *_ON_THE_HUB, *_EMBEDDED):
            _make(scratch / "embedded", {name: now[name] for name in _ON_THE_HUB + _EMBEDDED})
        if _lacks(now, *_IN_POSTGRES):
            with running_postgres(scratch / "server") as server:
                formats = {name: now[name] for name in _ON_THE_HUB + _IN_POSTGRES}
                _make(scratch / "postgresql", formats, server.fresh_url())
        if _lacks(now, "backup"):
            sealed.make(scratch / "backups", _name({n: now[n] for n in _ON_THE_HUB + _EMBEDDED}))
        if _lacks(now, "pack"):
            shared_packs.make(scratch / "packs")
    _release_schemas()


def _lacks(now, *names):
    held = {each for made in packing.expectations().values() for each in made["formats"].items()}
    return any((name, now[name]) not in held for name in names)


def _make(root, formats, url=None):
    hub, data = root / "hub", root / "cloud"
    with (
        running_cloud(data, database=url) as cloud,
        Memory.open(hub, passphrase=story.PASSPHRASE) as memory,
    ):
        directory = cloud.directory
        tokens = {directory.add_account(story.ACCOUNT): "write"}
        account = directory.id_of(story.ACCOUNT)
        tokens[directory.tokens.add(account, CloudScope.READ, "viewer")[1]] = "read"
        story.live(memory, cloud)
        expected = {
            "formats": formats,
            "hub": _furnish(memory) | story.hub_contents(memory),
            "cloud": story.contents(directory.memory(story.ACCOUNT)) | {"tokens": tokens},
        }
        exported = export(memory, "jsonl", private=True, vault=True)
        (root / "export.jsonl").write_bytes(b"".join(exported))
        keys = {
            hub / "memory.db": memory.writer.keys.database,
            data / "directory.db": KeyFile(data / "cloud.key").load().database,
            data / "accounts" / f"{account}.db": directory.database.value(
                "SELECT key FROM accounts"
            ),
        }
    if url:
        (root / "postgresql.sql").write_text(_dump(url), "utf-8")
    name = _name(formats)
    packing.pack(root, keys, name, expected)
    print(f"Made {name}")


def _furnish(memory):
    """What a hub holds besides records."""
    picture = io.BytesIO()
    Image.new("RGB", (8, 8), "teal").save(picture, "WEBP")
    saturday, hour = story.MONDAY + timedelta(days=5), timedelta(hours=1)
    (sighting,) = memory.see([Sighting("BAKERY", saturday, thumbnail=picture.getvalue())])
    memory.store.intervals.add(
        IntervalKind.MUTED, Interval(story.MONDAY - 2 * hour, story.MONDAY - hour)
    )
    memory.people.rename("Dora", "Dora Lindt")
    spooling.fill(memory)
    logins = HubLogins(memory)
    return {
        "tokens": {logins.add_token(scope=scope)[1]: scope for scope in TokenScope},
        "people": story.people(memory),
        "spool": spooling.spooled(memory),
        "thumbnails": {sighting.id: picture.getvalue().hex()},
        "muted": [
            each.since.isoformat() for each in memory.store.intervals.within(IntervalKind.MUTED)
        ],
    }


def _dump(url):
    """Plain SQL, without what only `psql` understands."""
    command = [programs() / "pg_dump", "--no-owner", "--rows-per-insert=100", url]
    dump = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
    lines = dump.splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(("\\restrict", "\\unrestrict")))


def _name(formats):
    """As hub3-replica2-directory3. The lesser formats are named once they are past 1."""
    hub, spool, exported, key, replica, directory = formats.values()
    cloud = "postgresql-" * (_IN_POSTGRES[0] in formats) + f"replica{replica}-directory{directory}"
    lesser = {"spool": spool, "export": exported, "key": key}
    return "-".join([f"hub{hub}", cloud, *(f"{name}{v}" for name, v in lesser.items() if v > 1)])


def _release_schemas():
    """Adds new versions, and leaves the lines of the old ones as they are."""
    released = versions.RELEASED.read_text().splitlines() if versions.RELEASED.exists() else []
    lines = {line.partition(":")[0]: line for line in (*versions.schema_lines(), *released)}
    versions.RELEASED.write_text("".join(f"{line}\n" for line in lines.values()))


if __name__ == "__main__":
    main()
