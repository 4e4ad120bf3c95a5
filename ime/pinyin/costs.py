"""The cost of each deviation from full, exact pinyin, in nats (negative log probability).

`benchmarks/accuracy.py --cost NAME=VALUE` measures a change.
"""

from typing import NamedTuple


class SpellingCosts(NamedTuple):
    # Charged once per hypothesis: a user who abbreviates one syllable tends to abbreviate more.
    first_abbreviation: float = 5.0
    # Charged if a syllable before the last is abbreviated; the last one may only be unfinished.
    inner_abbreviation: float = 0.0  # once
    unabbreviated_key: float = 0.2  # per key but the initials: a full-pinyin typist seldom switches
    initial: float = 0.3  # z for zhong
    long_initial: float = 2.0  # zh for zhong
    partial_syllable: float = 2.5  # zho for zhong
    rare_syllable: float = 5.0  # m or ng as a whole syllable; far more often these are initials
    fuzzy: float = 0.7  # one of the user's fuzzy pairs
    misspelling: float = 2.0  # ign for ing
    erhua: float = 0.5  # r for the suffix 儿

    # Typos on a QWERTY keyboard:
    typo: float = 0.0  # added to each cost below, and to `misspelling`
    horizontal_substitution: float = 8.0  # the key to the left or right
    diagonal_substitution: float = 11.0  # an adjacent key in the row above or below
    transposition: float = 8.0
    deletion: float = 8.0
    adjacent_insertion: float = 8.5  # the extra key equals or adjoins the previous or next key
    insertion: float = 15.0  # any other extra key

    # Latin text:
    english: float = 1.0  # a word typed in lower case
    latin_continuation: float = 2.0  # a Latin word after another, in place of its n-gram score
    literal: float = 3.0  # a word that no lexicon has, besides its cost under the letter model
    literal_letter: float = 0.2  # per letter of that word


DEFAULT_COSTS = SpellingCosts()
