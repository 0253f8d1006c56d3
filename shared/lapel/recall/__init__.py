"""The read side: search, answers and context for prompts."""
