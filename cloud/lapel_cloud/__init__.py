"""The cloud manager: accounts, the broker, the sync worker, and a replica for each account.

This module imports nothing, so that `lapel --help` stays quick.
"""
