"""The file formats of word vectors, with gensim as the reference for word2vec's."""

import lzma
from dataclasses import replace

import numpy as np
import pytest
from support.cli import run_cli
from support.requirements import import_oracle

from ime import Config, Engine, ImeError
from ime.files.model_registry import detect_model_kind
from ime.models.embeddings.storage import load_vectors, save_vectors
from ime.models.embeddings.vectors import WordVectors, embed_bit_strings, normalise_rows

WORDS = ["的", "3", "C", "😀", "\u3000", "C#1"]
MATRIX = np.random.default_rng(0).normal(size=(6, 5)).astype(np.float32)
VECTORS = WordVectors(WORDS, MATRIX, np.linspace(0.1, 0.01, 6))
WORD2VEC_TEXT = "2 2\n好 0.5 -1\n坏 1e-3 2\n"


@pytest.mark.parametrize(("name", "binary"), [("v.txt", False), ("v.w2v", True)])
def test_gensim_reads_saved_vectors(name, binary, tmp_path):
    save_vectors(VECTORS, tmp_path / name)
    gensim = import_oracle("gensim")
    reference = gensim.models.KeyedVectors.load_word2vec_format(tmp_path / name, binary=binary)
    assert reference.index_to_key == WORDS
    assert reference.vectors == pytest.approx(MATRIX, rel=1e-5)


@pytest.mark.parametrize(("binary", "header"), [(False, True), (False, False), (True, True)])
def test_load_vectors_reads_gensim_output(binary, header, tmp_path):
    gensim = import_oracle("gensim")
    reference = gensim.models.KeyedVectors(5)
    reference.add_vectors(WORDS, MATRIX)
    reference.save_word2vec_format(str(tmp_path / "v.bin"), binary=binary, write_header=header)
    (tmp_path / "v.xz").write_bytes(lzma.compress((tmp_path / "v.bin").read_bytes()))
    for path in tmp_path.iterdir():
        loaded = load_vectors(path)
        assert (loaded.words, detect_model_kind(path)) == (WORDS, "word2vec")
        assert np.array_equal(loaded.matrix, MATRIX)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + WORD2VEC_TEXT,
        WORD2VEC_TEXT.replace("\n", " \r\n"),
        WORD2VEC_TEXT.replace(" ", "\t"),
        "\n" + WORD2VEC_TEXT.replace("\n", "\n\n"),
        WORD2VEC_TEXT[4:-1],
        "3" + WORD2VEC_TEXT[1:] + "好 9 9\n",
    ],
)
def test_text_format_variants_load_to_same_vectors(content, tmp_path):
    (tmp_path / "v.txt").write_bytes(content.encode())
    vectors = load_vectors(tmp_path / "v.txt")
    assert (vectors.words, detect_model_kind(tmp_path / "v.txt")) == (["好", "坏"], "word2vec")
    assert vectors.matrix.ravel() == pytest.approx([0.5, -1, 1e-3, 2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"0 5\n", "no vectors"),
        (b"some words here\n", ":1: expected a word and its numbers"),
        (b"3 2\na 1 2\nb 3 4\n", "2 words, but its first line says 3"),
        (b"2 2\na 1 2\nb 3\n", ":3: expected a word and 2 numbers"),
        (b"2 2\na 1 2\nb 3.5 4 5\n", ":3: expected a word and 2 numbers"),
        (b"2 2\na 1 2\nb nan 4\n", "'b' is not finite"),
        (b"999999999999 2\na " + bytes(8) + b"b " + bytes(5), "truncated: it has 1 of"),
        (b"01\ta\t5\n10\tb\n", ":2: expected a bit string"),
    ],
)
def test_malformed_file_raises_error_that_names_cause(content, message, tmp_path):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(ImeError, match=message):
        load_vectors(tmp_path / "v")


