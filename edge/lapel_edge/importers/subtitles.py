"""SRT and WebVTT. One lenient reader takes both, as files mix the two and break their rules.

The libraries lose or add words without saying so: pysubs2 and srt take Teams' cue ids for speech,
and webvtt-py drops a cue with a bad time and whatever follows a blank line inside a cue.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from lapel.text.stopwords import STOPWORDS
from lapel_edge.importers.items import (
    ImportedConversation,
    ImportedLine,
    Item,
    Problem,
    Skipped,
    speaker_named,
)
from lapel_edge.importers.labels import is_field, is_name

_STAMP = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,6}))?"
_TIMING = re.compile(rf"{_STAMP} *--?> *{_STAMP}(?:\s.*)?")
_EXACT = re.compile(r"\d+:\d+[:.,]\d")
_BROKEN_TIMING = re.compile(r"\S{0,12}:\S{0,12} *-->.*")
_NOT_A_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]{0,100})?[ \t]([^<>]{0,200})>")
_UNSPOKEN = re.compile(
    r"<rt>[^<]*</rt>|\{\\[^{}]*\}|\{[A-Za-z]:[^{}]*\}|[\u200b\u200e\u200f\ufeff]"
)
_TAG = re.compile(r"</?[A-Za-z][\w-]*(?:[.\s][^<>]*)?/?>|<[\d:.]+>")
_BREAK = re.compile(r"<br ?/?>|\\N")
_ENTITY = re.compile(r"&#?\w{1,30};")
_LABEL = re.compile(r"([^:]{1,60}):(?: (.*))?")
_NEW_VOICE = re.compile(r"(?:>>+|[-–—](?![\d-])) ?")
_SOUND = re.compile(r"(?:\[[^\[\]]*\]|\([^()]*\)|[♪♫ ])++")
_FINISHED = re.compile(r"(?:(?<!\.\.)(?<!\b[DM]r)(?<!\bMrs)\.|[!?。！？؟।])[\"'”’»)\]」]*$")
_WITHOUT_SPACES = re.compile(r"[\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]{2}")

_ADJOINING = 0.1  # seconds
_LONGEST_PAUSE = 3.0
_LONGEST_TURN = 400  # characters; automatic captions have no full stops
_LONGEST_CUE = 10_000
_MOST_LINES_ROLLED = 4


@dataclass(frozen=True, slots=True)
class _Row:
    """A line on the screen."""

    text: str
    voice: str | None = None


@dataclass(frozen=True, slots=True)
class _Cue:
    start: float
    end: float
    rows: Sequence[_Row]


@dataclass(slots=True)
class _Piece:
    start: float
    end: float
    speaker: str | None
    text: str
    opens: bool
    """Whether it began with a dash, which marks a change of speaker."""


def is_subtitles(text: str) -> bool:
    first = list(islice(filter(None, map(str.strip, text[:2000].split("\n"))), 5))
    if first and re.match(r"WEBVTT(?:\s|$)", first[0]):
        return True
    timed = next((n for n, line in enumerate(first) if _TIMING.fullmatch(line)), None)
    # A plan may say "09:00 -> 10:00", and a note may quote a cue.
    return (
        timed is not None
        and "```" not in "".join(first[:timed])
        and bool(_EXACT.match(first[timed]))
    )


def read_subtitles(text: str) -> Iterator[Item]:
    parts = list(_cues([line.strip() for line in text.split("\n")]))
    yield from (part for part in parts if isinstance(part, Problem))
    cues = _unrolled([part for part in parts if isinstance(part, _Cue)])
    labels, spoken = _speaker_labels(cues), []
    for piece in (piece for cue in cues for piece in _pieces(cue, labels)):
        if _SOUND.fullmatch(piece.text):
            yield Skipped("sound caption")
        elif piece.text:
            spoken.append(piece)
    spoken.sort(key=lambda piece: piece.start)
    lines = [
        ImportedLine(each.text, each.speaker, each.start, each.end) for each in _joined(spoken)
    ]
    yield ImportedConversation(lines, member="")


def _cues(lines: list[str]) -> Iterator[_Cue | Problem]:
    starts = [
        n for n, line in enumerate(lines) if _TIMING.fullmatch(line) or _BROKEN_TIMING.match(line)
    ]
    for here, following in pairwise([*starts, len(lines)]):
        body = lines[here + 1 : following]
        if following < len(lines):
            body = _without_identifier(body, lines[here - 1] if here else "")
        if timing := _TIMING.fullmatch(lines[here]):
            paragraphs = "\n".join(body).split("\n\n")
            said = [p for n, p in enumerate(paragraphs) if not (n and _NOT_A_CUE.match(p.lstrip()))]
            start, end = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])
            yield _Cue(start, end, list(_rows("\n".join(said))))
        else:
            yield Problem(f"line {here + 1}: the cue's time is not valid")


def _without_identifier(body: list[str], own: str) -> list[str]:
    """A cue's `body` without the next cue's number or id, which stands just above that one's time.

    `own` is the line above this cue's time.
    """
    if own.isdecimal() and len(own) < 10:
        last = max((n for n, line in enumerate(body) if line), default=0)
        if body[last : last + 1] == [str(int(own) + 1)]:
            return body[:last]
    # YouTube puts a blank line above a cue's words, and no id anywhere.
    is_apart = len(body) > 1 and not body[-2] and (bool(own) or len(body) > 2)
    return body[:-1] if is_apart else body


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    whole = int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)
    return float(f"{whole}.{fraction or 0}")


def _rows(markup: str) -> Iterator[_Row]:
    before, *voiced = _VOICE.split(markup)
    for voice, span in [(None, before), *zip(voiced[::2], voiced[1::2], strict=True)]:
        bare = _TAG.sub("", _BREAK.sub("\n", _UNSPOKEN.sub("", span)))
        for line in bare.split("\n"):
            if words := " ".join(_unescaped(line).split()):
                yield _Row(words, speaker_named(_unescaped(voice)) if voice else None)


def _unescaped(text: str) -> str:
    """Unescape whole entities only: `html.unescape` would turn a link's `&copy=1` into `©=1`."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text.replace("\\h", " "))


