"""The feature matrix, and the features of the bundled models."""

import pytest

from ime.decoder import Converter, Models
from ime.files.model_registry import get_feature_names
from ime.pinyin.syllable_trie import build_syllable_trie
from ime_ext.decoder.features import DECODER_FEATURES, FeatureMatrix


@pytest.fixture(scope="module")
def models():
    return Models(all_features=True)


@pytest.fixture
def converter(models):
    return Converter(models, build_syllable_trie())


def get_feature_by_text(nbest, name):
    texts = [hypothesis.text for hypothesis in nbest.hypotheses]
    return dict(zip(texts, nbest.features[name], strict=True))


@pytest.mark.parametrize(
    ("keys", "text", "name", "expected"),
    [
        ("dhcp", "DHCP", "acronym", 1),
        ("css", "CSS", "acronym", 0),
        ("java", "Java", "acronym", 0),
        ("jintian", "今天", "one_word", 1),
        ("jintianxiayu", "今天下雨", "one_word", 0),
        ("jintianxiayu", "今天下雨", "characters", 4),
    ],
)
def test_spelling_or_length_feature_has_expected_value(converter, keys, text, name, expected):
    assert get_feature_by_text(converter.decode(keys), name)[text] == expected


def test_frequency_is_sum_over_words_in_any_context(converter):
    expected = sum(
        get_feature_by_text(converter.decode(keys), "frequency")[word]
        for keys, word in (("mingtian", "明天"), ("xiayu", "下雨"))
    )
    for context in "", "听说":
        converter.set_context(context)
        frequencies = get_feature_by_text(converter.decode("mingtianxiayu"), "frequency")
        assert frequencies["明天下雨"] == pytest.approx(expected)
    assert expected < 0


def test_echo_counts_characters_that_occur_in_context(converter):
    converter.set_context("王珂来了。")
    echo = get_feature_by_text(converter.decode("wangke"), "echo")
    assert (echo["王珂"], echo["王可"], echo["网课"]) == (2, 1, 0)


def test_columns_match_declared_feature_names(converter):
    reranker_features = map(get_feature_names, ("rnnlm", "vectors", "phrases"))
    expected = sum(map(tuple, reranker_features), DECODER_FEATURES)
    assert converter.decode("nihao").features.names == expected


def test_bundled_weights_name_only_existing_features(models, converter):
    assert models.ranking.weights.keys() <= set(converter.decode("nihao").features.names)


def test_each_pass_weights_only_features_that_it_computes(converter):
    hypotheses = converter.decode("nihao").hypotheses
    names = set(DECODER_FEATURES)
    for ranking_pass in Models().ranking.passes:
        for reranker in ranking_pass.rerankers:
            names.update(reranker.scorer().features(hypotheses))
        assert ranking_pass.weights.keys() <= names


@pytest.fixture
def hypotheses(converter):
    return converter.decode("gongshi").hypotheses[:2]


def test_compute_scores_returns_weighted_sum_of_named_columns(hypotheses):
    matrix = FeatureMatrix(hypotheses, {"extra": [1, -2], "unweighted": [9, 9]})
    expected = [2 * hypotheses[0].ngram_score + 3, 2 * hypotheses[1].ngram_score - 6]
    assert matrix.compute_scores({"trigram": 2, "extra": 3, "absent": 7}) == expected


def test_with_columns_does_not_change_original_matrix(hypotheses):
    matrix = FeatureMatrix(hypotheses, {})
    assert matrix.with_columns({"extra": [1, 2]})["extra"] == [1, 2]
    with pytest.raises(KeyError):
        matrix["extra"]


def test_with_columns_selects_rows(hypotheses):
    matrix = FeatureMatrix(hypotheses, {}).with_columns({"extra": [7]}, rows=[1])
    assert (matrix["trigram"], matrix["extra"]) == ([hypotheses[1].ngram_score], [7])


def test_with_columns_rejects_row_outside_matrix(hypotheses):
    with pytest.raises(IndexError, match="row 2 is not in a matrix of 2 rows"):
        FeatureMatrix(hypotheses, {}).with_columns({}, rows=[2])


def test_column_of_wrong_length_is_rejected(hypotheses):
    with pytest.raises(ValueError, match="'extra' has 1 values for 2 hypotheses"):
        FeatureMatrix(hypotheses, {"extra": [1]})
