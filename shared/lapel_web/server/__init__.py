"""Serving the app: its port, TLS, and the checks on every request."""
