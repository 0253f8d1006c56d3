"""Memory packs: their file, choosing what goes into one, and what a cloud is told of them."""
