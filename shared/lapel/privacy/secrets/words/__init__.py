"""The word lists that the detector reads. They are data: the logic is in the package above."""
