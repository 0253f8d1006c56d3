"""What is known: facts, how-tos and resources."""

from fastapi import APIRouter, Response

from lapel.kinds import Kind
from lapel_web.pages.paging import page_of
from lapel_web.pages.rendering import render
from lapel_web.pages.sessions import LoggedIn
from lapel_web.pages.shelves import by_subject, whole_resources

router = APIRouter()


@router.get("/semantic")
def semantic(visitor: LoggedIn, retired: bool = False, cursor: str = "") -> Response:
    page = page_of(visitor, Kind.SEMANTIC, cursor, outdated=retired)
    subjects = by_subject(page.items)
    return render(
        "semantic", visitor=visitor, page=page, cursor=cursor, subjects=subjects, retired=retired
    )


@router.get("/procedural")
def procedural(visitor: LoggedIn, cursor: str = "") -> Response:
    page = page_of(visitor, Kind.PROCEDURAL, cursor)
    return render("procedural", visitor=visitor, page=page, cursor=cursor)


@router.get("/resource")
def resource(visitor: LoggedIn, cursor: str = "") -> Response:
    page = page_of(visitor, Kind.RESOURCE, cursor)
    resources = whole_resources(page.items)
    return render("resource", visitor=visitor, page=page, cursor=cursor, resources=resources)
