"""Removes repeated long sentences (boilerplate), which a model would otherwise memorise."""

import re
from collections.abc import Iterator

from xxhash import xxh3_64_intdigest

_SENTENCE = re.compile(r"[^。？！\n]+[。？！]*|[。？！\n]")
_MAX_REPEATABLE_LENGTH = 10  # characters; sentences this short recur in natural text


def iter_unique_sentences(text: str, seen_hashes: set[int]) -> Iterator[str]:
    """Yield the sentences and line breaks of normalised `text`, omitting repeated long sentences.

    `seen_hashes` holds the hashes of the long sentences yielded so far, and is updated.
    """
    for sentence in _SENTENCE.findall(text):
        if len(sentence) > _MAX_REPEATABLE_LENGTH:
            digest = xxh3_64_intdigest(sentence.encode())
            if digest in seen_hashes:
                continue
            seen_hashes.add(digest)
        yield sentence
