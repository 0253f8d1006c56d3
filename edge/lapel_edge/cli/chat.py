"""Talking with the memory, and looking back on a day or a person."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from lapel import InputError, Memory
from lapel.chat import Action, Chat, Reply
from lapel.types.display import readable
from lapel_edge.cli.options import AsJson, at_a_terminal, open_memory
from lapel_edge.cli.output import likely_events, list_records, plain, print_json, say

app = typer.Typer()

_WELCOME = """Ask a question, or say "Remember that …", "That's wrong, it's …" or "Forget that".
Ctrl-D or "exit" ends the chat."""
_GOODBYES = ("exit", "quit", "bye", "/exit", "/quit")


@app.command()
def chat(as_json: AsJson = False) -> None:
    """Talk with the memory. Without a terminal, each line of standard input is a message."""
    replies = []
    with open_memory() as memory:
        session = Chat(memory)
        for message in _messages():
            try:
                reply = session.send(message)
            except InputError as error:
                reply = Reply(Action.NOTHING, str(error))
            replies.append(reply)
            if not as_json or at_a_terminal():
                say(plain(reply.text, "bold"), err=as_json)
                list_records(reply.sources, err=as_json)
    if as_json:
        print_json([reply.to_json() for reply in replies])


@app.command()
def recap(
    day: Annotated[
        str | None,
        typer.Argument(help="Such as 2026-03-14, yesterday or Friday; today by default."),
    ] = None,
    week: Annotated[bool, typer.Option("--week", help="The seven days up to that day.")] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Every record of the day, with its id.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show a day's digest: conversations, decisions, to-dos, people and tomorrow."""
    if week and full:
        raise InputError("--full lists one day: leave out --week")
    with open_memory() as memory:
        if full and not as_json:
            _list_day(memory, day)
            return
        digest = memory.digest(day, week=week)
        if as_json:
            whole = {} if week else memory.recap(digest.day).to_json()
            print_json(whole | {"digest": digest.to_json()})
            return
    headings = {digest.title, *(each.title for each in digest.sections)}
    for line in digest.text.split("\n"):
        say(plain(line, "bold" if line in headings else "dim" if line.startswith(" ") else ""))


def _list_day(memory: Memory, day: str | None) -> None:
    found = memory.recap(day)
    likely = likely_events(memory, found.conversations)
    say(plain(f"{found.day:%A} {found.day.day} {found.day:%B %Y}", "bold"))
    if found.people:
        say(plain("\nPeople", "bold"))
        say(f"  {', '.join(found.people)}")
    sections = {
        "Conversations": found.conversations,
        "Notes": found.notes,
        "Decisions": found.decisions,
        "Commitments": found.commitments,
        "New facts": found.facts,
    }
    for heading, records in sections.items():
        if records:
            say(plain(f"\n{heading}", "bold"))
            list_records(records, likely=likely)
    if not any(sections.values()):
        say("Nothing was remembered on that day.")


@app.command()
def brief(
    name: Annotated[str, typer.Argument(help='A name, a role such as "my sister", or an id.')],
    as_json: AsJson = False,
) -> None:
    """Show when you last met a person, what about, what is open, and what you know of them."""
    with open_memory() as memory:
        found = memory.brief(name)
    if as_json:
        print_json(found.to_json())
        return
    person, met = found.person, found.last_met
    aliases = f" ({', '.join(person.aliases)})" if person.aliases else ""
    say(plain(person.name + aliases, "bold"))
    if met:
        say(plain(f"\nLast met on {met:%A} {met.day} {met:%B %Y}", "bold"))
        list_records(found.conversations[:1])
    else:
        say("No conversation with them is remembered.")
    if earlier := found.conversations[1:]:
        say(plain("\nEarlier", "bold"))
        for each in earlier:
            about = readable(each.title) or each.text
            say(plain(f"{each.id} {each.at:%Y-%m-%d}", "dim"), about)
    sections = {
        "They are to do": found.their_commitments,
        "You are to do": found.my_commitments,
        "Decisions": found.decisions,
        "Facts": found.facts,
    }
    for heading, records in sections.items():
        if records:
            say(plain(f"\n{heading}", "bold"))
            list_records(records, overdue=found.overdue)


def _messages() -> Iterator[str]:
    if at_a_terminal():
        say(plain(_WELCOME, "dim"), err=True)
    while (line := _next_line()) and line.strip().lower() not in _GOODBYES:
        if line.strip():
            yield line


def _next_line() -> str:
    """Empty at the end. The prompt goes to standard error, which leaves the output to `--json`."""
    if at_a_terminal():
        print("\n> ", end="", file=sys.stderr, flush=True)
    try:
        return sys.stdin.readline() if sys.stdin else ""
    except KeyboardInterrupt:
        return ""
    except UnicodeDecodeError:
        raise InputError("Standard input is not text in this locale's encoding") from None