def test_native_binary_stores_centred_unit_vectors_and_frequencies(tmp_path):
    save_vectors(VECTORS, tmp_path / "v.bin")
    loaded = load_vectors(tmp_path / "v.bin")
    assert loaded.matrix == pytest.approx(normalise_rows(MATRIX - MATRIX.mean(0)), abs=0.01)
    assert loaded.frequencies == pytest.approx(VECTORS.frequencies, rel=1e-4)


@pytest.mark.parametrize("name", ["v.bin", "v.txt", "v.w2v"])
def test_prototypes_survive_round_trip(name, tmp_path):
    save_vectors(
        replace(VECTORS, prototypes={"的": MATRIX[1:4], "😀": MATRIX[:2]}), tmp_path / name
    )
    loaded = load_vectors(tmp_path / name)
    assert (loaded.words, [*loaded.prototypes]) == (WORDS, ["的", "😀"])
    assert np.array_equal(loaded.prototypes["的"], loaded.matrix[1:4])


@pytest.mark.parametrize("name", ["v.bin", "v.paths"])
def test_bit_strings_survive_round_trip_and_determine_cosines(name, tmp_path):
    paths = ["000", "000", "001", "01", "10", "11"]
    save_vectors(
        replace(VECTORS, matrix=embed_bit_strings(paths), bit_strings=paths), tmp_path / name
    )
    loaded = load_vectors(tmp_path / name)
    assert (loaded.words, loaded.bit_strings) == (WORDS, paths)
    cosines = (loaded.unit_vectors @ loaded.unit_vectors[0]).tolist()
    assert cosines[1] > cosines[2] > cosines[3] > cosines[4] == pytest.approx(cosines[5], abs=0.01)


def test_converted_gb18030_vectors_serve_as_reranker(tmp_path):
    frequent_rows = "".join(f"w{index} 0 0\n" for index in range(2000))
    rows = frequent_rows + "球队 1 0\n攻势 1 0.1\n方程 0 1\n公式 0.1 1\n"
    (tmp_path / "v.txt").write_text(rows, "gb18030")
    with pytest.raises(ImeError, match="ime vectors convert --encoding"):
        load_vectors(tmp_path / "v.txt")
    run_cli(
        "vectors", "convert", tmp_path / "v.txt", "-o", tmp_path / "v.bin", "--encoding", "gb18030"
    )
    (tmp_path / "v.bin.weights").write_text("trigram 1\nspelling 1\ntopic 100\n")
    engine = Engine(config=Config(reranker=str(tmp_path / "v.bin")))
    for context, on_topic, off_topic in [("球队", "攻势", "公式"), ("方程", "公式", "攻势")]:
        texts = [candidate.text for candidate in engine.convert("gongshi", context, limit=99)]
        assert texts.index(on_topic) < texts.index(off_topic)


def test_int4_halves_file_size_and_preserves_directions(tmp_path):
    matrix = np.random.default_rng(0).normal(size=(500, 200)).astype(np.float32)
    save_vectors(WordVectors([*map(str, range(500))], matrix, np.ones(500)), tmp_path / "v.txt")
    int8_path, int4_path = tmp_path / "int8.bin", tmp_path / "int4.bin"
    run_cli("vectors", "convert", tmp_path / "v.txt", "-o", int8_path)
    run_cli("vectors", "convert", tmp_path / "v.txt", "-o", int4_path, "--half-bytes")
    assert int4_path.stat().st_size < 0.6 * int8_path.stat().st_size
    assert (
        np.sum(load_vectors(int4_path).unit_vectors * load_vectors(int8_path).unit_vectors, 1).min()
        > 0.97
    )


@pytest.mark.parametrize(
    ("name", "dimension", "message"),
    [("v.bin", 5, "even dimension, got 5"), ("v.txt", 4, "native binary")],
)
def test_int4_is_rejected_for_odd_dimension_or_text_format(name, dimension, message, tmp_path):
    with pytest.raises(ImeError, match=message):
        save_vectors(replace(VECTORS, matrix=MATRIX[:, :dimension]), tmp_path / name, use_int4=True)
