"""No order of adds, edits, repairs and erasures leaks what is private, or loses a turn."""

import tempfile
from datetime import UTC, datetime, timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from lapel import Kind, Memory, Turn
from lapel.privacy.redaction import is_summary
from tests.support.forensics import outbox

START = datetime(2026, 3, 9, tzinfo=UTC)
PRIVATE_WORDS = ("shellfish", "epilepsy", "482193", "Ingrid")
SENTENCES = [
    "I am allergic to shellfish.",
    "I have epilepsy.",
    "My PIN is 482193.",
    "Thanks Ingrid, see you.",
    "Ana lives in Porto.",
    "Ana moved to Madrid.",
    "She works at the zoo.",
    "I love rowing.",
    "I hate rowing.",
    "I'll call Tom tomorrow.",
    "Here is how to make tea. First boil the water.",
    "Then steep the leaves.",
    "Oh, nice.",
]
texts = st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=3).map(" ".join)
picks = st.integers(0, 1000)


class Wearing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.memory = Memory.open(self.folder.name)
        self.memory.store.database.run("PRAGMA synchronous = OFF")
        self.turns = {turn.id for turn in self.memory.add(Turn("My name is Ingrid.", at=START))}
        self.name_turn = min(self.turns)
        self.marked = set()

    def teardown(self):
        self.memory.close()
        self.folder.cleanup()

    def pick(self, number):
        """Any record but those that hold the name: once that is forgotten, it cannot be masked."""
        records = [
            record
            for record in self.memory.records(outdated=True)
            if self.name_turn not in {record.id, *(source.id for source in record.sources)}
        ]
        return records[number % len(records)] if records else None

    @rule(
        said=st.lists(texts, min_size=1, max_size=3),
        minutes=st.integers(10, 30),
        mine=st.booleans(),
    )
    def add(self, said, minutes, mine):
        at = START + timedelta(minutes=minutes, microseconds=len(self.turns))
        stored = self.memory.add([Turn(text, "me" if mine else "unknown", at) for text in said])
        self.turns |= {turn.id for turn in stored}

    @rule(number=picks, text=texts)
    def edit(self, number, text):
        if (record := self.pick(number)) and record.kind is not Kind.VAULT:
            self.memory.edit(record.id, text)

    @rule(number=picks)
    def forget(self, number):
        if record := self.pick(number):
            whole = {t.id for t in self.memory.records() if t.conversation == record.conversation}
            self.memory.forget(record.id)
            self.turns -= whole if is_summary(record) else {record.id}

    @rule(number=picks)
    def make_private(self, number):
        if record := self.pick(number):
            self.marked |= {each.id for each in self.memory.make_private(record.id)}

    @precondition(lambda self: len(self.turns) > 1)
    @rule()
    def refile(self):
        self.memory.refile(since=START)

    @invariant()
    def nothing_private_is_in_the_outbox(self):
        for record in outbox(self.memory):
            said = repr((record.text, record.fields, record.speaker))
            assert not any(word in said for word in PRIVATE_WORDS)
            assert record.id not in self.marked
            assert not any(self.memory.get(source.id).private for source in record.sources)

    @invariant()
    def no_turn_is_lost_and_no_source_dangles(self):
        records = {record.id: record for record in self.memory.records(outdated=True)}
        assert {id for id, each in records.items() if each.event_type == "utterance"} == self.turns
        assert all(source.id in records for each in records.values() for source in each.sources)
        assert all(each.replaced_by in {None, *records} for each in records.values())
        assert self.memory.store.jobs.backlog().waiting == 0


TestWearing = Wearing.TestCase
TestWearing.settings = settings(max_examples=25, stateful_step_count=15)
