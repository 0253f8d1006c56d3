"""Finding damage in a hub's store, and mending it."""
