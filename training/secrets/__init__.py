"""Trains the gate's second opinion on secrets."""
