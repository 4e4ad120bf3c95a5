"""The default trigram: its mixture components, their mixture, and pruning to a file size."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ime.errors import ImeError
from ime.models.corpus import Corpus
from ime.models.ngram.arpa import read_arpa
from ime.models.ngram.binary import compile_model
from ime.models.ngram.counting import count_ngrams
from ime.models.ngram.kneser_ney import modified_kneser_ney
from ime.models.ngram.mixing import mix_models
from ime.models.ngram.model import BackoffModel, to_log_scores
from ime.models.ngram.pruning import (
    compute_entropy_losses,
    propagate_to_histories,
    select_best_ngrams,
)
from ime.models.ngram.residuals import build_residual_sections
from ime.models.ngram.trie import Trie
from ime.pinyin.lexicon import LexiconEntry
from ime.recipe.vocabulary.homophones import compute_ambiguities
from ime.training.arrays import BoolArray, FloatArray
from ime_ext.core.text import PUNCTUATION_TOKENS, is_all_hanzi
from ime_ext.ngram.table import BEGIN, END, UNKNOWN, NgramTable

ORDER = 3
_SPECIAL_WORDS = (BEGIN, END, UNKNOWN)
_MIN_KEPT_FREQUENCY = 1e-6  # such a word stays in the vocabulary even if no kept n-gram has it
_BYTES_PER_NGRAM = 4.5  # approximate marginal size, including its share of contexts and words
_SIZE_TOLERANCE = 0.003  # share of the size limit that may stay unused
_MAX_PRUNING_ATTEMPTS = 12


class _PruningWeights(NamedTuple):
    min_ambiguity: float  # added to each n-gram's ambiguity, so that punctuation still counts
    trigram_weight: float  # relative to a bigram


_TABLE_WEIGHTS = _PruningWeights(0.03, 0.3)  # a trigram takes more table bytes than a bigram
# Residuals matter most for abbreviated input, where every word is ambiguous.
_RESIDUAL_WEIGHTS = _PruningWeights(0.3, 1)


@dataclass
class TrigramComponent:
    """A model with its words' relative frequencies, which Kneser-Ney unigrams are not."""

    model: BackoffModel
    frequencies: dict[str, float]


def train_component(corpus: Corpus) -> TrigramComponent:
    counts = count_ngrams(corpus, ORDER)
    # Singleton trigrams are most of the table, and almost none would survive pruning.
    masks = [np.ones(size, bool) for size in counts.trie.sizes[:-1]] + [counts.counts[-1] > 1]
    frequencies = counts.counts[0] / counts.counts[0].sum()
    return TrigramComponent(
        modified_kneser_ney(counts).select_ngrams(masks),
        dict(zip(corpus.vocabulary, frequencies.tolist(), strict=True)),
    )


def read_libime_component(arpa_path: Path) -> TrigramComponent:
    """Read libime's model, without the words that normalised text cannot contain, such as T恤.

    It has no <s> and no n-gram that starts with a comma or a full stop. It therefore backs off to
    unigrams at the start of every clause, and after the tokens that it lacks.
    """
    model = read_arpa(arpa_path)
    tokens = {*_SPECIAL_WORDS, *PUNCTUATION_TOKENS}
    is_usable = [is_all_hanzi(word) or word in tokens for word in model.trie.vocabulary]
    model = model.select_ngrams(model.trie.mask_by_words(np.array(is_usable)))
    unigrams = zip(model.trie.vocabulary, np.exp(model.scores[0]).tolist(), strict=True)
    return TrigramComponent(model, {w: p for w, p in unigrams if w not in _SPECIAL_WORDS})


def mix_components(
    components: Sequence[TrigramComponent], weights: Sequence[float]
) -> TrigramComponent:
    frequencies: dict[str, float] = defaultdict(float)
    for component, weight in zip(components, weights, strict=True):
        for word, frequency in component.frequencies.items():
            frequencies[word] += weight * frequency
    models = [component.model for component in components]
    return TrigramComponent(mix_models(models, weights), dict(frequencies))


