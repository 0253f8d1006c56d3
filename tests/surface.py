"""The names, commands, routes and tools that the user docs show.

`python -m tests.surface` records additions. Each is a line of surface.txt: its name, what it takes
by position, a star, and what it takes by name. Whatever is optional has its default after an
equals sign.
"""

import inspect
import pkgutil
import re
import sys
import tempfile
from enum import Enum
from functools import cache
from pathlib import Path

import typer
from fastapi.routing import iter_route_contexts

from lapel import Answer, Hit, Memory, Person, Record, Revision
from lapel.chat import Reply
from lapel.memory.people import People
from lapel.privacy.vault import Vault
from lapel.sync.pairing import BrokerAddress
from lapel.types.calendar import Event
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.service import manager
from lapel_cloud.service.broker_startup import BrokerService
from lapel_edge.cli import app
from lapel_edge.ingest import Outcome
from lapel_edge.web import hub_app
from lapel_web.mcp.tools import TOOLS
from tests.support.manual import PAGES, blocks, mentions, shell_lines

LISTING = Path(__file__).with_name("surface.txt")
STAR = "*"

# What the docs have people import, with the members that they show.
IMPORTED = {
    "lapel.Document": "__init__",
    "lapel.InputError": "",
    "lapel.LapelError": "",
    "lapel.Memory": """
        add add_document ask brief commitments complete consolidate context core digest edit
        edit_commitment events forget get
        graph history make_not_private make_private move_to_vault note open page people recap
        records restore search see set_name thumbnail tree unmask vault vault_entries""",
    "lapel.Sighting": "__init__",
    "lapel.Turn": "__init__",
    "lapel.chat.Chat": "__init__ send",
    "lapel.exports.export": "",
    "lapel.exports.import_export": "",
    "lapel.memfail.MemFailAdapter": """
        __init__ finalize_conversation get_all_memories get_memories retrieve_memories
        store_conversation update_memory""",
    "lapel.models.residency.unload_idle": "",
    "lapel.revising.relabel": "",
    "lapel_bridge.Audio": "__init__",
    "lapel_bridge.Frame": "__init__",
    "lapel_bridge.OmiLink": "__init__ close receive",
    "lapel_edge.devices.Device": "__init__ captures_live notice run scan stores_capture",
    "lapel_edge.devices.DeviceError": "",
    "lapel_edge.devices.Feed": """
        collected commit connected mark missed muted now put put_recorded recall recovered report
        save stopping toggle_mute wait""",
    "lapel_edge.devices.Found": "__init__",
    "lapel_edge.devices.reading.relay": "",
    "lapel_edge.ingest.ingest": "",
    "lapel_edge.media.files.read_file": "",
    "lapel_web.Account": "__init__",
    "lapel_web.Logins": "",
    "lapel_web.create_app": "",
    "lapel_web.logins.Bearer": "",
    "lapel_web.rest.inputs.body": "",
}
# What those hand out. The docs show its members, but not where its class lives.
RETURNED = {
    Answer: "found sources text",
    Event: "all_day end people place record start title",
    Hit: "score why",
    Outcome: "at error path records",
    People: "all get merge records rename split",
    Person: "could_be id label name names roles",
    Record: """
        at author conversation id kind outdated private refs sources speaker text valid_from
        valid_until version""",
    Reply: "action found sources text",
    Revision: "at author operation reason source text",
    Vault: "correct reveal",
}

_TAKES, _AND = " <- ", "; "
_NONE_GIVEN = inspect.Parameter.empty
_MEM0 = re.compile(r"/v\d/(?!\{rest)")  # what Mem0's client calls; the rest are only refused


_INTERNALS = r"(?s)\A# Development\n.*?(?=## Adding a device)"


@cache
def shown():
    """The code in the user docs: their code spans and examples."""
    return [
        code
        for page in PAGES
        for code in (*mentions(page, _INTERNALS), *blocks(page, "python"), *shell_lines(page))
    ]


@cache
def shown_words():
    """Less `clock`, which the docs show as a module and not as the keyword of `Memory.open`."""
    return set(re.findall(r"\w+", " ".join(shown()))) - {"clock"}


def current(memory, directory):
    """What each name takes."""
    brokerage = BrokerService(directory, None, None)
    cloud = manager._web_app(brokerage, BrokerAddress(mqtt_port=1), None, 0)
    return dict(
        [
            *_library(),
            *_commands(typer.main.get_command(app), "command lapel"),
            *_routes("hub", hub_app(memory, None, lambda: True)),
            *_routes("cloud", cloud),
            *_tools(),
        ]
    )


def recorded():
    lines = [line.partition(_TAKES) for line in LISTING.read_text("utf-8").splitlines()]
    return {name: taken.split(_AND) if taken else [] for name, _, taken in lines}


