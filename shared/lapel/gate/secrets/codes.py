"""Decides which runs of digits are secrets: by a cue before or after them, or by their shape."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lapel.gate.secrets import lookalikes
from lapel.gate.secrets.cues import Cue, Strength
from lapel.gate.secrets.findings import Finding, Label
from lapel.gate.secrets.reading import Reading
from lapel.gate.secrets.runs import Run
from lapel.gate.secrets.shapes import CODES, fits, label_by_shape, value_of
from lapel.gate.secrets.tokens import Shape, Token
from lapel.gate.secrets.words import cues, grammar, measures

_CLOSE = 12
"""How many tokens may lie between a cue and its value in one clause."""
_FAR = 40
"""How far a speaker may ramble between them."""
_CUES_TRIED = 6
_NAMED_WITHIN = 9


def find_codes(
    reading: Reading, awaited: Sequence[Cue], named_next: Cue | None
) -> Iterator[Finding]:
    """`awaited` are unanswered cues of earlier lines; `named_next` is a later "that's my PIN"."""
    stops = [cue.stop for cue in reading.cues]
    for run in reading.runs:
        if lookalikes.is_measure(reading, run):
            continue
        nearest = bisect_right(stops, run.first)
        before = reading.cues[max(nearest - _CUES_TRIED, 0) : nearest][::-1]
        following = bisect_left(stops, run.stop + 1)
        label = _announced(reading, run, before)
        if label in (None, Label.NUMBER, Label.CODE):
            after = reading.cues[following : following + _CUES_TRIED]
            label = _named_after(reading, run, after) or label
        if label is None and not lookalikes.is_everyday(reading, run):
            label = _from_afar(reading, run, before, awaited, named_next)
        if label in (None, Label.NUMBER):
            label = label_by_shape(reading, run) or label
        if label is not None:
            yield finding_for(reading, run, label)


def finding_for(reading: Reading, run: Run, label: Label) -> Finding:
    found = reading.finding(run.first, run.stop, label, value_of(reading, run, label))
    opening, closing = reading.tokens[run.first].gap, reading.tokens[run.stop].gap
    if label in CODES:
        lead, tail = "*" * opening.endswith("*"), closing[:1] if closing[:1] in "#*" else ""
        if lead and tail == "*":  # emphasis, not keys
            lead = tail = ""
    else:
        bracketed = opening.endswith("(") and ")" in reading.written(run.first, run.stop)
        lead, tail = "+" if opening.endswith("+") else "(" * bracketed, ""
    kept = lead if lead != "(" or ")" in found.value else ""
    start, end = found.start - len(lead), found.end + len(tail)
    return replace(found, start=start, end=end, value=kept + found.value + tail)


def _announced(reading: Reading, run: Run, before: Sequence[Cue]) -> Label | None:
    """The label of a cue in the same clause: "the code for the side gate is 4821"."""
    if lookalikes.is_dated(reading, run) and not _is_stated(reading.tokens, run.first):
        return None
    linked = [cue for cue in before if fits(reading, run, cue) and _is_linked(reading, cue, run)]
    if not linked:
        return None
    # In "the PIN for my phone is…" the first cue names the secret and the second its owner.
    best = linked[0]
    for cue in linked[1:]:
        owns = reading.tokens[cue.stop].word in grammar.PREPOSITIONS
        if cue.strength > best.strength or (owns and cue.strength is Strength.NAMED):
            best = cue
    return best.label


def _is_linked(reading: Reading, cue: Cue, run: Run) -> bool:
    tokens = reading.tokens
    if run.first - cue.stop > _CLOSE:
        return False
    between = tokens[cue.stop : run.first]
    stated = _is_stated(tokens, run.first)
    if grammar.LEAD_INS.skip(tokens, measures.NUMBER_SIGNS.skip(tokens, cue.stop, 1)) >= run.first:
        return _is_adjacent(reading, cue, run, stated=stated)
    if any(token.shape is Shape.MASK or token.word in grammar.CLAUSE_OPENERS for token in between):
        return False
    if any(token.after_stop for token in tokens[cue.stop : run.first + 1]):
        return False
    owned = tokens[cue.stop].word in grammar.PREPOSITIONS or tokens[cue.stop].word == "'s"
    if cue.strength is Strength.TERSE:
        return _is_described(reading, cue, run) and stated and owned
    if stated:
        # "The code for the meeting room is 4821" is about the code, not about the room.
        return owned or not lookalikes.is_numbered(reading, run)
    if cue.label is Label.PHONE_NUMBER or run.digits > 6:
        return not lookalikes.is_everyday(reading, run)
    changed = tokens[run.first - 1].word in ("to", "from", "a", "en", "auf", "на")
    return (
        changed
        and grammar.CHANGING.within(tokens, cue.first - 5, run.first)
        and _is_named(cue, reading)
    )


def _is_named(cue: Cue, reading: Reading) -> bool:
    """It is "the alarm code", and not just "the alarm", which one sets to a time."""
    return not cues.LOCKED.at(reading.tokens, cue.first) or cues.NAMES.at(reading.tokens, cue.first)


def _is_adjacent(reading: Reading, cue: Cue, run: Run, *, stated: bool) -> bool:
    """Nothing but "is" and fillers lies between the two. Is that enough?"""
    if cue.strength is Strength.NAMED and _is_named(cue, reading):
        return True
    if cue.label in CODES and cues.LOCKED.at(reading.tokens, cue.first):
        # "Gate 1204" and "building 4021" are places.
        paused = reading.tokens[run.first].after_pause
        return (stated or paused) and _is_described(reading, cue, run)
    if cue.label is Label.NUMBER and lookalikes.is_numbered(reading, run):
        return False
    return stated or cue.label not in CODES or cues.KEYING.at(reading.tokens, cue.first)


def _is_described(reading: Reading, cue: Cue, run: Run) -> bool:
    """Could this be a code of the thing, rather than its price, its age or the time it rings?"""
    if cue.label not in CODES:
        return not lookalikes.is_numbered(reading, run)
    if cue.label is Label.ALARM_CODE and run.sizes in ((1, 2), (2, 2)):
        return int(run.groups[0].characters, 36) > 38 if run.numeric else False
    return not run.characters.endswith("00") and not lookalikes.is_dated(reading, run)


def _is_stated(tokens: Sequence[Token], first: int) -> bool:
    """A form of "to be", or a colon, leads up to the token."""
    stop = grammar.FILLERS.skip_back(tokens, first)
    marked = any(mark in tokens[stop].gap for mark in ":=：")
    return marked or grammar.COPULAS.before(tokens, stop)


def _named_after(reading: Reading, run: Run, after: Sequence[Cue]) -> Label | None:
    """The label of a cue that follows: "4821, that's my PIN", "4821 opens the gate"."""
    tokens = reading.tokens
    start = grammar.FILLERS.skip(tokens, run.stop)
    if not grammar.NAMING.at(tokens, start) or lookalikes.is_everyday(reading, run):
        return None
    opens = any(
        token.word.startswith(("open", "unlock", "get")) for token in tokens[start : start + 3]
    )
    for cue in sorted(after, key=lambda cue: -cue.strength):
        if cue.first - start > _NAMED_WITHIN or not fits(reading, run, cue):
            continue
        if any(t.word in grammar.CLAUSE_OPENERS for t in tokens[start : cue.first]):
            continue
        if cue.strength is Strength.NAMED or (opens and cue.label in CODES):
            return cue.label
    return None


def _from_afar(
    reading: Reading,
    run: Run,
    before: Sequence[Cue],
    awaited: Sequence[Cue],
    named_next: Cue | None,
) -> Label | None:
    """The label of a cue in another clause or line, for a number that nothing else explains."""
    if not stands_alone(reading, run):
        return None
    near = [cue for cue in before if run.first - cue.stop <= _FAR]
    candidates = [cue for cue in near if cue.strength is Strength.NAMED]
    if run.first <= _FAR:
        candidates += awaited
    if named_next is not None and reading.size - run.stop <= _CLOSE:
        candidates.insert(0, named_next)
    if run.digits == 3 and not run.spoken and lookalikes.is_amount(reading, run):
        return None
    return next((cue.label for cue in candidates if fits(reading, run, cue, afar=True)), None)


def stands_alone(reading: Reading, run: Run) -> bool:
    """Nothing in its own clause says what it is the number of."""
    tokens = reading.tokens
    stop = run.first
    while not tokens[stop].after_pause and run.first - stop < 4:
        if (filler := grammar.FILLERS.ending(tokens, stop)) is None:
            break
        stop = filler[0]
    if tokens[stop].after_pause or tokens[stop - 1].shape in (Shape.CHARACTER, Shape.MASK):
        return True
    if not grammar.COPULAS.before(tokens, stop):
        return (
            tokens[stop - 1].word in grammar.FUNCTION_WORDS
            or grammar.LEAD_INS.before(tokens, stop)
            or grammar.CORRECTIONS.before(tokens, stop)
            or cues.ENTERING.before(tokens, stop)
            or cues.LOCKED.before(tokens, stop)
            or run.digits >= 4
            and len(run.groups) >= 3
            or run.digits >= 4
            and not (lookalikes.is_year(run) or run.characters.endswith("0"))
        )
    stop = grammar.COPULAS.skip_back(tokens, stop, 1)
    subject = grammar.FILLERS.skip_back(tokens, stop, 2)
    return (
        tokens[subject].after_pause
        or tokens[subject - 1].word in grammar.POINTERS
        or grammar.LEAD_INS.before(tokens, subject)
        or cues.LOCKED.before(tokens, subject)
        or cues.TERSE.before(tokens, subject)
        or len(run.groups) >= 3
    )
