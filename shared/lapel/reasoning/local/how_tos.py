"""Finds how people say that things are done."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lapel.reasoning.interface import HowTo
from lapel.reasoning.local import cues
from lapel.reasoning.local.labels import ClauseLabel, WordRole
from lapel.reasoning.local.subjects import PlacedClause
from lapel.types.kinds import Procedure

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
_NEXT_STEP = re.compile(
    r"(?:,? (?:and then|and|then|is to)|[,:]) "
    r"(?=(?:you )?(?!(?:the|an?|of|if|when|so|but|i|it)\b)[a-z]+ "
    r"(?:the|it|them|an?|your|some|everything|in|on|up|off|out|down|for|to|until|with)\b)"
)
"""A break before what looks like a command, to split steps that the network left joined."""


@dataclass(slots=True)
class _Draft:
    opening: PlacedClause | None
    steps: list[PlacedClause] = field(default_factory=list)
    idle: int = 0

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
        """The steps, with any that were run into the opening or into each other."""
        early = _NEXT_STEP.split(self.opening.clause.text)[1:] if self.opening else []
        later = (part for each in self.steps for part in _NEXT_STEP.split(each.clause.text))
        return tuple(filter(None, map(_step, (*early, *later))))

    @property
    def is_whole(self) -> bool:
        """Whether there are enough steps. Two bare commands are more often chores than a method."""
        signalled = self.opening or any(cues.ORDER.match(step.clause.text) for step in self.steps)
        return len(self.step_texts) >= (2 if signalled else 3)

    def how_to(self) -> HowTo:
        steps = self.step_texts
        told = [self.opening, *self.steps] if self.opening else self.steps
        description = _goal(self.opening) if self.opening else f"Steps that begin: {steps[0]}"
        return HowTo(Procedure("how-to", description, steps), tuple(each.source for each in told))


def how_tos(statements: Sequence[PlacedClause]) -> Iterator[tuple[HowTo, list[PlacedClause]]]:
    """Each how-to, with the statements that it is made of."""
    drafts = [_Draft(None)]
    for statement in statements:
        draft = drafts[-1]
        if statement.clause.label is ClauseLabel.HOW_TO:
            # "How do I reset it?" "Oh, that's easy": the first of two openings names the goal.
            if draft.steps or not draft.opening or WordRole.OBJECT in statement.clause.roles:
                drafts.append(_Draft(statement))
        elif draft.takes(statement):
            draft.steps.append(statement)
            draft.idle = 0
        elif draft.opening or draft.steps:
            draft.idle += 1
            if draft.idle > MOST_IDLE_CLAUSES:
                drafts.append(_Draft(None))
    for draft in drafts:
        if draft.is_whole:
            yield draft.how_to(), [*filter(None, [draft.opening]), *draft.steps]


def _step(text: str) -> str:
    """The step without its opening, such as "First". Empty if there is nothing else."""
    opening = _STEP_OPENING.match(text)
    return text[opening.end() if opening else 0 :].rstrip(".!。")


def _goal(opening: PlacedClause) -> str:
    clause = opening.clause
    if goal := clause.roles.get(WordRole.OBJECT):
        lead = clause.turn[clause.span.start : goal.start]
        if re.search(r"\b(?:to|how (?:do |can )?(?:i|you|we)) $", lead, re.IGNORECASE):
            return f"How to {goal.of(clause.turn)}"
    text = _NEXT_STEP.split(clause.text)[0].rstrip(".!?:。？")
    return text[:1].upper() + text[1:]
