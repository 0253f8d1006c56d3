"""Finds the stretches of a turn that its speaker does not assert: retold speech, jokes, stories.

The network judges each clause alone, so it cannot see that "she was like" came before it or "just
kidding" after. Only English framing is recognised.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from lapel.reasoning.local import cues
from lapel.reasoning.local.word_vectors import WordSpan

_RETOLD_SENTENCES, _STORY_SENTENCES = 4, 12
"""How far speech without quotation marks, and a story, reach if nothing ends them."""
_LEAD = 80  # characters before a verb in which its subject is looked for


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source.replace("'", "['’]"), re.IGNORECASE)


OWN_WORDS = cues.any_of("i|my|we|our")

_SAYS = _pattern(
    r"\b(?:(?P<plain>said|says|(?:told|tells) (?:me|us|everyone)|announced|shouted|yelled"
    r"|whispered|words were|wrote|writes|reads|replied|texted|messaged|emailed)"
    r"(?: (?:to )?(?:me|us)| back)?|(?P<goes>goes|went)"
    r"|(?:was|were|is|'s|'re) (?:all like|like|all(?=[,:]| (?:i|my|we|oh)\b))"
    r"|(?P<cites>quoting|to quote) \w+(?: \w+)?)\b(?P<pause>\s*[,:]\s*|\s+)"
)
_SPEAKER_SAYS = _pattern(
    r"\b(?:i|we)(?:'ve|'d)?(?: (?:have|had|just|then|always|already|never|\w+ly))* ?$"
    r"|^(?:i|we)\b.* and(?: then)? $"
)
_NOBODY_SAYS = _pattern(
    r"\b(?:it|that|this|there|which|what|everything|all|having|being|enough|nuff) ?$"
    r"|\b(?:as|like) (?:\w+ ){1,3}$"
)
_A_PERSON = re.compile(r"(?:\b(?i:he|she|they)|\b[A-Z]\w+)(?: just| then)? ?$")
_WHEN = cues.any_of("if|when|whenever|after|before|once|until|since|because")
_INTERJECTION = _pattern(r"(?:oh my (?:god|gosh)|omg|quote|dude|listen|look|no|mate)\b")
_GOES_ON = _pattern(r"(?:and|but|so)\b(?!,)")
_REPLY = cues.any_of("hi|hello|yes|no|ok|okay|so|sorry")
_SAID_AFTERWARDS = re.compile(
    r",[\"”]? (?:(?:s?he|they|[A-Z]\w+) (?:said|says|told me|wrote)|(?:said|says) [\w ]{1,30})\W*$"
)
_BACK_TO_ONESELF = _pattern(
    r"\b(?:anyways?|meanwhile|by the way|as for me|personally|in real(?:ity| life)|seriously"
    r"|(?:i|we) (?:said|told|replied|was like|were like|woke)|i'm like|remind me|note to self"
    r"|the end(?=[.!]))\b|\n\s*\n"
)

_A_JOKE = (
    r"(?:(?:just|only) )?(?:kidding|joking|teasing)(?! (?:aside|apart|around|about|with|myself))"
    r"|(?:just )?(?:pulling your leg|messing with you|winding you up|being sarcastic)"
)
_RETRACTS = _pattern(
    rf"\bi(?:'m| am| was) (?:{_A_JOKE})\b"
    rf"|(?:^|(?<=[,.!?…—-] ))(?:(?:ha)+ |lol |nah |no (?=just|only))?(?:{_A_JOKE})\b(?! \w)"
    r"|(?<!was )(?<!were )(?<!is )(?<!are )(?<!'s )(?<!'re )(?<!not )(?<!n't )"
    r"\b(?:just|only) (?:kidding|joking)\b(?! (?:aside|around|about|with))"
    r"|(?-i:\bjk\b(?! rowling)|\bJK\b(?! \w))|\bapril fool'?s?(?![\w'’]| day)(?<!on april fools)"
    r"|\b(?:that(?: was|'s)|it was) (?:just |only )?a (?:joke|lie)\b(?! \w)|\bi made that up\b"
)
_SCOFFS = _pattern(
    r"(?<=[,.!…] )(?:(?:ha)+,? |no,? |nah,? |well,? )?(?:not really|i wish|yeah,? right|as if"
    r"|(?:only )?in my dreams|(?:just a )?joke|psych|not)(?:[.!]|$)"
)
"""These retract only within a turn. At the start of one they answer someone else."""
_SARCASM = _pattern(
    r"\b(?:oh,? (?:great|wonderful|brilliant|fantastic|marvell?ous|perfect|joy|goody)|yeah,? right"
    r"|(?:oh|yeah),? sure|gee,? thanks)[,.!…]* (?:because |'?cause )?"
    r"(?:(?:how )?i (?:just|so|do|really do|absolutely) (?:love|adore)|how i love"
    r"|i love (?:it when|being)|just what i)\b[^.!?]*"
)
_LAUGHS = _pattern(
    r"(?:\W|\b(?:(?:ha)+|lol|no+|nah|oh|ok|okay|sorry|well|wait|relax|of course|not really"
    r"|i (?:don't|didn't|haven't)|i'm not)\b)*"
)

_OPENS_A_STORY = _pattern(
    r"\b(?:(?:i|we) (?:had|have) (?:an?|this|the) (?:\w+ ){0,2}(?:dream|nightmare)"
    r"(?=[,.:!]| (?:last night|where|that|in which|and|i)\b)|i dream(?:t|ed)(?! of)"
    r"|in (?:my|the|this) (?:dream|nightmare)(?=,| (?:i|my|we)\b)|once upon a time"
    r"|(?:here's|here is|tell you|hear|got) a (?:\w+ )?(?:joke|fairy tale|bedtime story|riddle)"
    r"|tell you a story|let's (?:pretend|imagine|suppose|role-?play)|(?:imagine|picture) this)\b"
)
_IN_A_FICTION = _pattern(
    r"\bin (?:my|our|the|this) (?:novel|story|screenplay|script|play|sketch|game|film|movie"
    r"|role-?play),? (?:i|my|we)\b|\bmy character\b"
)


def is_retold(turn: str, span: WordSpan) -> bool:
    """Whether the span has an "I" or a "my" that is somebody else's."""
    return any(
        OWN_WORDS.search(turn, max(start, span.start), min(end, span.end))
        for start, end in retold(turn)
    )


