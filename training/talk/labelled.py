"""Talk as the selector sees it, with what each sentence holds."""

import gzip
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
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
_AMI_KINDS = {"actions": Holds.TODO, "decisions": Holds.DECISION}
_MARK = re.compile(r"\{(\w+)\} ")


class Span(NamedTuple):
    turn: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Labelled:
    name: str
    sentences: list[TalkSentence]
    marks: list[tuple[Holds, Span]]
    acts: Sequence[Span] = ()
    """A meeting's dialogue acts, for scoring only."""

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

    def answers(self) -> NDArray[np.bool_]:
        """A row for each sentence, and a column for each of `Holds`."""
        answers = np.zeros((len(self.sentences), len(Holds)), bool)
        places = self.sentence_at(span for _, span in self.marks)
        for (kind, _), place in zip(self.marks, places, strict=True):
            if place is not None:
                answers[place, kind] = True
        return answers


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
    """Marked are the acts that AMI's annotators linked to a meeting's actions and decisions."""
    with gzip.open(data / "ami" / f"{'test' if held_out else 'train'}.jsonl.gz", "rt") as file:
        return [_meeting(json.loads(line)) for line in file]


def everyday(data: Path, *, held_out: bool) -> list[Labelled]:
    """The conversations that `everyday_labels.txt` lists, as far as they were labelled."""
    transcripts = {each.name: each for each in corpora.everyday(data, held_out=held_out)}
    found = []
    for block in (_FOLDER / "everyday_labels.txt").read_text("utf-8").split("# ")[1:]:
        (name, length), *rows = map(str.split, block.splitlines())
        if name in transcripts:
            turns = transcripts[name].turns[: int(length)]
            said = [Said(turn.speaker, corpora.rejoined(turn.text)) for turn in turns]
            marks = [(Holds[kind.upper()], Span(*map(int, span))) for kind, *span in rows]
            found.append(Labelled(name, _tidied(said), marks))
    return found


def written() -> Iterator[Labelled]:
    """The short dialogues of `examples.txt`."""
    for number, line in enumerate((_FOLDER / "examples.txt").read_text("utf-8").splitlines()):
        if not line or line.startswith("#"):
            continue
        said, marks = [], []
        for turn, marked in enumerate(line.split(" | ")):
            text, *parts = _MARK.split(marked)
            for kind, words in zip(parts[::2], parts[1::2], strict=True):
                first_sentence = re.split(r"(?<=[.?!]) ", words)[0]
                span = Span(turn, len(text), len(text) + len(first_sentence))
                marks.append((Holds[kind.upper()], span))
                text += words
            said.append(Said("AB"[turn % 2], text))
        yield Labelled(f"example {number}", _tidied(said), marks)


def _meeting(meeting: dict[str, Any]) -> Labelled:
    said: list[Said] = []
    acts = []
    for speaker, run in groupby(meeting["acts"], key=lambda act: act["speaker"]):
        text = ""
        for act in run:
            acts.append(Span(len(said), len(text), len(text) + len(act["text"])))
            text += act["text"] + " "
        said.append(Said(speaker, text))
    marks = {
        (kind, acts[act])
        for key, kind in _AMI_KINDS.items()
        for item in meeting[key]
        for act in item["acts"]
    }
    return Labelled(meeting["meeting"], _tidied(said), sorted(marks), acts)


def _tidied(turns: Sequence[Said]) -> list[TalkSentence]:
    fields = Episode(event_type=EventType.UTTERANCE)
    return talk_sentences(
        [
            Record(kind=Kind.EPISODIC, text=t.text, fields=fields, at=_ANY_TIME, speaker=t.speaker)
            for t in turns
        ]
    )
