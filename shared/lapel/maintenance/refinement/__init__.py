"""Refining one replica: merging what several hubs made, and having an LLM read the turns.

The cloud decides which account is due. `steps` has what it then calls.
"""
