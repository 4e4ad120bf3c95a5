"""The LSTM's int8 kernels against the PyTorch model, and its trainer on a known dependency."""

import math
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import torch

from ime import ImeError
from ime.files.model_file import read_model, write_model
from ime.files.rnnlm import KIND, VERSION, open_rnnlm
from ime.models.neural.character_corpus import build_character_corpus
from ime.models.neural.character_dataset import CharacterDataset
from ime.models.neural.lstm.network import LstmShape
from ime.models.neural.lstm.pretrained import read_pretrained_lstm
from ime.models.neural.lstm.task import LstmTask
from ime.models.quantisation import pack_int8_table, quantise_rows
from ime.training.torch_trainer import TrainingConfig, train_network
from ime_ext.nn.lstm import QuantizedLstm
from ime_ext.nn.lstm_state_cache import LstmStateCache
from ime_ext.nn.quantized_model import SUPPORTED_INSTRUCTION_SETS

SMALL_SHAPE = LstmShape(64, 50, 50, 16, 16, 32, 64)
FILLER = "的一是了我不人在"
FOOD_BY_PET = {"猫": "鱼", "狗": "骨"}  # the food follows its pet after four other characters


class TrainedLstmSample(NamedTuple):
    task: LstmTask
    path: Path


def make_task(pretrained=None):
    rng = random.Random(0)
    sentences = [
        f"{pet}{''.join(rng.choices(FILLER, k=3))}吃{FOOD_BY_PET[pet]}。"
        for pet in rng.choices(list(FOOD_BY_PET), k=12000)
    ]
    documents = ["".join(sentences[start : start + 10]) for start in range(0, len(sentences), 10)]
    corpus = build_character_corpus([(documents, 1)], SMALL_SHAPE.vocabulary_size)
    shape = pretrained.shape if pretrained else SMALL_SHAPE
    return LstmTask(CharacterDataset(corpus, 0), shape, seed=0, pretrained=pretrained)


def run_training(task, output, config, on_step=lambda state: None):
    return train_network(task, output, config, 0, on_step)


def open_kernel(path, instruction_set):
    return read_model(
        path, KIND, VERSION, lambda sections: QuantizedLstm(sections, instruction_set)
    )


def evaluate_task(task):
    with torch.no_grad():
        task.model.eval()
        return task.compute_held_out_loss()


def read_sections_with_int8_ngrams(trained):
    sections = read_model(trained.path, KIND, VERSION, dict)
    del sections["ngram_bits"]
    return sections | pack_int8_table("ngrams", trained.task.network.ngrams.weight.data.numpy())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    torch.set_num_threads(1)
    task, path = make_task(), tmp_path_factory.mktemp("lstm") / "lstm.bin"
    run_training(task, path, TrainingConfig(epochs=1, validation_interval=200))
    # Round the n-gram embeddings to int4, so that the network and the file agree.
    ngrams = task.network.ngrams.weight.data
    values, scales = quantise_rows(ngrams.numpy(), max_value=7)
    ngrams.copy_(torch.from_numpy(values * scales[:, None]))
    task.save(path)
    return TrainedLstmSample(task, path)


@pytest.fixture
def cache_before_food(trained):
    cache = LstmStateCache(open_rnnlm(trained.path), "。")
    cache.set_context("鱼。猫的一是吃")
    return cache


def test_lstm_learns_dependency_beyond_trigram(cache_before_food):
    fish_score, bone_score = cache_before_food.score_texts(["鱼", "骨"])[0]
    assert fish_score > bone_score + 2


def test_scores_of_certain_characters_are_self_normalised(cache_before_food):
    (fish_score,), (ending_score,), _ = cache_before_food.score_texts(["鱼"])
    assert math.exp(fish_score) == pytest.approx(1, abs=0.3)
    assert math.exp(ending_score) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("instruction_set", SUPPORTED_INSTRUCTION_SETS)
def test_kernel_matches_pytorch(trained, instruction_set):
    rng, network = random.Random(1), trained.task.network.eval()
    cache = LstmStateCache(open_kernel(trained.path, instruction_set), "。")
    characters = read_pretrained_lstm(trained.path).characters
    for batch_size in (1, 2, 3, 4, 7, 13):  # these cover every tile shape of the kernel
        context = "。狗" + "".join(rng.choices(FILLER, k=2))
        texts = [f"{rng.choice(FILLER)}吃骨。猫{rng.choice(FILLER)}" for _ in range(batch_size)]
        cache.set_context(context)
        expected = []
        for text in texts:
            ids = torch.tensor([-1, -1, *map(characters.index, context + text)])
            with torch.no_grad():
                scores = network.score_characters(network(ids[:-1, None])[0])[:, 0]
            expected.append(scores.gather(1, ids[3:, None])[-len(text) :].sum().item())
        assert cache.score_texts(texts)[0] == pytest.approx(expected, abs=0.2)


