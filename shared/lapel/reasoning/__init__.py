"""Reasoners read turns and say what in them is worth remembering."""
