"""Answers that quote the best evidence, or say that there is none."""

from lapel.kinds import Kind
from lapel.records import Answer, Hit

_ENOUGH = 0.5
UNKNOWN_ANSWER = "I don't know."


def answer(hits: list[Hit]) -> Answer:
    if not hits or hits[0].score < _ENOUGH:
        return Answer(False, UNKNOWN_ANSWER, [])
    best = hits[0]
    for hit in hits[:3]:
        if hit.kind is Kind.VAULT and (hit is best or f"[vault: {hit.text}]" in best.text):
            how = f"The {hit.text} is in the vault. To see it: lapel vault reveal {hit.id}"
            return Answer(True, how, [hit])
    return Answer(True, best.text, [best])
