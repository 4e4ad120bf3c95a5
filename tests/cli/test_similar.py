"""`ime similar`, against gensim."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from support.cli import run_cli
from support.requirements import import_oracle

from ime import ImeError
from ime.models.embeddings.storage import save_vectors
from ime.models.embeddings.vectors import WordVectors

WORDS = [f"词{index}" for index in range(300)]
MATRIX = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)


@pytest.fixture
def model_path(tmp_path):
    save_vectors(WordVectors(WORDS, MATRIX, np.ones(300)), tmp_path / "v.w2v")
    return tmp_path / "v.w2v"


@pytest.fixture
def gensim_vectors(model_path):
    gensim = import_oracle("gensim")
    return gensim.models.KeyedVectors.load_word2vec_format(model_path, binary=True)


@pytest.fixture
def special_character_query(tmp_path):
    """The arguments of a query whose word has markup, and whose neighbour has an escape code."""
    save_vectors(WordVectors(["<b>&", "\x1b[2J"], MATRIX[:2], np.ones(2)), tmp_path / "v.txt")
    return ["similar", "--vectors", tmp_path / "v.txt", "<b>&", "-n", 1]


def get_similarities(model_path, *arguments):
    """Return {word: cosine} for each query."""
    output = run_cli("similar", "--vectors", model_path, "--json", *arguments)
    return [*json.loads(output).values()]


def test_nearest_words_equal_those_of_gensim(model_path, gensim_vectors):
    expected = dict(gensim_vectors.most_similar("词1"))
    assert get_similarities(model_path, "词1") == [pytest.approx(expected)]


def test_analogy_answers_equal_those_of_gensim(model_path, gensim_vectors):
    expected = dict(gensim_vectors.most_similar(WORDS[1:3], WORDS[:1]))
    assert get_similarities(model_path, "--analogy", *WORDS[:3]) == [pytest.approx(expected)]


def test_similarity_between_two_words_equals_that_of_gensim(model_path, gensim_vectors):
    similarity = get_similarities(model_path, "--between", "词1", "词2")[0]["词2"]
    assert similarity == pytest.approx(gensim_vectors.similarity("词1", "词2"))


def test_word_without_vector_is_refused(model_path):
    with pytest.raises(ImeError, match="no vector for '无'"):
        get_similarities(model_path, "无")


def test_map_draws_similar_words_closer_together(tmp_path):
    run_cli("similar", "北京", "上海", "苹果", "香蕉", "--map", tmp_path / "map.svg")
    labels = ElementTree.parse(tmp_path / "map.svg").findall("{*}text")
    points = {each.text: complex(float(each.get("x")), float(each.get("y"))) for each in labels}
    assert abs(points["北京"] - points["上海"]) < abs(points["北京"] - points["香蕉"])


def test_output_escapes_control_characters(special_character_query):
    assert "\x1b" not in run_cli(*special_character_query)


def test_map_escapes_markup_and_control_characters(special_character_query, tmp_path):
    run_cli(*special_character_query, "--map", tmp_path / "map.svg")
    labels = ElementTree.parse(tmp_path / "map.svg").findall("{*}text")
    assert [label.text for label in labels] == ["<b>&", "\\x1b[2J"]
