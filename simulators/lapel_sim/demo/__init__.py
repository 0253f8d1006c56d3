"""The whole system on a simulated day: playing it, checking it and showing it."""
