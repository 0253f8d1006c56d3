"""What someone would find who had the files, and perhaps the key as well."""

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from lapel.store.keys import KeyFile

PAGE = 4096
RESERVED = 80  # SQLCipher ends each page with its IV and its HMAC
LOG_HEADER, FRAME_HEADER = 32, 24


def files_under(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def decrypted(database, key):
    """Every page of a SQLCipher file and of its log, free pages included, in lower case."""
    data = database.read_bytes()
    pages = [data[at : at + PAGE] for at in range(0, len(data), PAGE)]
    log = database.with_name(database.name + "-wal")
    frames = log.read_bytes()[LOG_HEADER:] if log.exists() else b""
    step = FRAME_HEADER + PAGE
    pages += [frames[at + FRAME_HEADER : at + step] for at in range(0, len(frames), step)]
    plain = b""
    for page in pages:
        body = page[16:-RESERVED] if page[:16] == data[:16] else page[:-RESERVED]
        iv = page[-RESERVED : -RESERVED + 16]
        plain += Cipher(algorithms.AES(key), modes.CBC(iv)).decryptor().update(body)
    assert b"CREATE TABLE" in plain, "the pages were not decrypted"
    return plain.lower()


def hub_pages(home):
    return decrypted(home / "memory.db", KeyFile.for_home(home).load().database)


def outbox(memory):
    """The records that the next sync would send."""
    ids = memory.store.database.column("SELECT id FROM changes")
    return [record for record in memory.store.get_all(ids) if record.may_sync]
