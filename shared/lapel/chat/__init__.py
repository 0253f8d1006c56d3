"""MIRIX's chat agent: questions that follow on from each other, and orders to change the memory."""

from lapel.chat.session import Action, Chat, Reply

__all__ = ["Action", "Chat", "Reply"]
