"""The small closed classes of words that code checks, whatever the network says."""

import re
from itertools import pairwise

from lapel.reasoning.local.word_vectors import DENSE, WordSpan


def any_of(spaced: str, dense: str = "") -> re.Pattern[str]:
    """Matches whole `spaced` words, and `dense` (Chinese and Korean) ones anywhere."""
    pattern = rf"\b(?:{spaced})\b".replace("'", "['’]")
    return re.compile(f"{pattern}|{dense}" if dense else pattern, re.IGNORECASE)


_FILLERS = (
    r"u+[mh]+|erm?|hm+|oh(?: no)?|ah|wow|so(?! far| many| much)|well|ok(?:ay)?|yeah|yes"
    r"|yep|right|alright|and"
    r"|but|plus|also|anyways?|actually|honestly|basically|like|hey|hi|hello|by the way|btw|fyi"
    r"|you know(?! (?:that|how|what))|i mean|just so you know|for the record|guess what|quick note"
    r"|(?:please )?(?:remember|note|don['’]t forget)(?: that|(?=[,:]| (?:i|my|the|we|our)\b))"
    r"|(?:no|look|listen|now|sorry|wait|update|correction)(?=[,:])"
    r"|(?:quick )?update(?= (?:i|we)\b)|(?:big|good|bad) news|turns out"
    r"|(?:just|only) (?:kidding|joking)(?=,| (?:i|we|my)\b)"
    r"|y|pero|pues|bueno|oye|por cierto|und|aber|ähm?|übrigens|et|mais|euh|alors|au fait"
    r"|음|어|아|그리고|근데|참|그런데"
)
LEADING = re.compile(
    rf"(?:(?:{_FILLERS})(?![\w'’-])|嗯|呃|对了|而且|还有|那个(?=[，,])|[\s,.;:!…，。、；*•–—-])*",
    re.IGNORECASE,
)
TRAILING = re.compile(
    r"(?:[\s,;:，、；–—-]|\b(?:u+[mh]+|and|but|so yeah|by the way|just so you know|lol)\b"
    r"|(?<=, )(?:you know|remember|honestly|actually)){1,12}[.!]?$",
    re.IGNORECASE,
)
_MOST_FILLERS = 200  # characters
HESITATION = re.compile(r",? (?:u+[mh]+|erm?)\b,?(?= )")

SENTENCE_END = re.compile(r"""[.!?…]+["”')]*\s+|[。！？]+\s*|\s*\n\s*""")
ABBREVIATION = re.compile(
    r"(?:\b(?:dr|mr|mrs|ms|prof|st|mt|vs|sra?|dra|approx|e\.g|i\.e)|(?:^|\s)(?:(?-i:[A-HJ-Z]))"
    r"|(?:^|\n)\s*\d+)$",
    re.IGNORECASE,
)
QUOTATION = re.compile(r'"[^"]*"|“[^”]*”|«[^»]*»|「[^」]*」')

JOINER = any_of("and|but|so|then|oh|um|uh|also|plus|anyway")
QUALIFIER = any_of(
    "(?:(?:but|and|though) )?(?:only (?:if|when|on|in|at|after|before|during|with|for)|unless"
    "|except|as long as|provided|providing)|but (?:not|never|only|just)"
    "|(?:pero )?s[oó]lo (?:si|cuando|los)|a menos que|(?:aber )?nur wenn|außer|sauf",
    "除非|但只",
)
"""Words that limit what was said just before, and so must stay in its clause."""
CIRCUMSTANCE = any_of(
    "if|when|whenever|while|unless|except|only|as|provided|on|in|at|after|before|during|every|each"
    "|with|for|until|once|twice|times|daily|weekly|most|\\w+(?:days|ends|ings|nights)"
    "|si|cuando|los|cada|wenn|jeden|am|quand|les?|chaque",
    f"[{DENSE}]",
)
"""A span counts as a condition only if it has one of these words."""
SUBORDINATE = any_of("if|when|whenever|unless|as long as|si|cuando|wenn|quand", "如果|要是")

