"""The memory packs that a cloud hosts. It can read none of them."""

from lapel.errors import FullError, InputError, NotFoundError
from lapel.packs.format import age_header, pack_id
from lapel.packs.hosting import Listing, Notice
from lapel.sync.quota import MEGABYTE
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.storage.revocations import note_revoked, was_revoked

MOST_PACKS = 10
"""For each account."""
_MOST_LISTED = 1000
_GONE = "The cloud has no such pack: it was withdrawn, or the id is wrong"


class HostedPacks:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._database = directory.database

    def host(self, account: str, signer: str, notice: Notice, file: bytes) -> None:
        """It replaces the earlier edition, which no restore then brings back."""
        age_header(file)
        id, room = pack_id(signer, notice.nonce), self._room(account)
        with self._database.transaction():
            sql = "SELECT account, serial, sha256 FROM packs WHERE id = ?"
            for owner, serial, sha256 in self._database.rows(sql, id):
                if owner != account:
                    raise InputError("Another account hosts this pack: withdraw it there first")
                if sha256 == notice.sha256:
                    return
                if serial >= notice.serial:
                    raise InputError("The cloud has a newer edition of this pack")
            if was_revoked(self._database, notice.sha256):
                raise InputError("This edition was withdrawn: make a new one")
            self._check_room([each for each in self.of(account) if each.id != id], file, room)
            self._drop(account, id)
            self._database.run(
                "INSERT INTO packs (id, account, signer, edition, serial, sha256, title, maker, "
                "file) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(id, account, signer, notice.edition, notice.serial, notice.sha256),
                *(notice.title, notice.maker, file),
            )

    def withdraw(self, account: str, id: str, up_to: int | None = None) -> None:
        """`up_to` is the latest serial that is meant: an old request ends no new edition."""
        with self._database.transaction():
            sql = "SELECT serial FROM packs WHERE id = ? AND account = ?"
            serial = self._database.value(sql, id, account)
            if serial is None:
                raise NotFoundError("This account hosts no such pack")
            if up_to is not None and serial > up_to:
                raise InputError("The cloud has a later edition: withdraw it on its Packs page")
            self._drop(account, id)
        self._database.empty_log()

    def newer_than(self, id: str, serial: int) -> bytes | None:
        """The file, or None if its edition is no later than `serial`."""
        sql = "SELECT CASE WHEN serial > ? THEN file END FROM packs WHERE id = ?"
        for (file,) in self._database.rows(sql, serial, id):
            return None if file is None else bytes(file)
        raise NotFoundError(_GONE)

    def of(self, account: str) -> list[Listing]:
        return self._where("account = ?", account)

    def published(self) -> list[Listing]:
        return self._where("title IS NOT NULL")

    def _where(self, condition: str, *values: str) -> list[Listing]:
        rows = self._database.rows(
            "SELECT id, signer, edition, length(file), title, maker FROM packs "
            f"WHERE {condition} ORDER BY title NULLS LAST, id LIMIT {_MOST_LISTED}",
            *values,
        )
        return [Listing(**dict(zip(Listing.model_fields, row, strict=True))) for row in rows]

    def _drop(self, account: str, id: str) -> None:
        sql = "DELETE FROM packs WHERE id = ? AND account = ? RETURNING sha256"
        for sha256 in self._database.column(sql, id, account):
            note_revoked(self._database, sha256)

    def _room(self, account: str) -> int | None:
        """The bytes that the account's memories leave for packs. None is any number."""
        quota = self._directory.account(account).memory.quota
        limit = quota.limits().megabytes
        return limit * MEGABYTE - quota.estimated_size() if limit else None

    @staticmethod
    def _check_room(others: list[Listing], file: bytes, room: int | None) -> None:
        if len(others) >= MOST_PACKS:
            raise FullError(f"An account may host {MOST_PACKS} packs: withdraw one first")
        if room is not None and len(file) + sum(each.size for each in others) > room:
            raise FullError("The account has no room for this pack within its size limit")
