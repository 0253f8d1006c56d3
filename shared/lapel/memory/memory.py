"""`Memory`: the one door to the engine, on the hub and in the cloud.

It has what most callers need, and a property for each narrower topic. Only the engine itself uses
its `store` and `writer`.
"""

import heapq
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import date, datetime, tzinfo
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from lapel.errors import InputError, LapelError
from lapel.memory.agents import Agents
from lapel.memory.audio import KeptAudio
from lapel.memory.calendar import Calendar
from lapel.memory.components import Components, configured_llm, llm_answer_writer, local_reader
from lapel.memory.coverage import Coverage
from lapel.memory.erasures import Erasures, PendingCleanup
from lapel.memory.filing import Filing
from lapel.memory.ledger.copies import keep_ledger
from lapel.memory.packs import Packs
from lapel.memory.people import People
from lapel.memory.privacy import Privacy
from lapel.memory.review import Review
from lapel.memory.sync import AccountQuota, ForgetRequests, Sync
from lapel.memory.voices import Voices
from lapel.models.embedder import load_embedder
from lapel.privacy import corrections, release, wearer_name
from lapel.privacy.audiences import Audience
from lapel.privacy.classifier import PrivacyClassifier
from lapel.privacy.cloud_consent import require_consent
from lapel.privacy.drafts import MAX_NAME_LENGTH, checked_text
from lapel.privacy.unmask import Unmasked, Unmasker
from lapel.privacy.vault import Vault, label_named
from lapel.reasoning.local import LocalReasoner, model_for
from lapel.recall.answers import Answerer
from lapel.recall.answers.filters import FilteredSearch
from lapel.recall.answers.secrets import VaultEntry, vault_entries
from lapel.recall.brief import Brief, brief
from lapel.recall.browse import Browser
from lapel.recall.context import DEFAULT_TOKENS, PromptLine, context, retrieve
from lapel.recall.digest import Digest, digest
from lapel.recall.filters import (
    aware,
    checked_ids,
    checked_kinds,
    checked_limit,
    checked_selection,
)
from lapel.recall.packs import PackSearcher
from lapel.recall.recap import Recap, recap
from lapel.recall.search import Method, Searcher
from lapel.settings import Settings, default_home
from lapel.store import HUB_SCHEMA, REPLICA_SCHEMA, Database, Selection, Store, graph, lookups
from lapel.store.calendar import events_between
from lapel.store.checkpoints import Checkpoints, InTransaction
from lapel.store.graph import Entity, Tree
from lapel.store.home import open_store
from lapel.store.host_state import HostState
from lapel.store.keys import Keys
from lapel.store.metadata import Metadata
from lapel.store.provisional_times import Undated
from lapel.store.public import is_public_view
from lapel.store.sqlite import SqliteDatabase
from lapel.store.store import Clock, system_clock
from lapel.store.timeline import Timeline
from lapel.store.to_dos import ToDos
from lapel.sync import forget_holds
from lapel.types.calendar import Event
from lapel.types.inputs import ME, UNKNOWN, Document, Sighting, Turn, speaker_id
from lapel.types.kinds import Block, EventType, Kind
from lapel.types.records import Answer, Hit, Page, Record, Revision
from lapel.types.scopes import WEARER, Scope
from lapel.write.add_result import Added, added, labels_masked
from lapel.write.consolidation import OnProgress
from lapel.write.edit import Editor, Keep, checked_due, complete, existing, to_do_fields
from lapel.write.forget import Erasure, Target
from lapel.write.managers import core
from lapel.write.managers.summaries import QuotingSummariser
from lapel.write.moments import mark
from lapel.write.policies import hub_policy, replica_policy, replica_zone
from lapel.write.writer import HUB_ONLY, Writer

if TYPE_CHECKING:
    from httpx import BaseTransport

_LOOK_BACK = 4
_SMALL_EDIT = 1000  # bytes by which a record may still grow in a full account
_DEFAULTS = Components()


def _unreported(done: int, total: int) -> None:
    pass


