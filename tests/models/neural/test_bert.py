"""The BERT reranker, from training to typing, on a tiny random BERT."""

import os
import random

import numpy as np
import pytest
import torch
from support.bert_samples import LINES, TOKENS, make_corpus_text, write_random_bert
from support.cli import run_cli, run_cli_process
from support.waiting import wait_until

from ime import Config, Engine, ImeError
from ime.decoder import Converter, Models
from ime.files.bert import KIND, VERSION, get_installed_bert_path
from ime.files.bundled import get_bundled_path
from ime.files.model_file import read_model
from ime.models.neural.bert.adapter import read_adapted_model
from ime.models.neural.bert.base import read_base_model
from ime.models.neural.bert.batches import pack_examples
from ime.models.neural.bert.export import export_bert
from ime.models.neural.bert.hard_examples import ExampleMiner, TrainingExample
from ime.models.neural.bert.network import AdaptedBert
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.rerank.bert_input import MASK_TOKEN, SPECIAL_TOKENS, START_TOKEN, build_bert_input
from ime_ext.nn.quantized_model import SUPPORTED_INSTRUCTION_SETS
from ime_ext.nn.transformer import BertRunner, QuantizedBert

BERT_CONFIG = Config(reranker="bert")


@pytest.fixture(scope="module")
def training_directory(tmp_path_factory):
    """A directory with base/, corpus.txt and the adapter.bin that was trained on them."""
    torch.set_num_threads(1)
    directory = tmp_path_factory.mktemp("bert")
    write_random_bert(directory / "base", 0)
    (directory / "corpus.txt").write_text(make_corpus_text(3000), encoding="utf-8")
    options = ["--base", directory / "base", "--epochs", 0.15, "--rate", 0.01]
    summary = run_cli(
        "train", "bert", directory / "corpus.txt", "-o", directory / "adapter.bin", *options
    )
    assert "held-out perplexity 1." in summary
    return directory


def install_bert(base_directory, adapter_path):
    return run_cli("models", "install", "bert", "--base", base_directory, "--adapter", adapter_path)


@pytest.fixture
def installed_path(training_directory, isolated_home):
    output = install_bert(training_directory / "base", training_directory / "adapter.bin")
    assert "Installed" in output
    return get_installed_bert_path()


@pytest.fixture(params=["not installed", "damaged"])
def load_error(request, installed_path):
    """Break the installation, and return the expected text of the error."""
    if request.param == "damaged":
        installed_path.write_bytes(installed_path.read_bytes()[:-9])
    else:
        installed_path.unlink()
    return request.param


def get_first_candidate(engine, keys="gongshi", context="今天的"):
    return engine.convert(keys, context)[0].text


def test_forward_pass_matches_transformers_library(tmp_path):
    reference, characters = write_random_bert(tmp_path, 1), [START_TOKEN, MASK_TOKEN, *TOKENS[5:]]
    network = AdaptedBert(read_base_model(tmp_path, np.array([*map(ord, characters)], np.uint32)))
    ids = torch.tensor([[*map(characters.index, f"{START_TOKEN}今天的{MASK_TOKEN}势")]])
    reference_ids = torch.tensor([[*map(TOKENS.index, ["[CLS]", *"今天的", "[MASK]", "势"])]])
    length = ids.shape[1]
    full_mask = torch.ones(1, length, length, dtype=torch.bool)
    with torch.no_grad():
        states = network(ids[..., None], torch.ones(1, length, 1), torch.arange(length), full_mask)
        expected = reference(reference_ids).logits[..., 5:]
        assert torch.allclose(network.score_characters(states)[..., 2:], expected, atol=1e-4)


def test_kernel_matches_packed_pytorch_batch_on_every_instruction_set(training_directory, tmp_path):
    bert = read_adapted_model(training_directory / "adapter.bin", training_directory / "base")
    export_bert(bert, tmp_path / "bert.bin")
    characters, rng = "".join(map(chr, bert.code_points)), random.Random(0)

    def open_runner(instruction_set):
        def load_kernel(sections):
            return QuantizedBert(sections, instruction_set)

        return BertRunner(read_model(tmp_path / "bert.bin", KIND, VERSION, load_kernel))

    def make_text(length):
        return "".join(rng.choices(characters[len(SPECIAL_TOKENS) : -1], k=length))

    def score_example(runner, example):
        bert_input = build_bert_input(example.context, example.texts, example.clause_end_weight)
        runner.encode(bert_input.tokens, bert_input.span_start, len(bert_input.span_texts[0]))
        return [
            sum(runner.score_character(character, offset) for offset, character in enumerate(text))
            for text in bert_input.span_texts
        ]

    examples = [  # longest first, which is the order in the batch
        TrainingExample(make_text(context_length), [make_text(4) for _ in range(3)], [0] * 3, 0.3)
        for context_length in range(12, 0, -1)
    ]
    batch = pack_examples(examples, lambda text: np.array([*map(characters.index, text)]))
    network, runners = AdaptedBert(bert), [*map(open_runner, SUPPORTED_INSTRUCTION_SETS)]
    states = network(
        batch.ids, batch.mixture_weights, batch.positions, batch.build_attention_mask()
    )
    logits = network.score_characters(states.flatten(0, 1)[batch.span_token_indices])
    character_scores = logits.gather(1, batch.span_character_ids)
    for index, example in enumerate(examples):
        scores_by_runner = [score_example(runner, example) for runner in runners]
        assert all(scores == scores_by_runner[0] for scores in scores_by_runner)
        expected = character_scores[batch.span_example_indices == index].sum(0)[:3].tolist()
        assert scores_by_runner[0] == pytest.approx(expected, abs=0.3)


