"""Cases in which «guillemets» mark what must be masked. They are model-labelled."""

from lapel.gate.secrets import Line, canonical, find_secrets
from lapel.inputs import Origin


def lines_of(*texts, origin=Origin.TYPED):
    """Turns by the wearer, but for those that start with "> ", which are someone else's."""
    return [
        Line(text.removeprefix("> "), "Ana" if text.startswith("> ") else "me", origin)
        for text in texts
    ]


def vault_of(**labels):
    return {canonical(value): label for value, label in labels.items()}.get


def assert_marked(*marked, origin=Origin.TYPED, **options):
    """Checks that exactly the marked spans are found, and returns the findings."""
    lines = lines_of(*(text.replace("«", "").replace("»", "") for text in marked), origin=origin)
    findings = find_secrets(lines, **options)
    texts = [line.text for line in lines]
    for found in reversed(findings):
        text = texts[found.line]
        texts[found.line] = (
            f"{text[: found.start]}«{text[found.start : found.end]}»{text[found.end :]}"
        )
    assert texts == [text.removeprefix("> ") for text in marked]
    return findings
