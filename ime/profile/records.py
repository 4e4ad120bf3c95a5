"""The records that a profile consists of, in memory and on disk."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Three word hashes, padded on the left with zeros: (0, 0, word) is a unigram. A character bias has
# the key (0, position class, character hash); see ime_ext/adaptation/character_bias.pyx.
type NgramKey = tuple[int, int, int]

# The empty n-gram. Its `context_count` is the total count of all words. Its `last_used` is the word
# clock: the number of words that the user has typed.
TOTAL_KEY: NgramKey = (0, 0, 0)


# Followed by a script, the keys of a `SelectionHistory` of traditional forms. See script_forms.py.
SCRIPT_KEYS_PREFIX = "script:"


class NgramRow(NamedTuple):
    """The values of one n-gram."""

    key: NgramKey
    count: float  # type: ignore[assignment]  # hides tuple.count
    context_count: float = 0  # total count of the n-grams that extend this one by a word
    last_used: int = 0  # word clock at the last use of a unigram or character; 0 if never used


class NgramDelta(NamedTuple):
    """An increment to an `NgramRow`. The counts are negative when a commit is reverted."""

    key: NgramKey
    count: float  # type: ignore[assignment]  # hides tuple.count
    context_count: float = 0
    last_used: int | None = None  # the new value, or None to keep the old one


class UserWord(NamedTuple):
    """An entry of the user dictionary."""

    text: str
    reading: str  # syllables and capital letters, separated by spaces
    added: bool  # added on request and not learned, so it ranks higher and is never evicted


class PinnedPhrase(NamedTuple):
    """A text with a fixed position in the candidate list of exactly these keys."""

    keys: str
    text: str
    position: int  # from 0


class SelectionHistory(NamedTuple):
    """The user's recent non-top selections for these keys after one character of context."""

    keys: str
    previous_character: str
    promoted_text: str = ""  # selected twice in a row, so it is listed first
    pending_text: str = ""  # selected last time; one more selection promotes it

    @property
    def texts(self) -> tuple[str, str, str]:
        """The texts in the record. Forgetting any one of them deletes it."""
        return self.previous_character, self.promoted_text, self.pending_text


class Deletion(NamedTuple):
    """A request to forget a text: each word, pin and selection that equals it, and its counts."""

    text: str
    # The unigrams and bigrams to delete, each with its text. All n-grams that contain one go too.
    ngrams: Mapping[NgramKey, str]


class ProfileUpdate(NamedTuple):
    """One change to a profile. It is applied to memory at once, and to the database later."""

    ngrams: Sequence[NgramDelta] = ()
    words: Sequence[UserWord] = ()
    retracted_words: Sequence[UserWord] = ()  # learned from a commit that was then reverted
    phrases: Sequence[PinnedPhrase] = ()
    selections: Sequence[SelectionHistory] = ()
    deletions: Sequence[Deletion] = ()
    demoted_words: Sequence[int] = ()  # hashes; a positive unigram delta ends a demotion
    statistics: Mapping[str, int] = {}  # increments, by the field names of `ProfileSummary`
    # `ngrams` are deferred counts, which must be saved without a record of which rows changed.
    is_deferred_batch: bool = False
