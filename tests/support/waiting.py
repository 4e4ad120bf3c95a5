"""Polling for tests that depend on another thread or process."""

import time

TIMEOUT_SECONDS = 30
POLL_INTERVAL_SECONDS = 0.02


def wait_until(condition, timeout=TIMEOUT_SECONDS, *, describe=None, pause=time.sleep):
    """Call `condition` until it returns a true value, and return that value.

    Fails after `timeout` seconds, with the text that `describe()` returns if it is given.
    `pause(seconds)` runs between calls; a terminal test passes a function that reads output.
    """
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            details = f"\n{describe()}" if describe else ""
            raise AssertionError(f"condition is still false after {timeout} seconds{details}")
        pause(POLL_INTERVAL_SECONDS)
    return value
