"""`lapel people`."""

from typing import Annotated

import typer

from lapel import Person
from lapel_edge.cli.options import AsJson, open_memory
from lapel_edge.cli.output import list_records, plain, print_json, say

app = typer.Typer()

_WHO = "An id, a name, a role such as 'my sister', or both: 'my sister Ana'."
_Who = Annotated[str, typer.Argument(help=_WHO)]


@app.callback(invoke_without_command=True)
def people(context: typer.Context, as_json: AsJson = False) -> None:
    """List the people who are known, or correct who is who."""
    if context.invoked_subcommand is None:
        list_(as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List everybody with their id, roles and other names, as `lapel people` alone does."""
    with open_memory() as memory:
        everybody = memory.people.all()
    if as_json:
        print_json([person.to_json() for person in everybody])
        return
    for person in everybody:
        _show(person, as_json)
    if not everybody:
        say("Nobody yet. People appear once they speak, or you mention them.")


@app.command()
def show(who: _Who, as_json: AsJson = False) -> None:
    """Show a person's facts, to-dos and conversations, with the ids that `split` takes."""
    with open_memory() as memory:
        person, records = memory.people.get(who), memory.people.records(who)
    if as_json:
        print_json(person.to_json() | {"records": [each.to_json() for each in records]})
    else:
        _show(person, as_json)
        list_records(records)


@app.command()
def merge(
    who: Annotated[str, typer.Argument(help=f"The one whose name stays. {_WHO}")],
    others: Annotated[list[str], typer.Argument(help="Those who are the same person.")],
    as_json: AsJson = False,
) -> None:
    """Say that two or more people are one."""
    with open_memory() as memory:
        _show(memory.people.merge(who, *others), as_json)


@app.command()
def split(
    who: _Who,
    names: Annotated[
        list[str] | None, typer.Argument(help="Their names or roles that are another person's.")
    ] = None,
    record: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A memory that is another person's. May be repeated."),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(help="The other's name. With --record, it may be someone who is known."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say that one person is two: by a name or a role, or by memories if they share the name."""
    with open_memory() as memory:
        _show(memory.people.split(who, *names or (), records=record or (), to=to), as_json)


@app.command()
def rename(
    who: _Who,
    name: Annotated[str, typer.Argument(help="The name to show.")],
    as_json: AsJson = False,
) -> None:
    """Give a person another name. Their other names still mean them."""
    with open_memory() as memory:
        _show(memory.people.rename(who, name), as_json)


def _show(person: Person, as_json: bool) -> None:
    if as_json:
        print_json(person.to_json())
        return
    others = ", ".join(name for name in person.names if name != person.name)
    notes = [role for role in person.roles if role != person.name] + [f"also {others}"] * bool(
        others
    )
    if person.could_be:
        notes = [f"could be {' or '.join(each.label for each in person.could_be)}"]
    say(
        plain(person.id, "dim"),
        plain(person.name, "bold"),
        *[f"({'; '.join(notes)})"] * bool(notes),
    )
