"""Templates in, HTML out. Nothing is ever marked safe, so remembered text stays text."""

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from lapel_web.pages import wording

_templates = Environment(
    loader=PackageLoader("lapel_web.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(
    SHELVES=wording.SHELVES, OPERATIONS=wording.OPERATIONS, AUTHORS=wording.AUTHORS
)
_templates.filters.update(
    pieces=wording.pieces,
    chips=wording.chips,
    headline=wording.headline,
    lead=wording.lead,
    one_line=wording.one_line,
    what=wording.what,
    who=wording.who,
    long_day=wording.long_day,
    short_day=wording.short_day,
    clock=wording.clock,
    lasting=wording.lasting,
)


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status)
