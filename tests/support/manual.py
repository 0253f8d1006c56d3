"""The manual's examples, and the `lapel` commands in them."""

import re
import shlex
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
_START = re.compile(r"(?:^|\$ |\$\(|&& |\| |sudo |exec \w+ |bin/|^[A-Z_]+=\S+ )lapel (?=[a-z-])")


def blocks(page, *languages):
    found = _BLOCK.findall(page.read_text("utf-8"))
    return [textwrap.dedent(code) for language, code in found if language in languages]


def shell_lines(page):
    lines = "".join(blocks(page, "sh", "bash")).replace("\\\n", " ").splitlines()
    return lines + re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE)


def mentions(page, without=""):
    """The code spans of the prose, which may leave out a command's arguments."""
    prose = _BLOCK.sub("", re.sub(without, "", page.read_text("utf-8")))
    spans = re.findall(r"`([^`]+)`", prose)
    return [" ".join(re.sub(r"[][]", " ", span).split()) for span in spans]


def commands_in(line):
    """The arguments of each `lapel` in a line of shell."""
    line = line.replace('"$(which lapel)"', "lapel")
    for start in _START.finditer(line):
        rest = line[start.end() :]
        lexer = shlex.shlex(
            rest.partition(")")[0] if start[0].startswith("$(") else rest,
            posix=True,
            punctuation_chars="&|;<>",
        )
        lexer.whitespace_split = True
        words = []
        for word in lexer:
            if not word.strip("&|;<>"):
                break
            words.append(word)
        yield words
