"""What was done in a schedule, who came to know of it, and so what must be true at the end.

A replica *knows* a deed that was done on it, or that it shows after a message from one that knew
it. A backup keeps what its replica knew, and a restore puts that back. So:

**A restore may lose only the deeds that no replica knows afterwards**, and the history that the
restored replica alone had. A deed that the cloud acknowledged is known on two replicas, so it
outlasts a restore of either. Every deed that some replica still knows is *binding*.

A restored cloud also forgets the order of edits. If it had taken one whose acknowledgement never
arrived, that is sent again and may prevail over a later one, which must then be in the history.

Two conflicts cost words by design. Where two sides blanked a record, only the words that both kept
remain. Where a hub blanked one that it may not send, since its kind is off, all its words may go.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum

from benchmarks.schedules.nodes import WORD, Held, Node
from lapel.privacy.redaction import BLANK
from lapel.types.kinds import SYNCED_KINDS, Kind


class BrokenPromiseError(AssertionError):
    def __init__(self, promise: str, detail: str) -> None:
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


def require(holds: object, promise: str, detail: str) -> None:
    if not holds:
        raise BrokenPromiseError(promise, detail)


class Act(Enum):
    ADD = "add"
    EDIT = "edit"
    BLANK = "blank"
    ERASE = "erase"
    WITHDRAW = "withdraw"


_ENDS = (Act.ERASE, Act.WITHDRAW)


@dataclass(eq=False, slots=True)
class Deed:
    act: Act
    node: Node
    id: str
    text: str = ""
    """The record's text afterwards."""
    word: str = ""
    """The one that was blanked, or that a new fact quotes."""
    source: str | None = None
    """The turn that a new fact quotes."""
    redactions: int = 0
    saw: frozenset[str] = frozenset()
    """The facts that quoted the blanked word, on the replica where it was blanked."""
    acknowledged: bool = False
    """Whether the replica on which it was done has heard that the cloud has it."""
    may_come_again: bool = False
    """The cloud that took it was restored before that, so it may be sent again as new."""
    follows: frozenset["Deed"] = frozenset()
    """The deeds that led to the text on which this one was done."""

    def shows(self, held: Held) -> bool:
        row = held.rows.get(self.id)
        if self.act in _ENDS:
            return self.id in held.tombstones or bool(row and row.private)
        if row is None or row.private:
            return False
        if self.act is Act.BLANK:
            return row.redactions >= self.redactions and self.word not in row.text.split()
        return self.act is Act.ADD or row.text == self.text


@dataclass(slots=True)
class Ledger:
    deeds: list[Deed] = field(default_factory=list)
    owners: dict[str, str] = field(default_factory=dict)
    """The record into which each word was first written."""
    secrets: dict[str, set[Node]] = field(default_factory=dict)
    """Words and ids that were private from the start, and the hubs that may hold each."""
    wiped: set[str] = field(default_factory=set)
    """Records that lost words on a hub that may not send them, so the cloud blanks them whole."""
    restated: set[str] = field(default_factory=set)
    """Records that the user ticked off or restored, which may win against an edit of their text."""
    history_lost: int = 0
    """How many deeds had been done when the cloud was last restored."""

    def note(self, deed: Deed, before: str | None = None) -> None:
        known = [each for each in self.of(deed.id) if each in deed.node.knows]
        parents = [each for each in known if each.text == before]
        deed.follows = frozenset(parents).union(*(parent.follows for parent in parents))
        self.deeds.append(deed)
        deed.node.knows.add(deed)
        for found in WORD.finditer(deed.text):
            is_fact = deed.node.store.get(deed.id).kind is Kind.SEMANTIC
            if found[0] not in self.owners and is_fact and Kind.SEMANTIC not in deed.node.kinds:
                deed.node.held_back.add(found[0])
            self.owners.setdefault(found[0], deed.id)

    def of(self, id: str | None, *acts: Act) -> list[Deed]:
        return [deed for deed in self.deeds if deed.id == id and (not acts or deed.act in acts)]

    def note_cloud_restore(self, forgotten: Iterable[Deed]) -> None:
        self.history_lost = len(self.deeds)
        for deed in forgotten:
            deed.may_come_again |= deed.node.pairing is not None and not deed.acknowledged

    def learn(self, node: Node, told: frozenset[Deed]) -> None:
        for deed in told:
            deed.acknowledged |= deed.node is node
        if news := told - node.knows:
            held = node.held()
            node.knows.update(deed for deed in news if deed.shows(held))

    def check_sent(self, hub: Node, plain: bytes, words: set[str]) -> None:
        """Of a batch that the hub has just built."""
        for change in json.loads(plain).get("changes", ()):
            if change["op"] == "blank":
                require(hub.kinds != SYNCED_KINDS, "words lost", f"{hub} wipes {change['id']}")
                self.wiped.add(change["id"])
        for word in words & hub.held_back:
            raise BrokenPromiseError("switched-off kind sent", f"{hub} sent {word}")
        for secret in self.secrets:
            require(secret.encode() not in plain, "private sent", f"{hub} sent {secret}")
        for deed in hub.knows:
            if deed.act in _ENDS and deed.node is hub:
                sent = [word for word in words if self.owners.get(word) == deed.id]
                promise = "private sent" if deed.act is Act.WITHDRAW else "erased sent"
                require(not sent, promise, f"{hub} sent {sent} of {deed.id}")


