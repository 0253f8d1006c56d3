"""Invents secrets and harmless numbers, and writes them as people and Whisper do."""

import random
import re
import string
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
DIGIT_NAMES = _SMALL[:10]
_TENS = "- - twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_SYMBOLS = {"!": "exclamation mark", "#": "hash", "_": "underscore", "@": "at", "$": "dollar sign"}
_MISHEARD_DIGITS = {"1": "won", "2": "to", "3": "free", "4": "for", "6": "sex", "8": "a", "0": "oh"}

_REMARKS, _COMMON = 4000, 13_000
_NO_NOUN = ("ed", "ing", "ly", "ble", "ive", "ous", "al", "ful", "less", "ent", "ic", "ary", "s")

_FIGURES = {
    "big": ("<100000 99999999>", "<100 999>,000", "<1 99>,<000 999>,<000 999>"),
    "serial": ("<10000 9999999999>", "<100 999>-<1000000 9999999>", "A<100000 99999999>"),
    "date": ("<1990 2030>-<01 12>-<01 28>", "<1 12>/<1 28>/<1990 2030>", "<01 28>.<01 12>.<10 30>"),
    "ip": ("192.168.<0 9>.<1 254>", "10.<0 20>.<0 99>.<1 254>"),
    "version": ("<1 20>.<0 20>.<0 9>", "<1 20>.<0 20>"),
    "series": (
        "6-<0 4>, <0 4>-6, 7-5",
        "<1 20>, <21 50>, <51 99>",
        "<150 199>, <150 199>, <150 199>",
    ),
    "link": ("https://example.com/posts/<100 99999999>", "www.example.org/<1 99>/index.html"),
}
"""Harmless forms. `<1 9>` is a number in that range."""


class Style(Enum):
    TYPED = auto()
    SPOKEN = auto()
    """A transcript with numbers as words, and often no capitals or punctuation."""
    HEARD = auto()
    """As Whisper writes."""


