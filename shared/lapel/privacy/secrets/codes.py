"""Decides which runs of digits are secrets: by a cue before or after them, or by their shape."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lapel.privacy.secrets import frame_text, lookalikes
from lapel.privacy.secrets.cues import Cue, Strength
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.shapes import CODES, fits, is_distinctive, label_by_shape, value_of
from lapel.privacy.secrets.tokens import Shape, Token
from lapel.privacy.secrets.words import cues, grammar, measures
from lapel.types.secret_labels import Finding, Label

_CLOSE = 12
"""How many tokens may lie between a cue and its value in one clause."""
_FAR = 40
"""How far a speaker may ramble between them."""
_CUES_TRIED = 6
_LONG, _LONG_IF_HEARD = 7, 5
_NAMED_WITHIN = 9
_NEUTRAL = grammar.FUNCTION_WORDS - grammar.OBJECTS
_SUBJECTS = (grammar.LEAD_INS, cues.LOCKED, cues.TERSE, cues.NAMES)
_INTRODUCING = (grammar.LEAD_INS, grammar.CORRECTIONS, cues.ENTERING, cues.TAKING, cues.NAMES)


def find_codes(
    line: ParsedLine, awaited: Sequence[Cue], named_next: Cue | None, *, public: int
) -> Iterator[Finding]:
    """`awaited` are the cues of earlier lines; `named_next` is a later "that's my PIN".

    Up to `public` digits may answer a question for a number that is no secret.
    """
    stops = [cue.stop for cue in line.cues]
    on_a_bill = frame_text.is_a_bill(line)
    for run in line.runs:
        if len(run.characters) < 2 and not line.runs_on:
            continue
        nearest, following = bisect_right(stops, run.first), bisect_right(stops, run.stop)
        before = line.cues[max(nearest - _CUES_TRIED, 0) : nearest][::-1]
        after = line.cues[following : following + _CUES_TRIED]
        if line.seen:
            before, after = (
                [cue for cue in side if frame_text.is_beside(line, cue, run, on_a_bill=on_a_bill)]
                for side in (before, after)
            )
        elsewhere = [*awaited] if run.first <= _FAR else []
        if named_next is not None and line.size - run.stop <= _CLOSE:
            elsewhere.insert(0, named_next)
        label, firm = _by_cue(line, run, before, after, elsewhere)
        if label is Label.NUMBER or (label is None and run.digits > public):
            label, firm = label_by_shape(line, run) or label, False
        if label is not None and not (on_a_bill and _is_of_the_sale(line, run, label, before)):
            tentative = not firm and not _is_written_out(line, run)
            yield replace(finding_for(line, run, label), tentative=tentative)


def _by_cue(
    line: ParsedLine,
    run: DigitRun,
    before: Sequence[Cue],
    after: Sequence[Cue],
    elsewhere: list[Cue],
) -> tuple[Label | None, bool]:
    """The label that a cue gives the run, and whether a cue in its own clause names it outright."""
    label = _announced(line, run, before)
    if label in (None, Label.NUMBER, Label.CODE):
        label = _named_after(line, run, after) or label
    if label is not None:
        named = (c for c in (*before[:2], *after[:1]) if c.strength is Strength.NAMED)
        return label, any(not cue.implied for cue in named)
    # The lines of a sign are not about one another.
    nearby = _nearby_cues(run, before, after)
    nearby = [cue for cue in nearby if not (line.seen and cue.implied)]
    return _by_distant_cue(line, run, nearby, elsewhere), False


def _is_written_out(line: ParsedLine, run: DigitRun) -> bool:
    """Whether it is a long number in figures, as phones are typed or Whisper writes dictation."""
    if line.heard:
        return run.digits >= _LONG_IF_HEARD and len(run.groups) == 1 and not run.spoken
    return run.digits >= _LONG and not run.spoken and max(run.sizes) > 2


def _is_of_the_sale(line: ParsedLine, run: DigitRun, label: Label, before: Sequence[Cue]) -> bool:
    """Whether a run on a bill is an amount, barcode or tax number that only looks like a secret."""
    if label is Label.NUMBER or frame_text.holds_a_price(line, run):
        return True
    named = any(cue.strength is Strength.NAMED and not cue.implied for cue in before)
    if named or (label is Label.CARD_NUMBER and len(run.groups) > 2):
        return False
    unbroken = label is Label.PHONE_NUMBER and sum(group.numeric for group in run.groups) == 1
    return unbroken or frame_text.is_captioned_as_public(line, run)


def _nearby_cues(run: DigitRun, before: Sequence[Cue], after: Sequence[Cue]) -> list[Cue]:
    """The cues of the line that may bear on the run. Those that follow it count for less."""
    earlier = [cue for cue in before if run.first - cue.stop <= _FAR]
    later = [cue for cue in after if cue.first - run.stop <= _CLOSE]
    return [cue for cue in earlier if cue.strength is Strength.NAMED or cue.implied] + [
        replace(cue, strength=Strength.TERSE)
        for cue in later
        if cue.strength is Strength.NAMED or cue.implied
    ]


def finding_for(line: ParsedLine, run: DigitRun, label: Label) -> Finding:
    """Takes in the marks that belong to the number: *4821#, +44…, (415)…"""
    tokens = line.tokens
    found = line.finding(run.first, run.stop, label, value_of(line, run, label))
    opening, closing = tokens[run.first].gap[-1:], tokens[run.stop].gap[:1]
    if label in CODES:
        keys = ("*", "#") if opening + closing != "**" else ()
        lead, tail = opening * (opening in keys), closing * (closing in keys)
        start, end = found.start - len(lead), found.end + len(tail)
        return replace(found, start=start, end=end, value=lead + found.value + tail)
    if opening == "+" or (opening == "(" and ")" in line.written(run.first, run.stop)):
        kept = opening if opening == "+" or ")" in found.value else ""
        return replace(found, start=found.start - 1, value=kept + found.value)
    if label is Label.PHONE_NUMBER and tokens[run.first - 1].word == "plus":
        return replace(found, start=tokens[run.first - 1].start, value=f"+{found.value}")
    return found


