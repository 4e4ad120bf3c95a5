"""Any language model as `--reranker`."""

import random

import numpy as np
import pytest
from support.cli import run_cli
from support.interpolated_samples import INTERPOLATED_MODELS

from ime import Config, Engine
from ime.decoder import Converter, Models
from ime.files import ngram
from ime.files.bundled import get_bundled_path
from ime.files.model_file import write_model
from ime.models.language_model import WindowModel
from ime.models.language_model_reranker import LanguageModelReranker
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.rerank.ranking_model import RankingModel, RankingPass


@pytest.fixture(scope="module")
def corpus_path(tmp_path_factory):
    rng = random.Random(0)
    lines = ["今天的攻势很好看。", "球队的攻势很猛。", "这个方程需要证明。", "数学里有很多方程。"]
    documents = ("\n".join(rng.choices(lines, k=3)) for _ in range(60))
    path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    path.write_text("\n\n".join(documents), encoding="utf-8")
    return path


@pytest.fixture(
    scope="module",
    params=["class", *(f"{name} --characters" for name in (*INTERPOLATED_MODELS, "katz"))],
)
def reranked_engine(request, corpus_path, tmp_path_factory):
    """An engine whose reranker was trained on `corpus_path`, and has no weights file."""
    path = tmp_path_factory.mktemp("reranker") / "model.bin"
    run_cli("train", *request.param.split(), corpus_path, "-o", path)
    return Engine(config=Config(reranker=str(path)))


def get_corpus_word_rank(engine):
    return [candidate.text for candidate in engine.convert("gongshi", "今天的")].index("攻势")


def test_reranker_promotes_word_of_its_corpus(reranked_engine):
    assert get_corpus_word_rank(reranked_engine) < get_corpus_word_rank(Engine())


def test_reranker_keeps_conversion_of_text_outside_its_vocabulary(reranked_engine):
    candidates = reranked_engine.convert("womaileiPadhexigua", "第一行\n\n3 个")
    assert candidates[0].text == "我买了iPad和西瓜"


class FixedUnigramModel(WindowModel):
    def __init__(self, probabilities):
        super().__init__(["<s>", "</s>", *probabilities], 1)
        self.log_probs = np.log([1e-9, 1e-9, *probabilities.values()])

    def score_windows(self, windows):
        return self.log_probs[windows[:, 0]]


@pytest.mark.parametrize("unknown_probability", [1e-12, 0.5])
def test_mixture_feature_is_zero_for_unknown_word_and_signed_for_known_words(unknown_probability):
    model = FixedUnigramModel({"<unk>": unknown_probability, "攻势": 0.4, "公式": 1e-12})
    models = Models(reranker="none")
    reranker = LanguageModelReranker(model, models.ngram)
    models.ranking = RankingModel(RankingPass(models.ranking.weights, [reranker]))
    nbest = Converter(models, build_syllable_trie()).decode("gongshi")
    texts = [hypothesis.text for hypothesis in nbest.hypotheses]
    mixture = dict(zip(texts, nbest.features["mixture"], strict=True))
    assert mixture["公式"] < mixture["共识"] == pytest.approx(0, abs=1e-9)
    assert mixture["攻势"] > 0


@pytest.mark.parametrize("is_character_level", [False, True])
def test_log_ratio_is_zero_if_reranker_is_decoder_model(is_character_level, corpus_path, tmp_path):
    path = tmp_path / "model.bin"
    if is_character_level:
        run_cli("train", "katz", corpus_path, "--characters", "-o", path)
    else:  # without the residuals of pruned n-grams, which only the decoder would add
        sections = ngram.open_ngram(get_bundled_path("trigram.bin")).sections
        write_model(path, ngram.KIND, ngram.VERSION, {**sections, "boosts": b""})
    converter = Converter(Models(path, str(path)), build_syllable_trie())
    converter.set_context("昨天\n球队的")
    features = converter.decode("gongshihenhaokan").features
    pairs = zip(features["log_ratio"], features["unknown_words"], strict=True)
    log_ratios = [log_ratio for log_ratio, unknown_count in pairs if unknown_count < 1]
    assert log_ratios and log_ratios == pytest.approx([0] * len(log_ratios), abs=1e-4)
