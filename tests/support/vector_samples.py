"""A corpus with known topics, and helpers for testing the word vector trainers."""

import random
from itertools import combinations

import numpy as np

from ime.models.embeddings.corpus import read_embedding_corpus

SPORT_WORDS, MATHS_WORDS = ["球队", "比赛", "攻势", "进球"], ["数学", "方程", "公式", "证明"]
FUNCTION_WORDS = ["这个", "那个", "一个"]


def make_topic_text(document_count=300):
    """Return segmented documents, each alternating function words with the words of one topic."""
    rng = random.Random(0)

    def make_document(topic_words):
        return "\n".join(
            " ".join(f"{rng.choice(FUNCTION_WORDS)} {rng.choice(topic_words)}" for _ in range(4))
            for _ in range(4)
        )

    topics = [SPORT_WORDS, MATHS_WORDS]
    return "\n\n".join(make_document(rng.choice(topics)) for _ in range(document_count)) + "\n"


def make_random_lines():
    """Return 200 lists of words with a skewed frequency distribution."""
    rng = random.Random(0)
    words = [f"w{index}" for index in range(90)]
    return [rng.choices(words, range(1, 91), k=rng.randint(1, 12)) for _ in range(200)]


def parse_corpus(segmented_text, min_count=1):
    return read_embedding_corpus([[segmented_text]], None, min_count, 10**6)


def are_groups_separated(vectors, *word_groups):
    """Return whether all cosines within a group exceed all cosines across groups."""
    group_indices = {word: index for index, group in enumerate(word_groups) for word in group}
    within, across = [], []
    for pair in combinations(group_indices, 2):
        first, second = vectors.unit_vectors[[vectors.word_ids[word] for word in pair]]
        is_same_group = group_indices[pair[0]] == group_indices[pair[1]]
        (within if is_same_group else across).append(first @ second)
    return min(within) > max(across)


def compute_numeric_gradient(function, point):
    """Return the gradient of `function` at the array `point`, by central differences."""
    offsets = np.eye(point.size).reshape(-1, *point.shape) * 1e-5
    derivatives = [
        (function(point + offset) - function(point - offset)) / 2e-5 for offset in offsets
    ]
    return np.reshape(derivatives, point.shape)
