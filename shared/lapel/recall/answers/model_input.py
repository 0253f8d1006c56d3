"""A passage as the models see it: worded as if it were all about the person who is asked about.

Worded so, two people's passages differ only in how well they answer. Whose each really is can
then be weighed apart from that.
"""

from dataclasses import dataclass

from lapel.recall.answers.evidence import Passage
from lapel.recall.answers.pronouns import Voiced, vocative, voiced
from lapel.recall.answers.questions import Question, content
from lapel.recall.staleness import Sentence
from lapel.types.inputs import ME, UNKNOWN


@dataclass(frozen=True, slots=True)
class InputSentence:
    sentence: Sentence
    start: int
    """Where it begins in the script."""
    voiced: Voiced

    @property
    def end(self) -> int:
        return self.start + len(self.voiced.text)


@dataclass(frozen=True, slots=True)
class ModelInput:
    passage: Passage
    text: str
    lines: tuple[InputSentence, ...]


def script(passage: Passage, question: Question) -> ModelInput:
    speaker, listener = passage.speaker, passage.listener
    if question.people and speaker not in question.people:
        speaker = listener = question.people[0]
    text = ""
    if prompt := passage.prompt:
        text = voiced(vocative(passage.speaker).sub("", prompt), UNKNOWN, speaker).text + " "
    if speaker not in (ME, UNKNOWN):
        text += f"{speaker}: "
    lines = []
    for sentence in passage.sentences:
        # Blanks keep every other character in its place.
        said = vocative(passage.listener).sub(lambda match: " " * len(match[0]), sentence.text)
        if content(said) or len(passage.sentences) == 1:
            words = voiced(said, speaker, listener)
            lines.append(InputSentence(sentence, len(text), words))
            text += words.text + " "
    return ModelInput(passage, text.rstrip(), tuple(lines))
