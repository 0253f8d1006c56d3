"""Makes speech of the examples: other names and values, fillers, run-on clauses, no punctuation."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from lapel.reasoning.local.labels import (
    FACTS,
    PERSONAL,
    About,
    ClauseLabel,
    MentionType,
    Opening,
    Stance,
)
from lapel.reasoning.local.word_vectors import WordSpan, split_words
from training.markup import Example, Letter, Template, choose, read_slots, render
from training.persons import of_another


@dataclass(frozen=True, slots=True)
class Sample:
    text: str
    words: list[WordSpan]
    roles: list[int]
    mentions: list[int]
    starts: list[int]
    """The first word of each clause."""
    clauses: list[Template]
    spliced: bool = False
    """It is two halves of harmless sentences, so all that is known is that it exposes nobody."""


def samples(
    examples: Sequence[Example], language: str, rounds: int, chance: random.Random
) -> Iterator[Sample]:
    """Each round gives every example alone, and about once more in the company of others."""
    speech = _Speech(language, chance)
    goals, steps = (
        [each for each in examples if len(each) == 1 and each[0].label is label]
        for label in (ClauseLabel.HOW_TO, ClauseLabel.STEP)
    )
    harmless = [
        each[0] for each in examples if each[0].label not in {*PERSONAL, ClauseLabel.SENSITIVE}
    ]
    for number in range(rounds):
        for example in examples:
            yield speech.say(speech.vary(example, freely=number > 0))
        for _ in range(len(examples) // 5):
            company = chance.sample(examples, chance.choice((2, 2, 3, 3, 4)))
            yield speech.say([each for example in company for each in speech.vary(example, True)])
        for _ in range(len(examples) // 6):
            yield speech.splice(*chance.sample(harmless, 2))
        for goal in goals * 2:
            method = [goal, *chance.sample(steps, chance.choice((1, 2, 3)))]
            yield speech.say([each for example in method for each in speech.vary(example, True)])


class _Speech:
    def __init__(self, language: str, chance: random.Random) -> None:
        self.language = language
        self.chance = chance
        self.slots = read_slots(language)
        self.space = "" if language == "zh" else " "

    def pick(self, slot: str) -> str:
        return self.chance.choice(self.slots[slot])

    def vary(self, example: Example, freely: bool) -> list[Template]:
        clauses = [replace(each, markup=choose(each.markup, self.chance)) for each in example]
        if self.language == "ko" and self.chance.random() < 0.3:  # Korean often leaves "I" out
            clauses = [replace(each, markup=each.markup.removeprefix("@I ")) for each in clauses]
        if len(clauses) > 1 or not freely:
            return clauses
        clause, draw = clauses[0], self.chance.random()
        if draw < 0.35 and self.language == "en":
            return [of_another(clause, self.chance) or clause]
        if (
            draw > 0.95
            and clause.label in FACTS - {ClauseLabel.INSTRUCTION}
            and "unreal" in self.slots
        ):
            return [self._unreal(clause)]
        if draw > 0.85 and clause.label is ClauseLabel.STEP:
            return [replace(clause, markup=f"{self.pick('then')}{self.space}{clause.markup}")]
        return clauses

    def splice(self, first: Template, second: Template) -> Sample:
        """Without these, any sentence unlike the examples is as likely to be private as not."""
        head, tail = (
            re.sub(r"[<>()\[\]{}~]", "", choose(each.markup, self.chance)).split()
            for each in (first, second)
        )
        words = head[: self.chance.randint(1, len(head))] + tail[len(tail) // 2 :]
        clause = Template(self.space.join(words), ClauseLabel.CHAT, About.SPEAKER)
        return replace(self.say([clause]), spliced=True)

    def _unreal(self, clause: Template) -> Template:
        bare = re.sub(r"[<>()\[\]{}~]", "", clause.markup)
        label = ClauseLabel.SENSITIVE if clause.label in PERSONAL else ClauseLabel.CHAT
        return Template(self.pick("unreal").replace("*", bare), label, clause.about)

    def say(self, clauses: list[Template]) -> Sample:
        style = self.chance.choices(("written", "bare", "loose"), (5, 3, 2))[0]
        parts: list[list[Letter]] = []
        for number, clause in enumerate(clauses):
            markup, capital = clause.markup, number == 0
            if number:
                clauses[number], markup, capital = self._join(clauses[number - 1], clause, style)
                mark = self.pick("stop" if capital else "pause")
                if clauses[number - 1].label is ClauseLabel.HOW_TO and self.chance.random() < 0.3:
                    mark = ":"
                if capital or self.chance.random() < 0.5:
                    parts[-1] = self._closed(parts[-1], mark)
                parts[-1] += [Letter(each) for each in self.space]
            if self.chance.random() < 0.15 and markup == clause.markup:
                markup = f"{self.pick('filler')}{self.space}{markup}"
            if self.chance.random() < 0.07 and markup[-1] not in "?.!？":
                markup += self.pick("tail").replace("_", " ")
            letters = render(self._stumble(markup), self.language, self.chance)
            if capital:
                letters[0] = replace(letters[0], character=letters[0].character.upper()[0])
            parts.append(letters)
        if style == "written" and self.chance.random() < 0.7:
            parts[-1] = self._closed(parts[-1], self.pick("stop"))
        if style != "written":
            parts = [_unpunctuated(part, lower=style == "bare") for part in parts]
        return self._sample(parts, clauses)

    def _join(self, before: Template, clause: Template, style: str) -> tuple[Template, str, bool]:
        """The clause, its markup with any joining word, and whether it begins a sentence."""
        draw = self.chance.random()
        if clause.opening is Opening.SAME_SUBJECT or re.match(r"(and|then|but) ", clause.markup):
            return clause, clause.markup, False
        elided = re.match(r"I (?!am )", clause.markup) and before.markup.startswith(("I ", "I'"))
        if elided and draw < 0.5 and {before.label, clause.label} <= FACTS:
            return replace(clause, opening=Opening.SAME_SUBJECT), f"and {clause.markup[2:]}", False
        if clause.label is ClauseLabel.STEP and draw < 0.3 and before.label is not ClauseLabel.CHAT:
            return clause, clause.markup, False
        if draw < 0.35:
            return clause, f"{self.pick('join')}{self.space}{clause.markup}", False
        return clause, clause.markup, style == "written" and draw > 0.55

    def _stumble(self, markup: str) -> str:
        gaps = [gap.start() for gap in re.finditer(" ", markup)]
        if not gaps or self.chance.random() > 0.06:
            return markup
        gap = self.chance.choice(gaps)
        return f"{markup[:gap]} {self.pick('um')}{markup[gap:]}"

    @staticmethod
    def _closed(letters: list[Letter], mark: str) -> list[Letter]:
        return letters if letters[-1].character in "?.!,？。" else [*letters, Letter(mark)]

    def _sample(self, parts: list[list[Letter]], clauses: list[Template]) -> Sample:
        letters = [letter for part in parts for letter in part]
        text = "".join(letter.character for letter in letters)
        mentions = [letter.mention for letter in letters]
        for kin in _kin(self.language).finditer(text):
            mentions[kin.start() : kin.end()] = [MentionType.KIN] * len(kin[0])
        words, starts, offset = split_words(text), [], 0
        for part in parts:
            starts.append(sum(word.start < offset for word in words))
            offset += len(part)
        return Sample(
            text,
            words,
            [letters[word.start].role for word in words],
            [mentions[word.start] for word in words],
            starts,
            [_plain(clause) for clause in clauses],
        )


def _plain(clause: Template) -> Template:
    if clause.label is ClauseLabel.CHAT:
        return replace(clause, about=About.SPEAKER, stance=Stance.HOLDS)
    return clause


def _unpunctuated(letters: list[Letter], lower: bool) -> list[Letter]:
    kept = [letter for letter in letters if letter.character not in ",.?!¿¡，。？！"]
    return [replace(each, character=each.character.lower()[0]) for each in kept] if lower else kept


@cache
def _kin(language: str) -> re.Pattern[str]:
    words = "|".join(sorted(read_slots(language)["kin"], key=len, reverse=True))
    return re.compile(words if language in {"zh", "ko"} else rf"\b(?:{words})\b", re.IGNORECASE)
