"""The page of what each token and assistant has read."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from lapel_web.auth.read_log import MOST_OF_A_READER, MOST_OF_AN_ACCOUNT
from lapel_web.logins import logins_of
from lapel_web.pages.render import render
from lapel_web.pages.sessions import LoggedIn, account_id

_PAGE = 20
_NEWEST = 2**62

router = APIRouter()


@router.get("/settings/reads")
def reads(
    request: Request,
    user: LoggedIn,
    reader: Annotated[str, Query(pattern=r"^[\w:-]*$")] = "",
    before: Annotated[int, Query(ge=0, le=_NEWEST)] = _NEWEST,
) -> Response:
    log, account, memory = logins_of(request).reads, account_id(request, user), user.account.memory
    found = log.latest(account, reader or None, before, _PAGE + 1)
    shown = found[:_PAGE]
    return render(
        "reads",
        user=user,
        readers=log.readers(account),
        chosen=reader,
        reads=shown,
        records={each.id: each for each in memory.get_all({i for r in shown for i in r.ids})},
        earlier=shown[-1].n if len(found) > _PAGE else None,
        zone=memory.zone,
        most=(MOST_OF_A_READER, MOST_OF_AN_ACCOUNT),
    )
