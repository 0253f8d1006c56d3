"""`lapel pack`: sharing a chosen part of the memory, and adding what others have shared."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lapel import InputError, Memory, NotFoundError, Record
from lapel.memory.packs import BEST_MATCHES, Draft, MadePack, Offer
from lapel.packs.choice import Choice
from lapel.packs.format import MAX_FILE_BYTES
from lapel.packs.hosting import CANNOT_RECALL
from lapel.packs.passphrase import AGE, PassphraseNeededError
from lapel.system.files import write_private
from lapel.types.packs import AddedPack
from lapel_edge.cli.options import (
    TIME_HELP,
    AsJson,
    at_a_terminal,
    new_passphrase,
    open_memory,
    parse_time,
)
from lapel_edge.cli.output import counted, list_records, plain, print_json, say, show_pairs

if TYPE_CHECKING:
    from lapel_edge.uplink.packs import CloudPacks

app = typer.Typer(help="Share part of your memory, and add other people's.", no_args_is_help=True)

_PASSPHRASE = "LAPEL_PACK_PASSPHRASE"

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Name = Annotated[str | None, typer.Option(help="What to call it here; its title by default.")]
Title = Annotated[str, typer.Argument(help="As `lapel pack list` shows it.")]


@app.command()
def key(yes: Yes = False, as_json: AsJson = False) -> None:
    """Print the key that others encrypt packs to, and the signer that they see on yours."""
    with open_memory() as memory:
        keys = {"key": memory.packs.key, "signer": memory.packs.signer}
    if as_json:
        print_json(keys)
    else:
        show_pairs([(name.title(), value) for name, value in keys.items()])


@app.command()
def create(
    file: Annotated[Path, typer.Argument(help="The pack to write.")],
    to: Annotated[list[str] | None, typer.Option(help="A recipient's `lapel pack key`.")] = None,
    passphrase: Annotated[
        bool, typer.Option("--passphrase", help=f"Use one instead: typed, or in {_PASSPHRASE}.")
    ] = False,
    title: Annotated[
        str | None,
        typer.Option(help="The file's name by default. The same title makes the next edition."),
    ] = None,
    maker: Annotated[str | None, typer.Option(help="Your name, as its readers see it.")] = None,
    kind: Annotated[
        list[str] | None, typer.Option(help="Only episodic, semantic, procedural or resource.")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="Only the facts of this topic.")] = None,
    person: Annotated[str | None, typer.Option(help="Only what concerns this person.")] = None,
    conversation: Annotated[
        str | None, typer.Option(help="Only this conversation: its id, or that of a memory in it.")
    ] = None,
    since: Annotated[str | None, typer.Option(help=TIME_HELP)] = None,
    until: Annotated[str | None, typer.Option(help="Like --since, and exclusive.")] = None,
    search: Annotated[str | None, typer.Option(help="Only what matches these words.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help=f"All that --search finds, not the best {BEST_MATCHES}.")
    ] = False,
    outdated: Annotated[bool, typer.Option("--outdated", help="Retired facts too.")] = False,
    others: Annotated[bool, typer.Option("--others", help="Other people's own words too.")] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Take what is not given from the last edition.")
    ] = False,
    host: Annotated[bool, typer.Option("--host", help="Put it in your cloud too.")] = False,
    publish: Annotated[
        bool, typer.Option("--publish", help="Host it, and show its title in the cloud's list.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Make a signed, encrypted pack of chosen memories. It shows what would leave, and asks."""
    _check_target(file)
    with open_memory() as memory:
        title = title or file.stem
        choice = Choice(
            kinds=tuple(kind or ()),
            topic=topic,
            person=person,
            conversation=conversation,
            since=parse_time(since, memory),
            until=parse_time(until, memory),
            search=search,
            every_match=everything,
            outdated=outdated,
            others=others,
        )
        if again:
            last = memory.packs.made_as(title)
            if last.choice is None:
                raise InputError("Its filters named something that is forgotten: leave out --again")
            choice, maker = choice.over(last.choice), maker or last.maker
            to = to or ([] if passphrase else list(last.recipients))
            passphrase, publish = passphrase or not to, publish or (last.published and not host)
            host = host or last.hosted
        if host or publish:
            _cloud(memory).pairing()
        secret = new_passphrase(_PASSPHRASE) if passphrase else None
        draft = memory.packs.draft(title, choice, to=to or (), passphrase=secret, maker=maker)
        _show_draft(draft, host=host or publish, publish=publish, err=as_json)
        _confirm("Make this pack?", yes)
        made, content = memory.packs.create(draft)
        _write(file, content)
        if host or publish:
            made = _cloud(memory).host(made, content, publish=publish)
    if as_json:
        print_json(_made_json(made, 0) | {"path": str(file)})
        return
    say(f"Wrote {file}: edition {made.edition}, with {counted(made.records, 'record')}.")
    if host or publish:
        say(f"Its readers can subscribe with: lapel pack subscribe {made.id}")