def test_int8_and_int4_ngram_tables_give_similar_scores(trained, tmp_path):
    write_model(tmp_path / "int8.bin", KIND, VERSION, read_sections_with_int8_ngrams(trained))
    texts = ["猫的一是吃鱼。狗", "狗不在了吃骨"]
    int4_scores, int8_scores = (
        LstmStateCache(open_rnnlm(path), "。").score_texts(texts)[0]
        for path in (trained.path, tmp_path / "int8.bin")
    )
    assert int8_scores == pytest.approx(int4_scores, abs=0.1)


def test_pretrained_weights_reproduce_held_out_loss(trained):
    reloaded = make_task(read_pretrained_lstm(trained.path))
    assert evaluate_task(reloaded) == pytest.approx(evaluate_task(trained.task), abs=0.005)


def test_exporting_pretrained_weights_preserves_every_parameter(trained, tmp_path):
    original = read_pretrained_lstm(trained.path)
    make_task(original).save(tmp_path / "copy.bin")
    torch.testing.assert_close(
        read_pretrained_lstm(tmp_path / "copy.bin").weights, original.weights
    )
    assert original.weights.keys() == dict(trained.task.network.named_parameters()).keys()


def test_pretrained_file_may_have_int8_ngrams_and_no_word_end_sections(trained, tmp_path):
    sections = read_sections_with_int8_ngrams(trained)
    sections = {name: data for name, data in sections.items() if not name.startswith("word_end")}
    write_model(tmp_path / "minimal.bin", KIND, VERSION, sections)
    ngrams = make_task(read_pretrained_lstm(tmp_path / "minimal.bin")).network.ngrams.weight.data
    torch.testing.assert_close(ngrams, trained.task.network.ngrams.weight.data, atol=0.02, rtol=0)


def test_reused_cache_equals_fresh_cache_on_every_instruction_set(trained):
    rng = random.Random(2)
    kernels = [open_kernel(trained.path, name) for name in SUPPORTED_INSTRUCTION_SETS]
    reused = LstmStateCache(kernels[0], "。")
    for _ in range(150):
        texts = ["".join(rng.choices(FILLER + "罕", k=rng.randint(1, 5))) for _ in range(9)]
        scores_without_endings = reused.score_texts(texts, False)[0]
        scores = reused.score_texts(texts)
        assert scores_without_endings == scores[0]
        assert all(LstmStateCache(kernel, "。").score_texts(texts) == scores for kernel in kernels)
    assert len(reused) < 700  # it has evicted most of the thousands of states that it computed


def test_cache_that_grows_and_shrinks_equals_fresh_cache(trained):
    rng, kernel = random.Random(0), open_kernel(trained.path, SUPPORTED_INSTRUCTION_SETS[0])
    reused = LstmStateCache(kernel, "。")
    for _ in range(120):
        text_count = rng.choice([3, 3, 40, 70, 250])
        texts = [
            "".join(rng.choices("的一是不了人我在", k=rng.randint(2, 5))) for _ in range(text_count)
        ]
        assert reused.score_texts(texts, False) == LstmStateCache(kernel, "。").score_texts(
            texts, False
        )


def test_resumed_run_continues_from_last_validation_and_writes_same_model(tmp_path):
    def interrupt(state):
        if state.step == 25:
            raise KeyboardInterrupt

    config, steps = TrainingConfig(epochs=0.1, validation_interval=10), []
    expected, resumed = tmp_path / "whole.bin", tmp_path / "resumed.bin"
    run_training(make_task(), expected, config)
    with pytest.raises(KeyboardInterrupt):
        run_training(make_task(), resumed, config, interrupt)
    run_training(make_task(), resumed, config, lambda state: steps.append(state.step))
    assert steps[0] == 21
    assert resumed.read_bytes() == expected.read_bytes()
    assert not list(tmp_path.glob("*.checkpoint"))


def test_async_steps_reach_same_held_out_loss(trained, tmp_path):
    state = run_training(make_task(), tmp_path / "lstm.bin", TrainingConfig(async_steps=2))
    assert state.best_held_out_loss == pytest.approx(evaluate_task(trained.task), abs=0.05)


def test_training_stops_when_held_out_loss_does_not_improve(tmp_path):
    task, config = make_task(), TrainingConfig(validation_interval=2, patience=3)
    task.compute_held_out_loss = lambda: 1.0
    assert run_training(task, tmp_path / "lstm.bin", config).step == 8


def test_training_stops_at_time_limit(tmp_path):
    assert run_training(make_task(), tmp_path / "lstm.bin", TrainingConfig(minutes=1e-9)).step == 1


def test_passages_are_sampled_as_often_as_their_weights():
    corpus = build_character_corpus([(["甲"] * 1000, 0.5), (["乙"] * 1000, 3)], 64)
    text = corpus.decode(corpus.sample_text(corpus.passage_weights, np.random.default_rng(0)))
    assert text.count("乙") == 3000
    assert 400 < text.count("甲") < 600


@pytest.mark.parametrize("documents", [[], ["你好"]])
def test_tiny_corpus_is_rejected(documents):
    with pytest.raises(ImeError, match="corpus"):
        LstmTask(CharacterDataset(build_character_corpus([(documents, 1)], 64), 0), SMALL_SHAPE, 0)
