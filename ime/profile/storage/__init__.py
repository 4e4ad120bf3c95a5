"""The SQLite database of a profile, and its synchronisation with the in-memory user model."""
