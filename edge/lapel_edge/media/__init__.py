"""A user's files: what each one holds, and when it was captured."""
