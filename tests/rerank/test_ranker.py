"""The order of the ranking stages, with one small stage of each kind."""

import math

import pytest

from ime.decoder import Converter, Models
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.rerank.ranker import Ranker
from ime.rerank.ranking_model import RankingModel, RankingPass


class ContextMatchReranker:
    """Its feature `match` is 1 for a hypothesis that is one of the context's words."""

    words = scored = None

    def scorer(self):
        return self

    def read(self, words):
        self.words = words

    def features(self, hypotheses):
        self.scored = hypotheses
        return {"match": [float(hypothesis.text in self.words) for hypothesis in hypotheses]}


class RunnerUpRescoringModel:
    """Adds 100 to the hypothesis with the second best first-pass score."""

    def __init__(self):
        self.weights = {"runner_up": 100}

    def create_rescorer(self):
        return self

    def set_context(self, words):
        self.words = words

    def compute_features(self, hypotheses, scores):
        return {"runner_up": [float(score == sorted(scores)[-2]) for score in scores]}


class ReversingOverrides:
    def apply_overrides(self, ranking):
        return [(-score, hypothesis) for score, hypothesis in reversed(ranking)]


@pytest.fixture(scope="module")
def hypotheses():
    """Three hypotheses, in descending order of their n-gram scores."""
    nbest = Converter(Models(reranker="none"), build_syllable_trie()).decode("gongshi")
    return sorted(nbest.hypotheses[:3], key=lambda hypothesis: -hypothesis.ngram_score)


def rank_indices(ranker, hypotheses):
    return [hypotheses.index(each) for _, each in ranker.rank("gongshi", hypotheses).ranking]


def make_ranker(model, context_words=(), overrides=None):
    ranker = Ranker(model, overrides)
    ranker.set_context(context_words)
    return ranker


def test_linear_model_weights_scorer_features(hypotheses):
    model = RankingModel(RankingPass({"trigram": 1, "match": 50}, [ContextMatchReranker()]))
    assert rank_indices(make_ranker(model, [hypotheses[2].text]), hypotheses) == [2, 0, 1]


def make_cascade(reranker, margin, max_count):
    return RankingModel(
        RankingPass({"trigram": 1}, margin=margin, max_count=max_count),
        RankingPass({"trigram": 1, "match": 50}, [reranker]),
    )


def test_later_pass_scores_at_most_max_count_hypotheses(hypotheses):
    reranker = ContextMatchReranker()
    ranker = make_ranker(make_cascade(reranker, math.inf, 2), [hypotheses[1].text])
    assert rank_indices(ranker, hypotheses[::-1]) == [1, 0, 2]
    assert reranker.scored == [hypotheses[1], hypotheses[0]]


def test_later_pass_keeps_total_probability_of_its_hypotheses(hypotheses):
    ranker = make_ranker(make_cascade(ContextMatchReranker(), math.inf, 2), [hypotheses[1].text])
    scores = ranker.rank("gongshi", hypotheses).scores
    expected = sum(math.exp(hypothesis.ngram_score) for hypothesis in hypotheses[:2])
    assert sum(map(math.exp, scores[:2])) == pytest.approx(expected)
    assert scores[2] == hypotheses[2].ngram_score


def test_later_pass_is_skipped_when_one_hypothesis_is_within_margin(hypotheses):
    reranker = ContextMatchReranker()
    margin = (hypotheses[0].ngram_score - hypotheses[1].ngram_score) / 2
    ranker = make_ranker(make_cascade(reranker, margin, 3), [hypotheses[1].text])
    assert rank_indices(ranker, hypotheses) == [0, 1, 2]
    assert reranker.words is None


def test_read_context_passes_words_to_every_pass():
    reranker = ContextMatchReranker()
    make_ranker(make_cascade(reranker, 1, 3), ["数学"]).read_context()
    assert reranker.words == ["数学"]


def test_rescorer_receives_linear_model_scores(hypotheses):
    model = RankingModel(RankingPass({"trigram": 1, "match": 50}, [ContextMatchReranker()]))
    model.rescoring_model = RunnerUpRescoringModel()
    assert rank_indices(make_ranker(model, [hypotheses[2].text]), hypotheses) == [0, 2, 1]


def test_rescoring_model_that_loads_later_receives_current_context(hypotheses):
    model = RankingModel(RankingPass({"trigram": 1}))
    ranker = make_ranker(model, ["数学"])
    assert rank_indices(ranker, hypotheses) == [0, 1, 2]
    model.rescoring_model = RunnerUpRescoringModel()
    assert rank_indices(ranker, hypotheses) == [1, 0, 2]
    assert model.rescoring_model.words == ["数学"]


def test_overrides_apply_after_rescoring(hypotheses):
    model = RankingModel(RankingPass({"trigram": 1}))
    model.rescoring_model = RunnerUpRescoringModel()
    assert rank_indices(make_ranker(model, (), ReversingOverrides()), hypotheses) == [2, 0, 1]


def test_unadapted_top_text_ignores_overrides(hypotheses):
    ranker = make_ranker(RankingModel(RankingPass({"trigram": 1})), (), ReversingOverrides())
    assert ranker.rank("gongshi", hypotheses).get_unadapted_top_text() == hypotheses[0].text


def test_rank_returns_empty_ranking_for_no_hypotheses():
    model = RankingModel(RankingPass({"trigram": 1}, [ContextMatchReranker()]))
    model.rescoring_model = RunnerUpRescoringModel()
    assert make_ranker(model).rank("'", []).ranking == []
