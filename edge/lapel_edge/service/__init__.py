"""The hub as a service: devices feed a spool, and one worker takes it into memory."""
