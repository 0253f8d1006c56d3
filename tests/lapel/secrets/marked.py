"""Cases in which «guillemets» mark what must be masked. They are model-labelled."""

from functools import cache

from lapel.gate.learned import SecondOpinion
from lapel.gate.learned.tagger import load_tagger
from lapel.gate.secrets import Background, Line, canonical, find_secrets
from lapel.inputs import Origin
from lapel.models.embedder import load_embedder
from lapel.reasoning.local.languages import EDITIONS


@cache
def default_opinion():
    return SecondOpinion(load_embedder(EDITIONS[0].model))


def lines_of(*texts, origin=Origin.TYPED):
    """Turns by the wearer, but for those that start with "> ", which are someone else's."""
    return [
        Line(text.removeprefix("> "), "Ana" if text.startswith("> ") else "me", origin)
        for text in texts
    ]


def vault_of(**labels):
    return {canonical(value): label for value, label in labels.items()}.get


def assert_marked(*marked, origin=Origin.TYPED, known=None, recent=(), opinion=None, **options):
    """Checks that exactly the marked spans are found, and returns the findings."""
    lines = lines_of(*(text.replace("«", "").replace("»", "") for text in marked), origin=origin)
    background = Background(known, recent, is_common=load_tagger().knows)
    opinion = opinion or default_opinion()
    findings = find_secrets(lines, background=background, opinion=opinion, **options)
    texts = [line.text for line in lines]
    for found in reversed(findings):
        text = texts[found.line]
        texts[found.line] = (
            f"{text[: found.start]}«{text[found.start : found.end]}»{text[found.end :]}"
        )
    assert texts == [text.removeprefix("> ") for text in marked], f"{marked} gave {texts}"
    return findings
