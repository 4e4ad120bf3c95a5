"""Brown clustering, against an exhaustive search."""

import math
import random
from collections import Counter
from itertools import combinations, pairwise

import pytest
from support.interpolated_samples import generate_documents, make_chunked_corpus

from ime.models.corpus import Corpus
from ime.models.interpolated.brown import BrownClustering
from ime.models.interpolated.training_context import TrainingContext
from ime.models.interpolated.word_classes import BrownClasses


def generate_markov_corpus(seed):
    rng = random.Random(seed)
    words = "abcdefghijklmn"
    transition_weights = {word: [rng.random() ** 4 for _ in words] for word in words}
    lines = [[rng.choice(words)] for _ in range(150)]
    for line in lines:
        for _ in range(8):
            line += rng.choices(words, transition_weights[line[-1]])
    return Corpus.from_segmented(["\n".join(map(" ".join, lines))])


def cluster_exhaustively(corpus, class_count):
    """Try every merge, and recompute the mutual information from the counts each time."""
    ids, end_id = corpus.ids.tolist(), corpus.vocabulary.index("</s>")
    bigrams, unigrams = Counter(pair for pair in pairwise(ids) if pair[0] != end_id), Counter(ids)

    def compute_mutual_information(clusters):
        total = 0
        for left in clusters:
            for right in clusters:
                if count := sum(bigrams[a, b] for a in left for b in right):
                    marginals = sum(map(unigrams.get, left)) * sum(map(unigrams.get, right))
                    total += count * math.log(count / marginals)
        return total

    clusters = set()
    for word in range(len(unigrams)):
        clusters.add(frozenset([word]))
        if len(clusters) > class_count:
            merges = (clusters - {a, b} | {a | b} for a, b in combinations(clusters, 2))
            clusters = max(merges, key=compute_mutual_information)
    return clusters


def get_partition(word_classes):
    """Return the set of word ids of each class, which does not depend on the class numbers."""
    return {
        frozenset(word for word, word_class in enumerate(word_classes) if word_class == each)
        for each in set(word_classes)
    }


@pytest.mark.parametrize("seed", range(4))
def test_clusters_equal_those_of_exhaustive_search(seed):
    corpus = generate_markov_corpus(seed)
    clustering = BrownClustering(corpus, 5)
    clustering.add_words(len(corpus.vocabulary) - 1)  # all but <unk>, which never occurs
    assert get_partition(clustering.slot_assignments.tolist()) == cluster_exhaustively(corpus, 5)


def test_resumed_clustering_equals_uninterrupted_clustering():
    corpus = generate_markov_corpus(0)
    interrupted = BrownClustering(corpus, 5)
    interrupted.add_words(9)
    resumed, _ = BrownClustering(corpus, 5, interrupted.slot_assignments).build_hierarchy()
    expected, _ = BrownClustering(corpus, 5).build_hierarchy()
    assert get_partition(resumed[:-1]) == get_partition(expected[:-1])


@pytest.mark.parametrize("class_count", [1, 2, 6, 100])
def test_class_paths_form_a_full_binary_tree(class_count):
    corpus = generate_markov_corpus(1)
    word_classes, paths = BrownClustering(corpus, class_count).build_hierarchy()
    assert set(word_classes) == set(range(min(class_count, len(corpus.vocabulary))))
    assert sum(0.5 ** len(path) for path in paths) == 1
    assert not any(next_path.startswith(path) for path, next_path in pairwise(paths))


def test_each_brown_class_has_one_part_of_speech():
    corpus = make_chunked_corpus(generate_documents(100, 0))
    word_classes = BrownClasses.cluster_words(TrainingContext(corpus, 2), 12).word_classes
    for words in get_partition(word_classes.tolist()):
        assert len({corpus.vocabulary[word][:4] for word in words}) == 1