class Values:
    def __init__(
        self,
        slots: Mapping[str, Sequence[str]],
        vocabulary: Sequence[str],
        prose: Sequence[str],
        chance: random.Random,
    ) -> None:
        """The `vocabulary` has its most frequent words first."""
        self._slots, self._vocabulary, self._chance = slots, vocabulary[:_COMMON], chance
        self._prose = [re.findall("[a-z]+", line) for line in prose]
        rare = {*vocabulary[_REMARKS:], *(w for line in self._prose for w in line)}
        rare -= {*vocabulary[:_REMARKS]}
        self._nouns = sorted(w for w in rare if len(w) > 3 and not w.endswith(_NO_NOUN))

    def make(self, kind: str, style: Style) -> str:
        """A `kind` that is a number stands for that many digits."""
        pick = self._chance.choice
        if wordy := self._wordy().get(kind):
            return wordy(style)
        if kind in ("price", "count", "label", "year", "time"):
            return self._everyday(kind, style)
        if kind in _FIGURES:
            return self._figure(kind)
        if kind == "id":
            letters = "".join(self._chance.choices(string.ascii_uppercase, k=pick((0, 1, 1, 2))))
            digits = self._number([self._digits(pick((6, 7, 8, 9)))], style)
            return " ".join([*letters, digits]) if style is Style.SPOKEN else letters + digits
        sizes = {
            "code": ((4,), (4,), (4,), (4,), (5,), (6,), (2, 2)),
            "pin": ((4,), (4,), (4,), (6,)),
            "lock": ((3,), (4,), (4,), (4,), (2, 2, 2)),
            "combo": ((2, 2, 2),),
            "card": ((4, 4, 4, 4), (4, 6, 5)),
            "account": ((8,), (9,), (10,), (4, 4)),
            "ssn": ((3, 2, 4), (9,)),
            "phone": ((3, 3, 4), (5, 6), (3, 4), (4, 3, 4)),
        }.get(kind) or ((int(kind),),)
        return self._number([self._digits(size) for size in pick(sizes)], style)

    def _wordy(self) -> dict[str, Callable[[Style], str]]:
        return {
            "password": lambda style: self._chance.choice((self._odd, self._phrase))(style),
            "odd": self._odd,
            "word": lambda _: self._words(1)[0],
            "phrase": self._phrase,
            "seed": lambda _: " ".join(self._words(self._chance.choice((4, 6, 6, 8, 12)))),
            "address": self._address,
            "street": self._street,
        }

    def _figure(self, kind: str) -> str:
        def drawn(limits: re.Match[str]) -> str:
            return str(self._chance.randint(int(limits[1]), int(limits[2]))).zfill(len(limits[1]))

        return re.sub(r"<(\d+) (\d+)>", drawn, self._chance.choice(_FIGURES[kind]))

    def _digits(self, size: int) -> str:
        if size <= 2:
            return str(self._chance.randrange(10 ** (size - 1), 10**size))
        return "".join(self._chance.choices(string.digits, k=size))

    def _words(self, count: int) -> list[str]:
        """Any word may be one of several. By itself, a common one might read as a remark."""
        lists = [self._slots["word"], self._nouns, self._nouns] + [self._vocabulary] * (count > 1)
        return [self._chance.choice(self._chance.choice(lists)) for _ in range(count)]

    def _number(self, groups: Sequence[str], style: Style) -> str:
        if style is Style.SPOKEN or (style is Style.HEARD and self._chance.random() < 0.04):
            by_pairs = self._chance.random() < 0.25
            between = self._chance.choice((" ", " ", ", ", ", ", " er ", ", um, "))
            return between.join(self._said(group, by_pairs=by_pairs) for group in groups)
        if style is Style.HEARD or self._chance.random() < 0.1:
            return self._regrouped("".join(groups), garbled=style is Style.HEARD)
        return self._chance.choice("- ").join(groups)

    def _said(self, digits: str, *, by_pairs: bool) -> str:
        if len(digits) == 2 or (by_pairs and len(digits) in (3, 4, 6)):
            odd = len(digits) % 2
            pairs = map(_pair, [*digits[:odd], *re.findall("..", digits[odd:])])
            hyphen = self._chance.choice(("ty ", "ty ", "ty-"))
            between = self._chance.choice((" ", " ", " ", ", "))
            return between.join(pair.replace("ty ", hyphen) for pair in pairs)
        zero = self._chance.choice(("oh", "oh", "oh", "zero", "zero", "o", "nought"))
        said = " ".join(_SMALL[int(digit)] for digit in digits).replace("zero", zero)
        if by_pairs or self._chance.random() < 0.3:
            return re.sub(r"\b(\w+) \1\b", r"double \1", said)
        return said.replace(" ", self._chance.choice((" ",) * 6 + (", ", "-")))

    def _regrouped(self, digits: str, *, garbled: bool) -> str:
        chance = self._chance
        parts = list(digits)
        if garbled and len(parts) > 3 and chance.random() < 0.12:
            del parts[chance.randrange(len(parts))]
        if garbled and len(parts) > 2 and chance.random() < 0.25:
            for place in {chance.choice((0, 0, 1, -1)), chance.randrange(len(parts))}:
                if word := _MISHEARD_DIGITS.get(parts[place]):
                    parts[place] = f" {word} "
        mark, often = chance.choice(("-", "-", "-", ".", ", ", " ", ",")), chance.random()
        share = 0 if often < 0.45 else 0.35 if often < 0.8 else 1
        text = parts[0]
        for part in parts[1:]:
            between = text[-1].isdigit() and part.isdigit() and chance.random() < share
            text += mark * between + part
        return " ".join(text.split())

    def _everyday(self, kind: str, style: Style) -> str:
        chance = self._chance
        if kind == "time":
            hour, minute = (
                chance.randrange(1, 24),
                chance.randrange(0, 60, chance.choice((1, 5, 15))),
            )
            if style is Style.SPOKEN:
                return f"{_pair(str(hour))} {_pair(f'{minute:02}') if minute else 'hundred'}"
            return f"{hour}{chance.choice((':', ':', '.', '', ''))}{minute:02}"
        size = chance.choice((2, 3, 3, 4, 4, 4, 4, 5))
        value = chance.randrange(10 ** (size - 1), 10**size)
        if kind == "year":
            value = chance.randrange(chance.choice((1700, 1950, 1990)), 2040)
        elif kind != "label" and size > 2:
            value = round(value, -chance.choice((0, 0, 1, 2)))
        if style is Style.SPOKEN:
            in_full = kind in ("price", "count") and (value % 100 == 0 or chance.random() < 0.5)
            by_pairs = kind != "label" or chance.random() < 0.6
            return _in_full(value) if in_full else self._said(str(value), by_pairs=by_pairs)
        if kind == "label" and style is Style.HEARD and chance.random() < 0.3:
            return self._regrouped(str(value), garbled=False)
        if kind == "price":
            return chance.choice(("{}", "{}", "{}", "{:,}", "${:,}", "£{}", "{}.50")).format(value)
        return f"{value:,}" if kind == "count" and chance.random() < 0.3 else str(value)

    def _odd(self, style: Style) -> str:
        """A password with digits or symbols in it."""
        chance = self._chance
        if chance.random() < 0.15:
            parts = chance.choices(
                string.ascii_letters + string.digits * 3 + "!#$&", k=chance.randint(6, 12)
            )
        else:
            parts = self._words(chance.choice((1, 1, 2, 2)))
            parts = [self._name()] if chance.random() < 0.15 else parts
            parts = [part.title() for part in parts] if chance.random() < 0.4 else parts
            if chance.random() < 0.35:
                parts.insert(chance.randint(1, len(parts)), chance.choice([*_SYMBOLS]))
            parts.append(self._digits(chance.choice((1, 2, 2, 3, 4))))
        if style is Style.TYPED or (style is Style.HEARD and chance.random() < 0.15):
            return "".join(parts)
        return " ".join(
            self._number([part], style) if part.isdigit() else _SYMBOLS.get(part, part)
            for part in parts
        )

    def _phrase(self, style: Style) -> str:
        chance = self._chance
        if chance.random() < 0.08:
            return chance.choice(self._slots["saying"])
        if chance.random() < 0.14:  # a passphrase that reads as a sentence
            line, size = chance.choice(self._prose), chance.randint(3, 5)
            start = chance.choice([n for n, w in enumerate(line) if len(w) > 4 and n >= size - 1])
            return " ".join(line[start - size + 1 : start + 1])
        words = self._words(chance.choice((1, 1, 2, 2, 2, 3, 3, 4)))
        if style is Style.HEARD and chance.random() < 0.3:
            words = [word.title() for word in words]
        return chance.choice((" ",) * 6 + ("", "", "-") if len(words) < 4 else (" ",)).join(words)

    def _name(self) -> str:
        return self._chance.choice(self._slots["stem"]) + self._chance.choice(self._slots["ending"])

    def _street(self, style: Style) -> str:
        pick = self._chance.choice
        name = pick((self._name(), self._name(), " ".join(self._words(pick((1, 2)))).title()))
        side = pick(("",) * 16 + ("North ", "South ", "East ", "West "))
        street = f"{side}{name} {pick(self._slots['street'])}"
        return street.lower() if style is Style.HEARD and pick((True, False, False)) else street

    def _address(self, style: Style) -> str:
        pick = self._chance.choice
        house = str(int(self._digits(pick((1, 2, 2, 2, 3, 4)))))
        if style is Style.SPOKEN:
            house = self._said(house, by_pairs=True)
        elif style is Style.HEARD:
            house = self._regrouped(house, garbled=True) + pick(("",) * 8 + ("th", ",", " and"))
        return f"{house} {self._street(style)}"


def _pair(digits: str) -> str:
    value = int(digits)
    if len(digits) == 2 and value < 10:
        return f"oh {_SMALL[value]}"
    if value < 20:
        return _SMALL[value]
    return f"{_TENS[value // 10]} {_SMALL[value % 10]}".removesuffix(" zero")


def _in_full(value: int) -> str:
    for size, name in ((1000, "thousand"), (100, "hundred")):
        if value >= size:
            rest = f" {_in_full(value % size)}" if value % size else ""
            return f"{_in_full(value // size)} {name}{rest}"
    return _pair(str(value))
