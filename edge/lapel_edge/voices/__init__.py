"""Tells speakers apart by their voices."""
