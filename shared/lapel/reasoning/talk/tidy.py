"""A reading copy of talk: sentences without fillers, stammers and back-channels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lapel.types.records import Record, Source

MOST_WORDS = 35
_FEWEST_WORDS_OF_A_CUT = 6
_LONGEST_REPEAT = 4

_DENSE_STOPS = "。！？"
_TOKEN = re.compile(rf"(?:\[vault: [^\]]*\]|[^\s{_DENSE_STOPS}])+[{_DENSE_STOPS}]*")
_EDGES = "\"“”'‘’().,;:!?…-–—" + _DENSE_STOPS
_STOP = re.compile(rf"[.!?…{_DENSE_STOPS}]+(?=[\"”’')]*$)")
_ABBREVIATION = re.compile(r"(?:Mrs?|Ms|Dr|Prof|St|Sra?|vs|e\.g|i\.e|[A-HJ-Z])\.")
_FILLER = re.compile(r"u+[hm]+|e+r+m+|er|h+m+|m+h?m+|a+h+|o+h+|eh|tt")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BACK_CHANNELS = _words(
    "yeah yep yup yes aye okay ok kay alright right sure mm-hmm uh-huh uhhuh unhunh mhm huh aha"
    " ha wow well so and but cool great good fine exactly"
)
_LEAD_INS = _words("yeah yep okay ok kay alright mm-hmm uh-huh uhhuh unhunh")
_CONJUNCTIONS = _words("and but so because cos cause then")
_SUBJECTS = _words("i we you he she they it there that")
_OPENERS = ((_CONJUNCTIONS | _SUBJECTS | _LEAD_INS) - {"i"}) | _words(
    "well oh um uh er erm yes no what when where why how who do did are is have can this"
)
"""With a capital, these begin a sentence, whether or not the one before has its full stop."""
_NUMBERS = _words(
    "zero one two three four five six seven eight nine ten eleven twelve nineteen twenty thirty"
    " forty fifty sixty seventy eighty ninety"
)
_MEANT_TWICE = _NUMBERS | _words("had very really no far long bye oh")
_SHORT_WORDS = _words(
    "a i am an as at be by do ex go he hi if in is it me my no of ok on or so to up us we"
)


@dataclass(frozen=True, slots=True)
class TalkSentence:
    text: str
    source: Source
    """The stored span, with all that was tidied away inside it."""
    speaker: str
    turn: int
    """The place of its turn among those that were tidied."""
    reply: str = ""
    """The back-channels that others gave it, such as "yeah okay"."""


class _Word(NamedTuple):
    written: str
    start: int
    end: int
    plain: str
    """In lower case, without the punctuation around it."""

    @property
    def stem(self) -> str:
        return self.plain.partition("'")[0]


def talk_sentences(turns: Sequence[Record], *, english: bool = True) -> list[TalkSentence]:
    """Talk in another language is only cut: "er" and "um" are words in German.

    A bare "yes" stays where it answers somebody's question. Otherwise it becomes a `reply`.
    """
    found: list[TalkSentence] = []
    for number, turn in enumerate(turns):
        for spoken in _sentences(turn.text):
            words = _fluent(spoken) if english else spoken
            before = found[-1] if found and found[-1].speaker != turn.speaker else None
            if english and all(word.plain in _BACK_CHANNELS for word in words):
                if before:
                    reply = [*before.reply.split(), *(word.plain for word in words)]
                    found[-1] = replace(before, reply=" ".join(dict.fromkeys(reply)))
                if not (words and before and before.text.endswith("?")):
                    continue
            elif english:
                words = _without_lead_in(words)
            if any(word.plain for word in words):
                source = Source(turn.id, words[0].start, words[-1].end)
                found.append(TalkSentence(_written(words, spoken), source, turn.speaker, number))
    return found


def _sentences(text: str) -> Iterator[list[_Word]]:
    run: list[_Word] = []
    for match in _TOKEN.finditer(text):
        word = _Word(match[0], *match.span(), match[0].strip(_EDGES).lower().replace("’", "'"))
        if run and ("\n" in text[run[-1].end : word.start] or _is_boundary(run, word)):
            yield from _shortened(run)
            run = []
        run.append(word)
    if run:
        yield from _shortened(run)


def _is_boundary(run: Sequence[_Word], word: _Word) -> bool:
    last = run[-1].written
    opens = word.stem in _OPENERS and word.written.capitalize() == word.written
    if stop := _STOP.search(last):
        if _ABBREVIATION.fullmatch(last):
            return opens
        may_go_on = stop[0] in ("...", "…") or "." in run[-1].plain  # "at 5 p.m. tomorrow"
        return not (may_go_on and word.written[0].islower())
    return opens and last[-1].isalnum() and (len(run) < 2 or not last.istitle() or last == "I")


def _shortened(run: list[_Word]) -> Iterator[list[_Word]]:
    """Cuts a run-on where a clause most likely begins."""
    while len(run) > MOST_WORDS:
        last = min(MOST_WORDS, len(run) - _FEWEST_WORDS_OF_A_CUT)
        middle = min(len(run), MOST_WORDS + _FEWEST_WORDS_OF_A_CUT) // 2
        _, _, cut = max(
            (_clause_score(*run[at - 1 : at + 2]), -abs(at - middle), at)
            for at in range(_FEWEST_WORDS_OF_A_CUT, last + 1)
        )
        yield run[:cut]
        run = run[cut:]
    yield run


def _clause_score(before: _Word, word: _Word, after: _Word) -> int:
    if before.plain in _CONJUNCTIONS or before.plain in ("if", "when", "unless", "said", "not"):
        return -1
    score = 2 * (before.written[-1] in ",;")
    if word.plain in _CONJUNCTIONS:
        return score + 2 + 2 * (after.stem in _SUBJECTS or _is_filler(after))
    return score + (word.stem in _SUBJECTS - {"it", "that", "you"} or _is_filler(word))


def _is_filler(word: _Word) -> bool:
    return bool(_FILLER.fullmatch(word.plain)) and not word.written.isupper()


def _fluent(spoken: Sequence[_Word]) -> list[_Word]:
    kept: list[_Word] = []
    for at, word in enumerate(spoken):
        if _is_filler(word) and not _is_in_a_number(spoken, at):
            continue
        while kept and _is_stammer(kept[-1], word):
            kept.pop()
        kept.append(word)
        for size in range(1, min(_LONGEST_REPEAT, len(kept) // 2) + 1):
            if _is_repeat(kept[-2 * size : -size], kept[-size:]):
                del kept[-2 * size : -size]
                break
    return kept


def _is_in_a_number(spoken: Sequence[_Word], at: int) -> bool:
    """As in "five oh two" and "12 mm"."""
    if spoken[at].plain not in ("oh", "mm"):
        return False
    around = [*spoken[max(at - 1, 0) : at], *spoken[at + 1 : at + 2]]
    return any(word.plain[-1:].isdigit() or word.plain in _NUMBERS for word in around)


def _is_stammer(piece: _Word, word: _Word) -> bool:
    """Whether `piece` is a false start of `word`. "Car" before "carpet" may be a word."""
    if not (piece.plain.isalpha() and word.plain.startswith(piece.plain)):
        return False
    is_no_word = len(piece.plain) <= 2 and piece.plain not in _SHORT_WORDS
    is_cut_off = piece.written[-1] in "-–—"
    return is_cut_off or (is_no_word and piece.written == piece.plain != word.plain)


def _is_repeat(first: Sequence[_Word], second: Sequence[_Word]) -> bool:
    if any(one.plain != other.plain for one, other in zip(first, second, strict=True)):
        return False
    is_a_name = all(word.written[0].isupper() and word.stem != "i" for word in (*first, *second))
    is_a_value = any(not word.plain[:1].isalpha() for word in first)
    return not (is_a_name or is_a_value or all(word.plain in _MEANT_TWICE for word in first))


def _without_lead_in(words: list[_Word]) -> list[_Word]:
    return words[next(at for at, word in enumerate(words) if word.plain not in _LEAD_INS) :]


def _written(words: Sequence[_Word], spoken: Sequence[_Word]) -> str:
    """With a capital, and with the full stop of a filler that ended the sentence."""
    text = " ".join(word.written for word in words).rstrip(",;")
    if not _STOP.search(text) and (stop := _STOP.search(spoken[-1].written)):
        text += stop[0]
    return text[:1].upper() + text[1:] if words[0].written.islower() else text
