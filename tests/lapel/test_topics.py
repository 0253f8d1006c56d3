"""What holds for every topic of `Memory`: one path for erasure, and a public view of each."""

from datetime import UTC, datetime, timedelta

import pytest

from lapel import Kind, NotFoundError, Turn
from lapel.maintenance.file_updates import atomically, remove
from lapel.memory import Selection
from lapel.memory.erasures import ForgottenPerson, Target
from lapel.memory.public_view import public_memory
from lapel.privacy.audiences import OWNER
from lapel.types.scopes import Scope

NOON = datetime(2026, 3, 3, 12, tzinfo=UTC)
AGENT = Scope("alice")
SAID = "Emily lives in Porto."


def alongside_a_write(erase):
    return lambda memory, turn: memory.add([], alongside=lambda _: erase(memory.erasures, turn.id))


def as_its_file_changes(memory, turn):
    with atomically(memory):
        remove(memory, turn.id)


@pytest.mark.parametrize(
    ("scope", "erase"),
    [
        (Scope("me"), lambda memory, turn: memory.forget(turn.id)),
        (Scope("me"), alongside_a_write(lambda erasures, id: erasures.forget(Target(id)))),
        (
            Scope("me"),
            alongside_a_write(
                lambda e, id: e.forget_among(ForgottenPerson(name="Emily"), [id], ())
            ),
        ),
        (Scope("me"), as_its_file_changes),
        (AGENT, lambda memory, turn: memory.agents.delete([turn], OWNER, linked=False)),
        (AGENT, lambda memory, turn: memory.agents.delete_all(lambda: [AGENT], None, OWNER)),
    ],
    ids=["forget", "voice", "late", "file", "agent", "scope"],
)
def test_each_way_of_erasing_runs_the_hooks_once_and_scrubs(memory, scope, erase):
    (turn,) = memory.note(SAID, scope=scope).turns
    seen = []
    memory.after_erasing.append(lambda: seen.append(memory.find(turn.id)))
    memory.forget(turn.id, dry_run=True)
    erase(memory, turn)
    assert not memory.filing.is_behind
    memory.catch_up()
    assert seen == [None]


def test_the_topics_of_a_public_view_find_nothing_private(memory):
    memory.set_name("Zephyrine")
    memory.add(Turn(SAID, at=NOON))
    memory.make_private("Emily")
    view, later = public_memory(memory), NOON + timedelta(days=1)
    reads = [
        lambda each: each.select(Selection()),
        lambda each: each.page(Selection(kinds=[Kind.SEMANTIC])).items,
        lambda each: each.timeline.last_before(later),
        lambda each: each.timeline.count(Selection(), 10),
        lambda each: each.browse.people(10).items,
        lambda each: each.privacy.name_facts(),
        lambda each: each.agents.page(Selection(), None, 0, 10)[1],
        lambda each: each.agents.search("Emily", Selection(), lambda _: True, 10),
        lambda each: each.filing.written_since(0, 0),
    ]
    assert all(read(memory) for read in reads)
    assert not any(read(view) for read in reads)
    with pytest.raises(NotFoundError):
        view.browse.profile("Emily")
