"""Simulated power cuts and failed writes. `python -m benchmarks.power_cuts --help` says more."""
