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

_PAST = rf"[a-z]+[a-df-z]ed|{'|'.join(_PLAIN_FORMS)}"
"""Not "need" or "feed"."""
_ALSO_PRESENT = "|".join(form for form, plain in _PLAIN_FORMS.items() if form == plain)
_AUXILIARIES = r"(?:['’](?:ve|s)| have| has)?(?: (?:just|already|finally|also|now|actually))*"
_REPORT = re.compile(
    rf"(?:^|(?<=, )|(?<=\band ))(?P<doer>i|we|(?-i:[A-Z])\w+){_AUXILIARIES} (?P<verb>{_PAST})\b",
    re.IGNORECASE,
)
_BARE_REPORT = re.compile(
    rf"(?:(?:just|already|finally) )?(?!(?:{_ALSO_PRESENT})\b)(?P<verb>{_PAST})\b", re.I
)
"""A note may leave out the "I". A verb whose past is its plain form would be a command."""
_CLAUSE_END = re.compile(r"(?:,? and|,) (?:i|we|s?he|they|it|now|then|so)\b| so\b|[.!;:]", re.I)
_NOT_QUITE = cues.any_of(
    r"\w+n't|not|no|never|nothing|but|half|part|some of|wrong|nearly|almost|i think|i guess"
)
_NOT_PAST = cues.any_of(
    rf"^got t[oa]|^(?:{_ALSO_PRESENT})\b.*\b(?:every|each|\w+days|tomorrow|tonight|later|next)"
)
_PRONOUN = cues.any_of("it|them|that(?! \\w)")
_AFTER_THE_TASK = cues.any_of("so|because|if|when|once|before|after|unless|by|about")
_DETERMINER = r"(?<!\bthe )(?<!\ba )(?<!\bmy )(?<!\byour )(?<!\bhis )(?<!\bher )(?<!\bour )"
_WORD = re.compile(rf"{_DETERMINER}\b[a-z]+", re.IGNORECASE)
_BEFORE_A_TASK = re.compile(
    r"(?:^\W*|[,:.] |(?:['’]ll|\b(?:to|will|shall|must|should|can|could|gonna|gotta|better|please"
    r"|let['’]s|let me|(?:can|could|will|would) you)) )(?:(?:just|also|still|\w+ly) )*$",
    re.IGNORECASE,
)
"""What leads up to a to-do's own verb. In "Buy paint and call Ana" that is only "buy"."""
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
            if _is_asserted(text, span, words, lead) and not _NOT_PAST.match(verb + rest):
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
    """What follows the verb in the to-do, without its dates. None if its verb is another."""
    for word in _forms_of(verb, to_do.text):
        is_past = re.fullmatch(rf"(?!(?:{_ALSO_PRESENT})$)(?:{_PAST})", word[0].lower())
        if not is_past and _BEFORE_A_TASK.search(to_do.text[: word.start()]):
            return _undated(to_do.text[word.end() :], to_do)
    return None


def _forms_of(verb: str, text: str) -> list[re.Match[str]]:
    wanted = _stem(verb)
    return [word for word in _WORD.finditer(text) if _stem(word[0]) == wanted]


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
    core = _main_things(task)
    needed = core - names or core
    if not _PRONOUN.search(rest):
        return bool(needed) and needed <= _main_things(rest)
    if needed and needed <= said | _things(deed.before):
        return True
    if said:
        return said <= asked
    is_elsewhere = deed.follows_on or "?" in deed.before or _forms_of(deed.verb, deed.before)
    points_away = is_elsewhere and _THING.search(deed.before)
    return is_in_view and not points_away and deed.verb not in _IDIOMATIC


def _things(words: str) -> Terms:
    """A possessive is a term of its own: to call Ana's mother is not to call Ana."""
    return terms(_POSSESSIVE.sub("own", words)) - _FILLERS


def _main_things(words: str) -> Terms:
    """Of "a reminder about the invoice", only the reminder."""
    return _things(_AFTER_THE_TASK.split(words)[0]) or _things(words)


def _names(words: str) -> Terms:
    return _things(" ".join(_NAME.findall(_POSSESSIVE.sub("own", words))))
