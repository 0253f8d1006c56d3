"""Makes a selected sentence stand alone: as the writer has it, or else as a quotation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from lapel.reasoning.local import cues, framing
from lapel.reasoning.local.rewrite import ADVERBS, attributed
from lapel.reasoning.local.terms import terms
from lapel.reasoning.talk import verify
from lapel.reasoning.talk.prompts import TAGS, Excerpt, Item
from lapel.reasoning.talk.tidy import TalkSentence
from lapel.reasoning.talk.vocabulary import content, words_of
from lapel.types.inputs import ME, UNKNOWN

_UNNAMED = re.compile(rf"voice-\d+|{UNKNOWN}|\[forgotten\]|", re.IGNORECASE)
_TAG = re.compile(rf"(?<![\w-])([{TAGS}])(['’]s)?(?![\w-])")
_LOOK_ALIKES = "".join(chr(ord(tag) + 0xFEE0) for tag in TAGS)
"""Full-width letters, which hold the place of an X, Y or Z that was really said."""
_MARKS = ".,;:!?"
_OWNED = re.compile(r"([^:]{1,30}): (.+)")
UNDERTAKES = re.compile(
    r"(?i)\b(?:i|we)(?:['’]ll| will| shall| can| must| should|(?:['’](?:m|re)| am| are) (?:going to"
    r"|gonna)|(?:['’]ve| have)? (?:got to|gotta)| (?:still |really |also )?(?:need|have) to"
    r"|['’]d better) (?:(?:just|also|probably|have to|go and|try (?:to|and)) )*(?=[a-z])"
)
_ASKS = re.compile(
    r"(?i)\b(?:(?:can|could|will|would) you|you(?:['’]ll| will|['’]re (?:going to|gonna)| need to"
    r"| have to| must)) (?:(?:please|just|also|have to) )*(?=[a-z])"
)
_LISTENER = cues.any_of("you(?! (?:know|see)\\b)|your|we|our")
_SETTLES = re.compile(
    r"(?i)(?:(?:then|we(?:['’]ve)? (?:agreed|decided)(?: that)?|you know what),? )*"
    r"(?=we(?:['’]ll|['’]re| will| are)\b|let['’]s)"
)
_REMINDER = re.compile(
    r"(?i)(?:\bremind me to|\bto-? ?do:|\bnote to self[:,]|(?P<you>^(?:\w+, )?(?:please )?"
    r"(?:don['’]t forget|remember) to)) (?P<task>.+)"
)
_CALLED_OFF = re.compile(
    r"(?i)\b(?:not|never|no need|(?<!why )\w+n['’]t|used|forgot|had|was|were)"
    r"(?: (?:need|have|ever|going|meant|supposed|to))* $"
)
"""Before "remind me to", it makes no request."""
_LIST = re.compile(
    r"(?i)\b(?:shopping|grocery) list(?::|(?: is:?|,)(?= [^?]+(?:,| and) \w)"
    r"(?! (?:on|in|at|by|under|with|and|but|so|which|it|i|you|we|not|too|still)\b)) ([^?]+)$"
)
"""Without a colon, only several things make a list: "the shopping list is long" is none."""
_ADDS_TO_LIST = re.compile(
    r"(?i)(?:(?:please|(?:can|could) you) )*(?:add|put) (.+) (?:to|on|onto) (?:the|my|our)"
    r" (?:shopping|grocery) list\b"
)
_AFTERTHOUGHT = re.compile(
    r"(?i),? (?:and then|and|but|so|because|cos) (?:i|we|you)(?:['’]\w+| (?:can|could|will))\b.*"
)
_CONDITION = re.compile(
    r"(?i)(?<!see )(?<!ask )(?<!know )(?<!check )(?<!wonder )\b(?:(?:only )?if|unless|as long as)"
    r" (?!you (?:could|can|would|want|like)\b)[^,.;?!]+"
)
_PREREQUISITE = re.compile(
    r"(?i)(?<!at )\b(?P<opening>once|as soon as|provided(?: that)?)"
    r" (?:the|my|your|our|i|we|you)\b(?! can\W*$)[^,.;?!]+"
)
_LONGEST, _LONGEST_CONDITION = 16, 9  # words
_AUXILIARY = "(?:is|was|has|had|does|did|would|could|should)(?:n't)?|will|won't|can|can't|cannot"
_PLURAL_VERB = r"(?:are|were|have|had|will|both|went|go|live|met|\w+ed)"
_COMPANION = (
    r"(?:[Mm]y (?:(?:best|old|big|little|older|younger|twin) )?[\w-]+|[A-Z]\w+)(?: [A-Z]\w+)*"
)
_BEFORE_A_CLAUSE = "if|when|because|until|unless|while|that|where|what|so|but|thinks|says?|said"
_VERB_OF_I = {"is": "am", "has": "have", "does": "do", "doesn't": "don't", "hasn't": "haven't"}
_VERB_OF_I |= {"isn't": "am not", "was": "was"}


@dataclass(frozen=True, slots=True)
class Wording:
    text: str
    owner: str = ""
    """Who is to do a to-do."""


def name_for(speaker: str) -> str | None:
    """None for a voice that has no name yet."""
    return None if _UNNAMED.fullmatch(speaker) else speaker


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def quotation(sentence: TalkSentence) -> str:
    who = "Me" if sentence.speaker == ME else name_for(sentence.speaker) or "Someone"
    return f"{who}: “{capitalised(_bare(sentence.text))}”"


def reminder(shown: Excerpt) -> Wording | None:
    """A to-do that says that it is one: "remind me to…", "todo: …" or a shopping list."""
    line = shown.line
    if listed := _LIST.search(line.text):
        return Wording(f"Buy {_AFTERTHOUGHT.sub('', listed[1]).rstrip('.!')}", line.speaker)
    if (added := _ADDS_TO_LIST.match(_bare(line.text))) and verify.stands_alone(added[1]):
        return Wording(f"Buy {added[1]}", line.speaker)
    asked = _REMINDER.search(line.text)
    if not asked or _CALLED_OFF.search(line.text[: asked.start()]):
        return None
    if any(start <= asked.start() < end for start, end in framing.retold(line.text)):
        return None
    owner = _addressee(shown) if asked["you"] else line.speaker
    return _task(_with_tags(_AFTERTHOUGHT.sub("", asked["task"]), shown), owner, shown)


def written(item: Item, answer: str, shown: Excerpt) -> Wording | None:
    """The writer's answer with the speakers' names put back, if it is faithful and clear."""
    owned = _OWNED.fullmatch(answer) if item is Item.TODO else None
    if item is Item.TODO and not owned:
        return None
    text = _with_said_letters_hidden((owned[2] if owned else answer).rstrip(" ."), shown)
    text = _without_guessed_gender(text, shown)
    if not verify.is_faithful(text, shown.line.text, shown.words) or _looks_ahead(text, shown):
        return None
    if item is Item.FACT and not _is_of_the_right_speaker(text, shown):
        return None
    text = _with_tags(text, shown)
    if owned:
        return _task(text, _owner(owned[1], text, shown), shown)
    dropped = _CONDITION.search(shown.line.text) and not cues.SUBORDINATE.search(text)
    return None if dropped else _finished(text, shown)


def _looks_ahead(text: str, shown: Excerpt) -> bool:
    """Whether it has words that only somebody else said, afterwards."""
    later = [each for each in shown.after if each.speaker != shown.line.speaker]
    known = replace(shown, after=[each for each in shown.after if each not in later])
    unknown = content(text) - terms(known.words)
    return bool(unknown & terms(" ".join(each.text for each in later)))


def _is_of_the_right_speaker(text: str, shown: Excerpt) -> bool:
    """The writer may take "he" or "she" for one of the speakers."""
    line, tags = shown.line, set(words_of(text)) & set(TAGS)
    asked = [each.text for each in shown.before[-1:] if each.speaker != line.speaker]
    is_an_answer = any(cues.SECOND_PERSON.search(each) and each[-1] == "?" for each in asked)
    is_own = cues.FIRST_PERSON.search(line.text) or (
        is_an_answer and not cues.SHE_OR_HE.search(line.text)
    )
    is_listeners = _LISTENER.search(line.text)
    return bool(("X" not in tags or is_own) and (tags <= {"X"} or is_listeners))


def quoted(item: Item, shown: Excerpt) -> Wording | None:
    """The sentence itself with the fewest changes, if that is clear."""
    line = shown.line
    text = _bare(line.text)
    if item is Item.TODO:
        own = UNDERTAKES.search(text)
        opening = own or _ASKS.search(text)
        if not opening or not verify.is_clear(task := text[opening.end() :]):
            return None
        return _task(_with_tags(task, shown), line.speaker if own else _addressee(shown), shown)
    if item is Item.DECISION and (opening := _SETTLES.match(text)):
        text = re.sub(r"(?i)^let['’]s(?: just)?", "We will", text[opening.end() :])
    if cues.QUESTION.search(line.text) or len(text.split()) > _LONGEST or not verify.is_clear(text):
        return None
    if item is Item.FACT and line.speaker != ME and cues.FIRST_PERSON.search(text):
        name = name_for(line.speaker)
        return Wording(attributed(text, name)) if name else None
    return Wording(capitalised(text))


def _bare(text: str) -> str:
    opening = cues.LEADING.match(text)
    rest = text[opening.end() if opening else 0 :] or text
    return cues.TRAILING.sub("", rest).rstrip(".!")


def _task(text: str, owner: str, shown: Excerpt) -> Wording | None:
    """With the sentence's condition, if the words have lost it."""
    called = re.escape(owner.partition(" ")[0])
    text = re.sub(rf"(?i)(?:,? please|, {called}|, \[me\])+$", "", text.rstrip(" .!?"))
    condition = _CONDITION.search(shown.line.text) or _lost_prerequisite(text, shown)
    if condition and not cues.SUBORDINATE.search(text):
        if len(condition[0].split()) > _LONGEST_CONDITION:
            return None
        text += f" {_with_tags(condition[0][0].lower() + condition[0][1:], shown)}"
    finished = _finished(text, shown)
    return finished and Wording(finished.text, owner)


