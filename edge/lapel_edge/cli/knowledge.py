"""Views of what has been filed: core, commitments, the graph and the tree."""

from datetime import date
from typing import Annotated

import typer

from lapel import Record
from lapel.text.dates import spelled_day, spelled_range
from lapel.types.display import Due, due_label, readable, shown, task, who
from lapel.types.inputs import ME
from lapel_edge.cli.options import AsJson, open_memory
from lapel_edge.cli.output import plain, print_json, say, show_records

app = typer.Typer()


@app.command()
def core(as_json: AsJson = False) -> None:
    """Show the two blocks of core memory."""
    with open_memory() as memory:
        blocks = memory.core()
    if as_json:
        print_json(blocks)
        return
    for name, text in blocks.items():
        say(plain(name, "bold"))
        for line in text.splitlines() or ["(empty)"]:
            say(f"  {line}")


@app.command()
def commitments(
    everything: Annotated[bool, typer.Option("--all", help="Those that are done too.")] = False,
    owner: Annotated[
        str | None, typer.Option(help="Only those that this person is to do; `me` for yours.")
    ] = None,
    theirs: Annotated[bool, typer.Option("--theirs", help="Only those of other people.")] = False,
    overdue: Annotated[bool, typer.Option("--overdue", help="Those whose day has passed.")] = False,
    due_today: Annotated[bool, typer.Option("--today", help="Those that are due today.")] = False,
    as_json: AsJson = False,
) -> None:
    """List who is to do what, the soonest due first. `lapel done` ticks one off."""
    with open_memory() as memory:
        found = memory.commitments(done=everything, owner=owner)
        today = memory.now().astimezone(memory.zone).date()
    groups = [Due.OVERDUE] * overdue + [Due.TODAY] * due_today or list(Due)
    found = [e for e in found if Due.of(e, today) in groups and not (theirs and e.owner == ME)]
    if as_json or not found:
        is_narrowed = owner or theirs or overdue or due_today
        show_records(found, as_json, f"No {'such ' * bool(is_narrowed)}commitment is open.")
        return
    for group in groups:
        if own := [each for each in found if Due.of(each, today) is group]:
            say(plain(group, "bold red" if group is Due.OVERDUE else "bold"))
            for each in own:
                _show_to_do(each, today)


def _show_to_do(to_do: Record, today: date) -> None:
    notes = "; ".join(filter(None, [due_label(to_do, today), "private" * to_do.private]))
    words = " ".join(f"{who(to_do.owner)}: {task(to_do)}".split())
    say(plain(f"  {to_do.id}", "dim"), words, *[plain(f"({notes})", "dim")] * bool(notes))


@app.command()
def graph(
    name: Annotated[str, typer.Argument(help="A name or an alias; `me` for the wearer.")],
    as_json: AsJson = False,
) -> None:
    """Show a person, place or thing with its relations, past ones included."""
    with open_memory() as memory:
        entity = memory.graph(name)
    if as_json:
        print_json(entity.to_json())
        return
    aliases = "".join(f"; {alias}" for alias in entity.aliases)
    say(plain(entity.name, "bold"), f"({entity.type}{aliases})")
    for fact in entity.relations:
        since, until = (fact.valid_from or fact.at).date(), fact.valid_until
        when = spelled_range(since, until.date()) if until else f"since {spelled_day(since)}"
        triple = plain(f"  {readable(_triple(fact))}", "strike" if fact.outdated else "")
        say(triple, plain(f" {when}  {fact.id}", "dim"))


@app.command()
def tree(as_json: AsJson = False) -> None:
    """Show the semantic facts by topic, and then by whom or what they are about."""
    with open_memory() as memory:
        topics = memory.tree()
    if as_json:
        print_json(
            {
                topic: {name: [fact.to_json() for fact in facts] for name, facts in about.items()}
                for topic, about in topics.items()
            }
        )
        return
    for topic, about in topics.items():
        say(plain(topic, "bold"))
        for name, facts in about.items():
            say(f"  {name}")
            for fact in facts:
                say(f"    {shown(fact)}", plain(fact.id, "dim"))
    if not topics:
        say("No facts yet.")


def _triple(fact: Record) -> str:
    stance = "no longer " if fact.ended else "not " if fact.negated else ""
    predicate = f"{stance}{fact.predicate.replace('_', ' ')} {fact.aspect}".strip()
    return f"{fact.subject} -[{predicate}]-> {fact.object or fact.text} {fact.condition}".strip()
