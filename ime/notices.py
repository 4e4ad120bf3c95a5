"""Messages for the user from background work, such as a failed save or model load."""

from collections import deque

MAX_PENDING_NOTICES = 4


class NoticeQueue:
    """A thread-safe FIFO queue that keeps the newest `MAX_PENDING_NOTICES` messages."""

    def __init__(self) -> None:
        self._messages: deque[str] = deque(maxlen=MAX_PENDING_NOTICES)

    def post(self, message: str) -> None:
        """Append a one-line `message`."""
        self._messages.append(message)

    def take(self) -> str | None:
        """Remove and return the oldest message, or return None if there is none."""
        try:
            return self._messages.popleft() if self._messages else None
        except IndexError:  # another thread emptied the queue after the check
            return None
