"""Trains the selector of the sentences that hold a to-do, a decision, a fact or a how-to."""
