"""Trains the router of questions about the record."""
