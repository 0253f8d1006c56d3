import re

import pytest

from lapel_cloud.accounts.directory import Directory
from tests import surface


def test_the_public_surface_is_as_recorded(memory, tmp_path):
    with Directory(tmp_path / "cloud") as directory:
        before, now = surface.recorded(), surface.current(memory, directory)
    assert surface.breaks(before, now) == [], "people's programs rely on these: keep them working"
    added = [name for name in now if now[name] != before.get(name)]
    assert added == [], "record these with `python -m tests.surface`"


def test_the_guarded_python_names_are_those_that_the_docs_show():
    guarded = " ".join([*surface.IMPORTED.values(), *surface.RETURNED.values()])
    assert set(guarded.split()) - surface.shown_words() == set(), "document these, or unlist them"

    code = "\n".join(surface.shown())
    named = {
        f"{module}.{name}"
        for module, names in re.findall(r"(?m)^from (lapel[\w.]*) import (.*)", code)
        for name in names.split(", ")
    }
    named |= set(re.findall(r"(?m)^lapel\w*(?:\.\w+){2,}|^lapel_\w+\.\w+(?=\(|$)", code))
    assert named - set(surface.IMPORTED) == set(), "add these to IMPORTED in tests/surface.py"
    used = set(re.findall(r"\bmemory\.(\w+)\(", code))
    assert used - set(surface.IMPORTED["lapel.Memory"].split()) == set(), "add these too"


@pytest.mark.parametrize(
    ("now", "is_a_break"),
    [
        ("query k=10 * now=None", False),
        ("query k=10 kinds=None * now=None since=None", False),
        ("query='' k=10 now=None", False),
        ("query k=20 * now=None", True),
        ("query kinds=None k=10 * now=None", True),
        ("query * k=10 now=None", True),
        ("query k=10", True),
        ("query k=10 * now", True),
        ("query k=10 * now=None scope", True),
        (None, True),
    ],
)
def test_only_optional_additions_are_no_break(now, is_a_break):
    before = {"search": ["query", "k=10", "*", "now=None"]}
    assert bool(surface.breaks(before, {"search": now.split()} if now else {})) == is_a_break
