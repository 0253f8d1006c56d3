"""Tidied talk with its labels, whose formats training/README.md gives."""

import gzip
import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum, auto
from functools import cache
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lapel.reasoning.talk.selector import Holds
from lapel.reasoning.talk.tidy import TalkSentence, talk_sentences
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record
from training import corpora
from training.corpora import Said

_FOLDER = Path(__file__).parent
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)
WORD = re.compile(r"[^\W_]+")
_POSITION = re.compile(r"\{(-?\d+)\}")
_HOLDS = {"todo": Holds.TODO, "decision": Holds.DECISION, "fact": Holds.FACT, "step": Holds.HOW_TO}


class Setting(Enum):
    MEETING = auto()
    EVERYDAY = auto()
    WRITTEN = auto()


class Span(NamedTuple):
    turn: int
    start: int
    end: int


class Label(NamedTuple):
    kind: Holds
    at: int
    """The number of its sentence."""
    grade: int = 2
    """2 if the wearer would be glad to have it; 1 if it is true and clear, but minor."""
    wording: str = ""
    owner: str = ""


@dataclass(frozen=True, slots=True)
class Labelled:
    """Speakers are `A`, `B`… in order of appearance, and `@A`, `@B`… in a wording."""

    name: str
    setting: Setting
    sentences: list[TalkSentence]
    labels: Sequence[Label] = ()
    title: str = ""
    topics: Sequence[tuple[int, str]] = ()
    """Each one's first sentence, and its title."""
    acts: Sequence[Span] = ()
    """A meeting's dialogue acts."""
    actions: frozenset[Span] = frozenset()
    """The acts that AMI's annotators linked to the meeting's action items."""

    def sentence_at(self, spans: Iterable[Span]) -> list[int | None]:
        """The sentence that has most of each span, unless all of it was tidied away."""
        of_turn: dict[int, list[int]] = {}
        for number, sentence in enumerate(self.sentences):
            of_turn.setdefault(sentence.turn, []).append(number)

        def best(span: Span) -> int | None:
            sources = ((self.sentences[n].source, n) for n in of_turn.get(span.turn, ()))
            shared = [(min(s.end, span.end) - max(s.start, span.start), n) for s, n in sources]
            size, number = max(shared, default=(0, 0))
            return number if size > 0 else None

        return [best(span) for span in spans]

    def grades(self) -> NDArray[np.int8]:
        """A row for each sentence, and a column for each of `Holds`."""
        grades = np.zeros((len(self.sentences), len(Holds)), np.int8)
        for label in self.labels:
            grades[label.at, label.kind] = max(grades[label.at, label.kind], label.grade)
        return grades


class Score(NamedTuple):
    right: int
    picked: int
    marked: int

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.picked + self.marked, 1)

    def __str__(self) -> str:
        precision, recall = (self.right / max(n, 1) for n in (self.picked, self.marked))
        return (
            f"precision {precision:.2f}, recall {recall:.2f}, F1 {self.f1:.2f}"
            f" ({self.right} right of {self.picked} picked; {self.marked} marked)"
        )


def score(picked: NDArray[np.bool_], marked: NDArray[np.bool_]) -> Score:
    return Score(int((picked & marked).sum()), int(picked.sum()), int(marked.sum()))


def meetings(data: Path, *, held_out: bool) -> list[Labelled]:
    with gzip.open(data / "ami" / f"{'test' if held_out else 'train'}.jsonl.gz", "rt") as file:
        return [_meeting(json.loads(line)) for line in file]


def everyday(data: Path, *, held_out: bool) -> list[Labelled]:
    """CABNC, and the visits to a doctor that have labels."""
    talks = [*corpora.everyday(data, held_out=held_out), *corpora.visits(data, held_out=held_out)]
    return [
        _labelled(
            talk.name,
            Setting.EVERYDAY,
            [Said(turn.speaker, corpora.rejoined(turn.text)) for turn in talk.turns],
            _rows()[talk.name],
        )
        for talk in talks
        if talk.name in _rows()
    ]


def written() -> list[Labelled]:
    """The invented dialogues of `examples/`."""
    return [e for path in sorted((_FOLDER / "examples").glob("*.txt")) for e in dialogues(path)]


def dialogues(path: Path) -> Iterator[Labelled]:
    for block in path.read_text("utf-8").split("=== ")[1:]:
        title, *lines = filter(None, block.splitlines())
        said: list[Said] = []
        rows = [f"title 0 0 0 | {title}"]
        for line in lines:
            if line.startswith(" "):
                kind, bar, rest = line.strip().partition(" | ")
                rows.append(f"{kind} {len(said) - 1} 0 {len(said[-1].text)}{bar}{rest}")
            else:
                said.append(Said(*line.split(": ", 1)))
        yield _labelled(title, Setting.WRITTEN, said, rows)


@cache
def _rows() -> dict[str, list[str]]:
    blocks = (_FOLDER / "labels.txt").read_text("utf-8").split("=== ")[1:]
    return {name: rows for name, *rows in map(str.splitlines, blocks)}


def _meeting(meeting: dict[str, Any]) -> Labelled:
    said: list[Said] = []
    acts = []
    for speaker, run in groupby(meeting["acts"], key=lambda act: act["speaker"]):
        text = ""
        for act in run:
            acts.append(Span(len(said), len(text), len(text) + len(act["text"])))
            text += act["text"] + " "
        said.append(Said(speaker, text))
    talk = _labelled(meeting["meeting"], Setting.MEETING, said, _rows()[meeting["meeting"]])
    actions = frozenset(acts[act] for item in meeting["actions"] for act in item["acts"])
    return replace(talk, acts=acts, actions=actions)


def _labelled(name: str, setting: Setting, said: Sequence[Said], rows: Sequence[str]) -> Labelled:
    talk = Labelled(name, setting, _tidied(said, relettered=setting is not Setting.WRITTEN))
    words = [(n, word) for n, turn in enumerate(said) for word in WORD.finditer(turn.text)]
    starts = [(n, word.start()) for n, word in words]
    parsed = [row.split(" | ") for row in rows]
    spans = [Span(*map(int, head.split()[1:])) for head, *_ in parsed]
    labels, topics, title = [], [], ""
    for (head, *fields), span, at in zip(parsed, spans, talk.sentence_at(spans), strict=True):
        here = bisect_left(starts, span[:2])
        kind = head.split()[0]
        texts = [_spelled(each, lambda n, here=here: words[here + n][1][0]) for each in fields]
        if kind == "title":
            title = texts[0]
        elif at is not None and kind == "topic":
            topics.append((at, texts[0]))
        elif at is not None:
            grade, *rest = texts or ["2"]
            labels.append(Label(_HOLDS[kind], at, int(grade), *reversed(rest)))
    return replace(talk, labels=labels, title=title, topics=topics)


def _spelled(text: str, word_at: Callable[[int], str]) -> str:
    spelled = _POSITION.sub(lambda position: word_at(int(position[1])), text)
    return spelled[:1].upper() + spelled[1:]


def _tidied(turns: Sequence[Said], *, relettered: bool) -> list[TalkSentence]:
    fields = Episode(event_type=EventType.UTTERANCE)
    sentences = talk_sentences(
        [
            Record(kind=Kind.EPISODIC, text=t.text, fields=fields, at=_ANY_TIME, speaker=t.speaker)
            for t in turns
        ]
    )
    if not relettered:
        return sentences
    letters = dict(zip(dict.fromkeys(e.speaker for e in sentences), ascii_uppercase, strict=False))
    return [replace(each, speaker=letters[each.speaker]) for each in sentences]
