"""Finds how people say that things are done."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lapel.reasoning.interface import HowTo
from lapel.reasoning.local import cues
from lapel.reasoning.local.labels import ClauseLabel, WordRole
from lapel.reasoning.local.subjects import PlacedClause
from lapel.reasoning.local.terms import terms
from lapel.text.word_lists import word_lists
from lapel.types.kinds import Procedure
from lapel.types.records import Source

LIKELY_STEP = 0.12
"""Inside a how-to, a clause needs no more than this chance to count as its next step."""
MOST_IDLE_CLAUSES = 3
"""A how-to is over after this many clauses that are not steps."""
_STEP_OPENING = re.compile(
    r"(?:(?:first of all|first(?:ly)?|second(?:ly)?|third(?:ly)?|then|next|after that|afterwards"
    r"|finally|lastly|now|and|step \w+|you(?: just| need to| have to)?(?= ))(?![\w'’])[\s,:.]*"
    r"|\d+[.)] )*",
    re.IGNORECASE,
)
NEXT_STEP = re.compile(
    r"(?:,? (?:and then|and|then|is to)|[,:]) "
    r"(?=(?:you )?(?!(?:the|an?|of|if|when|so|but|i|it)\b)[a-z]+ "
    r"(?:the|it|them|an?|your|some|everything|in|on|up|off|out|down|for|to|until|with)\b)"
)
"""A break before what looks like a command, to split steps that the network left joined."""
_VERBS = "|".join(word_lists(__file__, "words")["how_tos"]["verbs"].split())
COMMAND = re.compile(
    rf"(?:(?:\w+ly|just) )?(?:{_VERBS}|you|don['’]t|never|always|if|when|once|while|after|before"
    r"|(?!(?:of|in|on|with|for|to|from|into|not|or|half)\b)\w+ "
    r"(?:the|it|them|an?|your|some|everything))\b",
    re.IGNORECASE,
)
_IN_ENGLISH = cues.any_of(f"the|and|with|your|it|{_VERBS}")
_CONDITION = cues.any_of("if|when|whenever|unless|once|as long as|as soon as|in case")
_CORRECTION = (
    r"(?:no|oh|oops),? (?:sorry|wait|hang on)|sorry|i meant?|make that|scratch that|or rather"
    r"|correction|wait,? no|actually,? no"
)
CORRECTS = cues.any_of(_CORRECTION)
_AWAITS_CORRECTION = re.compile(rf"\b(?:{_CORRECTION})\W*$", re.IGNORECASE)
_MAY_CORRECT = re.compile(r"\W*(?:actually|no|wait,)\W", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Piece:
    """A clause, or a part of one that may be a step."""

    gap: str | None
    """What was said since the piece before. None if that was another clause, or nothing."""
    text: str


@dataclass(slots=True)
class _Draft:
    opening: PlacedClause | None
    steps: list[PlacedClause] = field(default_factory=list)
    idle: int = 0
    asides: int = 0
    """How many of `steps` only continue the one before."""
    gaps: dict[Source, str] = field(default_factory=dict)
    """For each step that directly follows the one before, the words between them."""

    def add(self, statement: PlacedClause, before: PlacedClause | None) -> None:
        if before and (gap := _gap(before, statement)) is not None:
            if self.idle and _awaits_its_command(before.clause.text, gap):
                self.steps.append(before)  # a condition that did not look like a step by itself
            if self.steps and self.steps[-1] is before:
                self.gaps[statement.source] = gap
        self.steps.append(statement)
        self.idle = 0

    def is_continued_by(self, statement: PlacedClause) -> bool:
        """Whether it finishes, limits or corrects the last step, whatever its label."""
        gap = _gap(self.steps[-1], statement) if self.steps and not self.idle else None
        text = statement.clause.text
        if gap is None or cues.QUESTION.search(text):
            return False
        personal = cues.SUBJECT_PRONOUN.match(text) and not CORRECTS.match(text)
        conditional = self.opening is not None and _CONDITION.match(text)
        return bool(conditional and not cues.FIRST_PERSON.search(text)) or (
            not personal and _continues(self.steps[-1].clause.text, gap, text)
        )

    def takes(self, statement: PlacedClause) -> bool:
        clause = statement.clause
        if cues.QUESTION.search(clause.text):
            return False
        if clause.label is ClauseLabel.STEP:
            return True
        begun = self.opening is not None or len(self.steps) > 1
        if not begun or (self.steps and self.steps[-1].turn.speaker != statement.turn.speaker):
            return False
        ordered = cues.ORDER.match(clause.text) and len(clause.text.split()) > 2
        return bool(ordered) or (not self.idle and clause.chances[ClauseLabel.STEP] >= LIKELY_STEP)

    @property
    def step_texts(self) -> tuple[str, ...]:
        steps: list[str] = []
        for piece in self._pieces:
            last = steps[-1] if steps else ""
            if len(steps) == 1 and not self.opening and _CONDITION.match(last):
                # A condition that opens a how-to covers all its steps, which need not be joined.
                last = last.partition(", ")[2] or last
            if last and piece.gap is not None and _continues(last, piece.gap, piece.text):
                steps[-1] += piece.gap + piece.text
            else:
                steps.append(piece.text)
        return tuple(filter(None, map(_step, steps)))

    @property
    def _pieces(self) -> list[_Piece]:
        """The steps, with any that were run into the opening or into each other."""
        pieces = _split(self.opening.clause.text, None)[1:] if self.opening else []
        for each in self.steps:
            pieces += _split(each.clause.text, self.gaps.get(each.source))
        return pieces

    @property
    def is_whole(self) -> bool:
        """Whether there are enough steps. Two bare commands are more often chores than a method."""
        signalled = self.opening or any(cues.ORDER.match(step.clause.text) for step in self.steps)
        # Count before joining, since one step with a condition may hold several commands.
        commands = sum(bool(_step(piece.text)) for piece in self._pieces) - self.asides
        return commands >= (2 if signalled else 3)

    def how_to(self) -> HowTo:
        steps = self.step_texts
        told = [self.opening, *self.steps] if self.opening else self.steps
        description = _goal(self.opening) if self.opening else f"Steps that begin: {steps[0]}"
        return HowTo(Procedure("how-to", description, steps), tuple(each.source for each in told))


def how_tos(statements: Sequence[PlacedClause]) -> Iterator[tuple[HowTo, list[PlacedClause]]]:
    """Each how-to, with the statements that it is made of."""
    drafts = [_Draft(None)]
    for before, statement in zip([None, *statements], statements, strict=False):
        draft = drafts[-1]
        if statement.clause.label is ClauseLabel.HOW_TO:
            # "How do I reset it?" "Oh, that's easy": the first of two openings names the goal.
            if draft.steps or not draft.opening or WordRole.OBJECT in statement.clause.roles:
                drafts.append(_Draft(statement))
        elif draft.takes(statement):
            draft.add(statement, before)
        elif draft.is_continued_by(statement):
            draft.add(statement, before)
            draft.asides += 1
        elif draft.opening or draft.steps:
            draft.idle += 1
            if draft.idle > MOST_IDLE_CLAUSES:
                drafts.append(_Draft(None))
    for draft in drafts:
        if draft.is_whole:
            yield draft.how_to(), [*filter(None, [draft.opening]), *draft.steps]


def _split(text: str, gap: str | None) -> list[_Piece]:
    gaps = [gap, *NEXT_STEP.findall(text)]
    return list(map(_Piece, gaps, NEXT_STEP.split(text)))


def _gap(before: PlacedClause, after: PlacedClause) -> str | None:
    """The words between two clauses of one speaker."""
    end, start = before.clause.span.end, after.clause.span.start
    if before.turn is after.turn:
        return after.turn.text[end:start]
    if before.turn.speaker != after.turn.speaker:
        return None
    return f"{before.turn.text[end:]} {after.turn.text[:start]}"


def _continues(step: str, gap: str, text: str) -> bool:
    """Whether the text belongs to the step before it, and is not the next one."""
    if _corrects(step, gap, text) or _awaits_its_command(_step(step), gap):
        return True
    if (
        cues.SENTENCE_END.search(step[-1:] + gap)
        or cues.ORDER.search(gap)
        or cues.ORDER.match(text)
    ):
        return False
    if _CONDITION.match(_step(step)) or cues.QUALIFIER.match(text):
        return True  # a condition covers the rest of its sentence
    if _CONDITION.match(text):
        return text.endswith((".", "!")) and "," not in text and gap.strip() != "and"
    listed = gap.strip(" ,") == "and" or (gap.strip() == "," and _IN_ENGLISH.search(step))
    return bool(listed) and not COMMAND.match(text)


def _corrects(step: str, gap: str, text: str) -> bool:
    if _AWAITS_CORRECTION.search(step) or CORRECTS.search(gap) or CORRECTS.match(text):
        return not cues.ORDER.match(text)
    has_a_number = any(term[0].isdigit() for term in terms(text))
    return has_a_number and _MAY_CORRECT.match(gap + text) is not None


def _awaits_its_command(text: str, gap: str) -> bool:
    """Whether the text is a bare condition, and its sentence goes on."""
    bare = _CONDITION.match(text) and "," not in text and not NEXT_STEP.search(text)
    return bool(bare) and not cues.SENTENCE_END.search(text[-1:] + gap)


def _step(text: str) -> str:
    """The step without its opening, such as "First". Empty if there is nothing else."""
    opening = _STEP_OPENING.match(text)
    return text[opening.end() if opening else 0 :].rstrip(".!。")


def _goal(opening: PlacedClause) -> str:
    clause = opening.clause
    if goal := clause.roles.get(WordRole.OBJECT):
        lead = clause.turn[clause.span.start : goal.start]
        if re.search(r"\b(?:to|how (?:do |can )?(?:i|you|we)) $", lead, re.IGNORECASE):
            rest = NEXT_STEP.split(clause.turn[goal.end : clause.span.end])[0].rstrip(".!?:")
            return f"How to {goal.of(clause.turn)}{rest if _CONDITION.search(rest) else ''}"
    text = NEXT_STEP.split(clause.text)[0].rstrip(".!?:。？")
    return text[:1].upper() + text[1:]
