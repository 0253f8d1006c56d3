"""The reasoner and the conversation reader that ask an OpenAI-compatible endpoint."""
