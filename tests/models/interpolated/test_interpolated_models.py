"""Properties that every interpolated language model must have."""

import math
import random
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.interpolated_samples import INTERPOLATED_MODELS, generate_documents, train_sections

from ime import ImeError
from ime.evaluation.word_scores import score_words
from ime.models.language_model import open_language_model

for_each_kind = pytest.mark.parametrize("kind", INTERPOLATED_MODELS)


@cache
def get_trained_model(kind, order):
    return INTERPOLATED_MODELS[kind](train_sections(kind, generate_documents(100, 0), order))


def split_document(document):
    return document.replace("\n", " </s> ").split()


def encode_first_document(model, seed):
    """Return word ids. With seed 0, the document is one that the model was trained on."""
    return model.ids(split_document(next(generate_documents(1, seed))))


def get_predictable_ids(model):
    return [word for word in range(len(model.vocabulary)) if word != model.begin_id]


def sum_probabilities(model, history):
    return np.exp(model.distribution(model.read(history))).sum()


@for_each_kind
@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_distribution_sums_to_one_after_any_history(kind, order, data):
    model = get_trained_model(kind, order)
    document = encode_first_document(model, 0)
    history = document[: data.draw(st.integers(0, len(document)))]
    history += data.draw(st.lists(st.sampled_from(get_predictable_ids(model)), max_size=3))
    assert sum_probabilities(model, history) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("order", [4, 5])
def test_skip_distribution_sums_to_one_when_history_omits_a_training_word(order):
    model = get_trained_model("skip", order)
    document = encode_first_document(model, 0)
    histories = [[*document[: end - 1], document[end]] for end in range(1, len(document))]
    totals = [sum_probabilities(model, history) for history in histories]
    assert totals == pytest.approx([1] * len(histories), abs=1e-4)


@for_each_kind
def test_perplexity_on_new_text_is_below_that_of_base_model(kind):
    model = get_trained_model(kind, 3)
    documents = [[*split_document(document), "</s>"] for document in generate_documents(30, 1)]
    gain = score_words(model, documents).mean() - score_words(model.base_model, documents).mean()
    assert math.exp(-gain) < (0.998 if kind == "trigger" else 0.98)


def test_trigger_raises_its_target_twelve_words_later():
    rng = random.Random(0)
    pairs = [("doctor", "hospital"), ("teacher", "school")] * 100
    documents = [
        " ".join([word, *rng.choices([*"abcdef", target], k=20)]) for word, target in pairs
    ]
    model = INTERPOLATED_MODELS["trigger"](train_sections("trigger", documents, 2))

    def score_target(trigger, target):
        state = model.read(model.ids([trigger, *"abcdefabcdef"]))
        return model.scores(state, [model.ids([target])])

    assert score_target("doctor", "hospital") > score_target("teacher", "hospital") + 0.05
    assert score_target("teacher", "school") > score_target("doctor", "school") + 0.05


@for_each_kind
def test_batch_scores_equal_scores_of_each_prefix_alone(kind):
    model, rng = get_trained_model(kind, 3), random.Random(0)
    ids = get_predictable_ids(model)
    state = model.read(rng.choices(ids, k=20))
    continuations = [rng.choices([*ids[:30], model.end_id], k=length) for length in (40, 1, 7)]
    expected = [
        model.scores(state, [words[: end + 1]])[-1]
        for words in continuations
        for end in range(len(words))
    ]
    assert model.scores(state, continuations) == pytest.approx(expected, abs=1e-5)


# The cache model is left out because it is updated only at the end of a clause.
@pytest.mark.parametrize("kind", sorted(INTERPOLATED_MODELS.keys() - {"cache"}))
def test_scores_do_not_depend_on_split_between_context_and_continuation(kind):
    model = get_trained_model(kind, 3)
    words = encode_first_document(model, 2)
    expected = model.scores(model.read([]), [words])[17:]
    assert model.scores(model.read(words[:17]), [words[17:]]) == pytest.approx(expected, abs=1e-5)


@for_each_kind
@pytest.mark.parametrize("document", ["好", "a a a a", "a\nb"])
@pytest.mark.parametrize("order", [1, 5])
def test_tiny_corpus_gives_normalised_model(kind, document, order, tmp_path):
    INTERPOLATED_MODELS[kind].save(train_sections(kind, [document], order), tmp_path / "tiny.bin")
    model = open_language_model(tmp_path / "tiny.bin")
    assert sum_probabilities(model, model.ids(["a", "c"])) == pytest.approx(1, abs=1e-4)


@for_each_kind
def test_corrupt_section_is_refused_or_scores_without_crashing(kind, tmp_path):
    model_class, path = INTERPOLATED_MODELS[kind], tmp_path / "model.bin"
    sections = train_sections(kind, generate_documents(10, 0), 3)
    refusal_count = 0
    for name in [name for name in sections if "." not in name]:  # not the n-gram sub-models
        data = sections[name]
        for corrupt_data in (data[:-8], random.Random(0).randbytes(len(data))):
            model_class.save({**sections, name: corrupt_data}, path)
            try:
                with np.errstate(all="ignore"):
                    model = open_language_model(path)
                    assert len(model.distribution([0, 1, 2])) == len(model.vocabulary)
            except ImeError:
                refusal_count += 1
    assert refusal_count
