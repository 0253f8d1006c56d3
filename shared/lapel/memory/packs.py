"""`memory.packs`: making memory packs, and keeping those of other people."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from pydantic import BaseModel

from lapel.errors import InputError, NotFoundError
from lapel.memory.people import People
from lapel.models.embedder import Embedder
from lapel.packs.choice import Choice, Chosen, choose, count_gone
from lapel.packs.format import (
    Contents,
    Pack,
    PackKeys,
    check_readers,
    pack_id,
    read_pack,
    write_pack,
)
from lapel.packs.hosting import Notice
from lapel.recall.filters import MAX_RESULTS, aware
from lapel.recall.packs import embedded
from lapel.recall.query import keywords
from lapel.store import Selection, Store, graph
from lapel.store.packs import PackTables
from lapel.types.kinds import Kind
from lapel.types.packs import AddedPack, Subscription, checked_name
from lapel.types.records import Hit, Record, new_id

MAX_ADDED_RECORDS = 20_000
MAX_ADDED_PACKS = 100
BEST_MATCHES = 50

_KEYS = "pack/keys"
_SERIAL = "pack/serial"
_MADE = "pack/made/"


class MadePack(BaseModel):
    """What the hub keeps of its own pack, for the next edition. It has no record's words."""

    id: str
    nonce: str
    title: str
    maker: str | None
    edition: int
    serial: int
    made: datetime
    records: int
    choice: Choice | None
    """None once what it names has been forgotten."""
    recipients: tuple[str, ...]
    redactions: dict[str, int]
    hosted: bool = False
    published: bool = False
    hosted_redactions: dict[str, int] = {}
    """Of the edition that the cloud has, which may be an earlier one."""


@dataclass(frozen=True, slots=True)
class Draft:
    """Exactly what would leave."""

    title: str
    maker: str | None
    choice: Choice
    recipients: tuple[str, ...]
    passphrase: str | None = field(repr=False)
    chosen: Chosen
    previous: MadePack | None

    @property
    def edition(self) -> int:
        return self.previous.edition + 1 if self.previous else 1

    @property
    def records(self) -> list[Record]:
        return [each.as_record() for each in self.chosen.entries]


@dataclass(frozen=True, slots=True)
class Offer:
    """A pack that has been opened and checked, and what adding it would replace."""

    pack: Pack
    name: str
    replaces: AddedPack | None
    same_signer: list[str]
    """The names of the packs here that have its signer."""

    @property
    def records(self) -> list[Record]:
        contents = self.pack.contents
        return [each.as_record(self.name, contents.maker or self.name) for each in contents.entries]


