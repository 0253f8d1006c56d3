"""Reading and changing settings."""

import json
from typing import Annotated

import typer

from lapel import InputError
from lapel.settings import Settings, default_home
from lapel.writer import LLM_API_KEY
from lapel_edge.cli.options import AsJson, open_memory, secret_input
from lapel_edge.cli.output import print_json, show_pairs, show_record

app = typer.Typer(help="Show and change settings.", no_args_is_help=True)

Key = Annotated[str, typer.Argument(help="A setting, such as llm.url; `config show` lists them.")]
_API_KEY, _NAME = "llm.api_key", "name"


@app.command()
def show(as_json: AsJson = False) -> None:
    """Show every setting."""
    values = Settings.load(default_home()).flat()
    if as_json:
        print_json(values)
    else:
        show_pairs([(key, json.dumps(value, ensure_ascii=False)) for key, value in values.items()])


@app.command("set")
def set_(
    key: Key,
    value: Annotated[str | None, typer.Argument(help="Asked for, if left out.")] = None,
    as_json: AsJson = False,
) -> None:
    """Change a setting. name and llm.api_key go into the encrypted store, not the file."""
    _change(key, secret_input(value), as_json)


@app.command()
def unset(key: Key, as_json: AsJson = False) -> None:
    """Restore a setting's default."""
    _change(key, None, as_json)


def _change(key: str, value: str | None, as_json: bool) -> None:
    if key == _NAME:
        if value is None:
            raise InputError("To drop a name, unmask it: see `lapel list --kind core --outdated`")
        with open_memory() as memory:
            show_record(memory.set_name(value), as_json)
        return
    if key == _API_KEY:
        if value and not (value.isascii() and value.isprintable()):
            raise InputError("That is no API key: it has characters other than plain ASCII")
        with open_memory() as memory:
            memory.store.set_meta(LLM_API_KEY, (value or "").strip())
    else:
        home = default_home()
        Settings.load_changed({key: value}, home).save(home)
    show(as_json)