def _announced(line: ParsedLine, run: DigitRun, before: Sequence[Cue]) -> Label | None:
    """The label of a cue in the same clause: "the code for the side gate is 4821"."""
    if lookalikes.is_dated(line, run) and not _is_stated(line.tokens, run.first):
        return None
    if lookalikes.is_measure(line, run):
        # Whisper makes "$48.21" of "forty eight twenty one", but a code is never a price.
        garbled = line.heard and run.digits >= 4 and _is_stated(line.tokens, run.first)
        if not garbled or measures.UNITS.at(line.tokens, run.stop):
            return None
        before = [
            c
            for c in before[:1]
            if c.strength is Strength.NAMED and c.label in CODES and not c.implied
        ]
    linked = [cue for cue in before if fits(line, run, cue) and _is_linked(line, cue, run)]
    if not linked:
        return None
    # In "the PIN for my phone is…" the first cue names the secret and the second its owner.
    best = linked[0]
    for cue in linked[1:]:
        owns = line.tokens[cue.stop].word in grammar.PREPOSITIONS
        if cue.strength > best.strength or (owns and cue.strength is Strength.NAMED):
            best = cue
    return best.label


def _is_linked(line: ParsedLine, cue: Cue, run: DigitRun) -> bool:
    tokens = line.tokens
    if run.first - cue.stop > _CLOSE:
        return False
    between = tokens[cue.stop : run.first]
    stated = _is_stated(tokens, run.first)
    if grammar.LEAD_INS.skip(tokens, measures.NUMBER_SIGNS.skip(tokens, cue.stop, 1)) >= run.first:
        return _is_adjacent(line, cue, run, stated=stated)
    if any(token.shape is Shape.MASK or token.word in grammar.CLAUSE_OPENERS for token in between):
        return False
    if any(token.after_stop for token in tokens[cue.stop : run.first + 1]):
        return False
    owned = tokens[cue.stop].word in grammar.PREPOSITIONS or tokens[cue.stop].word == "'s"
    changed = tokens[run.first - 1].word in ("to", "from", "a", "en", "auf", "на")
    changed = changed and grammar.CHANGING.within(tokens, cue.first - 5, run.first)
    if changed and cue.implied:
        # "Set the padlock to 1984", but not "set the alarm to 0645".
        return len(between) == 1 and cue.label in (Label.LOCK_CODE, Label.SAFE_CODE)
    if cue.strength is Strength.TERSE:
        reset = changed and line.heard and len(between) == 1 and cue.label in CODES
        return _is_described(line, cue, run) and (reset or (stated and owned))
    if line.runs_on and grammar.BEGINNING.before(tokens, run.first):
        return True
    if stated:
        # "The code for the meeting room is 4821" is about the code, not about the room.
        return owned or not lookalikes.is_numbered(line, run)
    if grammar.COPULAS.at(tokens, cue.stop) and tokens[run.first].after_pause:
        # "Her PIN is her birth year, 1991."
        return tokens[run.stop].after_pause
    if cue.label is Label.PHONE_NUMBER or run.digits > 6:
        return not lookalikes.is_everyday(line, run)
    return changed


