"""Asking and searching."""

from fastapi import APIRouter, Response

from lapel_web.pages.rendering import render
from lapel_web.pages.sessions import LoggedIn

_HITS = 20

router = APIRouter()


@router.get("/search")
def search(visitor: LoggedIn, q: str = "", kind: str = "") -> Response:
    memory, q = visitor.account.memory, q.strip()
    hits = memory.search(q, _HITS, kind or None) if q else []
    answer = memory.ask(q) if q else None
    return render("search", visitor=visitor, q=q, kind=kind, hits=hits, answer=answer)
