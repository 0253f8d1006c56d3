"""Finds where somebody says that they have done a thing, and tells which to-do that is.

English only. A to-do that is wrongly ticked off is lost, so in doubt none is.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lapel.reasoning.local import cues, framing
from lapel.reasoning.local.terms import Terms, terms
from lapel.reasoning.local.word_vectors import WordSpan
from lapel.text.dates import Prefer, find_dates
from lapel.text.word_lists import word_lists
from lapel.types.records import Record, Source

_LISTS = word_lists(__file__, "words")["deeds"]
_PLAIN_FORMS = {form: row[0] for row in map(str.split, _LISTS["irregular"]) for form in row[1:]}
_IDIOMATIC = frozenset(_LISTS["idiomatic"].split())
_FILLERS = terms(_LISTS["fillers"])

_PAST = rf"[a-z]{{2,}}ed|{'|'.join(_PLAIN_FORMS)}"
_AUXILIARIES = r"(?:['’](?:ve|s)| have| has)?(?: (?:just|already|finally|also|now|actually))*"
_REPORT = re.compile(
    rf"(?:^|(?<=, )|(?<=\band ))(?P<doer>i|we|(?-i:[A-Z])\w+){_AUXILIARIES} (?P<verb>{_PAST})\b",
    re.IGNORECASE,
)
_BARE_REPORT = re.compile(
    rf"(?:(?:just|already|finally) )?(?!(?:put|set|cut|read|shut|run)\b)(?P<verb>{_PAST})\b", re.I
)
"""A note may leave out the "I". A verb whose past is its plain form would be a command."""
_CLAUSE_END = re.compile(r"(?:,? and|,) (?:i|we|s?he|they|it|now|then|so)\b| so\b|[.!;:]", re.I)
_NOT_QUITE = cues.any_of(r"\w+n't|not|no|never|nothing|but|half|part|some of|wrong|nearly|almost")
_PRONOUN = cues.any_of("it|them|that(?! \\w)")
_AFTER_THE_TASK = cues.any_of("so|because|if|when|once|before|after|unless|by|about")
_DETERMINER = r"(?<!\bthe )(?<!\ba )(?<!\bmy )(?<!\byour )(?<!\bhis )(?<!\bher )(?<!\bour )"
_WORD = re.compile(rf"{_DETERMINER}\b[a-z]+", re.IGNORECASE)
_NAME = re.compile(r"\b[A-Z][^\W\d_]+")
_POSSESSIVE = re.compile(r"(?<=\w)['’]s\b")
_THING = cues.any_of("the|an?|my|your|his|her|our|their")


@dataclass(frozen=True, slots=True)
class Deed:
    turn: Record
    span: WordSpan
    doer: str
    verb: str
    """In its plain form, if it is irregular."""
    rest: str
    """What follows the verb."""
    before: str
    """The sentence before it, to which a pronoun may point."""
    follows_on: bool
    """Whether that sentence is part of the same turn."""

    @property
    def source(self) -> Source:
        return Source(self.turn.id, *self.span)


def deeds(turn: Record, previous: Record | None, *, told: bool) -> Iterator[Deed]:
    """`previous` is the turn before it."""
    text = turn.text
    earlier = [each.of(previous.text) for each in cues.sentences(previous.text)] if previous else []
    before, follows_on = "".join(earlier[-1:]), False
    for sentence in cues.sentences(text):
        start = sentence.start + cues.after_fillers(sentence.of(text))
        words = text[start : sentence.end]
        bare = _BARE_REPORT.match(words) if told else None
        for report in [*_REPORT.finditer(words)] or ([bare] if bare else []):
            end = _CLAUSE_END.search(words, report.end())
            rest = words[report.end() : end.start() if end else None]
            span = WordSpan(start + report.start(), start + report.end() + len(rest))
            lead, verb = words[: report.start()], report["verb"].lower()
            if _is_asserted(text, span, words, lead):
                doer = report.groupdict().get("doer", "I")
                doer = turn.speaker if doer.lower() in ("i", "we") else doer
                context = (lead, True) if _THING.search(lead) else (before, follows_on)
                yield Deed(turn, span, doer, _PLAIN_FORMS.get(verb, verb), rest, *context)
        if words:
            before, follows_on = words, True


def fulfilled(deed: Deed, to_dos: Sequence[Record], *, told: bool) -> Record | None:
    """The one of the doer's open to-dos that the deed completes, if exactly one fits."""
    dates = find_dates(deed.rest, deed.turn.at, Prefer.PAST)
    fitting = [
        to_do
        for to_do in to_dos
        if all(each.last >= to_do.at.date() for each in dates)
        and (task := _task(to_do, deed.verb)) is not None
        and _fits(deed, task, told or to_do.conversation == deed.turn.conversation)
    ]
    return fitting[0] if len(fitting) == 1 else None


def _is_asserted(turn: str, span: WordSpan, sentence: str, lead: str) -> bool:
    doubts = (cues.QUESTION, cues.UNREAL, cues.SUBORDINATE)
    if any(each.search(sentence) for each in doubts) or cues.REPORTING.search(lead):
        return False
    is_framed = framing.is_retold(turn, span) or framing.is_made_up(turn, span)
    return not (is_framed or _NOT_QUITE.search(sentence, len(lead)))


def _task(to_do: Record, verb: str) -> str | None:
    """What follows the verb in the to-do, without its dates. None if it lacks the verb."""
    found = _find_verb(to_do.text, verb)
    return _undated(to_do.text[found.end() :], to_do) if found else None


def _find_verb(text: str, verb: str) -> re.Match[str] | None:
    wanted = _stem(verb)
    return next((word for word in _WORD.finditer(text) if _stem(word[0]) == wanted), None)


def _stem(verb: str) -> str:
    """The same for "drop" and "dropped", and for "reply" and "replied"."""
    plain = _PLAIN_FORMS.get(verb.lower(), verb.lower())
    return re.sub(r"(.)\1$", r"\1", re.sub(r"(?:ed)?(?<=..)e?$", "", re.sub("ied$", "y", plain)))


def _undated(words: str, record: Record) -> str:
    for each in reversed(find_dates(words, record.at, Prefer.PAST)):
        words = words[: each.start] + words[each.end :]
    return words


def _fits(deed: Deed, task: str, is_in_view: bool) -> bool:
    """With `is_in_view`, a bare "it" can mean this task."""
    rest = _undated(deed.rest, deed.turn)
    said, asked = _things(rest), _things(task)
    names, named = _names(task), _names(rest)
    if names and not named <= asked:
        return False  # it was done for somebody else
    cut = _AFTER_THE_TASK.search(task)
    core = _things(task[: cut.start() if cut else None]) or asked
    needed = core - names or core
    if not _PRONOUN.search(rest):
        return bool(needed) and needed <= said
    if needed and needed <= said | _things(deed.before):
        return True
    if said:
        return said <= asked
    is_elsewhere = deed.follows_on or "?" in deed.before or _find_verb(deed.before, deed.verb)
    points_away = is_elsewhere and _THING.search(deed.before)
    return is_in_view and not points_away and deed.verb not in _IDIOMATIC


def _things(words: str) -> Terms:
    """A possessive is a term of its own: to call Ana's mother is not to call Ana."""
    return terms(_POSSESSIVE.sub("own", words)) - _FILLERS


def _names(words: str) -> Terms:
    return _things(" ".join(_NAME.findall(_POSSESSIVE.sub("own", words))))
