"""An LLM writes the answer. It can ask for searches and cite lines, and do nothing else."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated

from pydantic import Field

from lapel.errors import LlmError
from lapel.reasoning.llm import transcript
from lapel.reasoning.llm.client import Llm, LlmReply
from lapel.reasoning.prompt_safety import for_prompt
from lapel.recall.answers.outcome import ChatExchange, unknown
from lapel.recall.context import PromptLine, tagged
from lapel.types.records import Answer

_ROUNDS = 2
_INSTRUCTIONS = (
    transcript.PREAMBLE + "Answer the wearer's question from the numbered memories alone. "
    "Be as short as you can: a few words where they do, the steps for a how-to, every item for a "
    "list. Keep any condition, negation or degree that a memory gives. Work out a date from the "
    'time of its memory, so never answer "yesterday". What is marked outdated held once and holds '
    "no longer. `sources` has the numbers of the memories that you used. If the memories do not "
    "hold the answer, or hold it only for another person, set `found` to false."
)
_SEARCHING = (
    " If something is missing that a search of the memory might find, put a few words for each "
    "search in `searches`, and you will be asked again. Otherwise leave it empty."
)


class Written(LlmReply):
    found: bool
    answer: Annotated[str, Field(max_length=1500)]
    sources: Annotated[list[int], Field(max_length=8)]


class WrittenOrSearching(Written):
    searches: Annotated[list[Annotated[str, Field(max_length=200)]], Field(max_length=3)]


class LlmAnswerWriter:
    def __init__(self, llm: Llm) -> None:
        self._llm = llm
        self.may_read_private = llm.settings.may_read_private

    def write(
        self,
        question: str,
        now: datetime,
        shown: Sequence[PromptLine],
        earlier: Sequence[ChatExchange] = (),
        search: Callable[[str], list[PromptLine]] | None = None,
    ) -> Answer:
        """Raises `LlmError` if the model fails, or answers without citing a memory."""

        def prompt() -> str:
            return _prompt(question, now, shown, earlier)

        for _ in range(_ROUNDS if search else 0):
            reply = self._llm.ask(_INSTRUCTIONS + _SEARCHING, prompt(), WrittenOrSearching)
            found = [entry for query in reply.searches if search for entry in search(query)]
            known = {entry.hit.id for entry in shown}
            new = {entry.hit.id: entry for entry in found if entry.hit.id not in known}
            if not new:
                return _checked(reply, shown)
            shown = [*shown, *new.values()]
        return _checked(self._llm.ask(_INSTRUCTIONS, prompt(), Written), shown)


def _prompt(
    question: str, now: datetime, shown: Sequence[PromptLine], earlier: Sequence[ChatExchange]
) -> str:
    talk = [for_prompt(f"Asked: {each.asked} Answered: {each.answered}") for each in earlier]
    parts = [
        tagged(shown, numbered=True),
        transcript.tagged("chat_so_far", talk) if talk else "",
        f"It is now {now:%a %Y-%m-%d %H:%M}.",
        f"The question: {for_prompt(question)}",
    ]
    return "\n".join(filter(None, parts))


def _checked(reply: Written, shown: Sequence[PromptLine]) -> Answer:
    if not reply.found:
        return unknown().answer
    cited = [shown[n - 1].hit for n in dict.fromkeys(reply.sources) if 1 <= n <= len(shown)]
    if not cited or not reply.answer.strip():
        raise LlmError("The LLM's answer rests on no memory")
    return Answer(True, reply.answer.strip(), cited)