def _lost_prerequisite(text: str, shown: Excerpt) -> re.Match[str] | None:
    """Such as "once the visa arrives", if it is short and can stand in the to-do."""
    found = _PREREQUISITE.search(shown.line.text)
    if not found or found["opening"].lower() in text.lower():
        return None
    is_short = len(found[0].split()) <= _LONGEST_CONDITION
    return found if is_short and verify.stands_alone(f"{text} {found[0]}") else None


def _finished(text: str, shown: Excerpt) -> Wording | None:
    named = _with_names(text, _speakers(shown))
    named = named and named.translate(str.maketrans(_LOOK_ALIKES, TAGS))
    return Wording(capitalised(named)) if named and verify.stands_alone(named) else None


def _with_said_letters_hidden(text: str, shown: Excerpt) -> str:
    """A letter next to a word that it was said with is no speaker: "Model Y", "post it on X"."""
    said = {pair for each in shown.lines for pair in pairwise(each.text.lower().split())}
    pairs = {(one.strip(_MARKS), other.strip(_MARKS)) for one, other in said}

    def hidden(tag: re.Match[str]) -> str:
        before, after = text[: tag.start()].split()[-1:], text[tag.end() :].split()[:1]
        words = [word.lower().strip(_MARKS) for word in (*before, tag[0], *after)]
        is_said = not pairs.isdisjoint(pairwise(words))
        return tag[0].translate(str.maketrans(TAGS, _LOOK_ALIKES)) if is_said else tag[0]

    return _TAG.sub(hidden, text)


