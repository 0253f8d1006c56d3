import pytest

from lapel_cloud.accounts.directory import Directory
from tests import surface


def test_the_public_surface_is_as_recorded(memory, tmp_path):
    with Directory(tmp_path / "cloud") as directory:
        before, now = surface.recorded(), surface.current(memory, directory)
    assert surface.breaks(before, now) == [], "people's programs rely on these: keep them working"
    added = [name for name in now if now[name] != before.get(name)]
    assert added == [], "record these with `python -m tests.surface`"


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
