"""The write path of a hub: the gate, then the managers, then perhaps an LLM."""

import os
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from lapel.models.embedder import Embedder
from lapel.privacy.classifier import PrivacyClassifier
from lapel.privacy.drafts import Drafter
from lapel.privacy.gate import Gate
from lapel.privacy.health_talk import withdraw_health_talk
from lapel.privacy.review import review_waiting
from lapel.privacy.unmask import Unmasker
from lapel.privacy.vault import Vault
from lapel.privacy.wearer_name import accepts_name
from lapel.reasoning.local import LocalReasoner
from lapel.settings import Settings
from lapel.store import Selection, Store
from lapel.store.checkpoints import Alongside
from lapel.store.jobs import Stage
from lapel.store.keys import Keys
from lapel.store.turns import underived_ids
from lapel.types.inputs import Document, Sighting, Turn
from lapel.types.kinds import Kind
from lapel.types.records import WEARER_SCOPE
from lapel.write.managers.meta import MetaManager

if TYPE_CHECKING:
    from httpx import BaseTransport

    from lapel.write.managers.refiner import Refiner

LLM_API_KEY = "llm_api_key"
"""Where the encrypted store keeps the endpoint's key."""


class Writer:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        keys: Keys,
        embedder: Embedder,
        reasoner: LocalReasoner,
        transport: "BaseTransport | None",
    ) -> None:
        self._store = store
        self.keys = keys
        self.drafter = Drafter(settings, store.clock, keys.fingerprint)
        self.vault = Vault(store, keys)
        accepts = partial(accepts_name, store, self.vault)
        self._meta = MetaManager(
            store,
            reasoner,
            embedder,
            settings.llm.url is not None,
            before_filing=partial(withdraw_health_talk, store, reasoner),
            accepts_name=accepts,
        )
        privacy = PrivacyClassifier(reasoner, settings.sync_unjudged, accepts)
        self.gate = Gate(store, self.vault, privacy, embedder, self.drafter)
        self.unmasker = Unmasker(store, self.vault, self.drafter)
        self.refiner: Refiner | None = None
        if settings.llm.url:
            from lapel.reasoning.llm.client import Llm
            from lapel.write.managers import refiner

            key = os.environ.get("LAPEL_LLM_API_KEY") or store.meta(LLM_API_KEY)
            self.refiner = refiner.Refiner(self._meta, Llm(settings.llm, key, transport))

    def close(self) -> None:
        if self.refiner:
            self.refiner.llm.close()

    def add(
        self,
        turns: str | Turn | Sequence[str | Turn],
        alongside: Alongside | None = None,
        scope: str = WEARER_SCOPE,
        conversation: str | None = None,
    ) -> list[str]:
        drafts = self.drafter.turns(
            turns, scope, conversation=conversation, fresh_ids=scope != WEARER_SCOPE
        )
        return self._then_file(self.gate.admit_turns(drafts, alongside))

    def see(self, sightings: Iterable[Sighting], alongside: Alongside | None = None) -> list[str]:
        drafts = [self.drafter.sighting(sighting) for sighting in sightings]
        return self._then_file(self.gate.admit_sightings(drafts, alongside))

    def add_document(self, document: Document) -> list[str]:
        return self._then_file(self.gate.admit_document(self.drafter.document(document)))

    def refile(self, since: datetime | None) -> int:
        ids: list[str] = []
        if since:
            selection = Selection(kinds=(Kind.EPISODIC, Kind.RESOURCE), since=since)
            ids = underived_ids(self._store, selection)
        with self._store.transaction():
            if not self.refiner:
                self._store.jobs.drop(Stage.LLM)
            self._store.jobs.add(ids)
            self._store.jobs.hasten()
            waiting = self._store.jobs.backlog().waiting
        self._then_file(ids, at_once=True)
        return waiting

    def file_waiting(self) -> None:
        """The part that needs no LLM, which is quick enough to do before any read."""
        review_waiting(self._store, self.gate, self.vault, self.drafter)
        if self._meta.file_waiting():  # which may have taught it the wearer's name
            self.file_waiting()

    def retry_llm(self) -> bool:
        """For an idle hub: have the LLM read one batch whose retry is due. True if one was."""
        return bool(self.refiner and self.refiner.rested and self.refiner.refine_next())

    def _then_file(self, ids: list[str], *, at_once: bool = False) -> list[str]:
        self.file_waiting()
        if self.refiner:
            self.refiner.refine_waiting(at_once=at_once)
        return ids
