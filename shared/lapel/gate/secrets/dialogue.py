"""What carries from one line to the next: open questions, late names and unfinished numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lapel.gate.secrets import lookalikes
from lapel.gate.secrets.codes import finding_for
from lapel.gate.secrets.cues import Cue, Strength
from lapel.gate.secrets.findings import Finding, Label
from lapel.gate.secrets.reading import Reading, masked_as
from lapel.gate.secrets.shapes import CODES, FULL_LENGTH
from lapel.gate.secrets.tokens import Shape
from lapel.gate.secrets.words import cues, grammar

PATIENCE = 4
"""For how many lines a question waits for its answer."""
_NAMED_WITHIN = 2
_TAIL = 25
_SHORT_LINE = 8


def open_cues(reading: Reading, findings: Sequence[Finding]) -> list[Cue]:
    """The cues of a line that no value follows, the most telling first."""
    tokens = reading.tokens
    masks = [token.start for token in tokens if token.shape is Shape.MASK]
    answered = max([*masks, *(finding.start for finding in findings)], default=-1)
    found = []
    for cue in reading.cues:
        if tokens[cue.first].start < answered or reading.size - cue.stop > _TAIL:
            continue
        trailing = grammar.LEAD_INS.skip(tokens, cue.stop) == reading.size
        unfinished = grammar.COPULAS.before(tokens, grammar.FILLERS.skip_back(tokens, reading.size))
        asking = "?" in tokens[cue.stop].gap or grammar.ASKING.within(
            tokens, cue.first - 6, cue.stop + 4
        )
        invited = asking or unfinished or (trailing and reading.size <= 3)
        if cue.strength is Strength.NAMED:
            # A mere mention invites digits or "latte2024", but not any word that comes next.
            plain = invited and tokens[cue.first].word not in cues.VAGUE_PASSWORDS
            found.append(cue if plain else replace(cue, strength=Strength.TERSE))
        elif invited and cue.label is not Label.NUMBER and not cues.KEYING.at(tokens, cue.first):
            # "What's the wifi?" asks for its password.
            wifi = cue.label is Label.WIFI_PASSWORD and trailing
            found.append(replace(cue, strength=Strength.NAMED) if wifi else cue)
    return sorted(found, key=lambda cue: -cue.strength)[:PATIENCE]


def named_later(readings: Sequence[Reading], index: int) -> Cue | None:
    """The cue of a "that's my PIN" that soon follows the line."""
    for reading in readings[index + 1 : index + 1 + _NAMED_WITHIN]:
        if cue := _points_back(reading):
            return cue
        if reading.size > _SHORT_LINE:
            break
    return None


def _points_back(reading: Reading) -> Cue | None:
    tokens = reading.tokens
    for cue in sorted(reading.cues[:4], key=lambda cue: -cue.strength):
        if cue.first > 16 or _has_own_value(reading, cue):
            continue
        opens = cue.label in CODES and any(
            token.word.startswith(("open", "unlock", "get")) for token in tokens[: cue.stop]
        )
        if cue.strength is Strength.TERSE and not opens:
            continue
        if grammar.POINTING_BACK.within(tokens, cue.first - 7, cue.first):
            named = tokens[cue.stop].after_pause or tokens[cue.stop].word in grammar.FUNCTION_WORDS
            owned = any(
                t.word in ("my", "the", "our", "your", "his", "her")
                for t in tokens[max(cue.first - 3, 0) : cue.first]
            )
            return cue if named and owned else replace(cue, strength=Strength.TERSE)
    return None


def _has_own_value(reading: Reading, cue: Cue) -> bool:
    return any(
        token.shape in (Shape.MASK, Shape.DIGITS)
        for token in reading.tokens[cue.stop : cue.stop + 3]
    )


@dataclass(frozen=True, slots=True)
class Unfinished:
    """A number with which a line ended, and which may go on."""

    label: Label
    line: int
    speaker: str
    so_far: str | None
    """None if it was masked before this call."""

    @classmethod
    def at_end_of(
        cls, reading: Reading, findings: Sequence[Finding], earlier: "Unfinished | None"
    ) -> "Unfinished | None":
        stop = grammar.TRAILING.skip_back(reading.tokens, reading.size)
        last = reading.tokens[stop - 1]
        if stop and (label := masked_as(last)):
            return cls(label, reading.index, reading.speaker, None)
        if stop and findings and findings[-1].end >= last.end:
            found = findings[-1]
            so_far: str | None = "".join(filter(str.isalnum, found.value))
            if found.continues and earlier is not None:
                so_far = earlier.so_far and f"{earlier.so_far}{so_far}"
            if (
                earlier is None
                or found.continues
                or reading.speaker == earlier.speaker
                or found.label is not earlier.label
            ):
                return cls(found.label, reading.index, reading.speaker, so_far)
        # "Uh huh" and a read-back do not interrupt a dictation.
        waits = earlier and reading.size <= _SHORT_LINE and reading.index - earlier.line <= 2
        return earlier if waits else None

    def next_part(self, reading: Reading) -> Finding | None:
        """The digits with which the line opens, if they belong to this number."""
        if not reading.runs or self.label not in CODES | FULL_LENGTH.keys():
            return None
        run, tokens = reading.runs[0], reading.tokens
        if grammar.GOING_ON.skip(tokens, 0) < run.first or len(run.characters) < 2:
            return None
        after = tokens[run.stop]
        alone = (
            after.after_pause
            or after.word in grammar.FUNCTION_WORDS
            or len(run.groups) > 2
            or run.digits > 2
        )
        if not alone or lookalikes.is_everyday(reading, run):
            return None
        full = FULL_LENGTH.get(self.label, 4)
        if self.so_far is None:
            # The length of a masked part is unknown. Only a fragment can complete a short code.
            wanted = self.label not in CODES or run.digits < 4
        else:
            wanted = len(self.so_far) < full
        found = finding_for(reading, run, self.label)
        if (
            wanted
            and reading.speaker == self.speaker
            and run.characters != self.so_far
            or wanted
            and self.label is Label.CARD_NUMBER
            and reading.speaker == self.speaker
        ):
            return replace(found, continues=True)
        return found if run.digits >= 3 else None
