"""The version at which each format stands, and the schema files that lead there."""

import hashlib
import re
from pathlib import Path

from lapel.exports.schema import VERSION
from lapel.maintenance.backup import archive
from lapel.packs.format import FORMAT as PACK_FORMAT
from lapel.store import HUB_SCHEMA, REPLICA_SCHEMA
from lapel.store.keys import KeyFile
from lapel.store.postgres import migrations
from lapel_cloud.storage import folder, postgres
from lapel_edge.spool.segments import MAGIC

RELEASED = Path(__file__).parent / "schemas.txt"
SCHEMAS = {
    "hub store": HUB_SCHEMA,
    "cloud replica": REPLICA_SCHEMA,
    "cloud directory": folder.SCHEMA,
    "PostgreSQL replica": migrations.REPLICA_SCHEMA,
    "PostgreSQL directory": postgres.SCHEMA,
}


def current(scratch):
    """The key file's version is read from one that is made in the folder `scratch`."""
    KeyFile(scratch / "new.key").load_or_create()
    key_file = int(re.search(r'"format":(\d+)', (scratch / "new.key").read_text())[1])
    others = {"spool": MAGIC[-1], "export": VERSION, "key file": key_file}
    others |= {"backup": archive.FORMAT, "pack": PACK_FORMAT}
    return {name: max(schema) for name, schema in SCHEMAS.items()} | others


def schema_lines():
    """One for each version: its files, and a hash of their SQL without comments or layout."""
    return [
        f"{name} {version}: {_digest(files)} {' '.join(file.name for file in files)}"
        for name, schema in SCHEMAS.items()
        for version, files in schema.items()
    ]


def bare(sql):
    """Without its comments and layout."""
    tokens = re.findall(r"'[^']*'|--.*|\w+|\S", sql)
    return " ".join(token for token in tokens if not token.startswith("--"))


def _digest(files):
    sql = "\n".join(file.read_text("utf-8") for file in files)
    return hashlib.sha256(bare(sql).encode()).hexdigest()[:16]
