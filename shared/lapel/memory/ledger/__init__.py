"""What a restore must not undo. `Memory` keeps it up to date, and `maintenance` replays it."""
