"""Simulated typing styles. Each converts pinyin syllables to the keys that a user might type."""

from collections.abc import Callable, Sequence
from random import Random

type TypingStyle = Callable[[Sequence[str], Random], str]

_KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_ADJACENT_KEYS = {
    key: row[max(0, column - 1) : column] + row[column + 1 : column + 2]
    for row in _KEYBOARD_ROWS
    for column, key in enumerate(row)
}


def type_full_pinyin(syllables: Sequence[str], rng: Random) -> str:
    return "".join(syllables)


def type_initials(syllables: Sequence[str], rng: Random) -> str:
    return "".join(syllable[0] for syllable in syllables)


def abbreviate_random_syllables(syllables: Sequence[str], rng: Random) -> str:
    """Reduce each syllable to its first letter with probability 1/2."""
    return "".join(rng.choice((syllable, syllable[0])) for syllable in syllables)


def type_with_typo(syllables: Sequence[str], rng: Random) -> str:
    """Type full pinyin with one substitution, transposition, deletion or adjacent insertion."""
    keys = "".join(syllables)
    index = rng.randrange(len(keys))
    key, next_key = keys[index], keys[index + 1 : index + 2]
    adjacent = rng.choice(_ADJACENT_KEYS[key])
    edited = rng.choice((adjacent + next_key, next_key + key, next_key, key + adjacent + next_key))
    return keys[:index] + edited + keys[index + 2 :]
