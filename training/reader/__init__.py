"""The reader's adapter, and the confidence in its answers."""