def _unrolled(cues: list[_Cue]) -> list[_Cue]:
    """Drop the lines that rolling captions show again, above the next line."""
    pairs = [(_repeated(before, cue), before, cue) for before, cue in pairwise(cues)]
    # Unless some cue scrolls, one that equals the last is somebody saying it again.
    if not any(count and before.rows != cue.rows for count, before, cue in pairs) and not any(
        count and cue.end - cue.start < _ADJOINING for count, _, cue in pairs
    ):
        return cues
    return [*cues[:1], *(replace(cue, rows=cue.rows[count:]) for count, _, cue in pairs)]


def _repeated(before: _Cue, cue: _Cue) -> int:
    """How many of the first rows of `cue` repeat the last rows of `before`."""
    if cue.start - before.end > _ADJOINING:
        return 0
    counts = range(min(len(before.rows), len(cue.rows), _MOST_LINES_ROLLED), 0, -1)
    return next((n for n in counts if before.rows[-n:] == cue.rows[:n]), 0)


def _speaker_labels(cues: Sequence[_Cue]) -> set[str]:
    """The labels, of all that stand before a colon, that name a speaker."""
    rows = [row for cue in cues for row in cue.rows if not row.voice]
    counts = Counter(label for row in rows if (label := _label(row)) and _may_be_speaker(label))
    firsts = [cue.rows[0] for cue in cues if cue.rows]
    opening = [label for row in firsts if not row.voice and (label := _label(row)) in counts]
    names = {label for label in counts if is_name(label)}
    if 2 * len(opening) > len(firsts) and (names or len(opening) > 1):
        # As from Zoom, where people call themselves what they like.
        return {label for label in opening if label and len(label.split()) <= 6} | {
            name for name in names if name.isupper() or counts[name] > 1
        }
    # Some files name a speaker only where the speaker changes.
    take_turns = 2 * len(opening) >= len(firsts) and len(names.intersection(opening)) > 1
    least = 1 if take_turns else 2
    return {n for n in names if n.isupper() or (counts[n] >= least and not n.islower())}


def _may_be_speaker(label: str) -> bool:
    """Whether the label could be a speaker's: `Page Turner`, but not `Page 2` or `Action Items`."""
    words = [word for word in label.split() if not word.isdigit()]
    return not is_field(label) or (label.istitle() and not all(map(is_field, words)))


def _label(row: _Row) -> str | None:
    labelled = _LABEL.fullmatch(_undashed(row.text))
    return labelled[1] if labelled else None


def _undashed(text: str) -> str:
    dash = _NEW_VOICE.match(text)
    return text[dash.end() :] if dash else text


def _pieces(cue: _Cue, labels: set[str]) -> list[_Piece]:
    """A cue's words, divided where the speaker changes."""
    pieces: list[_Piece] = []
    for row in cue.rows:
        text, speaker = _undashed(row.text), row.voice
        opens = text != row.text
        if not speaker and (label := _label(row)) and label in labels:
            text, speaker = text[len(label) + 1 :].strip(), speaker_named(label)
        goes_on = pieces and not opens and speaker in (None, pieces[-1].speaker)
        if goes_on and len(pieces[-1].text) < _LONGEST_CUE:
            pieces[-1].text = _continued(pieces[-1].text, text)
        else:
            pieces.append(_Piece(cue.start, cue.end, speaker, text, opens))
    return pieces


def _joined(pieces: Sequence[_Piece]) -> list[_Piece]:
    """Join the pieces of a sentence that is cut across cues, even by another's interjection."""
    turns: list[_Piece] = []
    # Where full stops are left out, a capital is all that shows a new sentence.
    punctuated = any(_FINISHED.search(piece.text) for piece in pieces)
    for piece in pieces:
        turn = _turn_continued_by(piece, turns[-3:])
        if turn and (punctuated or not _opens_sentence(piece.text, turn.text)):
            turn.text, turn.end = _continued(turn.text, piece.text), piece.end
        else:
            turns.append(piece)
    return turns


def _turn_continued_by(piece: _Piece, recent: Sequence[_Piece]) -> _Piece | None:
    """The unfinished turn among `recent` that `piece` continues, if any."""
    if piece.opens or not recent:
        return None
    turn = recent[-1]
    if piece.speaker:
        turn = next((each for each in reversed(recent) if each.speaker == piece.speaker), turn)
    same = turn.speaker == piece.speaker or (not piece.speaker and piece.text[0].islower())
    pause = _LONGEST_PAUSE if turn is recent[-1] else _ADJOINING
    unfinished = len(turn.text) < _LONGEST_TURN and not _FINISHED.search(turn.text)
    return turn if same and unfinished and piece.start - turn.end <= pause else None


def _opens_sentence(text: str, before: str) -> bool:
    hanging = before.endswith(",") or before.rpartition(" ")[2].lower() in STOPWORDS
    return text[0].isupper() and not hanging


def _continued(text: str, more: str) -> str:
    space = "" if _WITHOUT_SPACES.fullmatch(text[-1:] + more[:1]) else " "
    return f"{text}{space}{more}".strip()