def _speakers(shown: Excerpt) -> dict[str, str]:
    """The speaker behind each letter that stands for only one."""
    letters = list(shown.tags.values())
    return {tag: who for who, tag in shown.tags.items() if letters.count(tag) == 1}


def _with_tags(text: str, shown: Excerpt) -> str:
    """Puts letters for "I", "me" and "my", and for "you" where only one other person is near."""
    text = _with_said_letters_hidden(text, shown)
    pronouns = {"my": "X's", "me": "X"} if shown.line.speaker != ME else {}
    if len(shown.tags) == 2:
        pronouns |= {"your": "Y's"} | ({"you": "Y"} if not cues.SUBORDINATE.search(text) else {})
    text = re.sub(r"(?<![\w\[])\w+(?![\w'’\]])", lambda w: pronouns.get(w[0].lower(), w[0]), text)
    own = re.search(r"\bI\b(?![.-])", text) if pronouns.get("me") else None
    if not own:
        return text
    rest = attributed(text[own.start() :], "X")
    is_easy = name_for(shown.line.speaker) and not rest.startswith("X:")
    return text[: own.start()] + rest if is_easy or not own.start() else text


def _without_guessed_gender(text: str, shown: Excerpt) -> str:
    """The writer turns "my mum" into "her mum", with no means of knowing."""
    own = " ".join(e.text for e in shown.lines if e.speaker == shown.line.speaker).lower()
    neutral = "their" if text.startswith("X ") and shown.line.speaker != ME else "X's"

    def possessive(found: re.Match[str]) -> str:
        return f"{neutral} {found[1]}" if f"my {found[1].lower()}" in own else found[0]

    return re.sub(r"\b(?:his|her) (\w+)", possessive, text)


