"""Whatever the user does, generated text follows its turns, and the user's word stands."""

import random
import re
from datetime import timedelta

import pytest

from lapel import Memory, Turn
from lapel.revising import relabel
from lapel.types.inputs import Origin
from tests.support.talk import LINES, START, ScriptedReader, of_type, talk

MARKS = ("walnut", "pebble", "lantern", "saffron", "trumpet", "velvet", "cactus", "harbour")
TASKS = ("water the ferns", "paint the gate", "book the ferry", "sweep the yard")
STEPS = 14


class Story:
    """Each turn that may be changed ends in a word of its own, which the reader spreads."""

    def __init__(self, memory, seed):
        self.memory, self.random = memory, random.Random(seed)
        self.gone, self.forgotten, self.ticked, self.edited = set(), set(), set(), {}
        lines = []
        for n, mark in enumerate(MARKS):
            task = TASKS[n // 2]
            asked = f"Could you {task}?" if n % 4 == 0 else f"Let's {task}."
            lines.append(("Ben", f"Hm, {mark}") if n % 2 else ("me", f"{asked} So, {mark}"))
        memory.add(talk((*lines, *LINES[6:], *LINES[3:5], *LINES[1:2], *LINES[6:8])))
        memory.consolidate()

    def step(self):
        turns = [t for t in of_type(self.memory, "utterance") if _mark(t)]
        made = [*self.memory.commitments(done=True), *of_type(self.memory, "decision")]
        on_turns = (self.forget, self.mask, self.hide, self.reword, self.relabel)
        choices = [(do, turns) for do in on_turns] + [(self.talk_on, turns)]
        choices += [(do, made) for do in (self.tick, self.tick, self.edit, self.forget_made)]
        do, records = self.random.choice([each for each in choices if each[1]])
        do(self.random.choice(records))
        self.check()
        if self.random.random() < 0.6:
            self.memory.consolidate()
            self.check()

    def forget(self, turn):
        self.gone.add(_mark(turn))
        self._erase(turn.id)

    def mask(self, turn):
        self.gone.add(_mark(turn))
        self.memory.move_to_vault(_mark(turn))

    def hide(self, turn):
        self.memory.make_private(turn.id)

    def reword(self, turn):
        self.memory.edit(turn.id, turn.text.replace(_mark(turn), "well"))
        assert not any(_mark(turn) in record.text for record in self.memory.records())

    def relabel(self, turn):
        relabel(self.memory, [turn.id], f"{turn.speaker}a")
        assert all(r.author == "user" or r.waiting for r in self._made_from(turn))

    def talk_on(self, turn):
        at = START + timedelta(minutes=3, microseconds=self.random.randrange(10**6))
        self.memory.add(Turn("Anyway, there we are.", "Ben", at, None, Origin.HEARD))

    def tick(self, record):
        if record.owner:
            self.ticked.add(self.memory.complete(record.id).id)

    def edit(self, record):
        self.edited[record.id] = self.memory.edit(record.id, f"My own words {record.id}").text

    def forget_made(self, record):
        self.forgotten |= self._tasks(record)
        self._erase(record.id)

    def check(self):
        records = [each for each in self.memory.records() if each.kind != "vault"]
        by_id = {each.id: each for each in records}
        private = {_mark(t) for t in of_type(self.memory, "utterance") if t.private} - {None}
        for record in records:
            words = " ".join([record.text, getattr(record, "title", "")]).lower()
            past = " ".join(step.text for step in self.memory.history(record.id)).lower()
            assert not any(each in words + past for each in self.gone)
            assert not any(each in words for each in self.forgotten)
            if record.may_sync:
                assert not any(mark in words for mark in private)
                assert all(by_id[source.id].may_sync for source in record.sources)
        assert all(by_id[id].done for id in self.ticked)
        assert all(by_id[id].text == text for id, text in self.edited.items())
        for id in self.ticked | self.edited.keys():
            stated, sort = by_id[id].sources[0].id, by_id[id].event_type
            assert [r.id for r in of_type(self.memory, sort) if r.sources[0].id == stated] == [id]

    def _erase(self, id):
        """Only forgetting it, or the turn that states it, erases what the user has dealt with."""
        for record in self.memory.forget(id).erased:
            if record.id in self.ticked or record.id in self.edited:
                assert id in (record.id, record.sources[0].id)
                self.ticked.discard(record.id)
                self.edited.pop(record.id, None)

    def _made_from(self, turn):
        return [each for each in self.memory.dependents(turn.id) if each.kind == "episodic"]

    def _tasks(self, record):
        """The task that a record states, unless an edit has cut its tie to those words."""
        source = record.sources[0]
        said = self.memory.get(source.id).text[source.start : source.end]
        return {task for task in TASKS if task in said}


def _mark(turn):
    found = re.search("|".join(MARKS), turn.text)
    return found and found[0]


@pytest.mark.parametrize("seed", [*range(12), 54])
def test_generated_text_follows_its_turns(home, seed):
    with Memory.open(home, components=ScriptedReader().components) as memory:
        story = Story(memory, seed)
        assert len(memory.commitments()) == len(of_type(memory, "decision")) == 2
        for _ in range(STEPS):
            story.step()
        assert memory.filing.backlog().error is memory.filing.talk_backlog().error is None
