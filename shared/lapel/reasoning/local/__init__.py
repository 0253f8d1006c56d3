"""The reasoner that needs no LLM: small trained heads over the text model, and guards in code."""

from lapel.reasoning.local.languages import model_for
from lapel.reasoning.local.reasoner import LocalReasoner
from lapel.reasoning.local.relations import relate

__all__ = ["LocalReasoner", "model_for", "relate"]
