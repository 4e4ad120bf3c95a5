"""The cache language model against a direct computation of its formula, and its online EM."""

import math
import random

import pytest

from ime.profile.learning.count_deltas import compute_ngram_deltas
from ime.profile.learning.mixture import COMPONENTS, SMOOTHING_COUNTS, MixtureStatistics
from ime_ext.adaptation.cache_lm import CacheLm
from ime_ext.adaptation.ngram_counts import NgramCountTable
from ime_ext.core.hashing import hash_words

WORDS = list("甲乙丙丁戊己庚辛")
NAMES = [component.name for component in COMPONENTS]
WEIGHTS = [component.initial_weight for component in COMPONENTS]
UNIFORM_LOG_PROB = math.log(1 / len(WORDS))


def count_words(words):
    counts = NgramCountTable(12)
    for clock, word in enumerate(words):
        counts.add_deltas(compute_ngram_deltas(words[:clock], [[word]], clock))
    return counts


def create_cache(counts):
    return CacheLm(counts, WEIGHTS, SMOOTHING_COUNTS, cache_scale=1)


def get_probability(cache, word):
    return math.exp(cache.score_words([word], [UNIFORM_LOG_PROB])[0])


@pytest.mark.parametrize(
    ("name", "order"), [("user unigrams", 1), ("user bigrams", 2), ("user trigrams", 3)]
)
def test_component_follows_rational_interpolation(name, order):
    rng = random.Random(order)
    text = rng.choices(WORDS[:5], k=300)
    cache = create_cache(count_words(text))
    for _ in range(50):
        *history, word = rng.choices(WORDS, k=3)
        context = history[3 - order :]
        followers = [text[i] for i in range(order - 1, 300) if text[i - order + 1 : i] == context]
        scale = 1 / (len(followers) + SMOOTHING_COUNTS[NAMES.index(name)])
        expected = (1 / len(WORDS) + scale * followers.count(word)) / (1 + scale * len(followers))
        cache.set_context(history, [float(other == name) for other in NAMES])
        assert get_probability(cache, word) == pytest.approx(expected, rel=1e-4)


def test_probabilities_sum_to_one():
    rng = random.Random(1)
    cache = create_cache(count_words(rng.choices(WORDS[:6], k=200)))
    weights = WEIGHTS.copy()
    weights[NAMES.index("recent words")] = 0  # its total is an estimate for a natural vocabulary
    for length in range(40):
        cache.set_context(rng.choices(WORDS[1:], k=length), weights)
        assert sum(get_probability(cache, word) for word in WORDS) == pytest.approx(1, rel=1e-4)


def test_empty_cache_returns_base_scores():
    assert create_cache(None).score_words(WORDS[:2], [-3.5, -20]) == pytest.approx([-3.5, -20])


def test_unknown_word_has_no_unigram_probability():
    assert create_cache(None).get_unigram_log_prob("甲") == -math.inf


def test_recent_word_is_more_probable_than_old_word():
    cache = create_cache(count_words(["甲", *["丙"] * 200, "乙"]))
    assert cache.get_unigram_log_prob("乙") > cache.get_unigram_log_prob("甲") + 1


def test_penalty_is_subtracted_from_base_score():
    counts = count_words(WORDS)
    counts.set_penalty(hash_words(["甲"]), 7)
    assert create_cache(counts).score_words(["甲"], [-3]) == [-10]


@pytest.mark.parametrize("is_repetitive", [True, False])
def test_em_raises_bigram_weight_only_when_text_repeats(is_repetitive):
    rng = random.Random(2)
    cache, mixture = create_cache(count_words(WORDS * 20)), MixtureStatistics()
    for _ in range(100):
        words = WORDS if is_repetitive else rng.choices(WORDS, k=8)
        cache.set_context([], mixture.compute_weights())
        mixture = mixture.add_e_step(*cache.compute_e_step(words, [UNIFORM_LOG_PROB] * 8), 8)
    index = NAMES.index("user bigrams")
    assert (mixture.compute_weights()[index] > WEIGHTS[index]) == is_repetitive


def test_serialized_statistics_are_rounded_to_whole_numbers():
    mixture = MixtureStatistics((0.4, 1.6, 2, 3, 4, 5, 6), (7, 8, 9, 10, 11, 12, 12.7))
    expected = MixtureStatistics((0, 2, 2, 3, 4, 5, 6), (7, 8, 9, 10, 11, 12, 13))
    assert MixtureStatistics.parse(mixture.serialize()) == expected
