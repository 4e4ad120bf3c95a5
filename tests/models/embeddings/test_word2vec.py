"""The word2vec kernel against numeric gradients, and the trainer on known topics."""

import heapq
import random

import numpy as np
import pytest
from support.vector_samples import MATHS_WORDS, SPORT_WORDS, compute_numeric_gradient, parse_corpus

from ime.files.vectors import open_vectors
from ime.models.embeddings.storage import save_vectors
from ime.models.embeddings.word2vec import train_word2vec
from ime.training.loop import TrainingLoop
from ime_ext.nn.embedding_features import FEATURES, EmbeddingFeatureExtractor
from ime_ext.training.word2vec import Word2Vec, build_huffman_tree

OBJECTIVES = ["negative-sampling", "nce", "hierarchical-softmax"]
HYPERPARAMETERS = {"dimension": 20, "window": 5, "negative": 5, "sample": 0, "epochs": 5, "seed": 0}
WORD_COUNT, DIMENSION = 9, 32


@pytest.fixture(scope="module")
def corpus():
    rng = random.Random(0)
    lines = (
        " ".join(rng.choices(rng.choice([SPORT_WORDS, MATHS_WORDS]), k=6)) for _ in range(4000)
    )
    return parse_corpus("\n".join(lines))


@pytest.fixture(
    scope="module",
    params=[(cbow, objective) for cbow in (False, True) for objective in OBJECTIVES],
    ids=str,
)
def trained_vectors(request, corpus, tmp_path_factory):
    cbow, objective = request.param
    loop, path = TrainingLoop(thread_count=2), tmp_path_factory.mktemp("word2vec") / "vectors.bin"
    save_vectors(
        train_word2vec(corpus, loop, cbow=cbow, objective=objective, **HYPERPARAMETERS), path
    )
    return open_vectors(path)


def compute_topic_scores(vectors, context, texts):
    return EmbeddingFeatureExtractor(vectors, context).compute_features(texts)["topic"]


def test_saved_vectors_have_requested_dimension_and_unit_length(trained_vectors):
    assert (len(trained_vectors), trained_vectors.dimension) == (8, 20)
    assert np.linalg.norm(trained_vectors.get_vector("公式")) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("context", "on_topic", "off_topic"),
    [
        (SPORT_WORDS[:2] * 10, ["攻势"], ["公式"]),
        (MATHS_WORDS[:2] * 10, ["公式"], ["攻势"]),
        ([], ["数学", "公式"], ["数学", "攻势"]),
    ],
    ids=["sport", "maths", "no context"],
)
def test_topic_score_is_higher_for_word_of_same_topic(
    trained_vectors, context, on_topic, off_topic
):
    on_score, off_score = compute_topic_scores(trained_vectors, context, [on_topic, off_topic])
    assert on_score > off_score


def test_features_are_zero_for_unknown_word(trained_vectors):
    extractor = EmbeddingFeatureExtractor(trained_vectors, MATHS_WORDS[:2] * 10)
    assert extractor.compute_features([["别的"]]) == {name: [0] for name in FEATURES}


def build_branches(counts):
    return np.frombuffer(build_huffman_tree(np.array(counts, np.int64)), np.int32)


