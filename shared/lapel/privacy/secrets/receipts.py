"""Text read from a frame is laid out in rows, and a receipt's rows are mostly public numbers."""

import re

from lapel.privacy.secrets.cues import Cue
from lapel.privacy.secrets.parsed_line import ParsedLine
from lapel.privacy.secrets.runs import DigitRun
from lapel.privacy.secrets.words import measures

_PRICE = re.compile(r"(?<![\d.,])\d+[.,]\d\d(?![\d.,])")
_FEWEST_PRICES = 3


def is_a_bill(reading: ParsedLine) -> bool:
    """A receipt or an invoice."""
    priced = reading.seen and len(_PRICE.findall(reading.text)) >= _FEWEST_PRICES
    return priced and measures.BILLING.within(reading.tokens, 0, reading.size)


def holds_a_price(reading: ParsedLine, run: DigitRun) -> bool:
    """A row's amounts join into one run: "0.72 10 7.20"."""
    return _PRICE.search(reading.written(run.first, run.stop)) is not None


def is_beside(reading: ParsedLine, cue: Cue, run: DigitRun, *, on_a_bill: bool) -> bool:
    """The cue is in the run's row, or near enough to be its heading."""
    tokens = reading.tokens
    first, stop = min(cue.stop, run.stop), max(cue.first, run.first)
    rows = sum("\n" in token.gap for token in tokens[first : stop + 1])
    if on_a_bill:
        heads = rows == 1 and "\n" in tokens[cue.stop].gap and cue.stop == run.first
        return rows == 0 or heads
    return rows <= (3 if tokens[run.first].after_stop else 1)


def is_captioned_as_public(reading: ParsedLine, run: DigitRun) -> bool:
    """Its row calls it the shop's or the sale's number: "GST ID No.: 000181747712"."""
    first = run.first
    while first > max(run.first - 5, 0) and "\n" not in reading.tokens[first].gap:
        first -= 1
    return measures.OF_A_SALE.within(reading.tokens, first, run.first)
