"""Reading and changing settings."""

import json
from contextlib import suppress
from typing import Annotated

import typer

from lapel import InputError, LapelError
from lapel.settings import Settings, default_home
from lapel.store.home import store_exists
from lapel_edge.cli.options import AsJson, at_a_terminal, open_memory, secret_input
from lapel_edge.cli.output import print_json, say, show_pairs, show_record

app = typer.Typer(help="Show and change settings.", no_args_is_help=True)

Key = Annotated[str, typer.Argument(help="A setting, such as llm.url; `config show` lists them.")]
_API_KEY, _LLM_URL, _NAME = "llm.api_key", "llm.url", "name"
_OF_AUDIO = ("hearing", "hearing.keep_audio_days")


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
            memory.filing.set_llm_key((value or "").strip())
    else:
        home = default_home()
        changed = Settings.load_changed({key: value}, home)
        if key == _LLM_URL:
            changed = Settings.load_changed({key: value, **_trust_in(changed, as_json)}, home)
        changed.save(home)
        if key in _OF_AUDIO and store_exists(home):
            _drop_expired_audio()
    show(as_json)


def _drop_expired_audio() -> None:
    try:
        with open_memory() as memory:
            memory.audio.drop_expired()
    except LapelError as error:
        say(f"Audio that is past its days is erased when the store next opens. {error}", err=True)


def _trust_in(changed: Settings, as_json: bool) -> dict[str, str | None]:
    """The changes to `llm.trusted` and `llm.share_private` that go with a new `llm.url`.

    Trust in one endpoint does not pass to the next.
    """
    question = (
        f"May {changed.llm.url} read your private memories? Say no unless the model runs on a "
        "machine of yours: a proxy, or Ollama with a :cloud model, passes them on"
    )
    if changed.llm.url and at_a_terminal() and not as_json:
        trusted = typer.confirm(question, err=True)
        return {"llm.trusted": "true" if trusted else None, "llm.share_private": None}
    with suppress(LapelError):  # this change may be the one that mends the file
        if Settings.load(default_home()).llm.url in (None, changed.llm.url):
            return {}
    return {"llm.trusted": None, "llm.share_private": None}
