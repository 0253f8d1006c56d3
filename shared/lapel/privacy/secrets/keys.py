"""Secrets that machines make, which show by their form: keys, tokens and credentials in links."""

import re
from collections.abc import Iterator
from itertools import pairwise

from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.types.secret_labels import Finding, Label

# Every pattern starts at a literal or at the edge of a word, so none can go quadratic.
_KEY_BLOCK = re.compile(
    r"-{3,5} ?BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-{3,5}"
    r"(?:\s{0,9}(?:[A-Za-z-]{4,12}: [^\n]{1,80}|(?:\\n|[A-Za-z0-9+/=]){16,}+))*+"
    r"(?:[\sA-Za-z0-9+/=\\]{0,200}-{3,5} ?END [A-Z ]{0,40}-{3,5})?"
)
_PREFIXED = re.compile(
    r"(?<![\w-])(?:"
    r"(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|hf_|npm_|pypi-|shpat_|whsec_"
    r"|dop_v1_|gsk_|SG\.|ya29\.|eyJ)(?=[\w.-]{0,40}[\dA-Z])[\w.-]{9,}[\w=]"
    r"|(?:AKIA|ASIA)[A-Z0-9]{12,}|AIza[\w-]{20,})",
    re.ASCII,
)
_IN_LINK = re.compile(r"://[^\s:/@]{0,64}:([^\s/]{1,128})@[\w\[]")
_ASSIGNED = re.compile(
    r"(?<![\w.-])([\w.-]{2,64}+)[\"']? {0,3}(=>?|:) {0,3}(?:\"([^\"\n]{1,512})\"|'([^'\n]{1,512})'"
    r"|(?=([^\s\"'&]{1,512}+)))",
    re.ASCII,
)
_SECRET_NAME = re.compile(
    r"(?:(?P<password>passw(?:or)?d|passphrase|(?<![a-z])(?:pass|pwd?))"
    r"|(?:api|access|secret|private|auth|app|license|[_-])key(?:_id)?|token|secret|credentials?)$"
)
_STAND_IN = re.compile(
    r"(?i)[$<{\[%(*.]|x{3}|your|none$|null$|true$|false$|str$|string$|os\.|env|process\.|\w+[(\[]"
)
_OPAQUE = re.compile(r"(?<![\w+/=.:%?&#@-])[A-Za-z0-9+/_-]{24,}+={0,2}(?![\w@]|\.\w)", re.ASCII)


def find_keys(line: ParsedLine) -> Iterator[Finding]:
    text = line.text

    def found(match: re.Match[str], group: int, label: Label) -> Finding:
        return Finding(line.index, *match.span(group), label, match[group])

    for match in _KEY_BLOCK.finditer(text):
        yield found(match, 0, Label.PRIVATE_KEY)
    for match in _IN_LINK.finditer(text):
        if not _STAND_IN.match(match[1]):
            yield found(match, 1, Label.PASSWORD)
    for match in _PREFIXED.finditer(text):
        yield found(match, 0, Label.API_KEY)
    for match in _ASSIGNED.finditer(text):
        group = match.lastindex or 0
        if label := _assigned_label(match[1], match[2], match[group], quoted=group < 5):
            start = match.start(group)
            value = match[group] if group < 5 else match[group].rstrip(".,;)")
            yield Finding(line.index, start, start + len(value), label, value)
    for match in _OPAQUE.finditer(text):
        if _looks_random(match[0]):
            yield found(match, 0, Label.API_KEY)


def _assigned_label(name: str, sign: str, value: str, *, quoted: bool) -> Label | None:
    """For settings such as `DB_PASSWORD=…`. Prose such as "Password: …" is read as a cue."""
    kind = _SECRET_NAME.search(name.lower())
    if kind is None or _STAND_IN.match(value) or "[vault:" in value or len(value.strip(".,;)")) < 4:
        return None
    is_setting = sign != ":" or "_" in name or (quoted and " " not in value)
    if not is_setting:
        return None
    if kind["password"]:
        return Label.PASSWORD
    return Label.API_KEY if len(value) >= 8 or name.isupper() else None


def _looks_random(text: str) -> bool:
    """Names and paths change between digits, capitals and small letters far less often."""
    kinds = [0 if c.isdigit() else 1 if c.isupper() else 2 for c in text if c.isalnum()]
    changes = sum(earlier != later for earlier, later in pairwise(kinds))
    return len(set(kinds)) == 3 and changes >= 0.45 * len(text)
