"""Prompts and answers for the writer, from `DATA/wordings.tsv` and from AMI's own summaries.

`wordings.tsv` is model-labelled. A row is a conversation of CABNC, a kind, a turn's number, the
characters of that turn that state the item, a to-do's owner, and a wording that stands alone.
Speakers are A, B, C… in order of appearance. A title's row has words that name the topic instead.
"""

import gzip
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lapel.reasoning.local.terms import terms
from lapel.reasoning.talk.prompts import NONE, Excerpt, Item, excerpt
from lapel.text.spans import sentences
from lapel.text.stopwords import STOPWORDS
from training import corpora

_FILLER = re.compile(r"(?i)\b(?:erm?|u[hm]+|mm+|mm-hmm)\b[,.]? ?|\b(\w+ )(?=\1)")
_LETTER = re.compile(r"\b[B-H]\b|(?<=.)\bA\b|^A(?='s| (?:\w+s|\w+ed|and|will|had|can\w*|\w+ly)\b)")
_NAME = re.compile(r"\b[A-Z][a-z]+")
_AHEAD = re.compile(
    r"(?i)\b(?:'ll|will|gonna|going to|gotta|(?:have|got|need) to|should|must|better|let's|can you)"
)
_CUES = {
    Item.TODO: _AHEAD,
    Item.DECISION: re.compile(r"(?i)\bwe(?:'ll|'re| will| should| could| can| want)|\blet's"),
    Item.FACT: re.compile(r"(?i)\b(?:my|our|i'm|i've|s?he's|his|her|i (?:like|work|was|used))\b"),
}
_NEGATIVES = {Item.TODO: 280, Item.DECISION: 40, Item.FACT: 240}
_NEGATIVES_OF_MEETINGS = {Item.TODO: 100, Item.DECISION: 120, Item.FACT: 30}
_TASK = re.compile(r"(?i)(?:the )?([\w ]+?) (?:will(?: need to| have to)?|is to|are to) (.+)")
_TEAM = re.compile(r"^(?:They|The (?:team|group))(?= (?:will|are)\b)")
_MOST_NEW_WORDS = 3


@dataclass(frozen=True, slots=True)
class Line:
    speaker: str
    text: str
    turn: int
    start: int = 0
    end: int = 0


@dataclass(frozen=True, slots=True)
class Example:
    item: Item
    excerpt: Excerpt[Line]
    answer: str


def labels(data: Path) -> dict[str, list[list[str]]]:
    """The rows of each conversation, without its name."""
    rows = defaultdict(list)
    for row in (data / "wordings.tsv").read_text("utf-8").splitlines():
        name, *rest = row.split("\t")
        rows[name].append(rest)
    return rows


def everyday(data: Path, *, held_out: bool) -> list[Example]:
    rows, found, others = labels(data), [], []
    talks = [each for each in corpora.everyday(data, held_out=held_out) if each.name in rows]
    counts = Counter(word for talk in talks for turn in talk.turns for word in turn.text.split())
    for talk in talks:
        lines = list(_lines(talk, counts))
        speakers = dict(zip("ABCDEFGH", dict.fromkeys(t.speaker for t in talk.turns), strict=False))
        items = [row for row in rows[talk.name] if row[0] != "title"]
        found += [each for row in items if (each := _labelled(lines, speakers, *row))]
        others += _unlabelled(lines, {int(row[1]) for row in items})
    return found + _some(others, _NEGATIVES)


def meetings(data: Path) -> list[Example]:
    found, others = [], []
    with gzip.open(data / "ami" / "train.jsonl.gz", "rt") as file:
        for meeting in map(json.loads, file):
            lines = list(_acts(meeting["acts"]))
            items = [(Item.TODO, each) for each in meeting["actions"]]
            items += [(Item.DECISION, each) for each in meeting["decisions"]]
            found += [each for item, said in items if (each := _summarised(lines, item, said))]
            marked = {act for _, said in items for act in said["acts"]}
            others += _unlabelled(lines, {line.turn for line in lines if _holds(line, marked)})
    return found + _some(others, _NEGATIVES_OF_MEETINGS)


def _lines(talk: corpora.Transcript, counts: Counter[str]) -> Iterator[Line]:
    """CABNC has no full stop inside a turn, but a common word's capital shows where one belongs."""
    for number, turn in enumerate(talk.turns):
        text = corpora.rejoined(turn.text)
        capitals = (each for each in _NAME.finditer(text) if each.start())
        cuts = [c.start() for c in capitals if counts[c[0].lower()] * 3 > counts[c[0]]]
        for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
            if said := _FILLER.sub("", text[start:end]).strip(" ."):
                yield Line(turn.speaker, f"{said}.", number, start, end)


