"""Tombstones: records of forgotten texts that let merges and `ime learn` keep them forgotten.

A tombstone has a fixed size and depends only on the hash of the whole text. It can confirm a guess
of the text, but tells nothing about its parts or its length. Two profiles that share a tombstone
have both applied it, so whatever they hold of that text was learned since.
"""

import os
import struct
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import batched
from typing import NamedTuple

from ime.profile.learning.forgetting import MAX_FORGOTTEN_LENGTH
from ime.profile.storage.database import ProfileDatabase
from ime_ext.core.hashing import find_substrings_by_hash, hash_words

_HASH_BATCH_SIZE = 10_000


class Tombstone(NamedTuple):
    salt: int  # random, so forgetting a text again makes a new tombstone
    digest: int  # 64 bits of BLAKE2b over the salt and the text's hash
    hash_prefix: int  # the top 16 bits of the text's hash; an index for testing many guesses


def make_tombstone(text_hash: int, salt: int | None = None) -> Tombstone:
    """Return a tombstone for the text with the word hash `text_hash`; by default, a new one."""
    if salt is None:
        salt = int.from_bytes(os.urandom(8), signed=True)
    digest = blake2b(struct.pack(">qq", salt, text_hash), digest_size=8).digest()
    return Tombstone(salt, int.from_bytes(digest, signed=True), text_hash >> 48)


def read_tombstones(database: ProfileDatabase) -> set[Tombstone]:
    rows = database.execute("SELECT salt, digest, hash_prefix FROM tombstones")
    return set(map(Tombstone._make, rows))


def insert_tombstones(database: ProfileDatabase, tombstones: Iterable[Tombstone]) -> None:
    database.executemany("INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?)", tombstones)


class TombstoneMatcher:
    """Tests guesses against a set of tombstones, at about the cost of hashing each guess."""

    def __init__(self, tombstones: Iterable[Tombstone]) -> None:
        self._by_prefix: dict[int, list[Tombstone]] = {}
        for tombstone in tombstones:
            self._by_prefix.setdefault(tombstone.hash_prefix, []).append(tombstone)

    def matches_hash(self, text_hash: int) -> bool:
        candidates = self._by_prefix.get(text_hash >> 48)
        return candidates is not None and any(
            make_tombstone(text_hash, tombstone.salt) == tombstone for tombstone in candidates
        )

    def filter_texts(self, texts: Iterable[str]) -> Iterator[str]:
        """Yield those of `texts` that have a tombstone."""
        for batch in batched(texts, _HASH_BATCH_SIZE, strict=False):
            for text, text_hash in zip(batch, hash_words(batch), strict=True):
                if self.matches_hash(text_hash):
                    yield text

    def find_in_lines(self, lines: Iterable[str]) -> set[str]:
        """Return the substrings of `lines` that have a tombstone."""
        if not self._by_prefix:
            return set()
        guesses = find_substrings_by_hash(lines, self._by_prefix, MAX_FORGOTTEN_LENGTH)
        return set(self.filter_texts(guesses))
