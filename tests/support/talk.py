"""A conversation that is long enough to wait, and a reader whose findings a test can foresee."""

import re
from datetime import UTC, date, datetime, timedelta

from lapel import Turn
from lapel.memory import Components, Selection
from lapel.reasoning.interface import Cited, Claim, Commitment, ConversationReading, Reading
from lapel.types.inputs import Origin
from lapel.types.kinds import EntityType, EventType, Fact
from lapel.types.records import Source

START = datetime(2026, 3, 10, 9, tzinfo=UTC)
SATURDAY = date(2026, 3, 14)
LINES = (
    ("me", "I keep my passport in the desk drawer."),
    ("Ana", "Right, well, the car has been making that noise again, the one from the front wheel."),
    ("me", "Could you take the car to the garage?"),
    ("Ana", "Fine. The one by the station was closed the last time that I drove past it."),
    ("me", "Then there is the kitchen, and all those paint samples that are lying on the table."),
    ("Ana", "Let's go with the green paint."),
    ("me", "It did look better in the morning light than the yellow did, to be fair about it."),
    ("Ana", "And the yellow made the whole of the hallway look like the inside of a lemon."),
    ("me", "The neighbours had theirs done in spring, and it took the painters three weeks."),
    ("Ana", "They had the floors sanded too, though, and they were away for half of that time."),
    ("me", "True enough. Anyway, the kettle has boiled, and the biscuits are on the shelf."),
)


def talk(lines=LINES, start=START):
    return [
        Turn(text, speaker, start + timedelta(seconds=10 * n), f"line-{n}", Origin.HEARD)
        for n, (speaker, text) in enumerate(lines)
    ]


def of_type(memory, event_type):
    return memory.select(Selection(event_type=EventType(event_type)))


def whole(turn):
    return Source(turn.id, 0, len(turn.text))


class ScriptedReader:
    """ "Could you …?" is a to-do for Ana, "Let's …" a decision, and "I live in …" a fact.

    Like a model that has seen the next turn, it puts that turn's last word into each.
    """

    def __init__(self):
        self.seen, self.meanwhile = [], lambda: None

    @property
    def components(self):
        return Components(conversation_reader=self)

    def read(self, turns):
        self.seen.append(list(turns))
        self.meanwhile()
        to_dos = [
            Commitment(text, "Ana", SATURDAY, sources)
            for _, text, sources in self._found(turns, r"Could you ([\w ]+)\?")
        ]
        decisions = [Cited(*rest) for _, *rest in self._found(turns, r"Let's ([\w ]+)\.")]
        homes = [
            Claim(match[0], _home(match[1]), sources)
            for match, _, sources in self._found(turns, r"I (?:live in|moved to) (\w+)")
        ]
        return ConversationReading(
            Cited("The car and the kitchen", (whole(turns[0]),)),
            [Cited(f"{each.text}.", each.sources) for each in (*decisions, *to_dos)],
            decisions,
            Reading(claims=homes, commitments=to_dos),
        )

    def _found(self, turns, pattern):
        for turn, following in zip(turns, [*turns[1:], turns[-1]], strict=True):
            if match := re.search(pattern, turn.text):
                word = re.findall(r"\w+", following.text)[-1]
                # It cites less of the next turn than it saw.
                sources = Source(turn.id, *match.span()), Source(following.id, 0, 1)
                yield match, f"{match[1].capitalize()} ({word})", sources


def _home(place):
    return Fact(
        "me", "lives_in", place, subject_type=EntityType.PERSON, object_type=EntityType.PLACE
    )
