"""Keeping a store safe and sound: backups, repair, and the cloud's refinement."""
