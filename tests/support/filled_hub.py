"""A hub with something of everything, and what is to be found in one."""

import json
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timedelta

from typer.testing import CliRunner

from lapel import Memory, Turn
from lapel.privacy.vault import Vault
from lapel.store import Selection, Store
from lapel.store.home import open_store
from lapel.store.keys import KeyFile
from lapel_edge.cli import app
from lapel_edge.spool.queue import Spool, SpoolFolder, SpoolItem
from lapel_edge.spool.segments import CaptureChannel, Medium, SegmentHeader
from tests.support.replicas import NOON, turn

SAID = Turn("My sister Ana lives in Porto.", at=NOON)
AUDIO = bytes(range(256)) * 200


def fill(home, turns=0):
    with Memory.open(home) as memory:
        memory.add([SAID, Turn("The door code is 48213.", at=NOON)])
        memory.add("I'm allergic to peanuts.")
        memory.forget(memory.add("The zeppelin is in the hangar.")[0].id)
        memory.store.set_meta("recovery_key", "ab" * 32)
        (vector,) = memory.store.vectors.of([memory.records("semantic")[0].id]).values()
        with memory.store.transaction():
            for n in range(turns):
                text = f"Remark {n} on the allotment. " + "And so on. " * (900 * (n % 50 == 7) + 9)
                said = replace(turn(text), at=NOON + timedelta(minutes=n))
                memory.store.put(said, vector=vector)
        spool = Spool(SpoolFolder.of(memory), 10**7)
        label = SegmentHeader(channel=CaptureChannel(source="pin"), at=NOON)
        spool.append(
            [SpoolItem(Medium.AUDIO, label, AUDIO), SpoolItem(Medium.FRAME, label, b"a frame")]
        )
        spool.folder.aside.take(*spool.folder.files(Medium.FRAME))


@contextmanager
def opened(home, passphrase=None):
    """With no models, and so quickly."""
    keys, database = open_store(home, passphrase)
    with closing(database):
        yield Store(database), keys


def contents(home, passphrase=None):
    with opened(home, passphrase) as (store, keys), store.transaction(keep=False):
        records, spool = store.select(Selection(outdated=True)), SpoolFolder.at(home, keys)
        return {
            "records": records,
            "values": [Vault(store, keys).reveal(r.id) for r in records if r.kind == "vault"],
            "meta": dict(store.database.rows("SELECT key, value FROM meta")),
            "spool": [
                (segment.name, b"".join(map(segment.read, segment.chunks())))
                for each in (spool, spool.aside)
                for segment in each.segments()
            ],
        }


def keys_of(home, passphrase=None):
    return KeyFile.for_home(home).load(passphrase)


def lapel(*arguments, **environment):
    arguments = [*arguments, "--json"]
    result = CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False)
    return json.loads(result.stdout)
