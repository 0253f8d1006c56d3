"""Takes a user's own files into a memory, through the same pipeline as a device's capture."""

from lapel_edge.ingest.job import Advance, ingest
from lapel_edge.ingest.outcome import Outcome

__all__ = ["Advance", "Outcome", "ingest"]
