"""Finds the speech that is addressed to Lapel, and makes each command a turn of its own.

Whisper seldom spells the name without a hint, and with one it may write the name where nobody said
it. So only what came out close to the name unaided is transcribed again with the hint.
"""

from dataclasses import replace
from itertools import accumulate

from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.commands import NAME, is_unfinished, may_be_call, read_command
from lapel_edge.hearing.hallucinations import without_loops
from lapel_edge.hearing.speech import WordedUtterance
from lapel_edge.hearing.transcriber import WINDOW, DecodeOptions, Transcriber, text_of
from lapel_edge.hearing.utterances import Utterance

LONGEST_PAUSE = 2.5
"""Seconds between the name and the rest of a command."""

_GLIMPSE = 1.5  # seconds, which hold the name and a greeting
_NAME_WORDS = 4


def sounds_like_call(transcriber: Transcriber, utterance: Utterance) -> bool:
    """Whether the utterance seems to begin with the wake word.

    This check is cheap and rough. It only decides whether to transcribe now or later.
    """
    beginning = utterance.samples[: round(_GLIMPSE * SAMPLE_RATE)]
    return may_be_call(transcriber.glimpse(beginning, DecodeOptions(hints=[NAME])))


def may_continue(first: Utterance, second: Utterance) -> bool:
    """Whether `second` follows `first` closely enough to be the rest of a command."""
    pause = second.at.timestamp() - first.end.timestamp()
    return pause <= LONGEST_PAUSE and first.seconds + pause + second.seconds <= WINDOW


def with_commands(transcriber: Transcriber, batch: list[WordedUtterance]) -> list[WordedUtterance]:
    """The batch, split or joined so that each command is an item of its own."""
    waiting, done = batch[::-1], []
    while waiting:
        said = waiting.pop()
        if (
            waiting
            and is_unfinished(said.text)
            and may_continue(said.utterance, waiting[-1].utterance)
            and (pieces := _from_call(transcriber, said.joined(waiting[-1])))
        ):
            waiting.pop()
        else:
            pieces = _from_any_clause(transcriber, said)
        done += pieces
    return done


def _from_any_clause(transcriber: Transcriber, said: WordedUtterance) -> list[WordedUtterance]:
    for index in range(len(said.words)):
        begins_clause = index == 0 or said.words[index - 1].text.endswith((".", "!", "?", ","))
        if not begins_clause or not may_be_call(text_of(said.words[index : index + _NAME_WORDS])):
            continue
        *before, call = said.split(index) if index else (said,)
        if pieces := _from_call(transcriber, call):
            return [*before, *pieces]
    return [said]


def _from_call(transcriber: Transcriber, said: WordedUtterance) -> list[WordedUtterance]:
    """Split `said` into the command that it begins with and the rest. Empty if it has none."""
    if not read_command(said.text):
        options = DecodeOptions(said.language, hints=[NAME])
        (hinted,) = transcriber.transcribe([said.utterance.samples], options)
        said = replace(said, words=without_loops(said.utterance, hinted.words))
    if not (found := read_command("".join(word.text for word in said.words))):
        return []
    command, length = found
    ends = accumulate(len(word.text) for word in said.words)
    count = 1 + sum(end < length for end in ends)
    if count == len(said.words):
        return [replace(said, command=command)]
    own, rest = said.split(count)
    return [replace(own, command=command), *_from_any_clause(transcriber, rest)]
