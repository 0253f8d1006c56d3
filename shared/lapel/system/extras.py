"""How to add an extra to an installation, whether that came from a clone, a wheel or a git URL."""

import re
import shlex
import sys
from importlib.metadata import requires


def install_command(extra: str) -> str:
    """It names the extra's own packages. Lapel is on no index, so `lapel[extra]` would not do."""
    marker = re.compile(rf"extra == ['\"]{extra}['\"]")
    parted = (requirement.partition(";") for requirement in requires("lapel") or ())
    packages = [package.strip() for package, _, when in parted if marker.search(when)]
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
