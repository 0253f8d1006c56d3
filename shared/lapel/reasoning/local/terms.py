"""Reduces a phrase to the terms that carry its meaning, so that two wordings can be compared."""

import re
from functools import lru_cache

from lapel.reasoning.local.word_vectors import DENSE

Terms = frozenset[str]

_TOKEN = re.compile(rf"[{DENSE}]|\d+(?:[.:]\d+)?|[^\W\d_{DENSE}]+|[$€£]")
_GRAMMAR_WORDS = """
    the an i me my mine we us our he she his her it its they them their s m re ve ll d t is am are
    be been being has have had got do does don doesn of to in on at for with from by as and that
    this so um uh er just actually still also too now currently these days know you there o clock
    el la los las un una de del en y mi es yo al der die das ein eine einen im ich mein meine ist
    le les du je mon ma est à 我 的 了 是 在 们 은 는 이 가 을 를 에 요 저 나 제
"""
_GRAMMAR = frozenset(_GRAMMAR_WORDS.split())
_NUMBERS = {
    word: str(number)
    for number, word in enumerate(
        """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
        fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
    )
} | {
    word: str(number * 10)
    for number, word in enumerate(
        ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), start=2
    )
}
_SYNONYMS = {
    variant: row[0]
    for row in map(
        str.split,
        [
            "colour color",
            " favourite favorite fave",
            " film movie films movies",
            " doctor gp physician dr",
            "\n        boss manager supervisor",
            " mother mum mom",
            " father dad",
            " flat apartment",
            " love adore loves",
            "\n        hate detest loathe despise hates",
            " dollar $ bucks dollars",
            " euro € euros",
            " pound £ pounds",
            "\n        floor level",
            " spot space bay",
            " phone mobile smartphone",
            " lawyer attorney solicitor",
            "\n        hairdresser barber stylist",
            " 1 first",
            " 2 second",
            " 3 third",
            " 4 fourth",
            " 5 fifth",
            " 12 noon",
            "\n        weight weigh weighs",
            " height tall",
            " salary earn earns",
            " type group",
            " mg milligrams",
            "\n        kg kilos",
            " run running",
            " swim swimming",
            " child kids children kid",
        ],
    )
    for variant in row
}


@lru_cache(maxsize=4096)
def terms(phrase: str) -> Terms:
    # "A" is an article, except in "row A" and "A positive".
    plain = re.sub(r"\ba (?=(?!positive|negative)\w)", "", phrase.casefold())
    plain = re.sub(r"(?<=\d)(?:,(?=\d{3})|st\b|nd\b|rd\b|th\b|:00)", "", plain)
    plain = re.sub(
        r"\b(row|bay|spot|section|level|gate|vitamin|type|size) ([dimost])\b", r"\1 x\2", plain
    )
    found: list[str] = []
    for token in _TOKEN.findall(plain):
        number = _NUMBERS.get(token)
        if number and len(number) == 1 and found and re.fullmatch("[2-9]0", found[-1]):
            found[-1] = found[-1][0] + number
        elif token not in _GRAMMAR:
            found.append(number or _stem(_SYNONYMS.get(token, token)))
    return frozenset(found)


def _stem(word: str) -> str:
    if len(word) < 4 or not word.isalpha():
        return word
    word = re.sub(r"ies$", "y", word)
    return re.sub(r"(?<=...)(?:ing|ed|es|e|(?<!s)s)$", "", word)
