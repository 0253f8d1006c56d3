"""Seeded schedules of three hubs and a cloud, on the real stores and the real sync code.

    python -m benchmarks.schedules [--count N] [--first SEED] [--jobs N]
    python -m benchmarks.schedules --replay SEED

`wearer` changes memories, `world` is the network and its faults, and `ledger` says what must be
true at the end, and what a restore may lose.
"""