def test_input_is_limited_to_neighbourhood_of_differing_span():
    texts = ["一" * 30 + word + "二" * 30 for word in ("公式", "攻势")]
    bert_input = build_bert_input("前" * 99, texts, 1)
    assert (bert_input.span_texts, len(bert_input.tokens)) == (["公式", "攻势"], 20)
    assert {"公", "攻", MASK_TOKEN} <= set(bert_input.tokens[bert_input.span_start])


def test_mined_examples_have_corpus_text_first_and_competitors_of_equal_length():
    miner, rng = ExampleMiner(get_bundled_path("trigram.bin")), random.Random(0)
    attempts = (miner.mine_example("\n".join(rng.choices(LINES, k=9)), rng) for _ in range(60))
    examples = [*filter(None, attempts)]
    assert len(examples) > 15
    for example in examples:
        assert any(example.context.rpartition("\n")[2] + example.texts[0] in line for line in LINES)
        assert len(set(example.texts)) > 1 and len(set(map(len, example.texts))) == 1


def test_installation_leaves_only_the_model_file(installed_path):
    assert [path.name for path in installed_path.parent.iterdir()] == ["bert.bin"]


def test_installed_bert_changes_first_candidate(installed_path):
    assert get_first_candidate(Engine()) != "攻势"
    assert get_first_candidate(Engine(config=BERT_CONFIG)) == "攻势"
    assert run_cli("convert", "--reranker", "bert", "--context", "今天的", "gongshi") == "攻势\n"


def test_bert_keeps_english_words(installed_path):
    assert (
        "python" in get_first_candidate(Engine(config=BERT_CONFIG), "woyongpythonxiedaima").lower()
    )


def test_bert_accepts_longest_input(installed_path):
    assert len(get_first_candidate(Engine(config=BERT_CONFIG), "nihao" * 51)) == 102


def test_cached_bert_scores_equal_fresh_scores(installed_path):
    models, keys = Models(reranker="bert"), "jintiandegongshi" + "womenqukanyikan" * 3
    reused = Converter(models, build_syllable_trie())
    for length in [*range(1, len(keys)), *range(len(keys), 0, -1)]:
        fresh = Converter(models, build_syllable_trie())
        for converter in reused, fresh:
            converter.set_context("今天的")
        expected = fresh.decode(keys[:length]).features["bert"]
        assert reused.decode(keys[:length]).features["bert"] == expected


def test_learned_selection_overrides_bert(installed_path, tmp_path):
    with Engine(profile=tmp_path / "profile", config=BERT_CONFIG) as engine:
        for _ in range(2):
            session = engine.session("今天的")
            for key in "gongshi":
                session.press(key)
            texts = [candidate.text for candidate in session.candidates(limit=50)]
            session.select(texts.index("工时"))
        assert get_first_candidate(engine) == "工时"
        assert get_first_candidate(engine, "jintiandegongshi", "") == "今天的工时"


def test_interactive_engine_uses_bert_once_it_has_loaded(installed_path):
    engine = Engine(config=BERT_CONFIG, interactive=True)
    assert wait_until(lambda: get_first_candidate(engine) == "攻势")
    assert engine.notices.take() is None


def test_unloadable_bert_is_an_error_when_not_interactive(load_error):
    with pytest.raises(ImeError, match=f"{load_error}.*ime models install bert"):
        Engine(config=BERT_CONFIG)
    assert run_cli_process("convert", "--reranker", "bert", "nihao", check=False).returncode == 1


def test_unloadable_bert_gives_one_notice_when_interactive(load_error):
    engine = Engine(config=BERT_CONFIG, interactive=True)
    session = engine.session()
    assert load_error in wait_until(lambda: session.reset("好") and session.press("escape").notice)
    assert not session.press("n").notice
    assert get_first_candidate(engine, "nihao") == "你好"


def test_invalid_base_or_adapter_keeps_previous_installation(
    training_directory, installed_path, tmp_path
):
    previous_content, adapter_path = installed_path.read_bytes(), training_directory / "adapter.bin"
    write_random_bert(tmp_path / "other", 5)
    for base_directory, adapter, message in [
        (tmp_path / "other", adapter_path, "another model"),
        (tmp_path, adapter_path, "lacks config.json"),
        (training_directory / "base", training_directory / "corpus.txt", "not an ime model"),
    ]:
        with pytest.raises(ImeError, match=message):
            install_bert(base_directory, adapter)
    assert [path.read_bytes() for path in installed_path.parent.iterdir()] == [previous_content]


def test_failed_download_keeps_previous_installation(training_directory, installed_path, tmp_path):
    previous_content = installed_path.read_bytes()
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    arguments = ["models", "install", "bert", "--adapter", training_directory / "adapter.bin"]
    process = run_cli_process(*arguments, check=False, env=offline)
    assert process.returncode == 1 and "cannot download" in process.stderr
    assert [path.read_bytes() for path in installed_path.parent.iterdir()] == [previous_content]
