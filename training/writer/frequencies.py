"""Counts the words of everyday talk, for titles.

    python -m training.writer.frequencies DATA

AMI is left out, since all its meetings have one topic.
"""

import argparse
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from lapel.reasoning.talk.vocabulary import DETERMINERS, TABLE, WORDS_COUNTED
from lapel.text.stopwords import STOPWORDS
from training import corpora

_FEWEST_USES, _FEWEST_TALKS = 5, 3
_NOUN = 0.12
"""The least share of a noun's uses in which it follows "the" or its like, and ends its phrase."""
_HEADER = """\
# Uses in a million words of talk, then the words. A capital marks a noun.
# Counted in CABNC (Albert, de Ruiter and de Ruiter; CC BY 3.0) and PriMock57 (Papadopoulos
# Korfiatis et al.; CC BY 4.0) by training/writer/frequencies.py.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    uses, talks, as_noun = Counter[str](), Counter[str](), Counter[str]()
    for talk in (*corpora.everyday(data, held_out=False), *corpora.visits(data, held_out=False)):
        text = " . ".join(corpora.rejoined(turn.text) for turn in talk.turns)
        words = re.findall(r"[^\W\d_]+|[.,?]", text)
        plain = [word.lower() for word in words]
        uses.update(word for word in words if word.islower())
        talks.update(set(plain))
        for (before, word), after in zip(pairwise(plain), plain[2:], strict=False):
            ends = after in STOPWORDS or not after.isalpha()
            as_noun[word] += before in DETERMINERS and ends
    rows: dict[int, list[str]] = {}
    total = uses.total()
    for word, count in sorted(uses.items()):
        if count >= _FEWEST_USES and talks[word] >= _FEWEST_TALKS and word not in STOPWORDS:
            rate = int(float(f"{count / total * WORDS_COUNTED:.1g}"))
            is_noun = as_noun[word] >= max(_NOUN * count, 1)
            rows.setdefault(rate, []).append(word.capitalize() if is_noun else word)
    lines = (f"{rate} {' '.join(words)}\n" for rate, words in sorted(rows.items(), reverse=True))
    TABLE.write_text(_HEADER + "".join(lines), "utf-8")


if __name__ == "__main__":
    main()
