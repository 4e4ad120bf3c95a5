"""The in-memory user model, and the rules that turn commits into updates. No disk access."""
