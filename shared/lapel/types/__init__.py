"""Records, inputs and the other values that all parts of the engine share."""