class Packs:
    def __init__(
        self,
        store: Store,
        zone: tzinfo,
        embedder: Embedder,
        people: People,
        search: Callable[..., list[Hit]],
        catch_up: Callable[[], None],
    ) -> None:
        self._store = store
        self._tables = PackTables(store)
        self._zone = zone
        self._embedder = embedder
        self._people = people
        self._search = search
        self._catch_up = catch_up

    @property
    def key(self) -> str:
        """What others encrypt their packs to. It is no secret."""
        return self._keys().recipient

    @property
    def signer(self) -> str:
        """What others see as the signer of this hub's packs."""
        return self._keys().signer

    # The owner's own packs.

    def draft(
        self,
        title: str,
        choice: Choice,
        *,
        to: Sequence[str] = (),
        passphrase: str | None = None,
        maker: str | None = None,
    ) -> Draft:
        """It changes nothing. A title that has been used gives that pack's next edition."""
        title = checked_name(title, "A pack's title")
        maker = checked_name(maker, "The maker's name") if maker else None
        recipients = tuple(dict.fromkeys(each.strip() for each in to))
        check_readers(recipients, passphrase)
        chosen, previous = self._choose(choice), self._made(title)
        if not (chosen.entries or previous):
            raise InputError(self._why_empty(choice, chosen))
        return Draft(title, maker, choice, recipients, passphrase, chosen, previous)

    def create(self, draft: Draft) -> tuple[MadePack, bytes]:
        """Returns the file too. It refuses a draft of which anything has changed or gone."""
        if not {*draft.chosen.entries} <= {*self._choose(draft.choice).entries}:
            raise InputError("Some of those memories have changed meanwhile: look at them again")
        keys, now, previous = self._keys(), self._store.clock(), self._made(draft.title)
        contents = Contents(
            nonce=previous.nonce if previous else new_id(),
            edition=previous.edition + 1 if previous else 1,
            serial=self._next_serial(now),
            title=draft.title,
            maker=draft.maker,
            made=now.astimezone(self._zone).replace(microsecond=0),
            entries=draft.chosen.entries,
        )
        file = write_pack(contents, keys, draft.recipients, draft.passphrase)
        made = MadePack(
            **contents.model_dump(exclude={"entries"}),
            id=pack_id(keys.signer, contents.nonce),
            records=len(contents.entries),
            choice=draft.choice,
            recipients=draft.recipients,
            redactions=draft.chosen.redactions,
            hosted=bool(previous and previous.hosted),
            published=bool(previous and previous.published),
            hosted_redactions=previous.hosted_redactions if previous else {},
        )
        self._save_made(made)
        return made, file

    def made(self) -> list[MadePack]:
        kept = map(MadePack.model_validate_json, self._store.meta_by_prefix(_MADE).values())
        return sorted(kept, key=lambda each: each.title.casefold())

    def made_as(self, title: str) -> MadePack:
        if made := self._made(title):
            return made
        raise NotFoundError(f"This hub has made no pack called {title!r}: see `lapel pack list`")

    def gone_from(self, made: MadePack) -> int:
        """How many records, of it or its hosted edition, have since gone, or lost words."""
        return count_gone(self._store, made.redactions | made.hosted_redactions)

    def notice(self, made: MadePack, file: bytes, *, published: bool) -> str:
        """What a cloud is told of the file, signed."""
        return Notice(
            nonce=made.nonce,
            edition=made.edition,
            serial=made.serial,
            sha256=hashlib.sha256(file).hexdigest(),
            title=made.title if published else None,
            maker=made.maker if published else None,
        ).signed_by(self._keys())

    def note_hosting(self, title: str, *, hosted: bool, published: bool = False) -> MadePack:
        with self._store.transaction():
            made = self.made_as(title)
            made.hosted, made.published = hosted, published
            made.hosted_redactions = made.redactions if hosted else {}
            self._save_made(made)
        return made

    def drop_made(self, title: str) -> None:
        """Erase its title, filters and recipients. A later pack of that title is another pack."""
        made = self.made_as(title)
        if made.hosted:
            raise InputError(f"The cloud hosts {made.title!r}: withdraw it first")
        with self._store.transaction():
            self._store.drop_meta(_MADE + made.id)
            self._store.note_erased_words()
        self._store.scrub()

    def drop_forgotten_choices(self) -> None:
        """After an erasure, since a pack's filters may hold the name or the words that went."""
        with self._store.transaction():
            for made in filter(self._names_the_forgotten, self.made()):
                self._save_made(made.model_copy(update={"choice": None}))
                self._store.note_erased_words()

    # Other people's packs.

    def open(self, file: bytes, name: str | None = None, passphrase: str | None = None) -> Offer:
        """It changes nothing. Without a `name`, the pack keeps its name here or takes its title."""
        kept = self._store.meta(_KEYS)
        keys = PackKeys.model_validate_json(kept) if kept else PackKeys.generate()
        return self._offer(read_pack(file, keys, passphrase), name)

    def add(self, offer: Offer, subscription: Subscription | None = None) -> AddedPack:
        pack, contents = offer.pack, offer.pack.contents
        vectors = embedded(self._embedder, contents.entries)
        with self._store.transaction():
            old = self._offer(pack, offer.name).replaces
            if offer.replaces and old is None:
                raise InputError(f"The pack {offer.name!r} has just been removed")
            is_same = old is not None and old.id == pack.id
            is_again = old is not None and is_same and old.serial == contents.serial
            added = AddedPack(
                **contents.model_dump(include={"title", "edition", "serial", "made"}),
                id=pack.id,
                name=offer.name,
                maker=contents.maker or "",
                signer=pack.signer,
                records=len(contents.entries),
                vector_model=self._embedder.model,
                pack_token=old.pack_token if old else new_id(),
                edition_token=old.edition_token if old and is_again else new_id(),
                subscription=subscription or (old.subscription if old and is_same else None),
            )
            if old:
                self._tables.drop(old.id)
                self._store.add_tombstones([] if is_again else [old.edition_token])
            self._tables.fill(added, vectors)
        self._store.scrub()
        return added

    def all(self) -> list[AddedPack]:
        return self._tables.all()

    def named(self, name: str) -> AddedPack:
        if pack := self._named(name):
            return pack
        raise NotFoundError(f"No pack is called {name!r}: `lapel pack list` has them")

    def records(self, name: str) -> list[Record]:
        pack = self.named(name)
        return [e.as_record(pack.name, pack.speaker) for e, _ in self._tables.entries(pack.id)]

    def is_whole(self, pack: AddedPack) -> bool:
        """A repaired store may have lost some of its records."""
        return self._tables.count(pack.id) == pack.records

    def remove(self, name: str) -> AddedPack:
        with self._store.transaction():
            pack = self.named(name)
            self._tables.drop(pack.id)
            self._store.add_tombstones([pack.pack_token])
        self._store.scrub()
        return pack

    def note_fetch(self, id: str, problem: str = "") -> None:
        with self._store.transaction():
            if (pack := self._tables.get(id)) and pack.subscription:
                pack.subscription.tried, pack.subscription.problem = self._store.clock(), problem
                self._tables.save(pack)

    def _offer(self, pack: Pack, name: str | None) -> Offer:
        same = self._tables.get(pack.id)
        name = checked_name(name or (same.name if same else "") or pack.contents.title)
        namesake = self._named(name)
        if namesake and namesake.signer != pack.signer:
            raise InputError(
                f"The pack {namesake.name!r} has another signer, so this one cannot replace it: "
                "give it another name"
            )
        if same and namesake and same.id != namesake.id:
            raise InputError(f"This is an edition of {same.name!r}, and not of {namesake.name!r}")
        old = same or namesake
        if old and pack.contents.serial < old.serial:
            raise InputError(f"This edition is older than the one here as {old.name!r}")
        others = [each for each in self.all() if each != old]
        total = len(pack.contents.entries) + sum(each.records for each in others)
        if total > MAX_ADDED_RECORDS or len(others) >= MAX_ADDED_PACKS:
            raise InputError(
                f"A hub holds up to {MAX_ADDED_PACKS} packs, with {MAX_ADDED_RECORDS:,} records "
                "in all: remove one first"
            )
        return Offer(pack, name, old, [e.name for e in self.all() if e.signer == pack.signer])

    def _why_empty(self, choice: Choice, chosen: Chosen) -> str:
        if chosen.others_left_out:
            return "Only other people's words match, and they go only if you ask for them"
        topics = graph.tree(self._store, self._store.select(Selection(kinds=[Kind.SEMANTIC])))
        if choice.topic and choice.topic.casefold() not in topics:
            return f"No fact has that topic: search instead, or give one of {sorted(topics)}"
        return "Nothing that may leave the hub matches, so no pack was made"

    def _names_the_forgotten(self, made: MadePack) -> bool:
        person, search = (made.choice.person, made.choice.search) if made.choice else (None, None)
        if person and not self._people.matching(person):
            return True
        is_held = (self._store.keywords.best([w], Selection(), 1) for w in keywords(search or ""))
        return bool(search and self.gone_from(made)) and not all(is_held)

    def _choose(self, choice: Choice) -> Chosen:
        aware(choice.since, "since"), aware(choice.until, "until")
        self._catch_up()
        count = MAX_RESULTS if choice.every_match else BEST_MATCHES

        def search(query: str) -> list[Hit]:
            within = {"since": choice.since, "until": choice.until}
            return self._search(query, count, choice.kinds or None, private=False, **within)

        return choose(self._store, choice, self._people.records, search)

    def _named(self, name: str) -> AddedPack | None:
        return next((each for each in self.all() if _is_same(each.name, name)), None)

    def _made(self, title: str) -> MadePack | None:
        return next((each for each in self.made() if _is_same(each.title, title)), None)

    def _save_made(self, made: MadePack) -> None:
        self._store.set_meta(_MADE + made.id, made.model_dump_json())

    def _next_serial(self, now: datetime) -> int:
        with self._store.transaction():
            serial = max(int(self._store.meta(_SERIAL) or 0) + 1, int(now.timestamp() * 1000))
            self._store.set_meta(_SERIAL, str(serial))
        return serial

    def _keys(self) -> PackKeys:
        with self._store.transaction():
            if (kept := self._store.meta(_KEYS)) is None:
                self._store.set_meta(_KEYS, kept := PackKeys.generate().model_dump_json())
        return PackKeys.model_validate_json(kept)


def _is_same(name: str, typed: str) -> bool:
    return name.casefold() == " ".join(typed.split()).casefold()