_REPORTING = (
    "said|says|told (?:me|him|her|them|us|everyone)|tells (?:me|everyone)|thinks|thought"
    "|claim(?:s|ed)|assum(?:es|ed)|believes|heard|wrote that|asked|wish|imagine|suppose"
    "|pretend(?:ed|ing)?|dream(?:t|ed)|let's say|what if|hope|wonder(?:ing)?|lied|joked|rumou?r"
    "|dijo|dice|cree|ojalá|imagina|sagte?|denkt|glaubt|a dit|pense|croit"
)
REPORTING = any_of(
    _REPORTING, "(?<![来小])说|以为|假如|假设|希望|만약|[다라]고 (?:했|하|생각)|좋겠"
)
OPEN_REPORT = re.compile(rf"\b(?:{_REPORTING})(?: that| que)?[\s,:]*$", re.IGNORECASE)
UNREAL = any_of(
    "would(?:n't)?|might|maybe|perhaps|hypothetically|if only|if i (?:were|was|had)|someday"
    "|i'd(?! (?:rather|been|like you))|(?:nearly|almost) (?:quit|left|moved|sold|bought)"
    "|just kidding|quizás?|tal vez|vielleicht"
    "|wäre|würde|peut-être",
    "也许|可能|아마",
)
QUESTION = re.compile(
    r"""[?？]["”]?$|^(?:(?:do|did|does|am|are|is|was|have|can|could|should|will) """
    r"(?:i|you|we|my)\b|(?:what|where|who|how|why|when)(?:['’]s| (?:is|are|was|do|did"
    r"|does|am))\b)|[吗呢]$",
    re.IGNORECASE,
)

FIRST_PERSON = any_of("i|my|(?<!\\[)me|mine|myself|we|our|us")
SECOND_PERSON = any_of("you|your|tú|eres|tienes|usted|du|dein|tu|vous|너는?|넌|당신은", "你|您")
SUBJECT_PRONOUN = any_of("i|she|he|we")
SHE_OR_HE = any_of("she|he|her|his|ella|él|elle|il|er|sie", "她|他|그녀|걔")
IT = any_of("it|they|that", "它|그거|그건")
OWN = re.compile(
    r"(?:(?:my|our|mis?|nuestr[oa]|meine?[nmr]?|unsere?|mon|ma|mes|notre|내|제|우리|저희) "
    r"|我们?的?)",
    re.IGNORECASE,
)
ARTICLE = re.compile(
    r"(?:the|an?|el|la|los|las|una?|der|die|das|den|eine?n?|les?|une) |l['’]", re.IGNORECASE
)
FEMALE = any_of(
    "she|her|sister|mum|mom|mother|wife|daughter|aunt|grandma|grandmother|niece|girlfriend|mrs|ms"
)
MALE = any_of("he|his|brother|dad|father|husband|son|uncle|grandpa|grandfather|nephew|boyfriend|mr")
CALLS_LAPEL = re.compile(
    r"(?:^|[.!?,]\s)\W*(?:(?:hey|hi|ok|okay|oh|and)\W+)?lapel\b"
    r"(?!['’]s| (?:always |never )?(?!always)\w*[^\Wsu]s\b)",
    re.IGNORECASE,
)
"""Matches Lapel being addressed, but not "Lapel is…" or "Lapel always crashes".

It needs no comma after the name, which Whisper often leaves out.
"""
ORDER = any_of(
    "first(?:ly)?|second(?:ly)?|third|then|next|after that|afterwards|finally|lastly|step \\w+"
    "|primero|luego|después|zuerst|dann|danach|d'abord|ensuite|puis",
    "先|然后|再|最后|먼저|다음|마지막",
)
IS_DENSE = re.compile(f"[{DENSE}]")


def after_fillers(text: str, start: int = 0) -> int:
    fillers = LEADING.match(text, start, start + _MOST_FILLERS)
    return fillers.end() if fillers else start


def sentence_ends(text: str) -> list[re.Match[str]]:
    return [
        end
        for end in SENTENCE_END.finditer(text)
        if end[0].rstrip(" ") != "."
        or not ABBREVIATION.search(text, max(0, end.start() - 8), end.start())
    ]


def sentences(text: str) -> list[WordSpan]:
    """Each with its closing mark, and without the space after it."""
    cuts = [0, *(end.end() for end in sentence_ends(text)), len(text)]
    spans = (WordSpan(a, a + len(text[a:b].rstrip())) for a, b in pairwise(cuts))
    return [span for span in spans if span.start < span.end]