def prune_to_size(
    component: TrigramComponent,
    entries: Sequence[LexiconEntry],
    max_bytes: int,
    score_bits: int,
    residual_bytes: int = 0,
) -> NgramTable:
    """Compile the most useful n-grams into a table of at most `max_bytes`.

    `residual_bytes` of those hold residuals for the next most useful n-grams. `entries` give the
    words' readings, from which their ambiguity is computed.
    """
    model, trie = component.model, component.model.trie
    frequencies = np.array([component.frequencies.get(word, 0) for word in trie.vocabulary])
    ambiguity_by_word = compute_ambiguities(entries)
    ambiguities = np.array([ambiguity_by_word.get(w, 0) for w in trie.vocabulary], np.float32)
    losses = compute_entropy_losses(model, frequencies)
    priorities = _compute_priorities(trie, losses, ambiguities, _TABLE_WEIGHTS)
    pruned, table = _search_ngram_count(
        model,
        propagate_to_histories(trie, priorities),
        frequencies >= _MIN_KEPT_FREQUENCY,
        max_bytes - residual_bytes,
        score_bits,
    )
    if not residual_bytes:
        return table
    priorities = _compute_priorities(trie, losses, ambiguities, _RESIDUAL_WEIGHTS)
    residuals = build_residual_sections(model, pruned, priorities, frequencies, residual_bytes)
    return NgramTable({**table.sections, **residuals})


def _search_ngram_count(
    model: BackoffModel,
    priorities: Sequence[FloatArray],
    is_frequent: BoolArray,
    max_bytes: int,
    score_bits: int,
) -> tuple[BackoffModel, NgramTable]:
    """Adjust the number of kept n-grams until the compiled table just fits in `max_bytes`."""
    ngram_count = max(min(int(max_bytes / _BYTES_PER_NGRAM), sum(model.sizes[1:])), 0)
    tolerance_bytes = _SIZE_TOLERANCE * max_bytes
    for attempt in range(_MAX_PRUNING_ATTEMPTS):
        masks = select_best_ngrams(priorities, ngram_count)
        pruned = _remove_unused_words(model, masks, is_frequent)
        table = compile_model(pruned, score_bits)
        free_bytes = max_bytes - sum(map(len, table.sections.values()))
        if free_bytes >= 0 and (free_bytes < tolerance_bytes or attempt > 3 or masks[-1].all()):
            return pruned, table
        change = math.floor((free_bytes - tolerance_bytes / 2) / _BYTES_PER_NGRAM)
        ngram_count = max(ngram_count + change, 0)
    raise ImeError(f"the trigram does not fit in the {max_bytes:,} bytes that the recipe leaves it")


def _compute_priorities(
    trie: Trie, losses: Sequence[FloatArray], ambiguities: FloatArray, weights: _PruningWeights
) -> list[FloatArray]:
    """Return, for each order, each n-gram's relative entropy times its words' summed ambiguity."""
    priorities, ambiguity_sums = [losses[0]], ambiguities + weights.min_ambiguity
    for level in range(1, trie.order):
        ambiguity_sums = ambiguity_sums[trie.parents[level]] + ambiguities[trie.words[level]]
        priorities.append(losses[level] * (ambiguity_sums * weights.trigram_weight ** (level - 1)))
    return priorities


def _remove_unused_words(
    model: BackoffModel, masks: list[BoolArray], is_frequent: BoolArray
) -> BackoffModel:
    """Keep the n-grams in `masks`, and give <unk> the probability of rare words in none."""
    trie = model.trie
    is_used = is_frequent.copy()
    is_used[trie.get_ids(_SPECIAL_WORDS)] = True
    is_used[trie.parents[1][masks[1]]] = True
    for level in range(1, trie.order):
        is_used[trie.words[level][masks[level]]] = True
    unigrams = np.exp(model.scores[0].astype(np.float64))
    unigrams[trie.ids[UNKNOWN]] += unigrams[~is_used].sum()
    renormalised = BackoffModel(trie, [to_log_scores(unigrams), *model.scores[1:]], model.backoffs)
    return renormalised.select_ngrams([is_used, *masks[1:]])