class Audit:
    """The checks on replicas that have settled, and agree."""

    def __init__(self, ledger: Ledger, cloud: Node, hubs: list[Node]) -> None:
        self._ledger = ledger
        self._cloud = cloud
        self._nodes = [cloud, *hubs]
        self._held = {node: node.held() for node in self._nodes}
        self._rows = self._held[cloud].rows
        self._binding: set[Deed] = set().union(*(node.knows for node in self._nodes))

    @property
    def lost_to_restores(self) -> int:
        return len(self._ledger.deeds) - len(self._binding)

    def run(self) -> None:
        for added in self._ledger.deeds:
            if added.act is Act.ADD:
                self._check_presence(added)
                if added.id in self._rows and added.id not in self._ledger.wiped:
                    self._check_text(added.id)
        for node in self._nodes:
            self._check_words(node)
            self._check_private(node)

    def _bound(self, id: str | None, *acts: Act) -> list[Deed]:
        return [deed for deed in self._ledger.of(id, *acts) if deed in self._binding]

    def _is_ended(self, added: Deed) -> bool:
        return bool(self._bound(added.id, *_ENDS) or self._bound(added.source, *_ENDS))

    def _check_presence(self, added: Deed) -> None:
        if self._is_ended(added):
            require(added.id not in self._rows, "revived", added.id)
        elif added in self._binding and added.id not in self._rows:
            excused = self._may_have_lost_its_ground(added) or self._has_an_erased_twin(added)
            require(excused, "record lost", added.id)

    def _has_an_erased_twin(self, fact: Deed) -> bool:
        """The cloud may have merged the two, and erasing one record then erases both."""
        twins = (d for d in self._ledger.deeds if d is not fact and d.text == fact.text)
        return any(self._ledger.of(twin.id, Act.ERASE) for twin in twins if twin.source)

    def _may_have_lost_its_ground(self, fact: Deed) -> bool:
        """A fact goes when its turn ends or is reworded, or the word that it quotes is blanked.

        Several blankings may arrive as one, which a hub may follow by reading the turn again.
        """
        if fact.source in self._ledger.wiped:
            return True
        deeds = self._ledger.of(fact.source, Act.EDIT, Act.BLANK, *_ENDS)
        return len(deeds) > 1 or any(
            deed.act is not Act.BLANK or deed.word == fact.word for deed in deeds
        )

    def _check_text(self, id: str) -> None:
        text = self._rows[id].text
        if BLANK in text and self._ledger.of(self._ledger.of(id)[0].source, Act.BLANK):
            return  # it was the user's, and has lost a word with its turn
        writes = self._bound(id, Act.ADD, Act.EDIT, Act.BLANK)
        overtaken = set().union(*(deed.follows for deed in writes))
        blanks = self._ledger.of(id, Act.BLANK)
        authors = [deed for deed in self._ledger.of(id) if deed.text == text]
        # Only where two sides blanked may the text be one that nobody wrote.
        require(authors or len(blanks) > 1, "text invented", f"{id} reads {text!r}")
        stale = authors and overtaken.issuperset(authors) and len(blanks) < 2
        forgivable = any(deed.may_come_again for deed in authors) or id in self._ledger.restated
        require(not stale or forgivable, "edit undone", f"{id} is back at {text!r}")
        # A word that was in every text which anybody wrote has no reason to go.
        written = self._ledger.of(id, Act.ADD, Act.EDIT, Act.BLANK)
        untouched = set.intersection(*(set(WORD.findall(deed.text)) for deed in written))
        require(untouched <= set(WORD.findall(text)), "words lost", f"{id} reads {text!r}")
        if len({blank.word for blank in blanks}) < len(blanks):
            return  # two sides blanked one word, and no text shows which of them an edit has seen
        for deed in writes:
            # A blanking drops each text that was written in ignorance of it.
            last = deed.act is Act.EDIT and deed not in overtaken
            if last and deed.text != text and deed.follows.issuperset(blanks):
                require(deed.text in self._history(deed), "edit lost", f"{id}: {deed.text!r}")

    def _history(self, deed: Deed) -> Iterator[str]:
        restored = self._ledger.deeds.index(deed) < self._ledger.history_lost
        for node in self._nodes if restored else [self._cloud]:
            yield from (step.text for step in node.store.history.of(node.store.get(deed.id)))

    def _check_words(self, node: Node) -> None:
        """Nothing that was erased, blanked or another hub's secret is anywhere in its file."""
        found = node.words_on_disk()
        live = {each[0] for row in self._rows.values() for each in WORD.finditer(row.text)}
        require(live <= found, "the search of the file is blind", f"{node}: {live - found}")
        for word in found & self._ledger.secrets.keys():
            require(node in self._ledger.secrets[word], "private sent", f"{node} has {word}")
        for word in found & set(self._erased_words()) - set(self._kept_words(node)):
            raise BrokenPromiseError("erased words remain", f"{node} has {word}")

    def _erased_words(self) -> Iterable[str]:
        ended = {d.id for d in self._ledger.deeds if d.act is Act.ADD and self._is_ended(d)}
        yield from (word for word, id in self._ledger.owners.items() if id in ended)
        blanks = [deed for deed in self._binding if deed.act is Act.BLANK]
        yield from (blank.word for blank in blanks if not self._is_in_the_users_own_fact(blank))

    def _is_in_the_users_own_fact(self, blank: Deed) -> bool:
        """A fact that the user edited outlasts a blanking by a replica that had never seen it.

        So does one that they ticked off or restored, if they have edited its word out of its turn.
        """
        return any(
            fact.id in self._rows
            and fact.id not in blank.saw
            and (
                self._ledger.of(fact.id, Act.EDIT)
                or (fact.id in self._ledger.restated and self._ledger.of(fact.source, Act.EDIT))
            )
            for fact in self._ledger.deeds
            if fact.source and fact.word == blank.word
        )

    def _kept_words(self, node: Node) -> Iterable[str]:
        """A hub keeps what it withdrew, whatever the others do to their copies."""
        for id, row in self._held[node].rows.items():
            for deed in self._ledger.of(id) if row.private else ():
                yield from deed.text.split()

    def _check_private(self, node: Node) -> None:
        rows = self._held[node].rows
        for deed in node.knows:
            if deed.act is Act.WITHDRAW and deed.node is node and not node.was_restored:
                kept = deed.id in rows and rows[deed.id].private
                require(kept and rows[deed.id].text == deed.text, "private touched", deed.id)
        for added in self._ledger.deeds:
            if added.act is Act.ADD and added.id in rows and rows[added.id].private:
                withdrawals = [
                    deed
                    for id in (added.id, added.source)
                    for deed in self._ledger.of(id, Act.WITHDRAW)
                ]
                # A clone's name starts with its original's.
                own = any(deed.node.name[0] == node.name[0] for deed in withdrawals)
                require(own, "kept by the wrong hub", f"{node} has {added.id}")
