"""The pruning limits of the search. `benchmarks/accuracy.py --beam NAME=VALUE` measures a change.

A margin is in nats below the best item of the same kind. The `abbreviated_` fields apply while the
best path abbreviates a syllable, because initials match many more words than full syllables do.
"""

from typing import NamedTuple

_MIN_NBEST_SIZE = 4


class BeamConfig(NamedTuple):
    # Per lattice node, by unigram look-ahead score:
    word_margin: float = 13
    max_prefixes: int = 48  # partial words, which are positions in a lexicon trie
    max_words: int = 40

    # Per beam node. A state is a set of paths with the same language model history.
    extension_margin: float = 11  # for a state and a word together, by look-ahead score
    max_extended_states: int = 12  # the states that a word is appended to
    state_margin: float = 12
    max_states: int = 24

    abbreviated_word_margin: float = 10
    abbreviated_max_prefixes: int = 240
    abbreviated_max_words: int = 288
    abbreviated_extension_margin: float = 8
    abbreviated_max_extended_states: int = 24
    abbreviated_state_margin: float = 7
    abbreviated_max_states: int = 72

    # Per state:
    path_margin: float = 7
    max_paths: int = 10

    # The n-best list that is ranked:
    nbest_margin: float = 8
    nbest_size: int = 24
    abbreviated_nbest_size: int = 56
    # The maximum of hypotheses times keys, which bounds the time per key. Long input that looks
    # abbreviated has usually only stopped in the middle of a syllable, so its budget is lower.
    nbest_key_budget: int = 800
    abbreviated_nbest_key_budget: int = 400
    max_unbudgeted_keys: int = 16  # abbreviated input up to this length has no budget

    def get_nbest_size(self, key_count: int, is_abbreviated: bool) -> int:
        """Return the maximum number of hypotheses to rank for input of `key_count` keys."""
        if not is_abbreviated:
            size, budget = self.nbest_size, self.nbest_key_budget
        elif key_count > self.max_unbudgeted_keys:
            size, budget = self.abbreviated_nbest_size, self.abbreviated_nbest_key_budget
        else:
            return self.abbreviated_nbest_size
        return max(_MIN_NBEST_SIZE, min(size, budget // max(1, key_count)))


DEFAULT_BEAM_CONFIG = BeamConfig()
