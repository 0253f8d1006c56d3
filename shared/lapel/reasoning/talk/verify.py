"""Checks a written sentence against what was said, and whether it is clear by itself."""

import re
from itertools import pairwise

from lapel.reasoning.local import cues
from lapel.reasoning.local.terms import terms
from lapel.reasoning.talk import vocabulary
from lapel.reasoning.talk.vocabulary import content, words_of
from lapel.text.spans import PLACEHOLDER

_MOST_NEW_WORDS = 1
"""It may take a verb of its own, as when "we're out of milk" becomes "Buy milk"."""
VALUE = cues.any_of(
    r"\d\w*|\w+(?:teen|teenth|tieth)|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|two|three|four|five"
    "|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand|million|half|first|second|third"
    "|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf)th|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
    "|today|tonight|tomorrow|yesterday|(?:week|month|year|hour|minute|day)s?|weekend|morning"
    "|afternoon|evening|next|last|january|february|march|april|june|july|august|september|october"
    "|november|december|pounds?|dollars?|euros?"
)
"""Numbers, dates and units."""
_NEGATION = cues.any_of(
    r"not|no(?![,.!]| (?:i|we|no)\b)|never|nobody|nothing|without|cannot|\w+n't"
)
_NOT_A_DENIAL = re.compile(
    r"(?i)\b\w+n['’]t (?:(?:i|you|he|she|it|we|they)(?=,|\W*$)|forget\b)|^(?:no\b\W*)+(?=but|well)"
)
"""A tag question, "don't forget", and a "no" that answers somebody."""
_NEXT_ERRAND = re.compile(
    r"(?i)\b(?:and|but|then) (?=(?:can|could|will) you\b|(?:i|we|you)(?:['’]ll| will)\b)"
)
_NEGATION_REACH = 4  # words
_PERSON = cues.any_of("he|she|him|his|her|hers")
_POINTER = cues.any_of(
    "it|its|them|they|their|these|those|here|there(?!'s| (?:is|are|will))|ones"
    r"|this(?! (?:morning|afternoon|evening|week\w*|month|quarter|year|spring|summer|fall|autumn"
    r"|winter|\w+day|(?-i:[A-Z])\w+))|that(?! (?:the|an?|\w+ (?:is|are|was|were|has|have|will))\b)"
)
VAGUE = cues.any_of(
    "you|your|things?|stuff|something|somebody|someone|whatever|thingy?|(?:the|that|this|other|new"
    r"|another|an? \w+|the \w+) ones?|one(?=\W*$| (?:of|for|in|on|at|to|from)\b)"
)
_UNFINISHED = re.compile(
    r"(?i)\b(?:the|an?|my|our|to|and|or|but|of|for|with|if|is|are|was|be|have|some|at|from|because"
    r"|just|like)\W*$"
)
_BEFORE_A_VERB = re.compile(r"[IXYZ]|We|will|not|to|and|(?!The$|An$|My$)[A-Z][a-z]+")
_LONGEST = 28  # words
_SPECIFIC = 200  # uses in a million words


def has_only_words_of(written: str, said: str) -> bool:
    """Whether its names and nouns were said, and all but one of its other words of substance."""
    words, known = words_of(written), terms(said)
    new = {each for each in content(written) - known if not has_a_form_in(each, known)}
    spelled = {word.lower() for word in words_of(said)}
    return (
        all(name.lower() in spelled for name in _names(words))
        and len(new) <= _MOST_NEW_WORDS
        and not new & _things(words)
    )


def has_a_form_in(term: str, known: frozenset[str]) -> bool:
    """The stems of "shopping" and "shop" differ, as do those of "uses" and "used"."""
    stems = (sorted((term, each), key=len) for each in known if term.isalpha())
    return any(
        len(short) > 2
        and len(long) - len(short) <= 1 + long.startswith(short)
        and long.startswith(short[: max(len(short) - 1, 3)])
        for short, long in stems
    )


def _names(words: list[str]) -> list[str]:
    """A single capital is "I", or a speaker's letter."""
    return [w for at, w in enumerate(words) if w[0].isupper() and w[1:] and not _opens(at, w)]


