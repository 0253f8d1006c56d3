"""Reads a whole overheard conversation on the hub."""
