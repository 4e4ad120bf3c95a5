"""The n-gram sub-models of interpolated models, and training within a memory limit."""

import math
from collections import Counter

import pytest
from support.interpolated_samples import (
    INTERPOLATED_MODELS,
    convert_to_bytes,
    generate_documents,
    make_chunked_corpus,
    train_sections,
)
from support.ngram_samples import SpillingRunner

from ime import ImeError
from ime.models.corpus import extract_windows
from ime.models.interpolated import trigger_model
from ime.models.interpolated.chunked_corpus import ChunkedCorpus
from ime.models.interpolated.sections import open_submodel
from ime.models.interpolated.training_context import TrainingContext
from ime.models.ngram.additive import MaximumLikelihood
from ime.models.ngram.binary import compile_model
from ime.models.ngram.runner import LocalRunner
from ime.models.ngram.training import train
from ime_ext.ngram.windows import score_table_windows


@pytest.mark.parametrize("kind", INTERPOLATED_MODELS)
def test_model_is_identical_when_trained_in_small_spilled_shards(kind, monkeypatch):
    expected = train_sections(kind, generate_documents(40, 0), 4)
    monkeypatch.setattr(TrainingContext, "create_runner", lambda context: SpillingRunner())
    monkeypatch.setattr(ChunkedCorpus.iter_batches, "__defaults__", (200,))
    monkeypatch.setattr(
        trigger_model,
        "split_vocabulary",
        lambda word_counts, *_: [range(9), range(9, 10), range(10, len(word_counts))],
    )
    assert train_sections(kind, generate_documents(40, 0), 4) == expected


@pytest.mark.parametrize("gap", [0, 1])
def test_gap_model_has_relative_frequencies_of_skip_grams(gap):
    (document,) = generate_documents(1, 0)
    corpus = make_chunked_corpus([document])
    table = compile_model(train(corpus, MaximumLikelihood(), 3, LocalRunner(), gap=gap))
    lines = [["<s>", *line.split(), "</s>"] for line in document.split("\n")]
    windows = [line[start : start + 4] for line in lines for start in range(len(line) - 3)]
    skip_grams = Counter((*window[: 2 - gap], *window[3 - gap :]) for window in windows)
    for (*history, word), count in skip_grams.items():
        if "<s>" not in history:
            total = sum(n for skip_gram, n in skip_grams.items() if [*skip_gram[:2]] == history)
            expected = math.log(count / total)
            assert table.scores([word], history) == pytest.approx([expected], abs=1e-5)


def test_filtered_submodel_is_small_and_scores_held_out_windows_exactly():
    context = TrainingContext(make_chunked_corpus(generate_documents(100, 0)), 4)
    windows = extract_windows(context.held_out_corpus, 4)
    context.add_submodel("model", context.training_corpus, windows)
    complete = open_submodel(convert_to_bytes(context.submodel_sections), "model")
    filtered = open_submodel(context.filtered_sections, "model")
    assert len(filtered.sections["entries"]) < len(complete.sections["entries"]) / 5
    expected = score_table_windows(complete, windows).tolist()
    assert score_table_windows(filtered, windows).tolist() == expected


@pytest.mark.parametrize(
    ("kind", "option"), [("decision-tree", "leaves"), ("topic", "topics"), ("class", "classes")]
)
def test_parameters_beyond_memory_limit_are_refused_before_counting(kind, option, monkeypatch):
    corpus = make_chunked_corpus(" ".join(f"w{i}-{j}" for j in range(500)) for i in range(200))
    monkeypatch.setattr(LocalRunner, "map", None)  # any counting would raise TypeError
    options = {"classes": 2000, "leaves": 100_000, "topics": 100}
    with pytest.raises(ImeError, match=rf"{option}.* need --memory \d+M or more"):
        INTERPOLATED_MODELS[kind].train_sections(TrainingContext(corpus, 3, 256 << 20), **options)
