"""Templates in, HTML out. Nothing is ever marked safe, so remembered text stays text."""

import secrets

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from lapel.memory.audio import says_a_secret
from lapel.recall.gist import gist
from lapel.types.display import due_label, near_day, readable, shown, task, who
from lapel.types.generated import is_generated
from lapel_web.pages import filters

templates = Environment(
    loader=PackageLoader("lapel_web.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(
    KIND_SECTIONS=filters.KIND_SECTIONS, OPERATIONS=filters.OPERATIONS, AUTHORS=filters.AUTHORS
)
templates.globals.update(random_hex=secrets.token_hex)
templates.tests.update(
    numbered=filters.is_numbered,
    generated=is_generated,
    saying_a_secret=says_a_secret,
    heard_by=lambda turn, user: user.can_hear(turn),
)
templates.filters.update(
    shown=shown,
    readable=readable,
    pieces=filters.pieces,
    chips=filters.chips,
    headline=filters.headline,
    lead=filters.lead,
    gist=gist,
    one_line=filters.one_line,
    what=filters.what,
    who=who,
    long_day=filters.long_day,
    short_day=filters.short_day,
    near_day=near_day,
    due_label=due_label,
    task=task,
    utc_offset=filters.utc_offset,
    listed=filters.listed,
    clock=filters.clock,
    lasting=filters.lasting,
)


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(templates.get_template(f"{template}.html").render(values), status)
