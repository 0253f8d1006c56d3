"""The manager's log, on standard error: lines for people, or JSON for a collector."""

import json
import logging
import traceback
from datetime import UTC, datetime
from pathlib import Path


def start_logging(*, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if as_json else _Lines())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("lapel.maintenance.backup").setLevel(logging.INFO)  # each success too


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        parts = (self.formatTime(record), record.levelname, _message(record), _exception(record))
        return " ".join(filter(None, parts))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
            "hub": getattr(record, "hub", None),
            "exception": _exception(record),
        }
        return json.dumps({key: value for key, value in fields.items() if value is not None})


def _message(record: logging.LogRecord) -> str:
    return " ".join(record.getMessage().split())


def _exception(record: logging.LogRecord) -> str | None:
    """Its type and its place. Its own words could quote a memory."""
    if not record.exc_info or record.exc_info[0] is None:
        return None
    kind, _, trace = record.exc_info
    frames = reversed(traceback.extract_tb(trace, limit=-5))
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"{kind.__name__} at {places}"