def _is_adjacent(line: ParsedLine, cue: Cue, run: DigitRun, *, stated: bool) -> bool:
    """Whether a cue announces the run, given that only "is" and fillers lie between them."""
    if cue.strength is Strength.NAMED and not cue.implied:
        # "Code 404" and "code P0420" are errors.
        keyed = run.digits > 3 and (run.numeric or run.spoken)
        return stated or cue.label is not Label.CODE or keyed
    if cue.implied:
        # "Gate 1204" and "building 4021" are places.
        place = line.tokens[run.first - 1].word in cues.PLACES
        bare = line.tokens[run.first].after_pause or (not place and is_distinctive(run))
        return (stated or bare) and _is_described(line, cue, run)
    if cue.label is Label.NUMBER and lookalikes.is_everyday(line, run):
        return False
    acronym = cue.label is Label.PIN and line.tokens[cue.first].text.isupper()
    if cues.KEYING.at(line.tokens, cue.first) or (acronym and not stated):
        return is_distinctive(run) and not lookalikes.is_everyday(line, run)
    return stated or cue.label not in CODES or measures.NUMBER_SIGNS.before(line.tokens, cue.stop)


def _is_described(line: ParsedLine, cue: Cue, run: DigitRun) -> bool:
    """Whether the run could be the thing's code, and not its price, its age or an alarm's time."""
    if cue.label not in CODES:
        return not lookalikes.is_numbered(line, run)
    if lookalikes.is_dotted(line, run) and not line.heard:
        return False
    if cue.implied and lookalikes.is_amount(line, run) and run.characters.endswith(("99", "0")):
        return False
    if cue.label is Label.ALARM_CODE and lookalikes.could_be_a_time(run):
        return False
    if cue.strength is Strength.TERSE and lookalikes.is_quantity(run):
        # "The building is 1927" and "the lock was 3499 on Amazon"
        tokens = line.tokens
        bought = (
            tokens[run.first - 1].word == "was" and tokens[run.stop].word in grammar.PREPOSITIONS
        )
        if bought or (lookalikes.is_recent_year if line.heard else lookalikes.is_year)(run):
            return False
    return not run.characters.endswith("00") and not lookalikes.is_dated(line, run)


def _is_stated(tokens: Sequence[Token], first: int) -> bool:
    """Whether a form of "to be", or a colon, leads up to the token."""
    stop = grammar.FILLERS.skip_back(tokens, first)
    marked = any(mark in tokens[stop].gap for mark in ":=：")
    return marked or grammar.COPULAS.before(tokens, stop)


def _named_after(line: ParsedLine, run: DigitRun, after: Sequence[Cue]) -> Label | None:
    """The label of a cue that follows: "4821, that's my PIN", "4821 opens the gate"."""
    tokens = line.tokens
    start = grammar.FILLERS.skip(tokens, run.stop)
    opens = cues.OPENING.within(tokens, start, start + 3)
    # "It's 832, the security code."
    apposed = tokens[start].gap == ", " and tokens[start].word in grammar.DETERMINERS
    named = opens or apposed or grammar.NAMING.at(tokens, start)
    if not named or lookalikes.is_everyday(line, run):
        return None
    for cue in sorted(after, key=lambda cue: -cue.strength):
        if cue.first - start > _NAMED_WITHIN or not fits(line, run, cue):
            continue
        if any(token.word in grammar.CLAUSE_OPENERS for token in tokens[start : cue.first]):
            continue
        if apposed and not (cue.first - start <= 2 and tokens[cue.stop].after_pause):
            continue
        if cue.strength is Strength.NAMED or (opens and cue.label in CODES):
            equated = opens or tokens[start].word == "as"
            equated = equated or grammar.COPULAS.within(tokens, start, cue.first)
            if equated or run.digits > 6 or _stands_alone(line, run):
                return cue.label
    return None


