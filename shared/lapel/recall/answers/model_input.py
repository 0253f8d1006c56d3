"""The text that the reranker and the reader are given for a passage.

Every passage is reworded as if the person who is asked about had said it. Two people's passages
then differ only in how well they answer, and `subjects` checks separately whose each really is.
"""

from dataclasses import dataclass

from lapel.recall.answers.evidence import Passage
from lapel.recall.answers.pronouns import Reworded, vocative, voiced
from lapel.recall.answers.questions import Question, content
from lapel.recall.staleness import Sentence
from lapel.types.inputs import ME, UNKNOWN


@dataclass(frozen=True, slots=True)
class InputSentence:
    sentence: Sentence
    start: int
    """Its offset in `ModelInput.text`."""
    voiced: Reworded

    @property
    def end(self) -> int:
        return self.start + len(self.voiced.text)


@dataclass(frozen=True, slots=True)
class ModelInput:
    passage: Passage
    text: str
    lines: tuple[InputSentence, ...]


def model_input_for(passage: Passage, question: Question) -> ModelInput:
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
        # Replace with spaces, so that the offsets of the other characters do not change.
        said = vocative(passage.listener).sub(lambda match: " " * len(match[0]), sentence.text)
        if content(said) or len(passage.sentences) == 1:
            words = voiced(said, speaker, listener)
            lines.append(InputSentence(sentence, len(text), words))
            text += words.text + " "
    return ModelInput(passage, text.rstrip(), tuple(lines))
