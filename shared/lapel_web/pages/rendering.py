"""Templates in, HTML out. Nothing is ever marked safe, so remembered text stays text."""

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from lapel_web.pages import wording

templates = Environment(
    loader=PackageLoader("lapel_web.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(
    SHELVES=wording.SHELVES, OPERATIONS=wording.OPERATIONS, AUTHORS=wording.AUTHORS
)
templates.tests.update(numbered=wording.is_numbered)
templates.filters.update(
    pieces=wording.pieces,
    chips=wording.chips,
    headline=wording.headline,
    lead=wording.lead,
    one_line=wording.one_line,
    what=wording.what,
    who=wording.who,
    long_day=wording.long_day,
    short_day=wording.short_day,
    near_day=wording.near_day,
    utc_offset=wording.utc_offset,
    listed=wording.listed,
    clock=wording.clock,
    lasting=wording.lasting,
)


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(templates.get_template(f"{template}.html").render(values), status)
