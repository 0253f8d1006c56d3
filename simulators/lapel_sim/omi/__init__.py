"""Simulated Omi pendants and glasses, which a hub reaches through bleak with no radio.

Like `lapel_sim.glasses`, this was written from the protocol and shares no code with the bridge.
"""