def _by_distant_cue(
    line: ParsedLine, run: DigitRun, nearby: Sequence[Cue], elsewhere: Sequence[Cue]
) -> Label | None:
    """The label of a cue in another clause or line, for a number that nothing else explains."""
    if lookalikes.is_everyday(line, run) or (lookalikes.is_amount(line, run) and not line.heard):
        return None
    alone, distinctive = _stands_alone(line, run), is_distinctive(run)
    loose = distinctive and not _has_its_own_subject(line, run)
    after = line.tokens[run.stop]
    priced = after.word in ("for", "from", "of") or "?" in after.gap
    if priced and run.digits < 4 and lookalikes.is_quantity(run):
        # "It's 325 for the tickets" and "how much is it, 250?"
        return None
    for cue in sorted([*nearby, *elsewhere], key=lambda cue: -cue.strength):
        if cue.strength is Strength.NAMED:
            believed = alone or loose or (distinctive and len(run.groups) > 2)
        else:
            # Whisper fuses words: "the padlock coders 0318".
            placed = (alone or (loose and line.heard)) and not _is_incidental(line, cue, run)
            believed = placed and (distinctive or cue.label is Label.CARD_SECURITY_CODE)
        if believed and fits(line, run, cue, afar=True):
            return cue.label
    return None


def _has_its_own_subject(line: ParsedLine, run: DigitRun) -> bool:
    """Whether something else explains the run: "the bus is the 1145", "on branch 4821", "P0420"."""
    tokens = line.tokens
    article = tokens[run.first - 1].word in ("the", "a")
    if article or grammar.COPULAS.before(tokens, run.first) or _is_a_label(run):
        return True
    placed = run.first > 1 and tokens[run.first - 2].word in ("on", "in", "at")
    return placed and lookalikes.is_quantity(run) and not line.heard


def _is_a_label(run: DigitRun) -> bool:
    """Whether it is letters with a few digits, like an error code or a model number."""
    return not (run.numeric or run.spoken) and run.digits <= 4


def _is_incidental(line: ParsedLine, cue: Cue, run: DigitRun) -> bool:
    """Whether the number is no code of the locked thing: "the garage wants 1240 for it"."""
    tokens = line.tokens
    if not cue.implied or len(run.groups) > 1:
        return False
    if not _is_described(line, cue, run):
        return True
    if tokens[run.first - 1].word == "to":
        return not grammar.CHANGING.within(tokens, run.first - _CLOSE, run.first)
    return tokens[run.stop].word == "for" and cues.REQUIRING.before(tokens, run.first)


def _stands_alone(line: ParsedLine, run: DigitRun) -> bool:
    """Whether nothing in the run's own clause says what it is the number of."""
    tokens = line.tokens
    stop = grammar.FILLERS.skip_back(tokens, run.first, 3)
    if any(token.after_pause for token in tokens[stop : run.first + 1]):
        return True
    if verb := grammar.COPULAS.ending(tokens, stop) or cues.REQUIRING.ending(tokens, stop):
        subject = grammar.FILLERS.skip_back(tokens, verb[0], 2)
        return (
            tokens[subject].after_pause
            or tokens[subject - 1].word in grammar.POINTERS
            or tokens[subject - 1].shape is Shape.CHARACTER
            or any(each.before(tokens, subject) for each in _SUBJECTS)
        )
    return (
        tokens[stop - 1].shape in (Shape.CHARACTER, Shape.MASK)
        or tokens[stop - 1].word in _NEUTRAL
        or (any(each.before(tokens, stop) for each in _INTRODUCING) and not _is_a_label(run))
    )
