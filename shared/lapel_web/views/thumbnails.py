"""A sighting's picture, for a token or for a page."""

from fastapi import Response

from lapel.errors import NotFoundError
from lapel.memory import Memory
from lapel.types.sightings import THUMBNAIL_TYPE


def thumbnail(memory: Memory, id: str) -> Response:
    if (picture := memory.thumbnail(id)) is None:
        raise NotFoundError("No memory with that id has a picture")
    return Response(picture, media_type=THUMBNAIL_TYPE)