def _with_names(text: str, speakers: Mapping[str, str]) -> str | None:
    """None if a letter stands for nobody whom a reader would know."""
    names = {tag[1]: name_for(speakers.get(tag[1], UNKNOWN)) for tag in _TAG.finditer(text)}
    if None in names.values():
        return None
    if (wearer := next((tag for tag, name in names.items() if name == ME), None)) is not None:
        text = _in_first_person(text, wearer)
    if (first := _TAG.match(text)) and not first[2]:
        text = re.sub(rf"\b{first[1]}['’]s\b", "their", text)
    return _TAG.sub(lambda tag: f"{names[tag[1]]}{tag[2] or ''}", text)


def _in_first_person(text: str, tag: str) -> str:
    def with_i(found: re.Match[str]) -> str:
        return f"{found['lead']}I{found['adverbs']}{_verb_of_i(found['verb'])}"

    text = re.sub(rf"\b{tag}['’]s\b", "my", text)
    text = re.sub(rf"^{tag} and ({_COMPANION}|.+?(?= {_PLURAL_VERB}\b)) ", r"\1 and I ", text)
    text = re.sub(rf"^((?:{_COMPANION}) and ){tag} ", r"\1I ", text)
    text = re.sub(rf"(?<= and ){tag} (?={_PLURAL_VERB}\b)", "I ", text)
    opens = text.startswith(f"{tag} ")
    subject = rf"(?P<lead>^|\b(?:{_BEFORE_A_CLAUSE}) |\b(?={tag} (?:{_AUXILIARY})\b)){tag}"
    text = re.sub(rf"{subject}(?P<adverbs> (?:(?:{ADVERBS}) )*)(?P<verb>[a-z']+)", with_i, text)
    if opens:
        second = rf"(?<= and | but )(?:{_AUXILIARY}|\w+s(?= (?:an?|the|in|at|to|my)\b))\b"
        text = re.sub(second, lambda found: _verb_of_i(found[0]), text)
    return re.sub(rf"(?<![\w-]){tag}(?![\w-])", "me", text)


def _verb_of_i(verb: str) -> str:
    plain = re.sub(r"(?<=.[^aeiou])ies$", "y", verb)
    plain = re.sub(r"(?:(?<=ch|sh|ss)|(?<=[ox]))es$|(?<=[^s])s$", "", plain)
    return _VERB_OF_I.get(verb, plain)


def _owner(tag: str, task: str, shown: Excerpt) -> str:
    line = shown.line
    own = UNDERTAKES.search(line.text)
    is_an_order = _bare(line.text).lower().split()[:1] == task.lower().split()[:1]
    asked = _ASKS.search(line.text) or (is_an_order and len(shown.people) > 1)
    if own and not asked:
        return line.speaker
    if tag not in TAGS and (called := _called(tag, shown)):
        return called
    return line.speaker if tag == "X" and (own or not asked) else _addressee(shown)


def _called(name: str, shown: Excerpt) -> str | None:
    """The speaker with this name or role, or else a name or role that was said."""
    if name == "[me]":
        return ME
    wanted = set(name.lower().split())
    speakers = [who for who in shown.people if who != ME and wanted <= set(who.lower().split())]
    said = " ".join(each.text for each in shown.lines)
    is_a_name = name.istitle() and name in said and name.lower() not in said
    is_a_role = re.search(rf"(?i)\b(?:the|our) {re.escape(name)}\b", said)
    return speakers[0] if speakers else capitalised(name) if is_a_name or is_a_role else None


def _addressee(shown: Excerpt) -> str:
    """Who was named last in these words, or else who answers."""
    line = shown.line
    said = " ".join(each.text for each in (*shown.before[-1:], line) if each.turn == line.turn)
    others = [who for who in shown.people if who != line.speaker]
    places = {who: _last_mention(who, said) for who in others}
    named = max(places, key=places.__getitem__, default=None)
    if named and places[named] >= 0:
        return named
    return _speakers(shown).get("Y", others[0] if len(others) == 1 else UNKNOWN)


def _last_mention(speaker: str, text: str) -> int:
    name = "[me]" if speaker == ME else (speaker.split() or [UNKNOWN])[0]
    found = re.finditer(rf"(?<!\w){re.escape(name)}(?![\w'’])", text)
    return max((each.start() for each in found), default=-1)