class Memory:
    """Safe to share between threads, and several processes may open one folder."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        keys: Keys | None = None,
        llm_transport: "BaseTransport | None" = None,
        components: Components = _DEFAULTS,
    ) -> None:
        """Use `open`, `open_file` or `on`. Without `keys` there is no vault and no core."""
        self.store = store
        self.settings = settings
        self.after_erasing: list[Callable[[], None]] = []
        """Run after each erasure, for what holds capture outside the store, as a spool does."""
        self._cleanup = PendingCleanup()
        store.update_listings()
        store.update_spellings()
        language_model = model_for(settings.language)
        self._local_reasoner = local = LocalReasoner(load_embedder(language_model))
        embedder = load_embedder(settings.models.text or language_model)
        self._searcher = Searcher(store, embedder, settings.image_model)
        self._pack_searcher = PackSearcher(store, lambda: self._searcher.embedder) if keys else None
        if keys:
            policy = hub_policy(store, settings, keys, local)
            self._llm = configured_llm(store, settings.llm, llm_transport)
        else:  # a cloud's `llm` settings are for its refinement alone
            policy = replica_policy(store, settings, AccountQuota(store).make_room)
            self._llm = None
        classifier = PrivacyClassifier(local, settings.sync_unjudged, policy.filing.accepts_name)
        reasoner = components.reasoner or local
        summariser = components.summariser or QuotingSummariser()
        reader = cache(lambda: components.conversation_reader or local_reader(local, settings))
        self._writer = Writer(
            store, policy, classifier, embedder, reasoner, summariser, reader, self._llm
        )
        self.editor = Editor(store, reasoner, self._writer.gate)
        self.answerer = Answerer(
            store,
            FilteredSearch(Selection(), self.search, self._searcher, self._pack_searcher),
            embedder,
            settings,
            lambda: self.zone,
            self._writer.gate,
            components.answer_writer or llm_answer_writer(self._llm),
        )
        store.use_vector_model(embedder.model)

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        passphrase: str | None = None,
        clock: Clock = system_clock,
        llm_transport: "BaseTransport | None" = None,
        components: Components = _DEFAULTS,
    ) -> Self:
        """Open the hub's folder, creating it and its key on first use."""
        home = default_home() if path is None else Path(path).expanduser()
        keys, database = open_store(home, passphrase)
        try:
            settings = Settings.load(home)  # which a restore may have brought just now
            return cls(Store(database, clock), settings, keys, llm_transport, components)
        except BaseException:
            database.close()
            raise

    @classmethod
    def open_replica(
        cls,
        file: Path,
        key: bytes,
        settings: Settings,
        *,
        clock: Clock = system_clock,
        components: Components = _DEFAULTS,
    ) -> Self:
        """Open a copy of the four synced kinds, in which a secret is masked and dropped."""
        return cls.on(
            SqliteDatabase(file, key, REPLICA_SCHEMA), settings, clock=clock, components=components
        )

    @classmethod
    def open_file(
        cls, file: Path, key: bytes, settings: Settings, keys: Keys | None = None
    ) -> Self:
        """A hub's store outside any hub's folder: a stand-in for a locked one, or a trial."""
        with ExitStack() as undo:
            database = undo.enter_context(closing(SqliteDatabase(file, key, HUB_SCHEMA)))
            memory = cls(Store(database), settings, keys)
            undo.pop_all()
        return memory

    @classmethod
    def on(
        cls,
        replica: Database,
        settings: Settings,
        *,
        clock: Clock = system_clock,
        components: Components = _DEFAULTS,
    ) -> Self:
        """A replica in a database that the caller has opened. `close` closes it."""
        return cls(Store(replica, clock), settings, components=components)

    def rest(self) -> None:
        """Give up what it holds in memory, and its files, until it is next used."""
        self._searcher.rest()
        self.store.database.rest()

    def close(self) -> None:
        self._writer.stop_background()
        if self.has_vault:
            self.keep_ledger()
        if self._llm:
            self._llm.close()
        self.store.database.close()

    def keep_ledger(self) -> None:
        """Bring up to date the files that keep a restore from undoing an erasure."""
        keep_ledger(self.store, self.keys)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def now(self) -> datetime:
        return self.store.clock()

    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, durable on return. An inner one joins the outer."""
        return self.store.transaction()

    # Remembering.

    def add(
        self,
        turns: str | Turn | Sequence[str | Turn],
        *,
        alongside: InTransaction | None = None,
        conversation: str | None = None,
    ) -> list[Record]:
        """Remember turns of one conversation; a `str` is a turn by the wearer, now.

        Returns the turns as stored, leaving out those that were taken in before. They go on
        with a conversation that is running at their time, unless `conversation` gives them an id.
        It waits for the LLM, if there is one, except during `filing.in_background`.
        Overheard talk is searchable at once. `consolidate` files it, or improves it if it is short.
        """
        return self._filed(self._writer.add(turns, alongside, conversation=conversation))

    def note(
        self,
        text: str | Sequence[Turn],
        *,
        speaker: str = ME,
        at: datetime | None = None,
        ref: str | None = None,
        scope: Scope = WEARER,
        alongside: InTransaction | None = None,
    ) -> Added:
        """Like `add`, and says what came of it. Turns bring their own speaker, time and ref."""
        given = (
            list(text)
            if isinstance(text, list | tuple)
            else [Turn(checked_text(text), speaker, at, ref)]
        )
        # "That was my PIN" masks the turn before.
        latest = Selection(event_type=EventType.UTTERANCE, scope=scope.key)
        earlier = self.store.page(latest, _LOOK_BACK).items
        turns = self._filed(self._writer.add(given, alongside, scope.key))
        before = [each.text for each in (*earlier, *given)]
        after = [each.text for each in (*self.store.get_all(e.id for e in earlier), *turns)]
        labels = labels_masked(before, after)
        return added(self.store, turns, labels, has_vault=self.has_vault)

    def check_for_cloud(
        self, turns: Sequence[Turn], metadata: Metadata | None = None, scope: Scope = WEARER
    ) -> None:
        """In the cloud, raise `ConsentError` if a hub would keep these private.

        An agent's user is not the wearer, and no hub judges what they say.
        """
        if not self.has_vault and scope == WEARER:
            checked = [replace(turn, text=checked_text(turn.text)) for turn in turns]
            require_consent(self._local_reasoner, checked, metadata or {})

    def check_edit_for_cloud(
        self, record: Record, text: str | None, metadata: Metadata | None = None
    ) -> None:
        """As `check_for_cloud`. An "I" that is typed into a derived record may be the wearer."""
        speaker = UNKNOWN if record.sources and record.speaker != ME else record.speaker
        turns = [] if text is None or text == record.text else [Turn(text, speaker)]
        self.check_for_cloud(turns, metadata, Scope.keyed(record.scope))

    def see(
        self, sightings: Iterable[Sighting], *, alongside: InTransaction | None = None
    ) -> list[Record]:
        return self._filed(self.writer.see(sightings, alongside))

    def add_document(self, document: Document) -> list[Record]:
        """Keep a text as a resource. Returns its passages."""
        return self._filed(self.writer.add_document(document))

    def mark(self, at: datetime) -> Record:
        """A moment that the wearer wants to find again. It may be part of a transaction."""
        return mark(self.store, at)

    def consolidate(self, *, on_progress: OnProgress = _unreported) -> int:
        """Read every conversation that waits, now. Returns how many were read.

        Each gets its title, summary, decisions, to-dos, facts and how-tos. One whose reading fails
        goes on waiting, and `filing.talk_backlog` has the reason.
        """
        count = self._writer.consolidate(on_progress)
        self.catch_up()
        return count

    def refile(
        self, since: datetime | None = None, *, on_progress: OnProgress = _unreported
    ) -> int:
        """Read again the turns from `since` on, and all that are waiting. Returns how many.

        It also consolidates all talk that never was, which replaces what had been filed from it.
        To what was told it only adds, and it removes the summaries of notes. The user's edits stay.
        """
        count = self.writer.refile(aware(since, "since"), on_progress)
        self.catch_up()
        return count

    def catch_up(self) -> None:
        """Finish what earlier writes left to do. Every write ends with this."""
        if self._cleanup.is_due:
            self._cleanup.is_due = False
            self.make_room(0)
            if self.has_vault:
                self.packs.drop_forgotten_choices()
            for hook in self.after_erasing:
                hook()
        self._writer.file_waiting()
        self.store.scrub()
        every = self.store.with_hidden
        while waiting := every.numbered(self.store.vectors.missing(100)):
            embedder = self._searcher.embedder
            texts = [record.text for record in waiting.values()]
            vectors = dict(zip(waiting, embedder.embed_all(texts), strict=True))
            with self.store.transaction():
                for n, record in every.numbered(waiting).items():
                    if record.text == waiting[n].text:
                        self.store.vectors.set(n, vectors[n], embedder.model)

    # Recalling.

    def search(
        self,
        query: str,
        k: int = 10,
        kinds: str | Iterable[str] | None = None,
        now: datetime | None = None,
        thorough: bool = False,
        *,
        method: str = "fused",
        speaker: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        private: bool = True,
        scopes: Iterable[Scope] = (WEARER,),
        packs: bool = True,
    ) -> list[Hit]:
        """The `k` best hits, best first. Dates in the query count from `now`.

        With `packs`, some may be from other people's packs, and have that one's name as `pack`.
        """
        if self.store.is_behind:
            self.catch_up()
        if not isinstance(query, str):
            raise InputError(f"The query must be a string, not {type(query).__name__}")
        query = query.replace("\0", " ").encode(errors="replace").decode()
        selection = replace(
            checked_selection(kinds, speaker, since, until, private),
            outdated=True,
            scope=tuple(scope.key for scope in scopes),
        )
        now = aware(now, "now") or self.store.clock().astimezone(self.zone)
        k, by = checked_limit(k), Method.named(method)
        hits = self._searcher.search(query, selection, k, now, thorough=thorough, method=by)
        if not (packs and self._pack_searcher and WEARER.key in selection.scopes):
            return hits
        shared = self._pack_searcher.search(query, selection, k, by)
        return list(heapq.merge(hits, shared, key=lambda hit: -hit.score))[:k]

    def ask(
        self,
        question: str,
        now: datetime | None = None,
        *,
        kinds: str | Iterable[str] | None = None,
        speaker: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        private: bool = True,
    ) -> Answer:
        """A short answer with its sources. Dates in the question count from `now`.

        Without `private`, it is answered as if there were no core, vault or private record.
        """
        part = checked_selection(kinds, speaker, since, until, private)
        now = self.store.clock().astimezone(self.zone) if now is None else now
        narrowed = FilteredSearch(part, self.search, self._searcher, self._pack_searcher)
        answerer = self.answerer.within(Audience.token(private).view(self.store), narrowed)
        return narrowed.checked(answerer.ask(question, now))

    def context(self, topic: str, private: bool = False, tokens: int = DEFAULT_TOKENS) -> str:
        """Tagged text for a prompt. With `private`, it includes core and private records."""
        self.catch_up()
        return context(self.store, self.search, topic, Audience.model(private), tokens)

    def context_lines(self, topic: str, audience: Audience, tokens: int) -> list[PromptLine]:
        """The lines of which `context` is made, each with its hit."""
        return retrieve(self.store, self.search, topic, audience, tokens)

    def recap(self, day: date | str | None = None, *, private: bool = True) -> Recap:
        """A day in the wearer's time zone: today, a date, or words such as "yesterday"."""
        self.catch_up()
        return recap(Audience.token(private).view(self.store), self.zone, day)

    def digest(
        self,
        day: date | str | None = None,
        *,
        week: bool = False,
        private: bool = True,
        zone: tzinfo | None = None,
    ) -> Digest:
        """What mattered on a day, or in the seven days up to it, in at most 30 lines.

        `day` is as for `recap`. `zone` is where the wearer was, if not at home.
        """
        return digest(Audience.token(private).view(self.store), zone or self.zone, day, week=week)

    def brief(self, name: str, *, private: bool = True) -> Brief:
        """When the wearer last met a person, what is open between them, and what is known.

        `name` is a name, a role such as "my sister", or an id, and must mean one person.
        """
        self.catch_up()
        return brief(Audience.token(private).view(self.store), self.zone, name)

    # Reading records.

    def records(self, kind: str | None = None, *, outdated: bool = False) -> list[Record]:
        """The current records of a kind, or of all kinds, oldest first."""
        return self.store.select(Selection(kinds=checked_kinds(kind), outdated=outdated))

    def select(self, selection: Selection) -> list[Record]:
        """Oldest first."""
        return self.store.select(selection)

    def page(
        self,
        kind: str | Selection | None = None,
        limit: int = 50,
        cursor: str | None = None,
        *,
        private: bool = True,
    ) -> Page:
        """The current records of a kind, or those of a selection, newest first."""
        selection = kind if isinstance(kind, Selection) else Selection(kinds=checked_kinds(kind))
        selection = replace(selection, private=private and selection.private)
        return self.store.page(selection, checked_limit(limit), cursor)

    def counts(self, selection: Selection | None = None) -> dict[Kind, int]:
        return self.store.counts(selection or Selection())

    def core(self) -> dict[Block, str]:
        """The `human` and `persona` blocks."""
        return {block: core.render(self.core_facts(block)) for block in Block}

    def core_facts(self, block: Block) -> list[Record]:
        return core.block_facts(self.store, block)

    def commitments(self, *, done: bool = False, owner: str | None = None) -> list[Record]:
        """Those that are open, or all if `done`; the soonest due first. `owner` is to do them."""
        selection = Selection(event_type=EventType.COMMITMENT, done=None if done else False)
        if owner is None:
            every = self.store.select(selection)
        else:
            owner = speaker_id(checked_text(owner, "owner", MAX_NAME_LENGTH).strip())
            every = self.people.owning(selection, owner)
        return sorted(every, key=lambda c: c.due or date.max)

    def events(self, since: datetime, until: datetime, *, private: bool = True) -> list[Event]:
        """The calendar's events that overlap the time, soonest first. Each repeat is one."""
        start, end = aware(since, "since"), aware(until, "until")
        if start is None or end is None:
            raise InputError("Give the times between which to list events")
        return events_between(Audience.token(private).view(self.store), start, end, self.zone)

    def graph(self, name: str) -> Entity:
        """An entity, by its name or an alias, with its relations."""
        return graph.entity(self.store, checked_text(name, "name"))

    def tree(self) -> Tree:
        """The current semantic facts, by topic and then by entity."""
        return graph.tree(self.store, self.records(Kind.SEMANTIC))

    def get(self, id: str) -> Record:
        return existing(self.store, id)

    def find(self, id: str) -> Record | None:
        """As `get`, for a record that may be gone."""
        return self.store.get(id)

    def get_all(self, ids: Iterable[str]) -> list[Record]:
        """Those that are there, oldest first."""
        return self.store.get_all(ids)

    def dependents(self, *ids: str) -> list[Record]:
        """The records that name any of these as a source."""
        return self.store.dependents(*ids)

    def replaced_by(self, id: str) -> list[Record]:
        """The facts that this one retired."""
        return lookups.replaced_by(self.store, [id])

    def thumbnail(self, id: str) -> bytes | None:
        """A sighting's picture, as WebP. None if it has none here."""
        is_shown = isinstance(id, str) and id.isascii() and self.store.get(id)
        return self.store.pictures.thumbnail(id) if is_shown else None

    def history(self, id: str) -> list[Revision]:
        return self.store.history.of(self.get(id))

    # Correcting and forgetting.

    def edit(self, id: str, text: str) -> Record:
        """Change a record's text. The old text stays in its history."""
        growth = len(checked_text(text).encode()) - len(self.get(id).text.encode())
        if growth > _SMALL_EDIT:
            self.make_room(growth)
        self.editor.edit(id, text)
        return self._filed([id])[0]

    def edit_commitment(
        self,
        id: str,
        *,
        text: str | None = None,
        owner: str | None = None,
        due: date | str | Keep | None = Keep.KEEP,
    ) -> Record:
        """Change what is given of a to-do. `due` may be words, such as "Friday", or None."""
        to_do_fields(old := self.get(id))
        if not isinstance(due, Keep):
            due = checked_due(due, self.now().astimezone(self.zone).date())
        if owner is not None:
            self.editor.screened_owner(old, owner)  # so that a refusal changes nothing
        if text is not None and text != old.text:
            self.edit(id, text)
        self.editor.assign(id, owner, due)
        return self._filed([id])[0]

    def restore(self, id: str, step: int | None = None, *, both: bool = False) -> Record:
        """Bring back a retired fact, or the text after `history(id)[step]`, or else the last one.

        The fact that had replaced it is retired in its turn, unless `both` are true.
        """
        if self.get(id).is_dismissed:
            return self.review.keep(id)
        self.editor.restore(id, step, both)
        return self._filed([id])[0]

    def complete(self, id: str, done: bool = True) -> Record:
        """Tick off a commitment."""
        complete(self.store, id, done)
        return self.get(id)

    def forget(
        self,
        id: str | None = None,
        *,
        conversation: str | None = None,
        person: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        keep: str | Iterable[str] = (),
        dry_run: bool = False,
    ) -> Erasure:
        """Erase for good, with all that derives from it. `dry_run` only says what would go.

        A `person`, given by a name or an id, goes under all their names. `keep` has the ids of the
        records that would go with them, and belong to someone else.
        In the cloud it also asks the hubs, which hide what only they hold: see `confirm_request`.
        """
        since, until = aware(since, "since"), aware(until, "until")
        target = Target(id, conversation, person, since, until, checked_ids(keep))
        erasure = self.erasures.forget(target, dry_run=dry_run)
        if not dry_run:
            self.catch_up()
        return erasure

    def confirm_request(
        self, id: str, *, keep: str | Iterable[str] = (), dry_run: bool = False
    ) -> Erasure:
        """Erase what the hub has hidden because it was forgotten in the cloud."""
        with self.writer.gate.lock:
            erasure = self.erasures.confirm_request(id, keep=checked_ids(keep), dry_run=dry_run)
        self.catch_up()
        return erasure

    def decline_request(self, id: str) -> None:
        """Keep what the hub has hidden because it was forgotten in the cloud, and show it again."""
        with self.writer.gate.lock:
            forget_holds.decline(self.store, id)
        self.catch_up()

    def make_private(self, id_or_text: str) -> list[Record]:
        """Keep on the hub what the gate let through. The next sync withdraws it.

        Words stay private when they are said again, until `make_not_private` is given them.
        """
        with self.writer.gate.lock:
            withdrawn = corrections.make_private(self.store, self.writer.gate.phrases, id_or_text)
        return self._filed([each.id for each in withdrawn])

    def move_to_vault(self, text: str, label: str = "password") -> Record:
        """Mask a secret that the gate missed, everywhere. Returns its vault entry."""
        entry = corrections.move_to_vault(self.store, self.vault, text, label_named(label))
        return self._filed([entry.id])[0]

    def vault_entries(self) -> list[VaultEntry]:
        """Each with its masked sentence, and whether a later one has replaced it. No values."""
        return vault_entries(self.store)

    def unmask(self, id: str) -> Unmasked:
        """Say that a vault entry is no secret, or that a name in core is not the wearer's.

        Its words go back into every record, it is erased, and it is not masked again.
        """
        with self.writer.gate.lock:
            unmasked = Unmasker(self.store, self.vault, self.writer.drafter).unmask(id)
        return replace(unmasked, records=self._filed([each.id for each in unmasked.records]))

    def make_not_private(self, id: str) -> list[Record]:
        """Let a private memory sync, or all the turns of a conversation, given its summary.

        Returns the turns. One that had been withdrawn from the cloud has a new id. Given words
        that were made private, it lets them sync from now on, and changes no record.
        """
        if self.privacy.lift_phrase(checked_text(id)):
            return []
        with self.writer.gate.lock:
            ids = release.release(self.store, self.writer.gate, self.get(id))
        return self._filed(ids)

    def set_name(self, name: str) -> Record:
        """The wearer's name. It is kept in core, and masked in all that may sync."""
        return self._filed([wearer_name.set_name(self.store, self.vault, name).id])[0]

    def make_room(self, growth: int) -> None:
        """Count bytes towards a cloud account's size, or raise `FullError`. A hub has no limit."""
        self._writer.policy.make_room(growth)

    # The topics. Each is made from `self.store` when asked for, so a public view covers them all.

    @property
    def agents(self) -> Agents:
        search = partial(self.search, packs=False)
        return Agents(self.store, self._writer.gate, self.erasures, search, self.catch_up)

    @property
    def is_read_only(self) -> bool:
        """True of the view that a token without private access has."""
        return is_public_view(self.store)

    @property
    def audio(self) -> KeptAudio:
        return KeptAudio(self.store, self.settings.hearing.keep_audio_days)

    @property
    def browse(self) -> Browser:
        return Browser(self.store)

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.store, self.zone, lambda: self.writer, self.erasures, self.catch_up)

    @property
    def checkpoints(self) -> Checkpoints:
        return self.store.checkpoints

    @property
    def coverage(self) -> Coverage:
        return Coverage(self.store)

    @contextmanager
    def coverage_reader(self) -> Iterator[Coverage]:
        """On a hub: `coverage` on a connection of its own, which never waits for a writer."""
        path = self.store.database.path
        with closing(SqliteDatabase(path, self.keys.database, HUB_SCHEMA)) as reader:
            yield Coverage(Store(reader))

    @property
    def erasures(self) -> Erasures:
        return Erasures(self.store, self._cleanup, on_hub=self.has_vault)

    @property
    def filing(self) -> Filing:
        return Filing(self.store, self._writer, self._llm, self.catch_up)

    @property
    def forget_requests(self) -> ForgetRequests:
        return ForgetRequests(self.store)

    @property
    def packs(self) -> Packs:
        if not self.has_vault:
            raise LapelError(HUB_ONLY)
        search, embedder = partial(self.search, packs=False), self._searcher.embedder
        return Packs(self.store, self.zone, embedder, self.people, search, self.catch_up)

    @property
    def people(self) -> People:
        return People(self.store, self._writer.gate)

    @property
    def privacy(self) -> Privacy:
        return Privacy(self.store, lambda: self.writer)

    @property
    def quota(self) -> AccountQuota:
        return AccountQuota(self.store)

    @property
    def review(self) -> Review:
        return Review(self.store)

    @property
    def state(self) -> HostState:
        return HostState(self.store)

    @property
    def sync(self) -> Sync:
        return Sync(self.store)

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.store)

    @property
    def to_dos(self) -> ToDos:
        return ToDos(self.store)

    @property
    def undated(self) -> Undated:
        return Undated(self.store.database)

    @property
    def voices(self) -> Voices:
        return Voices(self.store)

    @property
    def login_tables(self) -> Database:
        """For SQL on a hub's tokens, passwords and sessions, which the web layer defines."""
        return self.store.database

    # What kind of memory it is.

    @property
    def zone(self) -> tzinfo:
        """The wearer's time zone."""
        return self.settings.zone if self.has_vault else replica_zone(self.store, self.settings)

    @property
    def has_vault(self) -> bool:
        return self._writer.gate.vault is not None

    @property
    def home(self) -> Path:
        return self.store.database.path.parent

    @property
    def keys(self) -> Keys:
        return self.writer.keys

    @property
    def vault(self) -> Vault:
        return self.writer.vault

    @property
    def writer(self) -> Writer:
        """For what only a hub may do. It raises on a replica."""
        if not self.has_vault:
            raise LapelError(HUB_ONLY)
        return self._writer

    def _filed(self, ids: Sequence[str]) -> list[Record]:
        self.catch_up()
        records = {record.id: record for record in self.store.get_all(ids)}
        return [records[id] for id in ids if id in records]
