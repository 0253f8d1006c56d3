"""The fixture for backups.

A sealed file does not compress. So it has one small file, which pins the container, and the
streams of a real hub's and a real cloud's backup, which a test seals again.
"""

from lapel import Memory
from lapel.maintenance.backup import archive, create, state
from lapel.maintenance.backup.recovery_key import RecoveryKey
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.backups.contents import keep_recovery_key
from lapel_cloud.backups.create import back_up
from tests.formats import packing, story

SAMPLE = "sample.lapel-backup"
SAMPLE_STREAMS = {"first": b"in three pieces", "empty": b"", "last": bytes(range(256))}


def make(scratch, of):
    """Back up the hub and the cloud of the fixture named `of`."""
    old, root, key = scratch / "old", scratch / "streams", RecoveryKey.new()
    packing.unpack(of, old)
    with Memory.open(old / "hub", passphrase=story.PASSPHRASE) as memory:
        state.set_recovery_key(memory.store, key)
        files = {"hub": create.back_up(memory, scratch / "disk").backup.path}
    with Directory(old / "cloud") as directory:
        keep_recovery_key(directory.database, key.public)
    files["cloud"] = back_up(old / "cloud", None, scratch / "disk").path
    streams = {origin: _opened(file, key, origin, root) for origin, file in files.items()}
    with archive.writing(root / SAMPLE, key.public, "hub") as sample:
        for name, content in SAMPLE_STREAMS.items():
            sample.add(name, [content[:3], content[3:9], content[9:]])
    keys = {
        root / member.name: bytes.fromhex(member.pax_headers["key"])
        for member, _ in packing.members(of)
        if "key" in member.pax_headers
    }
    expected = {"formats": {"backup": archive.FORMAT}, "of": of, "key": key.text}
    packing.pack(root, keys, f"backup{archive.FORMAT}", expected | {"streams": streams})
    print(f"Made backup{archive.FORMAT}")


def sealed_again(root, origin, names, key):
    path = root / f"{origin}.lapel-backup"
    with archive.writing(path, key.public, origin) as backup:
        for name in names:
            backup.add(name, (root / origin / name).read_bytes())
    return path


def _opened(file, key, origin, root):
    names = []
    for name, pieces in archive.reading(file, key, origin):
        (root / origin / name).parent.mkdir(parents=True, exist_ok=True)
        archive.save_pieces(pieces, root / origin / name)
        names.append(name)
    return names
