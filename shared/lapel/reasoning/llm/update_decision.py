"""Mem0's update step: what to do with a fact, given the memories most like it."""

from collections.abc import Sequence

from lapel.reasoning.interface import Claim, Decision
from lapel.reasoning.llm.client import Llm, LlmReply
from lapel.reasoning.llm.transcript import PREAMBLE, numbered, tagged
from lapel.reasoning.prompt_safety import for_prompt
from lapel.types.records import Operation, Record

_INSTRUCTIONS = f"""{PREAMBLE}Compare the new fact with the numbered memories, and choose one.
ADD: it is new, and all the memories can still be true. A second hobby, allergy or sibling is ADD.
NOOP: a memory already says it.
UPDATE: it says all that a memory says, and more.
DELETE: a memory cannot be true any more, such as a former home, job or meeting day.
Give that memory's number, or 0 for ADD."""


class Choice(LlmReply):
    operation: Operation
    memory: int


def decide(llm: Llm, claim: Claim, similar: Sequence[Record]) -> Decision:
    if not similar:
        return Decision(Operation.ADD)
    memories = numbered("memories", (for_prompt(each.text) for each in similar))
    data = f"{memories}\n{tagged('new_fact', [for_prompt(claim.text)])}"
    choice = llm.ask(_INSTRUCTIONS, data, Choice)
    if choice.operation is Operation.ADD or not 1 <= choice.memory <= len(similar):
        return Decision(Operation.ADD)
    return Decision(choice.operation, similar[choice.memory - 1].id)
