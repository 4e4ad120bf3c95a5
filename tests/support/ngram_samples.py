"""Small seeded corpora and models for the n-gram tests. A line is a list of words."""

import random
from collections import Counter

import numpy as np

from ime.models.corpus import Corpus
from ime.models.ngram import additive, good_turing, kneser_ney
from ime.models.ngram.counting import count_ngrams
from ime.models.ngram.jelinek_mercer import JelinekMercer
from ime.models.ngram.katz import Katz
from ime.models.ngram.kneser_ney import modified_kneser_ney
from ime.models.ngram.runner import LocalRunner
from ime.models.ngram.stupid_backoff import StupidBackoff

SMOOTHERS = {  # by their arguments to `ime train`
    "mle": additive.MaximumLikelihood(),
    "add-one": additive.AddDelta(),
    "add-delta": additive.AddDelta(0.01),
    "good-turing": good_turing.GoodTuring(),
    "good-turing --simple": good_turing.SimpleGoodTuring(),
    "jelinek-mercer": JelinekMercer(),
    "katz": Katz(),
    "absolute-discount": kneser_ney.AbsoluteDiscount(),
    "kneser-ney": kneser_ney.KneserNey(),
    "interpolated-kneser-ney": kneser_ney.InterpolatedKneserNey(),
    "modified-kneser-ney": modified_kneser_ney,
    "stupid-backoff": StupidBackoff(),
}


class SpillingRunner(LocalRunner):
    """Splits any text into seven shards, runs two threads, and spills every output."""

    def __init__(self, directory=None):
        super().__init__(memory=2 << 30, folder=directory)

    def share_out(self, size, order, vocabulary):
        self._thread_count, self._free_output_bytes = 2, 0
        return size // 7 + 1


def generate_lines(seed, line_count=400, vocabulary_size=60):
    """Return Zipf-distributed lines. Each word has two favoured successors, so n-grams recur."""
    rng = random.Random(seed)
    word_ids = range(vocabulary_size)
    weights = [1 / (word_id + 1) for word_id in word_ids]
    lines = []
    for _ in range(line_count):
        line = rng.choices(word_ids, weights)
        for _ in range(rng.randrange(10)):
            favoured = (line[-1] * 7 + rng.randrange(2)) % vocabulary_size
            line.append(favoured if rng.random() < 0.5 else rng.choices(word_ids, weights)[0])
        lines.append([f"词{word_id}" for word_id in line])
    return lines


def write_lines(path, lines):
    path.write_text("".join(" ".join(line) + "\n" for line in lines), encoding="utf-8")
    return path


def count_naively(lines, length):
    """Return {n-gram as a tuple of words: count}, as an oracle. The unigram <s> is omitted."""
    padded_lines = [["<s>", *line, "</s>"] for line in lines]
    counts = Counter(
        tuple(line[i : i + length]) for line in padded_lines for i in range(len(line) - length + 1)
    )
    del counts["<s>",]
    return counts


def make_corpus(lines):
    return Corpus.from_segmented(["\n".join(map(" ".join, lines))])


def train_ngram_model(lines, order=3, smoother=modified_kneser_ney):
    return smoother(count_ngrams(make_corpus(lines), order))


def list_ngrams(model, level):
    """Return the n-grams of `level` + 1 words, as tuples of words."""
    return [tuple(model.vocabulary[word] for word in row) for row in model.trie.get_ngrams(level)]


def compute_distribution(model, history):
    """Return P(word | history) for every word id."""
    history_ids = model.trie.get_ids(history).tolist()
    rows = [[*history_ids, word] for word in range(len(model.vocabulary))]
    return np.exp(model.score(np.array(rows, np.int32)).astype(float))


def compute_probability(model, *ngram):
    """Return P(last word of `ngram` | the others)."""
    return compute_distribution(model, ngram[:-1])[model.trie.ids[ngram[-1]]]


def sample_histories(lines, order):
    """Return histories of every length from `lines`, and their mostly unseen reversals."""
    padded_lines = [["<s>", *line] for line in lines[:12]]
    seen = [
        line[max(end - order + 1, 0) : end] for line in padded_lines for end in range(len(line) + 1)
    ]
    return seen + [history[::-1] for history in seen]
