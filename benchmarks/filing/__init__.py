"""Scores the gate and the local reasoner on model-labelled cases that neither was tuned on.

    python -m benchmarks.filing [--language ko] [--spoken] [--locomo PATH]

The cases are held out: whoever tunes the product should read neither them nor `--misses`.
"""
