"""Word lists are data: TOML files beside the code that reads them."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


def word_lists(module_file: str, name: str) -> dict[str, Any]:
    """What `name`.toml holds, in the folder of the module whose `__file__` is given."""
    return _load(Path(module_file).with_name(f"{name}.toml"))


@cache
def _load(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8"))
