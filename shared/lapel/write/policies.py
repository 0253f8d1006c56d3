"""All that differs between a write on a hub and one on a replica. `Writer` follows either."""

import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import partial

from filelock import FileLock

from lapel.privacy.drafts import Draft, Drafter
from lapel.privacy.gate import GatePolicy
from lapel.privacy.health_talk import withdraw_health_talk
from lapel.privacy.vault import Vault
from lapel.privacy.wearer_name import accepts_name
from lapel.reasoning.local import LocalReasoner
from lapel.settings import Settings
from lapel.store import Selection, Store
from lapel.store.keys import Keys
from lapel.store.turns import has_same_turn
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import WEARER_SCOPE, Record
from lapel.write.managers.meta import FilingPolicy

_VIA_CLOUD = Episode(EventType.UTTERANCE, via_cloud=True)
_RECORDS_A_TURN = 3  # the turn, a fact and a summary
_RECORD_BYTES = 600


@dataclass(frozen=True, slots=True)
class WritePolicy:
    drafter: Drafter
    gate: GatePolicy
    filing: FilingPolicy
    keys: Keys | None = None
    random_ids: bool = False
    """Otherwise the id of a wearer's turn is a digest of it, so that it is stored only once."""
    accept_turns: Callable[[Sequence[Draft]], Sequence[Draft]] = lambda drafts: drafts
    """Runs before the gate. It may change the drafts, or refuse them by raising."""
    make_room: Callable[[int], None] = lambda growth: None
    """Counts bytes towards a limit on the memory's size, or raises `FullError`."""


def hub_policy(store: Store, settings: Settings, keys: Keys, judge: LocalReasoner) -> WritePolicy:
    """Secrets go to the vault, and what `judge` finds private stays on the hub."""
    vault = Vault(store, keys)
    return WritePolicy(
        Drafter(settings, store.clock, keys.fingerprint),
        GatePolicy(FileLock(f"{store.database.path}.lock", mode=0o600), vault),
        FilingPolicy(
            before_filing=partial(withdraw_health_talk, store, judge),
            accepts_name=partial(accepts_name, store, vault),
        ),
        keys,
    )


def replica_policy(
    store: Store, settings: Settings, make_room: Callable[[int], None]
) -> WritePolicy:
    """No vault, no core and nothing private.

    A turn that enters here is marked `via_cloud`, so that each hub judges it when it arrives.
    """

    def accept_turns(drafts: Sequence[Draft]) -> Sequence[Draft]:
        make_room(
            sum(len(d.record.text.encode()) + _RECORD_BYTES for d in drafts) * _RECORDS_A_TURN
        )
        return [replace(each, record=replace(each.record, fields=_VIA_CLOUD)) for each in drafts]

    def is_resent(turn: Record) -> bool:
        return turn.scope == WEARER_SCOPE and has_same_turn(store, turn)

    zone = partial(replica_zone, store, settings)
    return WritePolicy(
        Drafter(settings, store.clock, secrets.token_bytes(32), zone),
        GatePolicy(
            threading.RLock(),
            vault=None,
            keeps_private=False,
            # Only the hub that heard a conversation adds turns to it.
            may_continue=lambda turn: turn.via_cloud,
            is_resent=is_resent,
        ),
        FilingPolicy(has_core=False, own_turns_only=True, notes_citations=True),
        # An id that followed from the text would let a dropped secret be guessed and checked.
        random_ids=True,
        accept_turns=accept_turns,
        make_room=make_room,
    )


def replica_zone(store: Store, settings: Settings) -> tzinfo:
    """The zone that is set, or else that of the latest capture: a server's own may be far away."""
    if not settings.timezone:
        recent = store.page(Selection(kinds=[Kind.EPISODIC], until=store.clock()), 1).items
        if recent and (zone := recent[0].at.tzinfo):
            return zone
    return settings.zone