@app.command()
def add(
    file: Annotated[Path, typer.Argument(help="A pack that someone has given you.")],
    name: Name = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Add a pack, or a newer edition of one. It shows the signer and the contents first."""
    content = _read(file)
    with open_memory() as memory:
        offer, _ = _opened(lambda secret: memory.packs.open(content, name, secret))
        _show_offer(offer, err=as_json)
        _confirm("Add it?", yes)
        _show_added(memory.packs.add(offer), as_json)


@app.command("list")
def list_(yes: Yes = False, as_json: AsJson = False) -> None:
    """List the packs that you have added, and those that you have made."""
    with open_memory() as memory:
        added = memory.packs.all()
        made = [(each, memory.packs.gone_from(each)) for each in memory.packs.made()]
    if as_json:
        print_json(
            [*(e.to_json() | {"own": False} for e in added), *(_made_json(*e) for e in made)]
        )
        return
    _list_added(added)
    for each, gone in made:
        where = "published" if each.published else "hosted" if each.hosted else "not hosted"
        about = f"yours, edition {each.edition}, {counted(each.records, 'record')}, {where}"
        say(plain(each.title, "bold"), about + f", id {each.id}" * each.hosted)
        if gone:
            say(f"  {gone} of its memories have since been forgotten or made private.")
            say("  `lapel pack create --again` makes an edition without them.")
    if not (added or made):
        say("No packs yet: `lapel pack add` adds one, and `lapel pack create` makes one.")


@app.command()
def show(name: Title, as_json: AsJson = False) -> None:
    """List the records of a pack that you have added."""
    with open_memory() as memory:
        records = memory.packs.records(name)
    if as_json:
        print_json([each.to_json() for each in records])
    else:
        list_records(records)


@app.command()
def remove(name: Title, yes: Yes = False, as_json: AsJson = False) -> None:
    """Erase a pack that you have added, or what the hub keeps of one that you have made."""
    with open_memory() as memory:
        try:
            pack = memory.packs.named(name)
        except NotFoundError:
            made = memory.packs.made_as(name)
            _confirm(f"No later edition of {made.title} can be made. Remove it?", yes)
            memory.packs.drop_made(name)
            name, count = made.title, 0
        else:
            _confirm(f"Erase {pack.name}, with {counted(pack.records, 'record')}?", yes)
            name, count = memory.packs.remove(name).name, pack.records
    if as_json:
        print_json({"removed": name, "records": count})
    else:
        say(f"Removed {name}.")


@app.command()
def published(as_json: AsJson = False) -> None:
    """List the packs that their makers have published in your cloud."""
    with open_memory() as memory:
        listings = _cloud(memory).published()
    if as_json:
        print_json([each.model_dump() for each in listings])
        return
    for each in listings:
        by = f"by {each.maker}, " if each.maker else ""
        say(plain(each.id, "dim"), plain(each.title or "", "bold"), f"{by}edition {each.edition}")
        say(plain(f"  signer {each.signer}", "dim"))
    if not listings:
        say("Nobody has published a pack in this cloud.")


@app.command()
def subscribe(
    id: Annotated[str, typer.Argument(help="From its maker, or `lapel pack published`.")],
    name: Name = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Add a pack from your cloud. `lapel run` then fetches each new edition within an hour."""
    with open_memory() as memory:
        cloud = _cloud(memory)
        offer, secret = _opened(lambda secret: cloud.open(id, name, secret))
        _show_offer(offer, err=as_json)
        _confirm("Add it, and its later editions without asking?", yes)
        _show_added(cloud.subscribe(offer, secret), as_json)


@app.command()
def fetch(as_json: AsJson = False) -> None:
    """Fetch new editions of the packs that you subscribe to, now."""
    with open_memory() as memory:
        _cloud(memory).fetch_all()
        packs = [each for each in memory.packs.all() if each.subscription]
    if as_json:
        print_json([each.to_json() for each in packs])
    elif packs:
        _list_added(packs)
    else:
        say("You subscribe to no pack.")
    if any(each.subscription and each.subscription.problem for each in packs):
        raise typer.Exit(1)


@app.command()
def withdraw(title: Title, yes: Yes = False, as_json: AsJson = False) -> None:
    """Take your pack out of the cloud. It cannot recall a copy that someone has."""
    with open_memory() as memory:
        made = memory.packs.made_as(title)
        say(CANNOT_RECALL, err=as_json)
        _confirm(f"Withdraw {made.title}?", yes)
        _cloud(memory).withdraw(title)
    if as_json:
        print_json({"withdrawn": made.title})
    else:
        say(f"Withdrew {made.title}.")


def _cloud(memory: Memory) -> "CloudPacks":
    from lapel_edge.uplink.packs import CloudPacks  # httpx is slow to import

    return CloudPacks(memory)


def _confirm(question: str, yes: bool) -> None:
    if not (yes or at_a_terminal()):
        raise InputError("Nothing was changed: with no terminal to ask at, add --yes")
    if not (yes or typer.confirm(question, err=True)):
        raise InputError("Nothing was changed")


def _opened(open_with: Callable[[str | None], Offer]) -> tuple[Offer, str | None]:
    """With the passphrase, if it needed one."""
    try:
        return open_with(None), None
    except PassphraseNeededError as error:
        if not ((secret := os.environ.get(_PASSPHRASE)) or at_a_terminal()):
            raise InputError(f"{error}: put it in {_PASSPHRASE}") from None
    secret = secret or str(typer.prompt("The pack's passphrase", hide_input=True, err=True))
    return open_with(secret), secret


def _read(file: Path, most: int = MAX_FILE_BYTES + 1) -> bytes:
    try:
        with file.open("rb") as opened:
            return opened.read(most)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}") from None