def is_made_up(turn: str, span: WordSpan) -> bool:
    return overlaps(span, made_up(turn))


def is_not_meant(turn: str, sentence: str) -> bool:
    """Whether a sentence of the turn is made up, or is retold in the first person."""
    start = turn.find(sentence)
    span = WordSpan(start, start + len(sentence))
    return start >= 0 and (is_made_up(turn, span) or is_retold(turn, span))


def overlaps(span: WordSpan, others: Sequence[WordSpan]) -> bool:
    return any(span.start < end and start < span.end for start, end in others)


def opens_by_retracting(turn: str) -> bool:
    """Whether the turn begins "Just kidding", and so takes back the end of the one before."""
    found = _RETRACTS.search(turn)
    return found is not None and _LAUGHS.fullmatch(turn, 0, found.start()) is not None


@lru_cache(maxsize=256)
def retold(turn: str) -> tuple[WordSpan, ...]:
    """The spans of other people's direct speech."""
    spans: list[WordSpan] = []
    sentences = cues.sentences(turn)
    for index, sentence in enumerate(sentences):
        if _SAID_AFTERWARDS.search(sentence.of(turn)):
            spans.append(sentence)
        verbs = _SAYS.finditer(turn, *sentence)
        if verb := next((each for each in verbs if _opens_speech(each, sentence)), None):
            spans.append(_speech(turn, verb.end(), sentences[index : index + _RETOLD_SENTENCES]))
    return tuple(spans)


@lru_cache(maxsize=256)
def made_up(turn: str) -> tuple[WordSpan, ...]:
    """The spans of jokes, sarcasm, dreams and stories."""
    sentences = cues.sentences(turn)
    sarcasm = (WordSpan(*each.span()) for each in _SARCASM.finditer(turn))
    return (*_jokes(turn, sentences), *sarcasm, *_stories(turn, sentences))


def _opens_speech(verb: re.Match[str], sentence: WordSpan) -> bool:
    turn = verb.string
    lead = turn[max(sentence.start, verb.start() - _LEAD) : verb.start()]
    if _NOBODY_SAYS.search(lead) or _SPEAKER_SAYS.search(lead[cues.after_fillers(lead) :]):
        return False
    paused, first = bool(verb["pause"].strip()), cues.after_fillers(turn, verb.end())
    exclaims = first > verb.end() or _INTERJECTION.match(turn, first)
    if verb["plain"] or verb["cites"]:
        # Without either it is indirect: in "the doctor said I have asthma", I have it.
        joined = _GOES_ON.match(turn, verb.end()) or (not paused and _REPLY.match(turn, verb.end()))
        return bool(cues.QUOTATION.match(turn, verb.end()) or ((paused or exclaims) and not joined))
    if _WHEN.search(lead) or _GOES_ON.match(turn, verb.end()):
        return False
    person = _A_PERSON.search(lead) or cues.FEMALE.search(lead) or cues.MALE.search(lead)
    quotes = OWN_WORDS.match(turn, first) or _INTERJECTION.match(turn, first)
    return bool(person and (paused or quotes)) or bool(quotes and not verb["goes"])


def _speech(turn: str, start: int, sentences: Sequence[WordSpan]) -> WordSpan:
    """Speech runs on past a full stop if it is in the first person, or has only just begun."""
    if quotation := cues.QUOTATION.match(turn, start):
        return WordSpan(*quotation.span())
    end = sentences[0].end
    runs_on = OWN_WORDS.search(turn, start, end) or cues.after_fillers(turn, start) >= end
    return _until_it_ends(turn, start, sentences[-1].end if runs_on else end)


def _until_it_ends(turn: str, start: int, latest: int) -> WordSpan:
    back = _BACK_TO_ONESELF.search(turn, cues.after_fillers(turn, start) + 1, latest)
    return WordSpan(start, back.start() if back else latest)


def _jokes(turn: str, sentences: Sequence[WordSpan]) -> Iterator[WordSpan]:
    """A retraction takes back the sentence that it ends, or else the one before."""
    for before, sentence in zip([None, *sentences], sentences, strict=False):
        for found in (*_RETRACTS.finditer(turn, *sentence), *_SCOFFS.finditer(turn, *sentence)):
            if not _LAUGHS.fullmatch(turn, sentence.start, found.start()):
                yield WordSpan(sentence.start, found.start())
            elif before:
                yield before


def _stories(turn: str, sentences: Sequence[WordSpan]) -> Iterator[WordSpan]:
    for index, sentence in enumerate(sentences):
        if found := _OPENS_A_STORY.search(turn, *sentence):
            last = sentences[index : index + _STORY_SENTENCES][-1]
            yield _until_it_ends(turn, found.start(), last.end)
        elif found := _IN_A_FICTION.search(turn, *sentence):
            yield _until_it_ends(turn, found.start(), sentence.end)
