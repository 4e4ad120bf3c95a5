"""Tracks what a child has enabled of kitty's keyboard protocol, so that it can be undone."""


class KittyKeyboardStack:
    """The changes to the flag stack of one screen. The main and alternate screens have one each."""

    def __init__(self) -> None:
        self._pushed_count = 0
        self._has_set_base_flags = False  # in the entry that was current before the child's pushes

    def record_request(self, operator: bytes, value: bytes) -> None:
        """Record `CSI operator value u`, where `>` pushes, `<` pops and `=` sets the flags."""
        if operator == b">":
            self._pushed_count += 1
        elif operator == b"<":
            self._pushed_count = max(self._pushed_count - int(value or 1), 0)
        elif not self._pushed_count:
            self._has_set_base_flags = True

    def build_reset_sequence(self) -> bytes:
        pop_sequence = b"\x1b[<%du" % self._pushed_count if self._pushed_count else b""
        return pop_sequence + (b"\x1b[=0u" if self._has_set_base_flags else b"")
