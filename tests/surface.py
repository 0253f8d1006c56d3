"""The public names, commands, routes and tools. `python -m tests.surface` records additions.

Each is a line of surface.txt: its name, what it takes by position, a star, and what it takes by
name. Whatever is optional has its default after an equals sign.
"""

import inspect
import sys
import tempfile
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path

import typer
from fastapi.routing import iter_route_contexts

import lapel
from lapel import Memory, exports
from lapel.chat import Chat
from lapel.privacy.vault import Vault
from lapel.sync.pairing import BrokerAddress
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.service import manager
from lapel_cloud.service.broker_startup import BrokerService
from lapel_edge.cli import app
from lapel_edge.web import hub_app
from lapel_web.mcp.tools import TOOLS

LISTING = Path(__file__).with_name("surface.txt")
STAR = "*"

_TAKES, _AND = " <- ", "; "
_NONE_GIVEN = inspect.Parameter.empty
_FOR_THE_GATE = [(Vault, name) for name in ("given_in", "keep", "known")]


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
    for module in (lapel, exports):
        for name in module.__all__:
            yield from _members(f"python {module.__name__}.{name}", getattr(module, name))
    for each in (Vault, Chat):
        yield from _members(f"python {each.__name__}", each)


def _members(name, value):
    if not inspect.isclass(value):
        yield name, _signature(value) if callable(value) else []
    elif issubclass(value, Exception):
        ours = [base for base in value.__mro__[1:] if base not in (BaseException, object)]
        yield from ((f"{name} is a {base.__name__}", []) for base in ours)
    elif issubclass(value, Enum):
        yield from ((f"{name}.{each.name} is {each.value!r}", []) for each in value)
    else:
        # These are handed out, and their constructors are for the engine alone.
        yield name, [] if value in (Memory, Vault) else _signature(value)
        known = {field.name for field in fields(value)} if is_dataclass(value) else set()
        for member in sorted(set(dir(value)) - known):
            if not member.startswith("_") and (value, member) not in _FOR_THE_GATE:
                yield from _members(f"{name}.{member}", getattr(value, member))


def _signature(function):
    placed, named = [], []
    for each in inspect.signature(function).parameters.values():
        if each.name != "self":
            (named if each.kind is each.KEYWORD_ONLY else placed).append(
                _part(each.name, each.default)
            )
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
            operation = described.get(route.path_format, {}).get(method.lower(), {})
            named = [
                _part(
                    each["name"], _NONE_GIVEN if each["required"] else each["schema"].get("default")
                )
                for each in operation.get("parameters", ())
                if each["in"] == "query"
            ]
            yield f"{side} {method} {route.path_format}", _parts([], named)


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
