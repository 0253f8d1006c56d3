"""Calendars: reading ICS, expanding its repeats, and following a calendar at an address."""
