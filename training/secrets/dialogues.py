"""Makes short conversations of the example files. training/README.md describes their markup."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from tokenizers import Tokenizer

from lapel.models.cache import fetch
from lapel.privacy.secrets import Label, Line, find_secrets
from lapel.privacy.tagger.network import BASE_MODEL
from lapel.types.inputs import ME, Origin
from training.augment import samples
from training.markup import choose, read_examples
from training.secrets.mishearing import Mishearing
from training.secrets.values import Style, Values

_EXAMPLES = Path(__file__).parent / "examples"
_LINE = re.compile(r"([?<=]?)(?:(\d)x)? ?(.*)")
_VALUE = re.compile(r"(\{\{\w+\}\}|\{\w+\}|#\w+)")
_SLOT = re.compile("@([a-z]+)")
_SECRET = re.compile(r"(?<!\{)\{\w+\}")
_MISHEARD_AS = 13_000  # words
_SAME = "\0"
_HARMLESS = {
    "number": ("#price", "#count", "#label"),
    "year": ("#year",),
    "time": ("#time",),
    "serial": ("#serial",),
}


@dataclass(frozen=True, slots=True)
class Part:
    text: str
    label: Label | None = None


Turn = list[Part]


@dataclass(slots=True)
class Topic:
    """The lines under one heading."""

    label: Label | None
    values: list[str]
    statements: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    namings: list[str] = field(default_factory=list)
    evasions: list[str] = field(default_factory=list)


def read_topics(name: str) -> list[Topic]:
    topics = []
    for section in re.split(r"^# ", (_EXAMPLES / f"{name}.txt").read_text("utf-8"), flags=re.M)[1:]:
        heading, *lines = section.strip().splitlines()
        label = Label(heading) if name in ("secrets", "exchanges") else None
        topic = Topic(label, _SECRET.findall(section) or [*_HARMLESS.get(heading, ())])
        lists = {"": topic.statements, "?": topic.questions, "<": topic.namings}
        for match in filter(None, map(_LINE.fullmatch, lines)):
            lists.get(match[1], topic.evasions).extend([match[3]] * int(match[2] or 1))
        topics.append(topic)
    return topics


def read_slots() -> dict[str, list[str]]:
    slots = defaultdict(list)
    for line in (_EXAMPLES / "slots.txt").read_text("utf-8").splitlines():
        name, _, values = line.partition(": ")
        slots[name] += values.split(", ")
    return dict(slots)


class Dialogues:
    def __init__(self, chance: random.Random) -> None:
        self._chatter, self._chance, words = _chatter(chance), chance, _words()
        self._ear = Mishearing(words[:_MISHEARD_AS], chance)
        self._prose = (_EXAMPLES / "prose.txt").read_text("utf-8").splitlines()
        self._slots = read_slots()
        self._values = Values(self._slots, words, self._prose, chance)
        self._secrets, self._harmless = read_topics("secrets"), read_topics("lookalikes")
        self._evasions = [line for topic in self._harmless for line in topic.evasions]
        self._whole = [
            (topic.label, line)
            for topic in (*read_topics("exchanges"), *read_topics("harmless"))
            for line in topic.statements
        ]
        self._style = Style.TYPED

    def make(self, style: Style) -> list[Turn]:
        self._style = style
        turns = self._exchange()
        if self._often(0.2):
            turns = self._joined(
                self._masked(turns) if self._often(0.5) else turns, self._exchange()
            )
        if self._often(0.12):
            turns = self._joined([self._small_talk()], turns)
        if self._often(0.12):
            turns = self._joined(turns, [self._small_talk()])
        return [self._written(turn) for turn in turns]

    def make_to_be_read(self, longest: int) -> list[Turn]:
        """One exchange for a synthetic voice: punctuated, and with its numbers as words."""
        self._style = Style.SPOKEN
        while True:
            turns = [turn for turn in self._exchange() if any(p.text.strip() for p in turn)]
            text = "".join(part.text for turn in turns for part in turn)
            wanted = any(part.label for turn in turns for part in turn) or self._often(0.5)
            if wanted and len(text) <= longest and "[vault" not in text:
                return turns

    def _often(self, share: float) -> bool:
        return self._chance.random() < share

    def _exchange(self) -> list[Turn]:
        chance = self._chance
        if self._often(0.03):
            return [self._small_talk()]
        if self._often(0.025):
            return [[Part(chance.choice(self._prose))]]
        if self._often(0.5):
            return self._written_whole()
        topics = self._secrets if self._often(0.5) else self._harmless
        (topic,) = chance.choices(topics, [len(each.statements) + 8 for each in topics])
        way = chance.random()
        if topic.questions and (way < 0.27 or (way < 0.7 and not topic.statements)):
            return self._asked(topic)
        if topic.namings and (way < 0.4 or not topic.statements):
            return self._named_afterwards(topic)
        return self._stated(topic)

    def _written_whole(self) -> list[Turn]:
        label, markup = self._chance.choice(self._whole)
        turns = [self._filled(each.replace("{same}", _SAME), label) for each in markup.split(" | ")]
        first = next((part for turn in turns for part in turn if part.label), None)
        if (
            first
            and len(turns) > 1
            and _SECRET.search(markup.partition(" | ")[0])
            and self._often(0.2)
        ):
            turns[:1] = self._masked(turns[:1])
        return [[each for part in turn for each in _repeating(part, first)] for turn in turns]

    def _stated(self, topic: Topic) -> list[Turn]:
        markup = self._chance.choice(topic.statements)
        if self._often(0.35):
            markup = f"@opener{self._chance.choice((',', ''))} {markup}"
        if self._often(0.3):
            markup += ", @hush" if topic.label and self._often(0.5) else ", @tail"
        turn = self._filled(markup, topic.label)
        if len(turn) < 3 or not self._often(0.15):
            return [turn]
        words = turn[1].text.split()
        cut = self._chance.randrange(len(words)) if self._often(0.4) else 0
        head, rest = (replace(turn[1], text=" ".join(each)) for each in (words[:cut], words[cut:]))
        first = self._masked([[turn[0], head]]) if cut and self._often(0.5) else [[turn[0], head]]
        return [*first, [rest, *turn[2:]]]

    def _asked(self, topic: Topic) -> list[Turn]:
        pick = self._chance.choice
        question = pick(topic.questions)
        asks = re.match("(what|how|wh|do |did|can|is |and|have)", question)
        turns = [self._filled("@opener " * self._often(0.2) + question + "?" * bool(asks))]
        turns += [self._filled("@stall") for _ in range(pick((0, 0, 0, 1, 1, 2)))]
        if topic.label and self._often(0.25):
            other = self._filled(pick(pick(self._harmless[:1]).statements))
            return [
                *turns,
                pick((self._filled(pick(self._evasions)),) * 3 + (self._small_talk(), other)),
            ]
        lead = pick(("", "", "@answer ", "@answer ", "@answer ", "@stall, @answer "))
        lead = "(you) (just) @enter " if topic.label and self._often(0.12) else lead
        tail = pick(("",) * 5 + (", @tail", ", @hush" if topic.label else ""))
        return [*turns, self._filled(lead + pick(topic.values) + tail, topic.label)]

    def _named_afterwards(self, topic: Topic) -> list[Turn]:
        pick = self._chance.choice
        lead = pick(("", "", "", "@answer ", "@type ", "remember ", "write down ", "@opener "))
        value = self._filled(lead + pick(topic.values), topic.label)
        naming = self._filled("@opener " * self._often(0.3) + pick(topic.namings) + " (@tail)")
        if self._often(0.25):
            return [value, self._filled(pick(("@stall", "what's that (for)?", "huh?"))), naming]
        return self._joined([value], [naming])

    def _small_talk(self) -> Turn:
        return [Part(self._chance.choice(self._chatter))]

    def _joined(self, first: list[Turn], second: list[Turn]) -> list[Turn]:
        """As turns of their own, or run together."""
        if self._often(0.6):
            return first + second
        link = Part(self._chance.choice((". ", ", ", " and ", " ", ", but ", " so ")))
        return [*first[:-1], [*first[-1], link, *second[0]], *second[1:]]

    def _masked(self, turns: list[Turn]) -> list[Turn]:
        """As they are once they are stored."""
        return [[Part(p.label.placeholder) if p.label else p for p in turn] for turn in turns]

    def _filled(self, markup: str, label: Label | None = None) -> Turn:
        chance = self._chance
        markup = re.sub(r"\(([^)]*)\)", lambda optional: optional[1] * self._often(0.4), markup)
        markup = choose(markup, chance)
        while _SLOT.search(markup):
            markup = _SLOT.sub(lambda slot: chance.choice(self._slots[slot[1]]), markup)
        turn = []
        for piece in _VALUE.split(markup.replace(" 's", "'s")):
            if not _VALUE.fullmatch(piece):
                hesitant = (
                    piece.endswith(" ") and self._style is not Style.TYPED and self._often(0.1)
                )
                turn.append(Part(piece + chance.choice(("um ", "uh ", "er ", "like ")) * hesitant))
            else:
                value = self._values.make(piece.strip("{#}"), self._style)
                turn.append(Part(value, label if _SECRET.match(piece) else None))
        return turn

    def _written(self, turn: Turn) -> Turn:
        turn = [part for part in turn if part.text]
        if self._style is not Style.TYPED and self._often(0.3):
            turn = [p if p.label else self._changed(p, self._stumbling(p.text)) for p in turn]
        if self._style is Style.SPOKEN and self._often(0.45):
            turn = [self._changed(p, re.sub(r"[,.?!:]", "", p.text.lower())) for p in turn]
            return turn + [Part(".")] * self._often(0.5)
        if self._style is Style.HEARD:
            share = self._chance.choice((0, 0.04, 0.1, 0.2))
            turn = [
                self._changed(p, self._ear.garble(p.text, share * (2 if p.label else 1)))
                for p in turn
            ]
            if self._often(0.5):
                turn = [p if p.label else replace(p, text=p.text.replace(", ", " ")) for p in turn]
        if turn and self._often(0.85):
            turn[0] = self._changed(turn[0], turn[0].text[:1].upper() + turn[0].text[1:])
            turn += [Part(".")] * (turn[-1].text[-1:] not in ".?!" and self._often(0.85))
        return turn

    def _stumbling(self, text: str) -> str:
        def said(word: re.Match[str]) -> str:
            if not self._often(0.1):
                return word[0]
            slips = (
                word[0],
                f"{word[0][:2].strip()}- ",
                "uh, ",
                "um ",
                "erm ",
                "you know, ",
                "like, ",
            )
            return self._chance.choice(slips) + word[0]

        return re.sub(r"(?<!\S)[A-Za-z']+ ", said, text)

    def _changed(self, part: Part, text: str) -> Part:
        return part if part.text.startswith("[vault") else replace(part, text=text)


def _repeating(part: Part, secret: Part | None) -> list[Part]:
    """With the line's first secret wherever it says `{same}`."""
    first, *rest = part.text.split(_SAME)
    repeats = (each for text in rest if secret for each in (secret, Part(text)))
    return [replace(part, text=first), *repeats]


def _chatter(chance: random.Random) -> list[str]:
    """The reasoner's examples are notes and talk of everything else."""
    texts = (sample.text for sample in samples(read_examples("en"), "en", 2, chance))
    short = (text for text in texts if len(text) < 120 and "[" not in text)
    return [text for text in short if not find_secrets([Line(text, ME, Origin.TYPED)])]


def _words() -> list[str]:
    """The most frequent first."""
    ranks = Tokenizer.from_file(str(fetch(BASE_MODEL, "tokenizer.json"))).get_vocab()
    return [word for word in sorted(ranks, key=ranks.get) if re.fullmatch("[a-z]{2,}", word)]
