"""Cases in which «guillemets» mark what must be masked. They are model-labelled."""

import re

from lapel.privacy.secrets import Background, Line, canonical, find_secrets
from lapel.privacy.tagger.network import load_tagger
from lapel.types.inputs import Origin


def lines_of(*texts, origin=Origin.TYPED):
    """Turns by the wearer, but for those that start with "> ", which are someone else's."""
    return [
        Line(text.removeprefix("> "), "Ana" if text.startswith("> ") else "me", origin)
        for text in texts
    ]


def vault_of(**labels):
    return {canonical(value): label for value, label in labels.items()}.get


def assert_marked(*marked, origin=Origin.TYPED, known=None, recent=(), **options):
    """Checks that exactly the marked spans are found, and returns the findings."""
    lines = lines_of(*(text.replace("«", "").replace("»", "") for text in marked), origin=origin)
    background = Background(known, recent, is_common=load_tagger().knows)
    findings = find_secrets(lines, background=background, **options)
    texts = [line.text for line in lines]
    for found in reversed(findings):
        text = texts[found.line]
        texts[found.line] = (
            f"{text[: found.start]}«{text[found.start : found.end]}»{text[found.end :]}"
        )
    assert texts == [text.removeprefix("> ") for text in marked], f"{marked} gave {texts}"
    return findings


def is_covered(case, opinion):
    """Whether the marked spans of a heard case are masked; with none, whether nothing is."""
    marked = case.split(" | ")
    lines = lines_of(*(re.sub("[«»]", "", text) for text in marked), origin=Origin.HEARD)
    findings = find_secrets(lines, opinion=opinion)
    spans = [(n, s) for n, text in enumerate(marked) for s in re.findall("«(.*?)»", text)]
    masked = [(found.line, lines[found.line].text[found.start : found.end]) for found in findings]
    covered = all(any(n == line and s in text for line, text in masked) for n, s in spans)
    return covered if spans else not findings
