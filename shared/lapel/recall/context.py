"""Active retrieval: the memories that bear on a topic, tagged for a prompt."""

from collections.abc import Iterable

from lapel.gate.prompts import for_prompt, may_reach_a_prompt
from lapel.kinds import Block, Kind
from lapel.managers.core import block_facts
from lapel.recall.search import Searcher
from lapel.records import Record
from lapel.store import Selection, Store

_PER_KIND = 10


def context(store: Store, searcher: Searcher, topic: str, private: bool) -> str:
    sections = []
    for kind in Kind:
        records: list[Record]
        if kind is Kind.CORE:
            records = [fact for block in Block if private for fact in block_facts(store, block)]
        else:
            hits = searcher.search(topic, Selection(kinds=[kind], private=private), _PER_KIND)
            records = [hit for hit in hits if may_reach_a_prompt(hit)]
        if records:
            sections.append(_tagged(kind, records))
    return "\n".join(sections)


def _tagged(kind: Kind, records: Iterable[Record]) -> str:
    lines = (f"- {each.at:%Y-%m-%d %H:%M} {each.speaker}: {each.text}" for each in records)
    body = "\n".join(map(for_prompt, lines))
    return f"<{kind}_memory>\n{body}\n</{kind}_memory>"
