"""A login link as the commands print it."""

import io
import sys
from urllib.parse import quote, urlsplit

import segno

from lapel import InputError

PASSWORD_PATH = "/login/password"

_WHITE_ON_BLACK, _PLAIN = "\x1b[97;40m", "\x1b[0m"


def password_url(base_url: str, link_code: str) -> str:
    try:
        parts = urlsplit(base_url)
    except ValueError:
        parts = None
    if not (parts and parts.scheme in ("http", "https") and parts.netloc) or len(base_url) > 300:
        raise InputError("--url takes an address such as https://lapel.example")
    return f"{base_url.rstrip('/')}{PASSWORD_PATH}/{quote(link_code, safe='')}"


def print_link(link: str, advice: str) -> None:
    """Standard output gets the link alone, so that a script can take it."""
    print(link, flush=True)
    qr_code = io.StringIO()
    segno.make_qr(link).terminal(qr_code, compact=True)
    lines = qr_code.getvalue().splitlines()
    if sys.stderr.isatty():  # the blocks are the QR code's light squares, so fix the colours
        lines = [f"{_WHITE_ON_BLACK}{line}{_PLAIN}" for line in lines]
    can_draw = sys.stderr.encoding.lower().startswith("utf")
    print(*(lines if can_draw else ()), advice, sep="\n", file=sys.stderr)
