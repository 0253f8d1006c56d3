"""The reasoner that asks an OpenAI-compatible endpoint: one module for each thing that it asks."""
