"""Simulated devices that need no radio: a pusher, a camera, a recorder and a microphone."""
