"""The write path of a replica: the hub's gate and managers, with no vault, core or privacy.

A turn that enters here is marked `via_cloud`, and each hub that gets it puts it through the rest.
"""

import secrets
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import tzinfo

from lapel.errors import FullError, InputError
from lapel.models.embedder import Embedder
from lapel.privacy.classifier import Judged, PrivacyClassifier
from lapel.privacy.drafts import Draft, Drafter
from lapel.privacy.gate import Gate
from lapel.privacy.screener import Screened, Spared
from lapel.privacy.vault import Vault
from lapel.reasoning.local import LocalReasoner
from lapel.settings import Settings
from lapel.store import Selection, Store
from lapel.store.checkpoints import Alongside
from lapel.store.circumstances import Circumstance
from lapel.store.turns import has_same_turn
from lapel.types.inputs import Origin, Turn
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import WEARER_SCOPE, Operation, Record, Source
from lapel.write.managers.citations import note_citations
from lapel.write.managers.meta import MetaManager
from lapel.write.managers.record_builder import RecordBuilder

_VIA_CLOUD = Episode(EventType.UTTERANCE, via_cloud=True)
_RECORDS_A_TURN = 3  # it, a fact and a summary
_RECORD_BYTES = 600
# An agent's records bypass the change log, so its end cannot tell that a count is still exact.
_NO_END_OF_LOG = 2**53 - 1


class ReplicaWriter:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        zone: Callable[[], tzinfo],
        embedder: Embedder,
        reasoner: LocalReasoner,
    ) -> None:
        self._store = store
        self._drafter = Drafter(settings, store.clock, secrets.token_bytes(32), zone)
        self._meta = MetaManager(store, reasoner, embedder, desk=_CitingDesk, on_hub=False)
        privacy = PrivacyClassifier(reasoner, settings.sync_unjudged)
        self.gate = _VaultlessGate(store, _NoVault(store), privacy, embedder, self._drafter)

    def add(
        self,
        turns: str | Turn | Sequence[str | Turn],
        alongside: Alongside | None = None,
        scope: str = WEARER_SCOPE,
        conversation: str | None = None,
    ) -> list[str]:
        # An id that followed from the text would let a dropped secret be guessed and checked.
        drafts = self._drafter.turns(turns, scope, conversation=conversation, fresh_ids=True)
        marked = [replace(each, record=replace(each.record, fields=_VIA_CLOUD)) for each in drafts]
        self.make_room(
            sum(len(d.record.text.encode()) + _RECORD_BYTES for d in drafts) * _RECORDS_A_TURN
        )
        return self.gate.admit_turns(marked, alongside)

    def file_waiting(self) -> None:
        self._meta.file_waiting()

    def make_room(self, growth: int) -> None:
        """Count so many bytes towards the account's limit. With none, have erasures counted."""
        from lapel.sync.quota import Quota  # sync is slow to import

        with self._store.transaction():
            allowance = Quota(self._store, _NO_END_OF_LOG)
            if growth and not allowance.admits(growth):
                assert allowance.limited
                allowed = allowance.limited.allowed
                raise FullError(
                    f"This account has used its {allowed:,} MB: forget something, or have it raised"
                    if allowance.limited.limit == "size"
                    else f"This account may add {allowed:,} records a minute: try again shortly"
                )
            allowance.save()


def replica_zone(store: Store, settings: Settings) -> tzinfo:
    """A replica's machine says nothing of where the wearer is, but the latest capture does."""
    if not settings.timezone:
        recent = store.page(Selection(kinds=[Kind.EPISODIC], until=store.clock()), 1).items
        if recent and (zone := recent[0].at.tzinfo):
            return zone
    return settings.zone


class _NoVault(Vault):
    def __init__(self, store: Store) -> None:
        self._store = store

    def known(self) -> None:
        return None

    def is_verified(self, value: str) -> bool:
        return False

    def is_dismissed(self, value: str, label: str) -> bool:
        return False


class _VaultlessGate(Gate):
    def screen(
        self, drafts: Sequence[Draft], first_new: int = 0, spared: Spared | None = None
    ) -> list[Screened]:
        screened = super().screen(drafts, first_new, spared)
        if any(each.failure for each in screened[first_new:]):  # nothing here can be private
            raise InputError("That text could not be checked for secrets here: add it on the hub")
        return screened

    def screen_edit(self, old: Record, new: Record) -> Screened:
        """What the old text showed, the user has said on a hub to be no secret."""
        (before,) = self.screen([Draft(old, Origin.TYPED)])
        shown = {(each.finding.value, each.finding.label) for each in before.caught}
        drafts = [Draft(new, Origin.TYPED)]
        return self.screen(drafts, 0, lambda found: (found.value, found.label) in shown)[0]

    def judge(
        self,
        records: Sequence[Record],
        new_names: set[str] | None = None,
        how: Mapping[str, Circumstance] | None = None,
    ) -> Judged:
        return Judged(list(records))

    def keep_secrets(self, screened: Sequence[Screened], previous: Record | None = None) -> None:
        """They have been masked, and are dropped."""

    def _new_lock(self) -> AbstractContextManager[object]:
        return threading.RLock()

    def _turns_before(self, turn: Record) -> list[Record]:
        """A conversation that a hub heard is that hub's to go on with."""
        return [each for each in super()._turns_before(turn) if each.via_cloud]

    def _admit(
        self,
        new: Sequence[Screened],
        earlier: Sequence[Screened] = (),
        also: Callable[[set[str]], None] | None = None,
        how: Mapping[str, Circumstance] | None = None,
    ) -> list[str]:
        unseen = [each for each in new if not _was_said(self._store, each.record)]
        return super()._admit(unseen, earlier, also, how)


def _was_said(store: Store, turn: Record) -> bool:
    """Whether the wearer's memory has this very turn, as after a request that was sent again."""
    return turn.scope == WEARER_SCOPE and has_same_turn(store, turn)


class _CitingDesk(RecordBuilder):
    """A hub may change a turn before it has heard of what was made of it here."""

    def put(self, record: Record, how: Operation, why: str, source: Source) -> Record:
        old = self.store.get(record.id)
        written = super().put(record, how, why, source)
        if record.may_sync:
            cited = (each for each in record.sources if not (old and each in old.sources))
            note_citations(self.store, record.id, cited)
        return written
