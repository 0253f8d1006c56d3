"""Masks secrets in the text of QR codes, which their format identifies whatever the value is."""

import re
from dataclasses import replace

from lapel.privacy.masks import Caught, Masked, mask_secrets
from lapel.privacy.secrets import Background, Finding, Label, Line, RecentSecret, canonical

_VALUE = r"(?:\\.|[^\\;\n])"
_WIFI = re.compile(r"\bWIFI:([A-Z]\w{0,2}:.*)", re.IGNORECASE)
_FIELD = re.compile(rf"(\w+):({_VALUE}*)")
_AUTHENTICATOR = re.compile(r"\botpauth(?:-migration)?://.+", re.IGNORECASE)


def mask_frame(line: Line, background: Background) -> Masked:
    """Masks a frame's QR codes and then its other text, where their values may be printed too."""
    caught: list[Caught] = []

    def taken(match: re.Match[str], label: Label, value: str) -> str:
        caught.append(Caught(Finding(0, *match.span(), label, value), match[0], None))
        return label.placeholder

    def network(match: re.Match[str]) -> str:
        fields = {k.upper(): re.sub(r"\\(.)", r"\1", v) for k, v in _FIELD.findall(match[1])}
        name, password = f"network {fields.get('S', '')}", fields.get("P")
        return f"{name}, {taken(match, Label.WIFI_PASSWORD, password)}" if password else name

    def also_known(value: str) -> Label | None:
        return held.get(value) or (background.known(value) if background.known else None)

    text = _WIFI.sub(network, line.text)
    text = _AUTHENTICATOR.sub(lambda match: taken(match, Label.ONE_TIME_CODE, match[0]), text)
    held = {canonical(each.finding.value): each.finding.label for each in caught}
    given = [RecentSecret(each.finding.label, each.finding.value) for each in caught]
    knowing = replace(background, known=also_known, recent=given) if held else background
    (rest,) = mask_secrets([Line(text, line.speaker, line.origin)], 0, knowing)
    return Masked(rest.text, [*caught, *rest.caught])
