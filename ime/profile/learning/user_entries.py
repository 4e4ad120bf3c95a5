"""The in-memory part of a profile that is not counts: words, pins, selections and demotions."""

from array import array
from collections.abc import Iterable, Sequence

from ime.pinyin.lexicon import LexiconEntry, build_lexicon
from ime.profile.learning.mixture import CACHE_SCALE, SMOOTHING_COUNTS, MixtureStatistics
from ime.profile.records import PinnedPhrase, ProfileUpdate, SelectionHistory, UserWord
from ime_ext.adaptation.cache_lm import CacheLm
from ime_ext.adaptation.ngram_counts import NgramCountTable
from ime_ext.decoder.lexicon import Lexicon

# Bounds on a user word's ln P in the lexicon, which decides whether it survives lattice pruning,
# for example when it is typed as initials. A learned word may be an accident, so without further
# use it sinks from the maximum to a lower minimum than an added word.
_MAX_LOG_PROB = -10.0
_MIN_ADDED_LOG_PROB = -11.0
_MIN_LEARNED_LOG_PROB = -16.0


def compute_user_log_probs(words: Iterable[UserWord], counts: NgramCountTable) -> Sequence[float]:
    """Return the lexicon ln P of each word, from its count and recency in `counts`."""
    cache = CacheLm(counts, MixtureStatistics().compute_weights(), SMOOTHING_COUNTS, CACHE_SCALE)
    log_probs = array("d")
    for word in words:
        minimum = _MIN_ADDED_LOG_PROB if word.added else _MIN_LEARNED_LOG_PROB
        log_probs.append(min(max(cache.get_unigram_log_prob(word.text), minimum), _MAX_LOG_PROB))
    return log_probs


def build_user_lexicon(words: Iterable[UserWord], log_probs: Iterable[float]) -> Lexicon:
    return build_lexicon(
        LexiconEntry(word.text, tuple(word.reading.split()), 0, log_prob)
        for word, log_prob in zip(words, log_probs, strict=True)
    )


class UserEntries:
    """Nested containers are replaced and never changed, so readers need no lock."""

    def __init__(self) -> None:
        self.phrases: dict[str, list[PinnedPhrase]] = {}  # by keys; newest first
        self.selections: dict[str, dict[str, SelectionHistory]] = {}  # by keys, previous character
        # By text and reading: the words that the snapshot lacks. They are few, so their lexicon is
        # quick to rebuild.
        self.recent_words: dict[tuple[str, str], UserWord] = {}
        self.demoted_words: frozenset[int] = frozenset()  # hashes

    def copy(self) -> UserEntries:
        other = UserEntries()
        other.phrases, other.selections = self.phrases.copy(), self.selections.copy()
        other.recent_words, other.demoted_words = self.recent_words.copy(), self.demoted_words
        return other

    def apply_update(self, update: ProfileUpdate) -> None:
        """Apply all of `update` except its counts and statistics. This is idempotent."""
        for phrase in update.phrases:
            others = [old for old in self.phrases.get(phrase.keys, ()) if old.text != phrase.text]
            self.phrases[phrase.keys] = [phrase, *others]
        for history in update.selections:
            histories = self.selections.get(history.keys, {})
            self.selections[history.keys] = {**histories, history.previous_character: history}
        for word in update.words:
            old_word = self.recent_words.get((word.text, word.reading))
            if not (old_word and old_word.added):
                self.recent_words[word.text, word.reading] = word
        for word in update.retracted_words:
            self.recent_words.pop((word.text, word.reading), None)
        for deletion in update.deletions:
            self._delete_text(deletion.text)
        if self.demoted_words or update.demoted_words:
            demoted_words = self.demoted_words.difference(list_typed_words(update))
            self.demoted_words = demoted_words.union(update.demoted_words)

    def build_recent_lexicon(self, counts: NgramCountTable) -> Lexicon:
        words = self.recent_words.values()
        return build_user_lexicon(words, compute_user_log_probs(words, counts))

    def _delete_text(self, text: str) -> None:
        self.recent_words = {
            key: word for key, word in self.recent_words.items() if word.text != text
        }
        self.phrases = {
            keys: [phrase for phrase in phrases if phrase.text != text]
            for keys, phrases in self.phrases.items()
        }
        self.selections = {
            keys: {
                character: history
                for character, history in histories.items()
                if text not in history.texts
            }
            for keys, histories in self.selections.items()
        }


def list_typed_words(update: ProfileUpdate) -> list[int]:
    """Return the hashes of the words whose unigram count `update` increases."""
    return [delta.key[2] for delta in update.ngrams if delta.key[1] == 0 and delta.count > 0]