def iter_path(word_id, branches):
    """Yield each inner node above the word, with 1 or -1 for the branch that leads to the word."""
    branch, word_count = branches[word_id], (len(branches) + 1) // 2
    while branch >= 0:
        yield branch // 2, 1 if branch % 2 else -1
        branch = branches[word_count + branch // 2]


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("cbow", [False, True])
def test_update_follows_gradient_of_objective(cbow, objective):
    # Seven noise words, and a path of eight nodes, each span more than one tile of the kernel.
    line, noise_word, negative, learning_rate = [8, 1, 3], 5, 7, 1e-4
    branches = build_branches(2 ** np.arange(WORD_COUNT)[::-1])
    # The axes are: input or output; word; the vector and then a bias.
    initial = np.random.default_rng(0).normal(0, 0.3, (2, WORD_COUNT, DIMENSION + 1))

    def compute_log_likelihood(parameters):
        inputs, outputs, total = parameters[0, :, :-1], parameters[1, :, :-1], 0
        biases = parameters[1, :, -1] * (objective == "nce")
        for position, word in enumerate(line):
            context_ids = line[max(0, position - 1) : position] + line[position + 1 : position + 2]
            context = inputs[context_ids]
            targets = [(word, 1), *[(noise_word, -1)] * negative]
            if objective == "hierarchical-softmax":
                targets = iter_path(word, branches)
            if cbow:  # the value of the mean with the gradient of the sum, as in the original tool
                constant = initial[0, context_ids, :-1]
                context = (constant.mean(0) + (context - constant).sum(0))[None]
            for row, sign in targets:
                total -= np.logaddexp(0, -sign * (context @ outputs[row] + biases[row])).sum()
        return total

    inputs, outputs = np.ascontiguousarray(initial[:, :, :-1], np.float32)
    biases = initial[1, :, -1].astype(np.float32)
    tables = {
        "negative-sampling": {"noise": np.array([noise_word], np.int32)},
        "nce": {"noise": np.array([noise_word], np.int32), "biases": biases},
        "hierarchical-softmax": {"branches": branches},
    }[objective]
    keep_all = np.ones(WORD_COUNT, np.float32)
    model = Word2Vec(inputs, outputs, keep_all, cbow=cbow, window=1, negative=negative, **tables)
    # The unknown word is skipped, and the word alone on the last line has no context.
    unknown_id, line_end_id = WORD_COUNT, WORD_COUNT + 1
    model.train_tokens(np.array([8, unknown_id, 1, 3, line_end_id, 2], np.int32), learning_rate, 0)
    updated = initial.copy()
    updated[:, :, :-1], updated[1, :, -1] = (inputs, outputs), biases
    expected = compute_numeric_gradient(compute_log_likelihood, initial)
    assert (updated - initial) / learning_rate == pytest.approx(expected, rel=0.01, abs=0.02)


@pytest.fixture(params=[2, 3, 50])
def word_counts(request):
    rng = np.random.default_rng(request.param)
    return sorted(rng.integers(1, 40, request.param).tolist(), reverse=True)


def test_hierarchical_softmax_sums_to_one(word_counts):
    branches = build_branches(word_counts)
    logits = np.random.default_rng(0).normal(0, 2, len(word_counts) - 1)
    probabilities = [
        np.prod(
            [1 / (1 + np.exp(-sign * logits[node])) for node, sign in iter_path(word, branches)]
        )
        for word in range(len(word_counts))
    ]
    assert sum(probabilities) == pytest.approx(1)


def test_huffman_tree_has_optimal_weighted_path_length(word_counts):
    heap, optimal_length = sorted(word_counts), 0
    while len(heap) > 1:
        merged_count = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, merged_count)
        optimal_length += merged_count
    branches = build_branches(word_counts)
    depths = [len([*iter_path(word, branches)]) for word in range(len(word_counts))]
    assert np.dot(word_counts, depths) == optimal_length


def test_nce_learns_self_normalised_probabilities():
    rng, probabilities = np.random.default_rng(0), np.array([0.6, 0.3, 0.1])
    lines = np.full((30_000, 3), (0, 0, 5), np.int32)  # word 0, a sampled word, the line end
    lines[:, 1] += 1 + rng.choice(3, len(lines), p=probabilities).astype(np.int32)
    inputs, outputs = rng.normal(0, 0.1, (2, 4, 16)).astype(np.float32)
    biases, keep_all = np.zeros(4, np.float32), np.ones(4, np.float32)
    tables = {"noise": np.arange(4, dtype=np.int32), "biases": biases}
    model = Word2Vec(inputs, outputs, keep_all, cbow=False, window=1, negative=8, **tables)
    for seed, learning_rate in enumerate([0.02, 0.001]):
        model.train_tokens(lines.ravel(), learning_rate, seed)
    learned = np.exp(outputs @ inputs[0] + biases) * 8 / 4  # 8 noise words, each with Q = 1/4
    assert learned == pytest.approx([0, *probabilities], abs=0.03)
