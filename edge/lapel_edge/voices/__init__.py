"""Tells speakers apart by their voices. Importing this loads no model runtime."""
