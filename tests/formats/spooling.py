"""Capture that waits in a hub's spool."""

import hashlib

from lapel_edge.spool.queue import Spool, SpoolFolder, SpoolItem
from lapel_edge.spool.segments import CaptureChannel, Medium, SegmentHeader
from tests.formats.story import MONDAY

_NOTE = b"The allotment committee meets in the greenhouse."


def fill(memory):
    pin, folder = (
        CaptureChannel(source="pin", speaker="me"),
        CaptureChannel(source="notes", ref="notes.txt"),
    )
    Spool(SpoolFolder.of(memory), 10**6).append(
        [
            SpoolItem(Medium.AUDIO, SegmentHeader(channel=pin, at=MONDAY), bytes(range(256)) * 4),
            SpoolItem(
                Medium.DOCUMENT, SegmentHeader(channel=folder, at=MONDAY, title="Allotment"), _NOTE
            ),
        ]
    )


def spooled(memory):
    return [
        {
            "medium": segment.medium,
            "label": segment.header.model_dump(mode="json", exclude_defaults=True),
            "sha256": hashlib.sha256(b"".join(map(segment.read, segment.chunks()))).hexdigest(),
        }
        for segment in SpoolFolder.of(memory).segments()
    ]
