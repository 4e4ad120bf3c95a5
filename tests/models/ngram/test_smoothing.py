"""The smoothers against textbook examples and direct implementations of their formulas.

As in the literature, n[r] is the number of n-grams whose count is r.
"""

from collections import Counter, defaultdict

import pytest
from support.ngram_samples import (
    SMOOTHERS,
    compute_distribution,
    compute_probability,
    count_naively,
    generate_lines,
    sample_histories,
    train_ngram_model,
)

from ime.models.ngram.additive import AddDelta, MaximumLikelihood
from ime.models.ngram.good_turing import GoodTuring
from ime.models.ngram.katz import Katz
from ime.models.ngram.kneser_ney import InterpolatedKneserNey, KneserNey

SAM_LINES = [line.split() for line in ("I am Sam", "Sam I am", "I do not like green eggs and ham")]
FRANCISCO_LINES = [["San", "Francisco"]] * 9 + [[word, "glasses"] for word in ("my", "his", "her")]


@pytest.mark.parametrize("name", [name for name in SMOOTHERS if SMOOTHERS[name].probabilistic])
@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
def test_distribution_sums_to_one_and_includes_unknown_word(name, order):
    every_word_follows = [["<unk>", "<unk>", "a"], ["a", "a", "<unk>"]]
    for lines in (generate_lines(2)[:150], [["好"]], [["a", "b"]] * 50, every_word_follows):
        model = train_ngram_model(lines, order, SMOOTHERS[name])
        for history in [*sample_histories(lines[:4], order), ["<unk>"] * 4, ["</s>"]]:
            probabilities = compute_distribution(model, history)
            assert probabilities.sum() == pytest.approx(1, abs=1e-4)
            assert name == "mle" or probabilities[model.trie.ids["<unk>"]] > 1e-20


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (SAM_LINES, {"<s> I": 2 / 3, "I am": 2 / 3, "am Sam": 0.5, "Sam </s>": 0.5, "I Sam": 0}),
        (
            [
                ["i", "am", "from", "jiangsu"],
                ["i", "study", "at", "nanjing", "university"],
                ["my", "mother", "is", "from", "yancheng"],
            ],
            {"i am": 0.5, "i study": 0.5},
        ),
    ],
)
def test_maximum_likelihood_matches_worked_example(lines, expected):
    model = train_ngram_model(lines, 2, MaximumLikelihood())
    probabilities = {bigram: compute_probability(model, *bigram.split()) for bigram in expected}
    assert probabilities == pytest.approx(expected)


def test_add_one_matches_worked_example():
    model = train_ngram_model(SAM_LINES, 2, AddDelta())  # 12 words, with </s> and <unk>
    assert compute_probability(model, "I", "am") == pytest.approx(3 / 15)
    assert compute_probability(model, "I", "Sam") == pytest.approx(1 / 15)
    assert compute_probability(model, "<unk>", "I") == pytest.approx(1 / 12)


@pytest.mark.parametrize("threshold", [1, 8])
def test_good_turing_adjusts_counts_up_to_threshold(threshold):
    lines = generate_lines(4, 1000, 200)
    bigram_counts = count_naively(lines, 2)
    n = Counter(bigram_counts.values())
    model = train_ngram_model(lines, 2, GoodTuring(threshold))
    words = [word for word in model.vocabulary if word != "<s>"]
    n[0] = len({bigram[0] for bigram in bigram_counts}) * len(words) - len(bigram_counts)
    counts = [bigram_counts["词0", word] for word in words]
    adjusted = [(r + 1) * n[r + 1] / n[r] if r <= threshold else r for r in counts]
    expected = [count / sum(adjusted) for count in adjusted]
    probabilities = [compute_probability(model, "词0", word) for word in words]
    assert probabilities == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("smoother", [KneserNey(0.75), InterpolatedKneserNey(0.75)])
def test_kneser_ney_lower_order_favours_words_with_many_predecessors(smoother):
    model = train_ngram_model([*FRANCISCO_LINES, ["reading"]], 2, smoother)
    glasses = compute_probability(model, "reading", "glasses")
    assert glasses / compute_probability(model, "reading", "Francisco") > 2.5


def test_kneser_ney_subtracts_discount_from_seen_bigram():
    model = train_ngram_model(FRANCISCO_LINES, 2, KneserNey(0.75))
    assert compute_probability(model, "San", "Francisco") == pytest.approx(8.25 / 9)


def test_modified_kneser_ney_matches_chen_and_goodman_formula():
    lines = generate_lines(3, 600, 400)
    counts = {3: count_naively(lines, 3)}  # by length; continuation counts below the highest
    for length in (2, 1):
        counts[length] = Counter(ngram[1:] for ngram in count_naively(lines, length + 1))
        occurrences = count_naively(lines, length)
        counts[length].update({key: occurrences[key] for key in occurrences if key[0] == "<s>"})
    successor_counts, discounts_by_length = defaultdict(list), {}
    for length, table in counts.items():
        n = Counter(table.values())
        y = n[1] / (n[1] + 2 * n[2])
        discounts_by_length[length] = [0] + [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)]
        for ngram, count in table.items():
            successor_counts[ngram[:-1]].append(count)

    def compute_expected(ngram):
        if not ngram:
            return 1 / (len(counts[1]) + 1)
        successors, discounts = successor_counts[ngram[:-1]], discounts_by_length[len(ngram)]
        lower_probability = compute_expected(ngram[1:])
        if not successors:
            return lower_probability
        count = counts[len(ngram)][ngram]
        discounted = count - discounts[min(count, 3)]
        total_discount = sum(discounts[min(other, 3)] for other in successors)
        return (discounted + total_discount * lower_probability) / sum(successors)

    model = train_ngram_model(lines)
    for history in sample_histories(lines, 3):
        for word in ["</s>", "<unk>", *lines[0], *lines[1]]:
            expected = compute_expected((*history, word))
            assert compute_probability(model, *history, word) == pytest.approx(expected, rel=1e-4)


def test_katz_applies_good_turing_discount_only_up_to_threshold():
    lines = generate_lines(4, 3000, 400)
    bigram_counts, history_count = count_naively(lines, 2), count_naively(lines, 1)["词0",]
    n = Counter(bigram_counts.values())
    model = train_ngram_model(lines, 2, Katz(threshold=5))
    correction = 6 * n[6] / n[1]
    for r in (1, 2, 3, 9):
        bigram = next(key for key, count in bigram_counts.items() if count == r and key[0] == "词0")
        ratio = ((r + 1) * n[r + 1] / (r * n[r]) - correction) / (1 - correction) if r <= 5 else 1
        expected = ratio * r / history_count
        assert compute_probability(model, *bigram) == pytest.approx(expected, rel=1e-5)
