"""Tunes the Python interpreter for a process that responds to keystrokes."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


@contextmanager
def block_openssl_imports() -> Iterator[None]:
    """Make imports of OpenSSL's modules fail within the block, which saves 5 MB.

    asyncio and wcwidth load OpenSSL if they can, but no front end uses it. `_hashlib` is blocked
    only if Python has built-in hash functions for hashlib to fall back on.
    """
    optional_modules = {"ssl", "_hashlib"} if find_spec("_md5") else {"ssl"}
    blocked_modules = optional_modules - sys.modules.keys()
    # A None entry in sys.modules makes an import raise ImportError.
    sys.modules.update(dict.fromkeys(blocked_modules))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in blocked_modules:
            del sys.modules[name]


def tune_for_key_latency() -> None:
    """Shorten garbage collections and GIL waits. Call it once, after start-up.

    The settings are process-wide, so code that runs inside a host application must not call it.
    """
    gc.freeze()  # collections no longer traverse the objects that imports created
    gc.set_threshold(2000)  # frequent collections, so that each is short
    sys.setswitchinterval(0.0003)  # by default the profile's thread can hold the GIL for 5 ms
