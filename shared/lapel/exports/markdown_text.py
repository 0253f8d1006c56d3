"""Escaping text so that Markdown does not read it as markup, and naming the files."""

import re
import unicodedata

_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")
# Beyond CommonMark: Obsidian's tags, block ids, maths, comments and highlights, Dataview's
# fields, and addresses, which would turn into links.
_MARKUP = re.compile(
    r"[\\`*_\[\]#|~$^&>@]|%(?=%)|(?<=%)%|=(?==)|(?<==)=|:(?=[^\s\d])|(?<=www)\.|^[-+=:]"
    r"|(?<=\d)[.)](?=\s|$)",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"\d+$")
_IN_NAMES = frozenset(" '\u2019,()+-")
_RESERVED = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[\d¹²³])", re.IGNORECASE)
_LONGEST_NAME = 100  # bytes, which leaves room for the folders within Windows' 260 characters


def escaped(text: str, indent: str = "") -> str:
    """Text that renders as it is. Its later lines are indented to stay in a list item."""
    lines = (" ".join(line.split()) for line in _CONTROLS.sub(" ", text).splitlines())
    safe = (_MARKUP.sub(_backslash, line).replace("<", "&lt;") for line in lines if line)
    return f"  \n{indent}".join(safe)


def inline(text: str) -> str:
    return escaped(" ".join(text.split()))


def plain_name(title: str) -> str:
    """Valid as a file's name on Windows, macOS and Linux, and inside a wikilink or a property."""
    kept = (
        each if each in _IN_NAMES or unicodedata.category(each)[0] in "LMN" else " "
        for each in unicodedata.normalize("NFC", title)
    )
    whole = " ".join("".join(kept).split()).encode()
    name = whole[:_LONGEST_NAME].decode(errors="ignore").strip() or "Untitled"
    return f"{name} (note)" if _RESERVED.fullmatch(name) else name


class Paths:
    """Hands out paths that are unique even if case and the composition of accents are ignored."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def unique(self, folder: str, title: str) -> str:
        path = wanted = f"{folder}/{plain_name(title)}".removeprefix("/")
        while _folded(path) in self._uses:
            self._uses[_folded(wanted)] += 1
            path = f"{wanted} ({self._uses[_folded(wanted)]})"
        self._uses[_folded(path)] = 1
        return path


def front_matter(**properties: object) -> str:
    """Text values must be `plain_name`s: Obsidian finds links in properties too."""
    import yaml

    given = {name: value for name, value in properties.items() if value}
    return f"---\n{yaml.safe_dump(given, allow_unicode=True, sort_keys=False, width=1000)}---\n"


def fenced(text: str) -> str:
    """A block that can be copied character for character."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}\n"


def _backslash(found: re.Match[str]) -> str:
    """Escape a match, but a `.` or `)` after a number only where it would begin a list."""
    ends_a_sentence = found[0] in ".)" and found.string[found.start() - 1].isdigit()
    if ends_a_sentence and not _NUMBERED.match(found.string, 0, found.start()):
        return found[0]
    return f"\\{found[0]}"


def _folded(path: str) -> str:
    return unicodedata.normalize("NFKD", path.upper().casefold())
