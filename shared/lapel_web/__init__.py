"""Pages and REST over a `Memory`; the hub and the cloud both mount them."""
