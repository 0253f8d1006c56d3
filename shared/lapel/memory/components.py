"""The parts of a `Memory` that a caller may replace, and the LLM that its settings name."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lapel.models.cache import is_present
from lapel.reasoning.interface import ConversationReader, ConversationReading, Reasoner
from lapel.reasoning.local import LocalReasoner
from lapel.recall.answers import AnswerWriter
from lapel.settings import LlmSettings, Settings
from lapel.store import Store
from lapel.types.records import Record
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


@dataclass(frozen=True, slots=True)
class _ReaderWithModel:
    """Says so when a reader had to do without its model."""

    reader: ConversationReader
    model: str

    def read(self, turns: Sequence[Record]) -> ConversationReading:
        found = self.reader.read(turns)
        return found if is_present(self.model) else replace(found, lacked_model=self.model)


def local_reader(reasoner: LocalReasoner, settings: Settings) -> ConversationReader:
    from lapel.models.t5 import T5_MODEL  # these are slow to import
    from lapel.reasoning.talk.reader import LocalConversationReader, uses_writer

    reader = LocalConversationReader(reasoner, settings)
    return _ReaderWithModel(reader, T5_MODEL) if uses_writer(settings) else reader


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
