"""Timed audio in, timed text out: `utterances` finds speech, and `listener` has it transcribed."""
