"""Rules for text read from a frame. It is in rows, and a receipt's numbers are mostly public."""

import re

from lapel.privacy.secrets.cues import Cue
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.words import measures

_PRICE = re.compile(r"(?<![\d.,])\d+[.,]\d\d(?![\d.,])")
_FEWEST_PRICES = 3


def is_a_bill(line: ParsedLine) -> bool:
    """A receipt or an invoice."""
    priced = line.seen and len(_PRICE.findall(line.text)) >= _FEWEST_PRICES
    return priced and measures.BILLING.within(line.tokens, 0, line.size)


def holds_a_price(line: ParsedLine, run: DigitRun) -> bool:
    """Whether the run contains a price. A row's amounts join into one run: "0.72 10 7.20"."""
    return _PRICE.search(line.written(run.first, run.stop)) is not None


def is_beside(line: ParsedLine, cue: Cue, run: DigitRun, *, on_a_bill: bool) -> bool:
    """Whether the cue is in the run's row, or near enough to be its heading."""
    tokens = line.tokens
    first, stop = min(cue.stop, run.stop), max(cue.first, run.first)
    rows = sum("\n" in token.gap for token in tokens[first : stop + 1])
    if on_a_bill:
        heads = rows == 1 and "\n" in tokens[cue.stop].gap and cue.stop == run.first
        return rows == 0 or heads
    return rows <= (3 if tokens[run.first].after_stop else 1)


def is_captioned_as_public(line: ParsedLine, run: DigitRun) -> bool:
    """Whether its row calls it the shop's or the sale's number: "GST ID No.: 000181747712"."""
    first = run.first
    while first > max(run.first - 5, 0) and "\n" not in line.tokens[first].gap:
        first -= 1
    return measures.OF_A_SALE.within(line.tokens, first, run.first)
