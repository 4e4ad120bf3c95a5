"""The base class of every exception that callers need to catch."""


class ImeError(Exception):
    """An expected failure, such as invalid input. Its message is one line that names the cause."""
