"""The cloud's side of sync: commit a hub's batch, and answer from the account's change log.

All state is in the replica and commits with the batch, so any worker may take any batch.
"""

from dataclasses import dataclass, replace

from lapel.records import Operation, Record
from lapel.redaction import is_summary
from lapel.store import Store
from lapel.store.history import Cause
from lapel.sync.conflicts import Outcome, intersection, settle
from lapel.sync.envelope import FORMAT, Channel, Direction, Stamp, parse
from lapel.sync.messages import (
    MAX_CHANGES,
    Change,
    Erase,
    Put,
    Reply,
    Request,
    Verdict,
    Withdraw,
    fill,
)
from lapel.sync.sharing import Sharer, cause_of, record_of, usable_vector

_ON_A_HUB = "on a hub"


@dataclass(frozen=True, slots=True)
class Response:
    payload: bytes
    refusal: str | None = None
    """Why the batch was not taken, if it was not."""


class CloudSide:
    def __init__(self, store: Store, channel: Channel) -> None:
        self._store = store
        self._channel = channel

    def answer(self, payload: bytes) -> Response:
        """Returns once the batch is committed. Raises `BatchError` for one that is unsound."""
        stamp, plain = self._channel.open(Direction.UP, payload)
        if stamp.format != FORMAT:
            # The reply's own format tells the hub which side to upgrade.
            sealed = self._channel.seal(Direction.DOWN, replace(stamp, format=FORMAT), b"")
            return Response(sealed, f"it has format {stamp.format}, and this cloud has {FORMAT}")
        request = parse(Request, plain)
        with self._store.transaction():
            reply = _Exchange(self._store, self._channel.hub, stamp, request).reply()
        sealed = self._channel.seal(Direction.DOWN, stamp, reply.encode())
        return Response(sealed, None if reply.verdict is Verdict.COMMITTED else reply.verdict)


class _Exchange:
    def __init__(self, store: Store, hub: str, stamp: Stamp, request: Request) -> None:
        self._store = store
        self._database = store.database
        self._sharer = Sharer(store)
        self._hub = hub
        self._stamp = stamp
        self._request = request
        # A hub is spared the echo of this run alone: by the next, it may have been restored.
        self._origin = f"{hub}/{stamp.epoch.hex()}"

    def reply(self) -> Reply:
        this = (self._stamp.epoch.hex(), self._stamp.sequence)
        streams = self._database.rows(
            "SELECT epoch, sequence FROM streams WHERE hub = ?", self._hub
        )
        epoch, sequence = streams[0] if streams else ("", 0)
        if self._stamp.sequence <= sequence and this != (epoch, sequence):
            return Reply(verdict=Verdict.HUB_BEHIND, sequence=sequence)
        if self._request.acknowledged > sequence or self._request.cursor > self._end_of_log():
            return Reply(verdict=Verdict.CLOUD_BEHIND, sequence=sequence)

        self._database.run("INSERT OR REPLACE INTO streams VALUES (?, ?, ?)", self._hub, *this)
        versions = {}
        for change in self._request.changes:
            if not isinstance(change, Put):
                self._end(change)
            elif version := self._put(change):
                versions[change.id] = version
        return self._page(versions)

    def _end(self, change: Erase | Withdraw) -> None:
        """The hub sends what follows from it, since only a hub knows which of that is private."""
        if self._store.is_erased(change.id):
            return
        self._store.remove(change.id, origin=self._origin)
        if isinstance(change, Withdraw):
            self._database.run("INSERT INTO withdrawals VALUES (?, ?)", change.id, self._hub)

    def _put(self, put: Put) -> int | None:
        """The version that it became, or None if the hub is to be sent what stands instead."""
        if self._store.is_erased(put.id):
            self._store.note_change(put.id)
            return None
        held = self._store.get(put.id)
        if held is None:
            return self._receipt(put, self._take(None, put))
        if self._sharer.shared(held) == put.record:
            return self._receipt(put, held.version)
        rebased = self._rebased(put)
        if rebased is None or held.kind is not put.record.kind:
            self._store.note_change(put.id)
            return None
        outcome = settle(held, rebased)
        if outcome is Outcome.TAKE:
            return self._receipt(put, self._take(held, put))
        if outcome is Outcome.INTERSECT:
            common = intersection(held, record_of(put.record))
            self._store.put(common, cause_of(held, common, _ON_A_HUB))
        else:
            self._keep_in_history(held, record_of(put.record))
            self._store.note_change(put.id)
        return self._receipt(put, None)

    def _rebased(self, put: Put) -> Put | None:
        """Allow for an acknowledgement that was lost. None if this very change came before."""
        receipts = self._database.rows(
            "SELECT version, redactions, became FROM receipts "
            "WHERE id = ? AND hub = ? AND base = ?",
            *(put.id, self._hub, put.base),
        )
        if not receipts:
            return put
        version, redactions, became = receipts[0]
        if put.version == version and not (put.refill and put.by_user):
            return None
        if put.refill or became is None:
            return put
        return put.model_copy(update={"base": became, "base_redactions": redactions})

    def _take(self, held: Record | None, put: Put) -> int:
        new = record_of(put.record)
        vector = usable_vector(self._store, put, self._request.vector_model)
        cause = cause_of(held, new, _ON_A_HUB)
        version = self._store.put(new, cause, vector=vector, origin=self._origin).version
        if version <= put.base:
            # The cloud was restored. Its count must pass those that the hubs remember.
            version = put.base + 1
            self._database.run("UPDATE records SET version = ? WHERE id = ?", version, put.id)
        return version

    def _keep_in_history(self, held: Record, loser: Record) -> None:
        """Unless it may hold words that have been erased."""
        if is_summary(held) or loser.redactions < held.redactions:
            return
        history, now = self._store.history, self._store.clock()
        if all(step.text != loser.text for step in history.of(held)):
            n = self._database.value("SELECT n FROM records WHERE id = ?", held.id)
            lost = Cause(Operation.UPDATE, f"changed {_ON_A_HUB} meanwhile", loser.author)
            history.note(n, lost, now, held.text)
            won = Cause(Operation.UPDATE, "the other change prevailed", held.author)
            history.note(n, won, now, loser.text)

    def _receipt(self, put: Put, became: int | None) -> int | None:
        self._database.run(
            "INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?, ?, ?)",
            *(put.id, self._hub, put.base, put.version, put.record.redactions, became),
        )
        return became

    def _page(self, versions: dict[str, int]) -> Reply:
        rows = self._database.rows(
            "SELECT seq, id FROM changes WHERE seq > ? AND origin IS DISTINCT FROM ? ORDER BY seq LIMIT ?",
            *(self._request.cursor, self._origin, MAX_CHANGES + 1),
        )
        changes = fill(self._change(id) for _, id in rows)
        more = len(changes) < len(rows)
        return Reply(
            verdict=Verdict.COMMITTED,
            sequence=self._stamp.sequence,
            versions=versions,
            changes=changes,
            vector_model=self._store.vector_model,
            cursor=rows[len(changes) - 1][0] if more else self._end_of_log(),
            more=more,
        )

    def _change(self, id: str) -> Change:
        if record := self._store.get(id):
            return self._sharer.put(record)
        keeper = self._database.value("SELECT hub FROM withdrawals WHERE id = ?", id)
        return Withdraw(op="withdraw", id=id, hub=keeper) if keeper else Erase(op="erase", id=id)

    def _end_of_log(self) -> int:
        return int(self._database.value("SELECT max(seq) FROM changes") or 0)
