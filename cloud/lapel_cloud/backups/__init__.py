"""Backups of a cloud. Whichever database it uses, a backup holds it as an embedded cloud."""
