"""The next-word predictor: its int8 kernel against PyTorch, and `ime vectors add-predictor`."""

import random

import numpy as np
import pytest
import torch
from support.cli import run_cli, run_cli_process
from torch.nn.functional import pad

from ime import Config, Engine
from ime.errors import ImeError
from ime.files.vectors import open_vectors
from ime.models.embeddings.predictor import PredictorNetwork, compute_topic_vectors
from ime.models.embeddings.storage import (
    load_native_vectors,
    load_vectors,
    save_vectors,
    save_with_predictor,
)
from ime.models.embeddings.vectors import WordVectors
from ime.models.quantisation import pack_gemm_matrix
from ime_ext.nn.embedding_features import EmbeddingFeatureExtractor
from ime_ext.nn.quantized_model import SUPPORTED_INSTRUCTION_SETS

WORDS = [f"词{index}" for index in range(40)]
FREQUENCIES = 0.001 / np.arange(1, len(WORDS) + 1)


def write_random_vectors(directory, dimension):
    matrix = np.random.default_rng(0).normal(size=(len(WORDS), dimension)).astype(np.float32)
    save_vectors(WordVectors(WORDS, matrix, FREQUENCIES), directory / "vectors.bin")
    return directory / "vectors.bin"


def train_predictor(directory, text, *options):
    """Add a predictor to new random vectors in vectors.bin, and return the output's path."""
    (corpus_path := directory / "corpus.txt").write_text(text, encoding="utf-8")
    inputs, output = [write_random_vectors(directory, 16), corpus_path], directory / "output.bin"
    run_cli("vectors", "add-predictor", *inputs, "-o", output, "--segmented", *options)
    return output


def score_with_pytorch(network, vectors, words):
    """Return two rows: each word's logit, and its weight in the feature `expected`."""
    word_ids = np.array([vectors.word_ids.get(word, -1) for word in words])
    fixed = torch.from_numpy(vectors.matrix[word_ids] * (word_ids >= 0)[:, None])
    frequencies = np.where(word_ids >= 0, FREQUENCIES[word_ids], 0)
    topic_weights = torch.tensor(1e-4 / (1e-4 + frequencies)).float()
    topics = compute_topic_vectors(fixed[None], topic_weights[None])[0]
    auxiliary = network.embed_auxiliary(network.find_table_rows(words, word_ids))
    embedded = torch.cat([fixed, auxiliary], 1)
    previous = [pad(embedded, (0, 0, distance, 0))[: len(words)] for distance in (1, 2, 3)]
    logits = (network(topics, torch.stack(previous, 1)) * embedded).sum(-1)
    return np.array([logits.numpy(force=True), 5e-4 / (5e-4 + frequencies)])


def export_without_auxiliary(network, dimension):
    """Zero the auxiliary embeddings of `network`, and return sections that omit them."""
    network.table.weight.data.zero_()
    first, second = (layer.weight.numpy(force=True) for layer in (network.first, network.second))
    word_columns = first[:, dimension:].reshape(len(first), 3, -1)[..., :dimension]
    first = np.hstack([first[:, :dimension], word_columns.reshape(len(first), -1)])
    padding = 0, -dimension % 64
    return {
        **pack_gemm_matrix("first", 6 * first),
        **pack_gemm_matrix("second", np.pad(second[:dimension], (padding, (0, 0)))),
        "first_bias": network.first.bias.numpy(force=True),
        "second_bias": np.pad(network.second.bias.numpy(force=True)[:dimension], padding),
    }


