"""Digests, reminders and briefs that come to the wearer, and their to-dos as a calendar feed."""
