"""The commands that limit an account, and that mute its hubs."""

from datetime import datetime, tzinfo
from typing import Annotated

import typer

from lapel import InputError
from lapel_cloud.cli.options import AsJson, Data, DatabaseUrl, Name, Row, opened, show_outcome

app = typer.Typer()

_MOST = 10**12
_TIME_HELP = "Such as 2026-03-14T09:30+01:00. Without an offset, the cloud's time zone holds."
Since = Annotated[str, typer.Option(help=f"The start of the range. {_TIME_HELP}")]
Until = Annotated[str, typer.Option(help="Its end.")]


@app.command()
def limit(
    name: Name,
    data: Data,
    megabytes: Annotated[
        int | None, typer.Option(min=0, max=_MOST, help="The account's size; 0 for any.")
    ] = None,
    records_a_minute: Annotated[
        int | None, typer.Option(min=0, max=_MOST, help="From all its hubs; 0 for any number.")
    ] = None,
    requests_a_minute: Annotated[
        int | None, typer.Option(min=0, max=_MOST, help="Of the REST API; 0 for any number.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the defaults.")] = False,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Show an account's size and rate limits, or change them."""
    from lapel.sync.quota import MEGABYTE, Limits

    given = {
        "megabytes": megabytes,
        "records_a_minute": records_a_minute,
        "requests_a_minute": requests_a_minute,
    }
    changes = {key: value for key, value in given.items() if value is not None}
    with opened(data, database) as directory:
        memory = directory.memory(name)
        with memory.transaction():
            limits = (Limits() if reset else memory.quota.limits()).model_copy(update=changes)
            memory.quota.set_limits(limits)
        used = memory.quota.size()
    requests = limits.requests_a_minute
    lines = [
        f"Size  {used / MEGABYTE:,.1f} MB used, of {_amount(limits.megabytes, 'MB')}",
        f"Sync  {_amount(limits.records_a_minute, 'records a minute')}",
        "REST  "
        + (
            "as `serve --rate-limit` says"
            if requests is None
            else _amount(requests, "requests a minute")
        ),
    ]
    show_outcome({"account": name, "bytes_used": used, **dict(limits)}, as_json, "\n".join(lines))


@app.command()
def mute(
    name: Name,
    data: Data,
    since: Since,
    until: Until,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Have every hub of an account store nothing that was captured in a range of time."""

    with opened(data, database) as directory:
        memory = directory.memory(name)
        start, end = (_time(text, memory.settings.zone) for text in (since, until))
        memory.coverage.mute_range(start, end)
    advice = "Each hub obeys from its next sync. What it has remembered already stays."
    show_outcome(_range(start, end), as_json, f"Muted {_worded(start, end)}. {advice}")


@app.command()
def unmute(
    name: Name,
    data: Data,
    since: Since,
    until: Until,
    database: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Cancel the muted ranges within a time, on every hub. What was dropped does not come back."""

    with opened(data, database) as directory:
        memory = directory.memory(name)
        start, end = (_time(text, memory.settings.zone) for text in (since, until))
        memory.coverage.lift_range(start, end)
    show_outcome(_range(start, end), as_json, f"Unmuted {_worded(start, end)}.")


def _amount(count: int, unit: str) -> str:
    return f"{count:,} {unit}" if count else "no limit"


def _time(text: str, zone: tzinfo) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text!r} is not a time: write it as 2026-03-14T09:30+01:00") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _range(since: datetime, until: datetime) -> Row:
    return {"since": since.isoformat(), "until": until.isoformat()}


def _worded(since: datetime, until: datetime) -> str:
    return f"from {since:%Y-%m-%d %H:%M %Z} to {until:%Y-%m-%d %H:%M %Z}"
