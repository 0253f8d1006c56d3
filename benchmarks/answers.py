"""The answers of `Memory.ask` on LoCoMo, and the size of `Memory.context`.

    python -m benchmarks.answers LOCOMO.json STORES [--every N] [--llm URL --model NAME]

With `--llm`, that model writes the answers and judges them, as in the MIRIX and Mem0 papers.
Its key is read from LAPEL_LLM_API_KEY. Only a capable model gives a figure worth quoting.
"""

import re
import string
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import mean, median

from benchmarks import locomo
from benchmarks.answers_judge import Judge, answering, judge_for, parse_arguments
from lapel import Memory
from lapel.recall.context import count_tokens

_CONTEXTS = 20  # for each conversation


@dataclass(frozen=True, slots=True)
class Result:
    category: int
    refused: bool
    f1: float
    judged: bool | None
    cpu_seconds: float


def token_f1(answer: str, gold: str) -> float:
    """As SQuAD computes it."""
    given, wanted = _tokens(answer), _tokens(gold)
    common = (given & wanted).total()
    return 2 * common / (given.total() + wanted.total()) if common else 0.0


def _tokens(text: str) -> Counter[str]:
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return Counter(re.sub(r"\b(?:a|an|the)\b", " ", bare).split())


def _result(
    memory: Memory, talk: locomo.Conversation, question: locomo.Question, judge: Judge | None
) -> Result:
    began = time.process_time()
    answer = memory.ask(question.text, talk.ended)
    seconds = time.process_time() - began
    gold = question.answer
    judged = judge.accepts(question.text, gold, answer) if judge and gold else None
    f1 = token_f1(answer.text, gold) if gold and answer.found else 0.0
    return Result(question.category, not answer.found, f1, judged, seconds)


def _report(results: list[Result], tokens: list[int]) -> None:
    rows: dict[str, list[Result]] = defaultdict(list)
    for each in results:
        rows[f"{each.category} {locomo.CATEGORIES[each.category]}"].append(each)
        if each.category != locomo.UNANSWERABLE:
            rows["all of 1 to 4"].append(each)
    print(f"{'category':14} questions  token F1   refused    judged")
    for name, row in sorted(rows.items()):
        answerable = row[0].category != locomo.UNANSWERABLE
        f1 = f"{mean(each.f1 for each in row):.3f}" if answerable else "-"
        verdicts = [each.judged for each in row if each.judged is not None]
        judged = f"{mean(verdicts):.3f}" if verdicts else "-"
        refused = mean(each.refused for each in row)
        print(f"{name:14} {len(row):9} {f1:>9} {refused:9.3f} {judged:>9}")
    print(f"CPU seconds per ask: median {median(each.cpu_seconds for each in results):.2f}")
    print(f"Tokens per context, by Lapel's estimate: mean {mean(tokens):.0f}, most {max(tokens)}")


def main() -> None:
    arguments = parse_arguments("Measure the answers of ask on LoCoMo.")
    judge = judge_for(arguments)

    results: list[Result] = []
    tokens: list[int] = []
    for talk in locomo.load(arguments.data):
        questions = talk.questions[:: arguments.every]
        with answering(locomo.open_store(talk, arguments.stores), judge) as memory:
            results += [_result(memory, talk, question, judge) for question in questions]
            tokens += [count_tokens(memory.context(each.text)) for each in questions[:_CONTEXTS]]
    _report(results, tokens)


if __name__ == "__main__":
    main()
