"""Adapts the writer to real talk."""
