"""Trying each part of the hub, and saying how to mend the ones that fail."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial

import typer

from lapel import Kind, LapelError, Memory, Record, StoreError
from lapel.inputs import ME
from lapel.kinds import Episode, EventType
from lapel.reasoning.reading import Scene
from lapel.settings import LlmSettings
from lapel_edge.cli.options import AsJson, open_memory
from lapel_edge.cli.output import counted, plain, print_json, say

app = typer.Typer()

_SAMPLE = "My sister Ana lives in Porto."


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    ok: bool
    detail: str


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the store, the text model and the LLM. Exits with 1 if one of them fails."""
    with open_memory() as memory:
        checks = [_run(name, partial(check, memory)) for name, check in _CHECKS.items()]
    if as_json:
        print_json([asdict(check) for check in checks])
    else:
        for check in checks:
            mark = plain("ok    ", "green") if check.ok else plain("failed", "red")
            say(mark, f"{check.name}: {check.detail}")
    if not all(check.ok for check in checks):
        raise typer.Exit(1)


def describe_reach(llm: LlmSettings) -> str:
    if not llm.remote:
        return (
            f"local ({'on loopback' if llm.on_loopback else 'trusted'}); it reads private records"
        )
    return f"remote; it {'reads' if llm.share_private else 'is not shown'} private records"


def _run(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, True, check())
    except LapelError as error:
        return Check(name, False, str(error))


def _store(memory: Memory) -> str:
    if memory.store.database.value("PRAGMA quick_check") != "ok":
        raise StoreError("it is damaged: copy the hub's folder before you do anything else")
    return f"the key opens it, and its {counted(sum(memory.counts().values()), 'record')} are whole"


def _text_model(memory: Memory) -> str:
    memory.writer.gate.judge([_sample(memory)])
    memory.search(_SAMPLE)
    return f"{memory.store.vector_model} runs"


def _llm(memory: Memory) -> str:
    from lapel.reasoning.llm.facts import extract_facts

    refiner, settings = memory.writer.refiner, memory.settings.llm
    if refiner is None:
        return "none is set, so the local reasoner works alone"
    reach = f"{settings.url} counts as {describe_reach(settings)}"
    try:
        claims = extract_facts(refiner.llm, Scene([_sample(memory)]), core=False)
    except LapelError as error:
        raise LapelError(f"{error}. {reach}") from None
    found = "found its fact" if claims else "found no fact that the guards accept: a weak model?"
    return f"{reach}. Given a sample sentence, it {found}"


def _sample(memory: Memory) -> Record:
    fields, now = Episode(EventType.UTTERANCE), memory.store.clock()
    return Record(kind=Kind.EPISODIC, text=_SAMPLE, fields=fields, at=now, speaker=ME)


_CHECKS = {"store": _store, "text model": _text_model, "LLM": _llm}