@pytest.mark.parametrize("instruction_set", SUPPORTED_INSTRUCTION_SETS)
@pytest.mark.parametrize(
    ("dimension", "auxiliary_dimension"), [(21, 0), (64, 0), (21, 8), (64, 64), (80, 16)]
)
def test_kernel_matches_pytorch(
    dimension, auxiliary_dimension, instruction_set, tmp_path, monkeypatch
):
    monkeypatch.setenv("IME_INSTRUCTIONS", instruction_set)
    torch.manual_seed(0)
    code_points = np.array([*map(ord, "026的词")], np.uint32)
    network = PredictorNetwork(dimension, auxiliary_dimension or 2, 256, code_points, 20)
    network.second.weight.data *= 10
    table = network.table.weight.data
    table.copy_(torch.randint_like(table, -7, 8) / 60)[:, 0] = 7 / 60  # exact in int4
    vectors, vector_sections = load_native_vectors(write_random_vectors(tmp_path, dimension))
    if auxiliary_dimension:
        predictor_sections = network.export_sections()
    else:
        predictor_sections = export_without_auxiliary(network, dimension)
    save_with_predictor(vector_sections, predictor_sections, tmp_path / "predictor.bin")
    extractor = EmbeddingFeatureExtractor(open_vectors(tmp_path / "predictor.bin"))
    rng, vocabulary = (
        random.Random(0),
        [*WORDS[::6], "别的", "的", "别"],
    )  # small, to share prefixes
    for _ in range(6):
        context = rng.choices(vocabulary, k=rng.randrange(9))
        texts = [rng.choices(vocabulary, k=rng.randrange(1, 6)) for _ in range(30)]
        unseen_bigram_masks = [rng.getrandbits(len(words)) for words in texts]
        extractor.set_context(context)
        features = extractor.compute_features(texts, unseen_bigram_masks)
        for index, words in enumerate(texts):
            logits, weights = score_with_pytorch(network, vectors, context + words)[
                :, len(context) :
            ]
            weighted = weights * (logits - 3.3)
            is_unseen = [*map(int, f"{unseen_bigram_masks[index]:0{len(words)}b}")]
            for name, expected, tolerance in (
                ("expected", weighted.sum(), 0.25),
                ("new_expected", logits @ is_unseen, 0.25),
                ("predicted", logits.sum(), 0.25),
                ("last_predicted", logits[-1], 0.15),
            ):
                assert features[name][index] == pytest.approx(expected, abs=tolerance), name


@pytest.fixture(scope="module")
def bigram_predictor_path(tmp_path_factory):
    """A predictor trained on text in which word i is always followed by word i + 20."""
    rng, bigrams = random.Random(0), [f"{WORDS[index]} {WORDS[index + 20]}" for index in range(20)]
    text = "".join(" ".join(rng.choices(bigrams, k=20)) + "\n" for _ in range(4000))
    return train_predictor(tmp_path_factory.mktemp("predictor"), text, "--epochs", 3)


def test_predictor_learns_bigrams_over_random_vectors(bigram_predictor_path):
    extractor = EmbeddingFeatureExtractor(open_vectors(bigram_predictor_path))
    for index in range(20):
        extractor.set_context([WORDS[index]])
        scores = extractor.compute_features([[word] for word in WORDS[20:]])["expected"]
        assert np.argmax(scores) == index


def test_adding_predictor_keeps_vectors_unchanged(bigram_predictor_path):
    original = load_vectors(bigram_predictor_path.with_name("vectors.bin"))
    assert np.array_equal(load_vectors(bigram_predictor_path).matrix, original.matrix)


def test_vectors_with_predictor_serve_as_reranker(bigram_predictor_path):
    engine = Engine(config=Config(reranker=str(bigram_predictor_path)))
    assert engine.convert("nihao")[0].text == "你好"


def test_unseen_words_are_scored_by_their_characters(tmp_path):
    rng, stems = random.Random(0), [chr(0x5000 + index) for index in range(50)]
    suffixes_by_verb = {WORDS[0]: "鱼", WORDS[1]: "车"}
    bigrams = [
        f"{verb} {stem}{suffix}" for verb, suffix in suffixes_by_verb.items() for stem in stems
    ]
    text = "".join(" ".join(rng.choices(bigrams, k=20)) + "\n" for _ in range(1000))
    extractor = EmbeddingFeatureExtractor(
        open_vectors(train_predictor(tmp_path, text, "--epochs", 3))
    )
    for verb, sign in zip(suffixes_by_verb, (1, -1), strict=True):
        extractor.set_context([verb])
        fish, car = extractor.compute_features([["新鱼"], ["新车"]], [1, 1])["new_expected"]
        assert sign * (fish - car) > 2


def test_command_prints_no_pytorch_warnings(tmp_path):
    (tmp_path / "corpus.txt").write_text(" ".join(WORDS * 40), encoding="utf-8")
    arguments = [write_random_vectors(tmp_path, 16), "corpus.txt", "-o", "out.bin", "--segmented"]
    process = run_cli_process("vectors", "add-predictor", *arguments, cwd=tmp_path)
    assert process.stderr.splitlines() == ["Reading corpus.txt (1/1)"]


@pytest.mark.parametrize(
    "text", ["词1 词2\n" * 9, "甲 乙 丙\n" * 9000], ids=["short", "no vectors"]
)
def test_corpus_with_too_few_known_words_is_rejected(text, tmp_path):
    with pytest.raises(ImeError, match="the corpus is too small"):
        train_predictor(tmp_path, text)
