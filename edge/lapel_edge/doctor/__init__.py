"""What `lapel doctor` finds out: whether each part works, and whether the board keeps up."""
