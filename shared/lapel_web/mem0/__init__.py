"""Mem0's REST API over a `Memory`, for its unmodified `MemoryClient`."""

from lapel_web.mem0.routes import router

__all__ = ["router"]
