"""Takes a user's own files into a memory, by the same way as a device's audio and frames."""

from lapel_edge.ingest.job import Advance, ingest
from lapel_edge.ingest.outcome import Outcome

__all__ = ["Advance", "Outcome", "ingest"]
