"""Finds the part of a commit that the user corrected. Only that part is saved at once."""

from collections.abc import Collection, Iterable

from ime.profile.records import NgramDelta, NgramKey
from ime_ext.adaptation.character_bias import POSITION_CLASSES
from ime_ext.core.hashing import hash_words


def find_differing_characters(text: str, other_text: str) -> set[str]:
    """Return the characters of `text` that `other_text` lacks, by position if the lengths match."""
    if len(text) == len(other_text):
        return {mine for mine, other in zip(text, other_text, strict=True) if mine != other}
    return set(text) - set(other_text)


def find_corrected_keys(
    deltas: Iterable[NgramDelta], words: Collection[str], characters: Collection[str]
) -> set[NgramKey]:
    """Return the keys in `deltas` that consist only of the corrected `words` or `characters`.

    The bigram that ends in a corrected word is included too. Any other n-gram that extends beyond a
    correction is left out: it would reveal text that the engine got right.
    """
    word_hashes, character_hashes = set(hash_words(words)), set(hash_words(characters))

    def is_corrected(delta: NgramDelta) -> bool:
        first, second, third = delta.key
        if second in POSITION_CLASSES:
            return third in character_hashes
        required_hashes = delta.key if first else (third,)
        return delta.count > 0 and word_hashes.issuperset(required_hashes)

    return {delta.key for delta in deltas if is_corrected(delta)}
