"""Passwords, sessions, login links and API tokens."""
