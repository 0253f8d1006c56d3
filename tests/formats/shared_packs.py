"""A memory pack's fixture: every type of entry, encrypted to a key and to a passphrase."""

from datetime import timedelta
from typing import get_args

from lapel.packs.format import FORMAT, Contents, PackKeys, pack_id, write_pack
from lapel.types.packs import Entry, EntryType
from tests.formats import packing, story


def make(root):
    maker, reader, at = PackKeys.generate(), PackKeys.generate(), story.MONDAY
    entries = [
        Entry(type=each, text=f"A {each} about 抹茶.", at=at) for each in get_args(EntryType)
    ]
    rest = {"title": "Tea", "speaker": "Tomas", "owner": "Dora", "due": at.date(), "done": True}
    entries.append(Entry(type="commitment", text="Buy tea.", at=at, **rest))
    entries.append(Entry(type="fact", text="I like cocoa.", at=at, retired=at + timedelta(1)))
    contents = Contents(
        nonce="0123456789abcdef",
        edition=2,
        serial=3,
        title="Tea",
        maker="Ana",
        made=at,
        entries=entries,
    )
    root.mkdir()
    (root / "key.pack").write_bytes(write_pack(contents, maker, [reader.recipient], None))
    (root / "passphrase.pack").write_bytes(write_pack(contents, maker, [], story.PASSPHRASE))
    expected = {
        "formats": {"pack": FORMAT},
        "keys": reader.model_dump_json(),
        "id": pack_id(maker.signer, contents.nonce),
        "entries": [each.model_dump(mode="json") for each in entries],
    }
    packing.pack(root, {}, f"pack{FORMAT}", expected)
