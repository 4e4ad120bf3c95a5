"""The smoothers against their implementations in NLTK and KenLM."""

import subprocess

import numpy as np
import pytest
from nltk import FreqDist, SimpleGoodTuringProbDist, lm
from support.cli import run_cli
from support.ngram_samples import (
    compute_probability,
    count_naively,
    generate_lines,
    list_ngrams,
    train_ngram_model,
    write_lines,
)
from support.requirements import require_program

from ime.models.ngram.additive import AddDelta, MaximumLikelihood
from ime.models.ngram.arpa import read_arpa
from ime.models.ngram.good_turing import SimpleGoodTuring
from ime.models.ngram.kneser_ney import AbsoluteDiscount, InterpolatedKneserNey
from ime.models.ngram.stupid_backoff import StupidBackoff

# NLTK does not discount unigrams and share the mass among all words. With <unk> in the text, every
# word is seen, and doing so changes nothing.
LINES = [*generate_lines(6, 200, 30), ["词1", "<unk>"]]
WORDS = sorted({word for line in LINES for word in line} | {"</s>"})


@pytest.mark.parametrize(
    ("smoother", "nltk_class", "nltk_options"),
    [
        (MaximumLikelihood(), lm.MLE, {}),
        (AddDelta(), lm.Laplace, {}),
        (AddDelta(0.2), lm.Lidstone, {"gamma": 0.2}),
        (AbsoluteDiscount(0.75), lm.AbsoluteDiscountingInterpolated, {"discount": 0.75}),
        (InterpolatedKneserNey(0.75), lm.KneserNeyInterpolated, {"discount": 0.75}),
        (StupidBackoff(), lm.StupidBackoff, {"alpha": 0.4}),
    ],
)
def test_trigram_probabilities_equal_nltk(smoother, nltk_class, nltk_options):
    oracle = nltk_class(order=3, **nltk_options)
    oracle.vocab = lm.Vocabulary(WORDS, unk_label="<s>")
    oracle.vocab._len -= 1  # NLTK counts <s> in the vocabulary size, but it is never predicted
    oracle.fit([list(count_naively(LINES, length).elements()) for length in (1, 2, 3)])
    model = train_ngram_model(LINES, 3, smoother)
    seen_histories = [ngram[:2] for ngram in count_naively(LINES[:2], 3)]
    unseen_histories = [] if nltk_class is lm.MLE else [("<unk>", "词0")]
    for history in seen_histories + unseen_histories:
        actual = [compute_probability(model, *history, word) for word in WORDS]
        assert actual == pytest.approx([oracle.score(word, history) for word in WORDS], rel=1e-4)


def test_simple_good_turing_equals_nltk():
    lines = generate_lines(7, 1500, 5000)
    counts = FreqDist({word: count for (word,), count in count_naively(lines, 1).items()})
    oracle = SimpleGoodTuringProbDist(counts)
    model = train_ngram_model(lines, 1, SimpleGoodTuring())
    assert oracle._switch_at > 1  # both Turing's estimate and the power law are exercised
    actual = dict(zip(model.vocabulary, np.exp(model.scores[0]), strict=True))
    del actual["<s>"]
    assert actual == pytest.approx({word: oracle.prob(word) for word in actual}, rel=1e-4)


def read_arpa_entries(path):
    """Return {n-gram: [score, back-off weight]}."""
    model = read_arpa(path)
    return {
        ngram: [score, backoff]
        for level in range(model.trie.order)
        for ngram, score, backoff in zip(
            list_ngrams(model, level), model.scores[level], model.backoffs[level], strict=True
        )
    }


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
def test_modified_kneser_ney_equals_lmplz(tmp_path, order):
    require_program("lmplz")
    corpus = write_lines(tmp_path / "corpus.txt", generate_lines(8, 3000, 2000))
    lmplz_path, output = tmp_path / "lmplz.arpa", tmp_path / "model.arpa"
    options = ["-o", str(order), "-S", "50M", "-T", tmp_path, "--vocab_estimate", "3000"]
    command = ["lmplz", *options, "--text", corpus, "--arpa", lmplz_path]
    subprocess.run(command, check=True, capture_output=True)
    run_cli("train", "modified-kneser-ney", corpus, "--segmented", "--order", order, "-o", output)
    expected, actual = read_arpa_entries(lmplz_path), read_arpa_entries(output)
    assert actual.keys() == expected.keys()
    expected["<s>",][0] = actual["<s>",][0]  # <s> is never predicted; lmplz writes a score of 0
    assert max(np.abs(np.subtract(actual[key], expected[key])).max() for key in actual) < 1e-4
