"""The cloud's processes, and what they do in the background."""