def _acts(acts: Sequence[dict[str, Any]]) -> Iterator[Line]:
    """Whole sentences. `start:end` are the numbers of their acts."""
    first, text = 0, ""
    for number, act in enumerate(acts):
        text = f"{text} {_FILLER.sub('', act['text'])}".strip()
        goes_on = acts[number + 1 : number + 2] and acts[number + 1]["speaker"] == act["speaker"]
        if not goes_on or text.endswith((".", "?")):
            if len(text.split()) > 1 and sentences(text):
                yield Line(act["speaker"], text, first, first, number + 1)
            first, text = number + 1, ""


def _labelled(lines: list[Line], speakers: dict[str, str], *row: str) -> Example | None:
    kind, turn, start, end, owner, wording = row
    inside = [at for at, line in enumerate(lines) if line.turn == int(turn)]
    if not inside:
        return None
    at = max(inside, key=lambda i: min(lines[i].end, int(end)) - max(lines[i].start, int(start)))
    shown, item = excerpt(lines, at), Item(kind)

    def tag(letter: str) -> str:
        return shown.tags.get(speakers.get(letter, ""), "Y")

    answer = _LETTER.sub(lambda letter: tag(letter[0]), wording)
    if item is Item.TODO:
        answer = f"{tag(owner) if len(owner) < 2 else owner}: {answer}"
    elif (name := _NAME.match(answer)) and name[0].lower() not in STOPWORDS:
        # The labels may call the speaker by a name that the excerpt does not have.
        own = re.search(r"(?i)\b(?:i|my|we|our)\b", shown.line.text)
        if own and name[0].lower() not in shown.prompt(item).lower():
            answer = answer.replace(name[0], "X")
    return _if_supported(item, shown, answer)


def _summarised(lines: list[Line], item: Item, said: dict[str, Any]) -> Example | None:
    text = said["text"].strip(" .")
    cited = [at for at, line in enumerate(lines) if _holds(line, set(said["acts"]))]
    if not cited:
        return None
    shown = excerpt(lines, max(cited, key=lambda at: len(terms(lines[at].text) & terms(text))))
    if not terms(shown.line.text) & _content(text):
        return None
    if item is Item.TODO:
        if not (task := _TASK.fullmatch(text)):
            return None
        who = task[1].lower()
        own = re.search(r"team|group|they|everyone", who) or terms(who) & terms(shown.line.speaker)
        text = f"{'X' if own else 'Y'}: {task[2][0].upper()}{task[2][1:]}"
    return _if_supported(item, shown, text)


def _if_supported(item: Item, shown: Excerpt[Line], answer: str) -> Example | None:
    """An answer that needs more than the excerpt has would teach the writer to invent."""
    if _TEAM.match(answer):
        answer = _TEAM.sub("We", answer).replace(" their ", " our ")
    said = " ".join(line.text for line in shown.lines)
    body = answer.partition(": ")[2] if item is Item.TODO else answer
    names = [name for name in _NAME.findall(body[item is Item.TODO :]) if _content(name)]
    new = _content(body) - terms(said)
    if any(name.lower() not in said.lower() for name in names) or any(map(str.isdigit, new)):
        return None
    few = len(new) <= min(_MOST_NEW_WORDS, len(_content(body)) // 2)
    return Example(item, shown, answer) if few else None


def _content(text: str) -> frozenset[str]:
    words = re.findall(r"\w{2,}", text.lower())
    return terms(" ".join(word for word in words if word not in STOPWORDS))


def _holds(line: Line, acts: set[int]) -> bool:
    return any(line.start <= act < line.end for act in acts)


def _unlabelled(lines: list[Line], turns: set[int]) -> Iterator[Example]:
    """Sentences that look as if they held an item, and are not even beside one."""
    for at, line in enumerate(lines):
        if len(line.text.split()) > 5 and not turns & {
            e.turn for e in lines[max(at - 2, 0) : at + 3]
        }:
            for item, cue in _CUES.items():
                if cue.search(line.text):
                    yield Example(item, excerpt(lines, at), NONE)


def _some(examples: list[Example], counts: dict[Item, int]) -> list[Example]:
    random.Random(0).shuffle(examples)
    return [e for item, n in counts.items() for e in [e for e in examples if e.item is item][:n]]
