"""The broker, embedded or Mosquitto, and the worker that answers hubs through it."""