def is_faithful(written: str, sentence: str, around: str) -> bool:
    """Whether its names, values and negation are those of `sentence`, or else of `around` it."""
    said = {word.lower() for word in words_of(around)}
    words = words_of(written)
    return (
        has_only_words_of(written, around)
        and all(word.lower() in said for word in _PERSON.findall(written))
        and all(each in around for each in PLACEHOLDER.findall(written))
        and not re.search(r"[\[\]*]", PLACEHOLDER.sub("", written))
        and _keeps_values(written, sentence, around)
        and _keeps_negation(written, sentence)
        and not _swaps_a_name(_names(words), words, sentence)
        and (len(content(sentence)) < 2 or bool(content(sentence) & content(written)))
    )


def stands_alone(text: str) -> bool:
    """Whether it is whole, and each pronoun has something before it to stand for."""
    plain = PLACEHOLDER.sub("Name", text)
    words = words_of(plain)
    if len(words) > _LONGEST or VAGUE.search(plain) or _UNFINISHED.search(plain):
        return False
    for pronoun in _PERSON.finditer(plain):
        if not _names_a_person(plain[: pronoun.start()]):
            return False
    for pointer in _POINTER.finditer(plain):
        before = words_of(plain[: pointer.start()])[1:]
        is_loose = pointer[0].lower() in ("this", "these", "those", "here")
        if is_loose or not any(map(_is_a_thing, before)):
            return False
    telling = _telling(words)
    return len(telling) - len(set(telling)) <= len(words) // 12


def is_clear(text: str) -> bool:
    """Whether it stands alone, and names something in particular."""
    words = words_of(PLACEHOLDER.sub("Name", text))
    rare = (w for w in _telling(words)[1:] if vocabulary.rate(w) < _SPECIFIC)
    is_particular = any(map(_is_a_thing, words[1:])) or not all(map(VALUE.fullmatch, rare))
    return is_particular and stands_alone(text)


def _telling(words: list[str]) -> list[str]:
    return [word.lower() for word in words if vocabulary.is_telling(word) and word.isalpha()]


def _things(words: list[str]) -> frozenset[str]:
    """The terms that stand where no verb would. A to-do begins with its verb."""
    things = (word for before, word in pairwise(words) if not _BEFORE_A_VERB.fullmatch(before))
    return content(" ".join(things))


def _opens(at: int, word: str) -> bool:
    return not at and vocabulary.is_common(word)


def _swaps_a_name(names: list[str], words: list[str], sentence: str) -> bool:
    """Whether it has a name from elsewhere, and none of those that the sentence has."""
    own = {word for word in words_of(sentence)[1:] if word.istitle() and _is_a_thing(word)}
    borrowed = set(names) - set(words_of(sentence))
    return bool(own and borrowed) and not own & set(words) and not _PERSON.search(sentence)


def _keeps_values(written: str, sentence: str, around: str) -> bool:
    """Each run of values stands as it was said, and is the sentence's own if that has any."""
    own = _values(_clause_of(written, sentence)) or _values(sentence)
    return all(any(run <= each for each in own or _values(around)) for run in _values(written))


def _clause_of(written: str, sentence: str) -> str:
    """The sentence without any other promise or request in it, which has dates of its own."""
    clauses, words = _NEXT_ERRAND.split(sentence), content(VALUE.sub(" ", written))
    return " and ".join(each for each in clauses if words & content(each))


def _values(text: str) -> list[frozenset[str]]:
    runs = re.finditer(rf"(?i)(?:{VALUE.pattern})(?:[ .,:-](?:{VALUE.pattern}))*", text)
    return [terms(run[0]) for run in runs]


def _keeps_negation(written: str, sentence: str) -> bool:
    sentence = _NOT_A_DENIAL.sub("", sentence)
    denied = [
        content(" ".join(words_of(sentence[each.end() :].split(",")[0])[:_NEGATION_REACH]))
        for each in _NEGATION.finditer(sentence)
    ]
    if negation := _NEGATION.search(written):
        return any(not each or each & content(written[negation.end() :]) for each in denied)
    return not any(each & content(written) for each in denied)


def _is_a_thing(word: str) -> bool:
    named = word[0].isupper() and vocabulary.is_telling(word)
    is_noun = vocabulary.is_telling(word) and vocabulary.is_noun(word)
    return (named or is_noun) and not VALUE.fullmatch(word)


def _names_a_person(text: str) -> bool:
    words = words_of(text)
    named = any(
        w[0].isupper() and _is_a_thing(w) and not _opens(at, w) for at, w in enumerate(words)
    )
    others = _PERSON.sub("", text)
    return named or bool(cues.FEMALE.search(others) or cues.MALE.search(others))