def _check_target(file: Path) -> None:
    """An earlier edition may be overwritten, and no other file."""
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}")
    if file.exists() and not (file.is_file() and _read(file, len(AGE)) == AGE):
        raise InputError(f"{file} exists already, and is no pack: name another file")


def _write(file: Path, content: bytes) -> None:
    try:
        write_private(file, content)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}") from None


def _show_contents(records: Sequence[Record], lines: Sequence[str], err: bool) -> None:
    list_records(records, err=err)
    say("", err=err)
    for line in filter(None, lines):
        say(line, err=err)


def _show_draft(draft: Draft, *, host: bool, publish: bool, err: bool) -> None:
    records, left_out, last = draft.records, draft.chosen.others_left_out, draft.previous
    by = f" by {draft.maker}" if draft.maker else ""
    lines = [
        f"That is all that would leave: {counted(len(records), 'record')}, as edition "
        f"{draft.edition} of “{draft.title}”{by}.",
        f"Left out: {counted(left_out, 'record')} with other people's words. --others adds them."
        * bool(left_out),
        f"It can be read by: {', '.join(draft.recipients) or 'anyone with the passphrase'}.",
        "Your cloud will host it, and cannot read it." * host,
        "Its title and maker will be listed for every account in the cloud." * publish,
        "The cloud keeps the earlier edition: --host replaces it."
        * bool(last and last.hosted and not host),
        "A copy that someone has cannot be recalled.",
    ]
    _show_contents(records, lines, err)


def _show_offer(offer: Offer, *, err: bool) -> None:
    contents, old = offer.pack.contents, offer.replaces
    by = f", whose maker calls themselves {contents.maker}" if contents.maker else ""
    known = ", ".join(offer.same_signer)
    lines = [
        f"“{contents.title}”{by}: edition {contents.edition} of {contents.made:%Y-%m-%d}, "
        f"with {counted(len(contents.entries), 'record')}.",
        f"Signer: {offer.pack.signer}",
        f"The same signer made: {known}."
        if known
        else "This signer is new here. Compare it with what the maker's `lapel pack key` prints.",
        f"It replaces all of {old.name} (“{old.title}”, edition {old.edition})." if old else "",
    ]
    _show_contents(offer.records, lines, err)


def _show_added(pack: AddedPack, as_json: bool) -> None:
    if as_json:
        print_json(pack.to_json())
    else:
        say(f"Added {pack.name}. Search, `ask` and `context` now find it.")


def _list_added(packs: Sequence[AddedPack]) -> None:
    for each in packs:
        by = f"by {each.maker}, " if each.maker else ""
        about = f"{by}edition {each.edition}, {counted(each.records, 'record')}"
        say(plain(each.name, "bold"), about + ", subscribed" * bool(each.subscription))
        say(plain(f"  signer {each.signer}", "dim"))
        if each.subscription and each.subscription.problem:
            say(f"  {each.subscription.problem}.")


def _made_json(made: MadePack, gone: int) -> dict[str, object]:
    shown = {"id", "title", "maker", "edition", "made", "records", "hosted", "published"}
    values = made.model_dump(mode="json", include=shown)
    return values | {"name": made.title, "own": True, "gone": gone}
