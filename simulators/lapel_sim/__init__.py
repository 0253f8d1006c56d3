"""Devices that speak the real bytes, scenarios for them, and the demo."""
