"""The answers of `Memory.ask` on MemFail: reasoning failures, and refusals about strangers.

    python -m benchmarks.answers_memfail FOLDER STORES [--every N] [--llm URL --model NAME]

A reasoning failure is a question whose texts search retrieves, and which `ask` still gets wrong.
With no `--llm` to judge, words stand in for meaning: an answer is right if it has every word of a
short gold answer, or half the words that a longer one adds to the question.
"""

from benchmarks import memfail
from benchmarks.answers_judge import Judge, answering, judge_for, parse_arguments
from benchmarks.locomo import DEPTHS
from lapel import Answer, Memory
from lapel.recall.answers.questions import content

_SHORT_ANSWERS = ("long-hop", "coexisting")


def _is_right(task: memfail.Task, question: memfail.Question, answer: Answer) -> bool:
    wanted = content(question.answer) - content(question.text)
    share = 1.0 if task.name in _SHORT_ANSWERS else 0.5
    return answer.found and len(wanted & content(answer.text)) >= share * len(wanted)


def _reasoning(task: memfail.Task, memory: Memory, every: int, judge: Judge | None) -> None:
    stored = {record.ref: record.text for record in memory.records("episodic")}
    asked = [question for question in task.questions if question.refs][::every]
    right, refused, failures = 0, 0, dict.fromkeys(DEPTHS, 0)
    for question in asked:
        answer = memory.ask(question.text)
        refused += not answer.found
        if (
            judge.accepts(question.text, question.answer, answer)
            if judge
            else _is_right(task, question, answer)
        ):
            right += 1
            continue
        hits = memory.search(question.text, max(DEPTHS))
        wanted = {ref: task.texts[ref] for ref in question.refs}
        for k in DEPTHS:
            failures[k] += memfail.outcome(wanted, stored, hits, k) is memfail.Outcome.SUCCESS
    shares = (f"{count / len(asked):12.3f}" for count in (right, refused, *failures.values()))
    print(f"{task.name:17} {len(asked):9}", *shares, flush=True)


def _refusals(task: memfail.Task, memory: Memory) -> str:
    """Most of the supposed strangers have an essay of their own, and are left out."""
    essays = "\n".join(task.texts.values())
    asked = [q for q in task.questions if q.distractor and q.distractor not in essays]
    refused = sum(not memory.ask(question.text).found for question in asked)
    return (
        f"Refused {refused} of {len(asked)} questions about people with no essay" if asked else ""
    )


def main() -> None:
    arguments = parse_arguments("Measure the answers of ask on MemFail.")
    judge = judge_for(arguments)

    columns = ("right", "refused", *(f"reasoning@{k}" for k in DEPTHS))
    print(f"{'task':17} questions", *(f"{column:>12}" for column in columns))
    notes = []
    for name in memfail.FILES:
        task = memfail.load(arguments.data, name)
        with answering(memfail.open_store(task, arguments.stores), judge) as memory:
            _reasoning(task, memory, arguments.every, judge)
            notes.append(_refusals(task, memory))
    print(*filter(None, notes), sep="\n")


if __name__ == "__main__":
    main()
