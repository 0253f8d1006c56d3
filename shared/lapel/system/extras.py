"""How to add an extra to an installation, whether that came from a clone, a wheel or a git URL."""

import re
import shlex
import sys
from importlib.metadata import requires


def install_command(extra: str) -> str:
    """The pip command for an extra's packages. `lapel[extra]` fails, since Lapel is on no index."""
    marker = re.compile(rf"extra == ['\"]{extra}['\"]")
    parted = (requirement.partition(";") for requirement in requires("lapel") or ())
    packages = [package.strip() for package, _, when in parted if marker.search(when)]
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
