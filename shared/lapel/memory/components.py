"""The parts of a `Memory` that a caller may replace, and the LLM that its settings name."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lapel.reasoning.interface import ConversationReader, Reasoner
from lapel.reasoning.local import LocalReasoner
from lapel.recall.answers import AnswerWriter
from lapel.settings import LlmSettings, Settings
from lapel.store import Store
from lapel.write.managers.summaries import Summariser

if TYPE_CHECKING:
    from httpx import BaseTransport

    from lapel.reasoning.llm.client import Llm

LLM_API_KEY = "llm_api_key"
"""Where the encrypted store keeps the endpoint's key."""


@dataclass(frozen=True, slots=True)
class Components:
    """Each works on a hub and on a replica, and None is the default.

    None of them judges what is secret or private: the gate does that with its own models.
    """

    reasoner: Reasoner | None = None
    """Proposes facts, how-tos and commitments. By default, the local reasoner."""
    summariser: Summariser | None = None
    """Writes titles and summaries, except those of consolidated talk. By default, quotations."""
    answer_writer: AnswerWriter | None = None
    """Answers from what a search found. By default a hub's LLM, or else the local reader."""
    conversation_reader: ConversationReader | None = None
    """Reads overheard talk once it has ended. By default, the local models."""


def local_reader(reasoner: LocalReasoner, settings: Settings) -> ConversationReader:
    from lapel.reasoning.talk.reader import LocalConversationReader  # it is slow to import

    return LocalConversationReader(reasoner, settings)


def configured_llm(
    store: Store, settings: LlmSettings, transport: "BaseTransport | None"
) -> "Llm | None":
    if not settings.url:
        return None
    from lapel.reasoning.llm.client import Llm  # httpx is slow to import

    return Llm(settings, os.environ.get("LAPEL_LLM_API_KEY") or store.meta(LLM_API_KEY), transport)


def llm_answer_writer(llm: "Llm | None") -> AnswerWriter | None:
    if llm is None:
        return None
    from lapel.recall.answers.llm import LlmAnswerWriter  # httpx is slow to import

    return LlmAnswerWriter(llm)
