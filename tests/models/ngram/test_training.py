"""Sharded training that spills to disk gives the same model as one table in memory."""

import signal

import numpy as np
import pytest
from support.ngram_samples import (
    SMOOTHERS,
    SpillingRunner,
    compute_distribution,
    count_naively,
    generate_lines,
    list_ngrams,
    make_corpus,
    sample_histories,
    train_ngram_model,
)

from ime import ImeError
from ime.models.corpus import number_segmented
from ime.models.ngram.binary import compile_model, read_binary, write_binary
from ime.models.ngram.jelinek_mercer import JelinekMercer
from ime.models.ngram.kneser_ney import modified_kneser_ney
from ime.models.ngram.runner import LocalRunner
from ime.models.ngram.stored_corpus import StoredCorpus
from ime.models.ngram.training import train
from ime.training.memory import MEGABYTE

LINES = generate_lines(1)
CUTOFF_CASES = [
    (name, min_counts)
    for name in ("mle", "add-one", "katz", "modified-kneser-ney")
    for min_counts in ([1, 2], [2, 3, 3], [9999])
]


def train_in_shards(directory, lines, smoother, order, **options):
    text = StoredCorpus(number_segmented(map(" ".join, lines)), directory)
    return train(text, smoother, order, SpillingRunner(directory), **options)


@pytest.mark.parametrize("name", SMOOTHERS)
@pytest.mark.parametrize(("order", "lines"), [(1, LINES), (3, LINES), (5, LINES), (4, [["好"]])])
def test_sharded_model_equals_in_memory_model(tmp_path, name, order, lines):
    if name == "jelinek-mercer":  # only `train` fits its weights
        expected = train(make_corpus(lines), SMOOTHERS[name], order, LocalRunner())
    else:
        expected = train_ngram_model(lines, order, SMOOTHERS[name])
    model = train_in_shards(tmp_path, lines, SMOOTHERS[name], order)
    assert compile_model(model).sections == compile_model(expected).sections


def test_spill_files_have_no_directory_entry(tmp_path):
    model = train_in_shards(tmp_path, LINES, modified_kneser_ney, 3)
    assert not list(tmp_path.iterdir())
    assert compile_model(model).order == 3  # they were still in use


def test_quantisation_does_not_depend_on_sharding(tmp_path):
    model = train_in_shards(tmp_path, LINES, modified_kneser_ney, 3)
    assert compile_model(model, 2).sections == compile_model(train_ngram_model(LINES), 2).sections


def train_with_cutoffs(directory, name, min_counts):
    model = train_in_shards(directory, LINES, SMOOTHERS[name], 4, min_counts=min_counts)
    write_binary(model, directory / "model.bin")
    return read_binary(directory / "model.bin")


@pytest.mark.parametrize(("name", "min_counts"), CUTOFF_CASES)
def test_min_counts_keep_frequent_ngrams_with_unchanged_scores(tmp_path, name, min_counts):
    pruned = train_with_cutoffs(tmp_path, name, min_counts)
    full = train_ngram_model(LINES, 4, SMOOTHERS[name])
    for level, min_count in enumerate([*min_counts, *min_counts[-1:] * 2][:3], 1):
        counts = count_naively(LINES, level + 1)
        expected = {ngram for ngram, count in counts.items() if count >= min_count}
        assert set(list_ngrams(pruned, level)) == expected
        assert pruned.scores[level] == pytest.approx(full.score(pruned.trie.get_ngrams(level)))


@pytest.mark.parametrize(("name", "min_counts"), CUTOFF_CASES)
def test_model_with_min_counts_is_normalised(tmp_path, name, min_counts):
    pruned = train_with_cutoffs(tmp_path, name, min_counts)
    for history in sample_histories(LINES[:4], 4):
        assert compute_distribution(pruned, history).sum() == pytest.approx(1, abs=1e-4)


def compute_test_likelihood(model):
    return sum(compile_model(model).score_lines(map(" ".join, generate_lines(3, 800))))


def fit_and_compute_likelihood(directory, has_context_buckets):
    held_out = make_corpus(generate_lines(2, 800))
    model = train_in_shards(
        directory, LINES, JelinekMercer(has_context_buckets), 3, held_out=held_out
    )
    return compute_test_likelihood(model)


def test_jelinek_mercer_fitted_weights_beat_constant_weights(tmp_path):
    fitted_likelihood = fit_and_compute_likelihood(tmp_path, has_context_buckets=False)
    for weight in (0.1, 0.3, 0.5, 0.8):
        smoother = JelinekMercer(weights=np.full_like(JelinekMercer().weights, weight))
        assert fitted_likelihood > compute_test_likelihood(train_ngram_model(LINES, 3, smoother))


def test_jelinek_mercer_weights_by_context_beat_one_weight_per_order(tmp_path):
    assert fit_and_compute_likelihood(tmp_path, True) > fit_and_compute_likelihood(tmp_path, False)


def test_jelinek_mercer_fit_to_training_sample_is_close_to_held_out_fit(tmp_path):
    model = train_in_shards(tmp_path, LINES, JelinekMercer(has_context_buckets=False), 3)
    expected = fit_and_compute_likelihood(tmp_path, has_context_buckets=False)
    assert compute_test_likelihood(model) == pytest.approx(expected, rel=0.005)


def test_runner_names_required_memory_when_vocabulary_is_too_large():
    with pytest.raises(ImeError, match=r"need --memory \d+M"):
        LocalRunner(256 * MEGABYTE).share_out(10**7, 3, 2_000_000)


def test_interrupted_write_leaves_only_old_model(tmp_path, monkeypatch):
    (tmp_path / "model.bin").write_bytes(b"old")
    model = train_in_shards(tmp_path, LINES, modified_kneser_ney, 3)
    monkeypatch.setattr("os.fsync", lambda _: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(KeyboardInterrupt):
        write_binary(model, tmp_path / "model.bin")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
