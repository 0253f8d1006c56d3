"""Backups that only a recovery key opens. The hub and the cloud share the container."""
