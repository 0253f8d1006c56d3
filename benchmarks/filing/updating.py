"""A real change must retire the old fact. A compatible fact must retire nothing."""

from collections.abc import Iterator
from datetime import timedelta

from benchmarks.filing.scores import Measure, Result
from benchmarks.filing.scripts import MARKED, START, fresh_memory, load, play
from lapel import Memory
from lapel.types.records import Record

RETIRED = Measure("Real changes that retire the old fact", "at least 85%")
WRONGLY_RETIRED = Measure("Compatible facts wrongly retired", "none", counts_faults=True)
AT_RISK = Measure("Compatible pairs with a first fact to lose")
_WHEN = {"old": START - timedelta(days=30), "new": START}


def score_changes(language: str, limit: int | None) -> Iterator[Result]:
    tables = load(language, "updates")
    cases = [(pair, ("old", "new")) for pair in tables.get("changes", [])]
    cases += [(pair, ("new", "old")) for pair in tables.get("changes_in_reverse", [])]
    for (old, new), order in cases[:limit]:
        scripts = {"old": old, "new": new}
        with fresh_memory(language) as memory:
            for name in order:
                play(memory, scripts[name], _WHEN[name], name)
            before, after = _stating(memory, old, "old"), _stating(memory, new, "new")
        retired = bool(before) and all(fact.outdated for fact in before)
        current = any(not fact.outdated for fact in after)
        yield Result(RETIRED, retired and current, " || ".join(scripts[name] for name in order))


def score_compatible(language: str, limit: int | None) -> Iterator[Result]:
    for old, new in load(language, "updates").get("compatible", [])[:limit]:
        with fresh_memory(language) as memory:
            play(memory, old, _WHEN["old"], "old")
            first = {fact.id for fact in _facts(memory) if not fact.outdated}
            play(memory, new, _WHEN["new"], "new")
            facts = _facts(memory)
        # A fact about the past may arrive as history; one that was replaced has been retired.
        kept = first <= {fact.id for fact in facts if not fact.outdated}
        replaced = any(fact.replaced_by and not fact.ended for fact in facts)
        yield Result(WRONGLY_RETIRED, kept and not replaced, f"{old} || {new}")
        yield Result(AT_RISK, bool(first), old)


def _facts(memory: Memory) -> list[Record]:
    return memory.records("core", outdated=True) + memory.records("semantic", outdated=True)


def _stating(memory: Memory, script: str, name: str) -> list[Record]:
    """The facts that rest on a script's turn and hold its marked word."""
    (word,) = MARKED.findall(script)
    return [
        fact
        for fact in _facts(memory)
        if word.casefold() in fact.text.casefold() and any(r.startswith(name) for r in fact.refs)
    ]
