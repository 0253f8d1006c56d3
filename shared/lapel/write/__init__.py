"""The write path: from what is handed in to filed records, and editing and forgetting them."""
