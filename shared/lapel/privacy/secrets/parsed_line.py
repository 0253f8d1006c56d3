"""A line, taken apart once for all the finders."""

from dataclasses import dataclass

from lapel.privacy.secrets.cues import Cue, Strength, find_cues
from lapel.privacy.secrets.numerals import Numeral, read_numerals
from lapel.privacy.secrets.runs import DigitRun, find_runs
from lapel.privacy.secrets.tokens import Shape, Token, tokenise
from lapel.types.inputs import UNKNOWN, Origin
from lapel.types.secret_labels import Finding, Label, Line

_BY_PLACEHOLDER = {label.placeholder: label for label in Label}


@dataclass(frozen=True, slots=True)
class ParsedLine:
    index: int
    text: str
    speaker: str
    origin: Origin
    tokens: list[Token]
    numerals: dict[int, Numeral]
    runs: list[DigitRun]
    cues: list[Cue]
    runs_on: bool = False
    """The speaker's next line is only digits, so a short number that ends this one is a part."""

    @classmethod
    def of(cls, index: int, line: Line) -> "ParsedLine":
        tokens = tokenise(line.text)
        numerals = read_numerals(tokens)
        runs, cues = find_runs(tokens, numerals), find_cues(tokens, line.origin)
        if line.origin is Origin.HEARD and any(cue.strength is Strength.NAMED for cue in cues):
            _restore_hesitations(tokens, runs)
        return cls(index, line.text, line.speaker, line.origin, tokens, numerals, runs, cues)

    @property
    def size(self) -> int:
        """The number of tokens, without the END."""
        return len(self.tokens) - 1

    @property
    def heard(self) -> bool:
        return self.origin is Origin.HEARD

    @property
    def seen(self) -> bool:
        return self.origin is Origin.SEEN

    def may_be_by(self, speaker: str) -> bool:
        """Whether `speaker` may have said it.

        Short turns often get no speaker, so unknown matches.
        """
        return self.speaker == speaker or (self.heard and UNKNOWN in (self.speaker, speaker))

    def written(self, first: int, stop: int) -> str:
        return self.text[self.tokens[first].start : self.tokens[stop - 1].end]

    def finding(self, first: int, stop: int, label: Label, value: str | None = None) -> Finding:
        """A finding that covers `tokens[first:stop]`; its value defaults to the text there."""
        start, end = self.tokens[first].start, self.tokens[stop - 1].end
        return Finding(self.index, start, end, label, value or self.text[start:end])


def _restore_hesitations(tokens: list[Token], runs: list[DigitRun]) -> None:
    """Changes "a" to "uh" before a number with no noun after it, as Whisper confuses the two."""
    for run in runs:
        before, after = tokens[run.first - 1], tokens[run.stop]
        if before.word in ("a", "an") and run.digits >= 3 and after.after_pause:
            before.word = "uh"


def masked_as(token: Token) -> Label | None:
    """The label in a placeholder."""
    return _BY_PLACEHOLDER.get(token.text) if token.shape is Shape.MASK else None