def breaks(before, now):
    """Whatever would stop a program that was written for `before`."""
    return [
        f"{_line(name, taken)} "
        + (f"is now {_line(name, now[name])}" if name in now else "is gone")
        for name, taken in before.items()
        if name not in now or not _still_takes(taken, now[name])
    ]


def _still_takes(before, now):
    placed = before[: before.index(STAR)] if STAR in before else before
    kept = all(any(_is(part, each) for each in now) for part in before if part != STAR)
    in_place = len(now) >= len(placed) and all(map(_is, placed, now))
    added = [part for part in now if part != STAR and part not in before]
    return kept and in_place and all("=" in part for part in added)


def _is(before, now):
    """What was required may become optional."""
    return before in (now, now.partition("=")[0])


def _line(name, taken):
    return name + (_TAKES + _AND.join(taken) if taken else "")


def _part(name, default=_NONE_GIVEN):
    if default is _NONE_GIVEN:
        return name
    default = default.value if isinstance(default, Enum) else default
    is_plain = default is None or isinstance(default, str | int | float)
    return f"{name}={default!r}" if is_plain else f"{name}=..."


def _parts(placed, named):
    return [*placed, *([STAR, *sorted(named)] if named else [])]


def _library():
    for name, members in IMPORTED.items():
        yield from _members(f"python {name}", pkgutil.resolve_name(name), members.split())
    for cls, members in RETURNED.items():
        yield from _members(f"python {cls.__name__}", cls, members.split())


def _members(name, value, members):
    yield name, _signature(value) if inspect.isroutine(value) or "__init__" in members else []
    for base in getattr(value, "__mro__", ())[1:]:
        if issubclass(base, Exception):
            yield f"{name} is a {base.__name__}", []
    for member in members:
        if member in getattr(value, "__dataclass_fields__", ()):
            yield f"{name}.{member}", []
        elif member != "__init__":
            found = getattr(value, member)
            yield f"{name}.{member}", _signature(found) if callable(found) else []


def _signature(function):
    """Without the optional keywords that the docs do not name."""
    placed, named = [], []
    for each in inspect.signature(function).parameters.values():
        if each.kind is not each.KEYWORD_ONLY:
            placed += [] if each.name == "self" else [_part(each.name, each.default)]
        elif each.default is _NONE_GIVEN or each.name in shown_words():
            named.append(_part(each.name, each.default))
    return _parts(placed, named)


def _commands(command, name):
    placed, named = [], []
    for each in command.params:
        default = _NONE_GIVEN if each.required else each.default
        if each.param_type_name == "argument":
            placed.append(_part(each.name.upper(), default))
        else:
            named += [_part(flag, default) for flag in (*each.opts, *each.secondary_opts)]
    yield name, _parts(placed, named)
    for child in sorted(command.list_commands(None)) if hasattr(command, "commands") else ():
        yield from _commands(command.get_command(None, child), f"{name} {child}")


def _routes(side, web):
    """With the query parameters of those that the OpenAPI document describes."""
    described = web.openapi()["paths"]
    for route in sorted(iter_route_contexts(web.routes), key=lambda route: route.path):
        for method in sorted(route.methods or ()):
            if not _is_shown(method, route.path_format):
                continue
            operation = described.get(route.path_format, {}).get(method.lower(), {})
            named = [
                _part(
                    each["name"], _NONE_GIVEN if each["required"] else each["schema"].get("default")
                )
                for each in operation.get("parameters", ())
                if each["in"] == "query"
            ]
            yield f"{side} {method} {route.path_format}", _parts([], named)


def _is_shown(method, path):
    """The docs give a REST route with or without its prefix, and a page as a bare path."""
    addresses = {code.partition("?")[0] for code in shown()}
    if path.startswith("/api/v1/"):
        paths = (path, path.removeprefix("/api/v1"))
        return any({each, f"{method} {each}"} & addresses for each in paths)
    return (
        _MEM0.match(path)
        or path in ("/mcp", "/openapi.json")
        or (method == "GET" and path in addresses)
    )


def _tools():
    for name, tool in sorted(TOOLS.items()):
        named = [
            _part(key, _NONE_GIVEN if field.is_required() else field.default)
            for key, field in tool.model_fields.items()
        ]
        yield f"mcp {name}", _parts([], named)


def main():
    with (
        tempfile.TemporaryDirectory() as scratch,
        Memory.open(Path(scratch, "hub")) as memory,
        Directory(Path(scratch, "cloud")) as directory,
    ):
        now = current(memory, directory)
    if broken := breaks(recorded(), now):
        advice = f"Nothing was recorded. To break these on purpose, delete their lines in {LISTING}"
        sys.exit("\n".join([*broken, advice]))
    LISTING.write_text("".join(f"{_line(*each)}\n" for each in now.items()), "utf-8")


if __name__ == "__main__":
    main()
