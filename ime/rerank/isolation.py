"""How far an input stands alone, which scales the features for an unknown context."""

_SENTENCE_KEY_COUNT = 12  # from this many keys on, an input is taken for the start of a sentence


def compute_isolation_weight(has_context: bool, key_count: int) -> float:
    """Return 0 if there is text before the cursor, else a weight that falls from 1 with the keys.

    A short input without context is as likely to come from the middle of a sentence as from its
    start, so word frequency should count for more, and a sentence model for less.
    """
    return 0.0 if has_context else max(0.0, 1 - key_count / _SENTENCE_KEY_COUNT)
