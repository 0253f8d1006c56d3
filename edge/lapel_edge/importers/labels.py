"""Tells a speaker's name before a colon from a field's name or the start of a sentence."""

import re

_FIELDS = frozenset(
    """
    a abstract action actions address agenda amount answer assignee attachment attachments attendees
    author back bcc budget category caution cc chapter city comment comments company con cons
    content context cook cost country created date day deadline debug decision decisions default
    definition description details difficulty directions done due duration e-mail email end error
    example examples fix from front goal goals id idea important info ingredient ingredients input
    instructions issue item items key keywords kind label language level link location makes
    meaning meeting message method name nb next note notes option outcome output owner page part
    participants password path phone pin place plan prep present price priority pro problem project
    pros ps purpose q quantity question quote rating re reason received recipe reference reminder
    reply-to result results returns risk role sent serves servings solution source speakers start
    status step steps subject summary tag tags task tel term text time tip tips title to todo topic
    total transcript type update updated url usage username value version venue warn warning week
    what when where who why yield
    monday tuesday wednesday thursday friday saturday sunday today tomorrow yesterday
    morning afternoon evening night breakfast lunch dinner
    """.split()  # noqa: SIM905
)
_PARTICLES = frozenset("al bin da de del della den der di du el la le ten ter van von y".split())  # noqa: SIM905
_ASIDE = re.compile(r" ?\([^()]*\)")
_WORD = re.compile(r"[^\W_][\w.'’@+-]*,?")
_MOST_WORDS = 4


def is_field(label: str) -> bool:
    """Such as `Subject`, `Step 2` or `Prep time`. A lone letter may be either."""
    words = [word for word in label.lower().split() if not word.isdigit()]
    if words == ["a"]:
        return False
    return bool(words) and words[0] != "dr" and (words[0] in _FIELDS or " ".join(words) in _FIELDS)


def is_name(label: str) -> bool:
    """Such as `Ana`, `Dr. de Wit (guest)`, `SPEAKER_01` or `ana`."""
    words = _ASIDE.sub("", label).split()
    if not 0 < len(words) <= _MOST_WORDS or is_field(label) or words[0][0].isdigit():
        return False
    if not all(map(_WORD.fullmatch, words)):
        return False
    lower = [word for word in words if word.islower() and word not in _PARTICLES]
    return not lower or len([word for word in words if not word.isdigit()]) == 1
